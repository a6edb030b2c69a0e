//! Replays recorded runs of the real launchers.

use rankplan_model::finding::Finding;
use rankplan_testing::{machine, recorded};
use serde_json::Value;

use super::launch;
use super::reasons::REASONS;
use crate::testing::{Scene, Verdict, places};

fn replay(scene: &Scene, release: &str, run: &Value) {
    let line = format!("mpiexec {} ./app", run["args"].as_str().unwrap());
    let scene = run["hostfile"].as_str().map_or(scene.clone(), |text| scene.with_file(text));
    let launched = launch(&scene, release, &line);
    if let Some(message) = run["error"].as_str() {
        assert_eq!(REASONS.judge(&launched, message), Verdict::SameRefusal, "{line} on {release}");
    } else {
        assert!(!launched.findings.iter().any(Finding::is_error), "{line} on {release}");
        let (hosts, cpus): (Vec<_>, Vec<_>) = places(&launched).into_iter().unzip();
        assert_eq!(serde_json::json!(cpus), run["cpus"], "{line} on {release}");
        if let Some(recorded) = run.get("host") {
            assert_eq!(&serde_json::json!(hosts), recorded, "{line} on {release}");
        }
    }
}

fn source<'a>(file: &'a Value, case: &Value) -> &'a str {
    file["topologies"][case["topology"].as_str().unwrap()].as_str().unwrap()
}

#[test]
fn every_recorded_line_is_reproduced() {
    for name in ["mpirun-one-host.json", "mpirun-two-hosts.json"] {
        let file = recorded(name);
        let mut replayed = 0;
        for case in file["cases"].as_array().unwrap() {
            let runs = case["results"].as_object().unwrap().iter();
            for (launcher, run) in runs.filter(|(launcher, _)| launcher.starts_with("mpich-")) {
                replay(&Scene::on(source(&file, case)), &launcher.replace('-', "@"), run);
                replayed += 1;
            }
        }
        println!("{name}: {replayed} runs");
        assert!(replayed > 0);
    }
}

#[test]
fn every_recorded_line_in_a_cgroup_is_reproduced() {
    let file = recorded("restricted-cpuset.json");
    let mut replayed = 0;
    for case in file["cases"].as_array().unwrap() {
        let launcher = case["launcher"].as_str().unwrap();
        if launcher.starts_with("mpich-") && case["restricted_by"] == "cgroup" {
            let allowed = case["allowed_cpus"].as_str().unwrap().parse().unwrap();
            let scene = Scene::of(machine(source(&file, case)).restricted(&allowed));
            replay(&scene, &launcher.replace('-', "@"), case);
            replayed += 1;
        }
    }
    println!("restricted-cpuset.json: {replayed} runs");
    assert!(replayed > 0);
}
