//! Replays the recorded runs of the real launchers.

use rankplan_testing::{machine, recorded};
use serde_json::Value;

use super::reasons::REASONS;
use super::*;
use crate::testing::{Tally, Verdict};

const RELEASES: [(&str, &str); 2] = [("openmpi-4.1.4", SERIES_4), ("openmpi-5.0.11", SERIES_5)];

/// `taskset` narrows what unbound ranks inherit, but hides no CPU from mpirun as a cgroup does.
fn scene_of(file: &Value, case: &Value) -> Scene {
    let mut topology =
        machine(file["topologies"][case["topology"].as_str().unwrap()].as_str().unwrap());
    if case["restricted_by"] == "cgroup" {
        topology = topology.restricted(&case["allowed_cpus"].as_str().unwrap().parse().unwrap());
    }
    Scene::of(topology).with_file(case["rankfile"].as_str().unwrap_or_default())
}

fn judge(scene: &Scene, release: &str, result: &Value) -> Verdict {
    let arguments = result["args"].as_str().unwrap();
    let launched = launch(scene, release, &format!("{arguments} app"));
    let (hosts, cpus): (Vec<_>, Vec<_>) =
        places(&launched).into_iter().map(|(host, cpus)| (host, cpus.to_string())).unzip();
    // A launcher that hung after its ranks had reported has both an error and their CPUs.
    let error = result.get("error").filter(|_| result.get("cpus").is_none());
    let verdict = match error.and_then(Value::as_str) {
        Some(_) if codes(&launched).contains(&"starts-nothing") != (result["exit"] == 0) => {
            Verdict::OtherRefusal
        }
        Some(message) => REASONS.judge(&launched, message),
        None => Verdict::of_ranks(
            result["cpus"] == Value::from(cpus.clone())
                && result.get("host").is_none_or(|recorded| *recorded == Value::from(hosts))
                && !launched.findings.iter().any(|finding| finding.is_error()),
        ),
    };
    if verdict.differs() {
        let messages = launched.findings.iter().map(|finding| &finding.message).join("; ");
        println!("{release}: {result}\n  model: {cpus:?} {messages}");
    }
    verdict
}

fn replay(name: &str) {
    let file = recorded(name);
    let cases = file["cases"].as_array().unwrap().iter().cartesian_product(RELEASES);
    let verdicts = cases.filter_map(|(case, (key, release))| {
        Some(judge(&scene_of(&file, case), release, case["results"].get(key)?))
    });
    verdicts.collect::<Tally>().assert_differing_at_most(0, name);
}

#[test]
fn every_run_on_one_host_is_reproduced() {
    replay("mpirun-one-host.json");
}

#[test]
fn every_run_on_two_hosts_is_reproduced() {
    replay("mpirun-two-hosts.json");
}

#[test]
fn every_rankfile_is_reproduced() {
    replay("rankfile.json");
}

#[test]
fn every_run_on_some_of_the_cpus_is_reproduced() {
    let file = recorded("restricted-cpuset.json");
    let cases = file["cases"].as_array().unwrap().iter().cartesian_product(RELEASES);
    // A call does not say what mask mpirun inherits, which is all that its unbound ranks get.
    let shows_inherited_mask = |case: &Value| {
        case["restricted_by"] == "taskset" && case["cpus"][0] == case["allowed_cpus"]
    };
    let ours = cases.filter(|(case, (key, _))| case["launcher"] == *key);
    let verdicts = ours.map(|(case, (_, release))| {
        let scene = scene_of(&file, case);
        if !shows_inherited_mask(case) {
            return judge(&scene, release, case);
        }
        let launched = launch(&scene, release, &format!("{} app", case["args"].as_str().unwrap()));
        assert_eq!(cpus(&launched), "- -", "{case}");
        Verdict::SameRanks
    });
    verdicts.collect::<Tally>().assert_differing_at_most(0, "restricted-cpuset.json");
}

/// What has no model in 5.0.3 must say so; the rest must agree.
#[test]
fn an_early_release_of_series_5_is_reproduced_or_said_to_be_unknown() {
    let release = "openmpi@5.0.3";
    let mut verdicts = Vec::new();
    for file in ["mpirun-one-host.json", "rankfile.json"].map(recorded) {
        for case in file["cases"].as_array().unwrap() {
            let Some(result) = case["results"].get("openmpi-5.0.3") else { continue };
            let (scene, arguments) = (scene_of(&file, case), result["args"].as_str().unwrap());
            let launched = launch(&scene, release, &format!("{arguments} app"));
            if !(arguments.contains("pe=") && codes(&launched) == ["not-modelled"]) {
                verdicts.push(judge(&scene, release, result));
            }
        }
    }
    Tally::from_iter(verdicts).assert_differing_at_most(0, release);
}
