use itertools::Itertools;
use rankplan_testing::recorded;
use serde_json::json;

use crate::testing::{SMT, Scene, blame, places, summary};
use crate::{Call, Launched, Nodes};

fn launch(call: &Call, nodes: &Nodes) -> Launched {
    super::launch(call, nodes, None)
}

#[test]
fn each_keyword_binds_as_documented() {
    #[rustfmt::skip]
    let cases = [
        ("-n 2 --cpu-bind none", "* *"),
        ("-n 2 --cpu-bind=verbose,list:0-1,8:4", "0-1,8 4"),
        ("-n 3 --cpu-bind mask:0x3,c", "0-1 2-3 0-1 [list-wraps]"),
        ("--np 3 -d 3 --cpu-bind depth", "0-2 3-5 6-8"),
        ("-n 2 --cpu-bind core", "0,8 1,9"),
        ("-n 2 -d 3 --cpu-bind core", "0-2,8-10 3-5,11-13"),
        ("-n 2 -d 8 --cpu-bind numa", "0-3,8-11 4-7,12-15"),
        ("-n 2 --cpu-bind list:4-5", "4-5 4-5"),
        ("-n 2 --cpu-bind $X", "? ? [not-modelled]"),
        ("-n 2 -d 2", "? ? [not-modelled]"),
        ("-n 4 --hosts a,b", "a:0 b:0 a:1 b:1 [assumed]"),
        ("-n 3 --hosts a,b", "a:0 b:0 a:1 [not-modelled]"),
        ("--hostfile hosts", "a:0 a:1 b:0 b:1 [not-modelled] [assumed]"),
        ("--hosts a", "a:0"),
        ("-n 2 --cpu-bind numa", "0-3,8-11 4-7,12-15 [not-modelled]"),
        ("-n 3 --ppn 2 --hosts a,b --cpu-bind depth", "a:0 a:1 b:0"),
        ("-n 3 -ppn 2 --hostfile hosts --cpu-bind depth", "a:0 a:1 b:0"),
        ("-n 1 --env A=1 -env B 2 --line-buffer --cpu-bind depth --", "0"),
        ("-n 1 --cpu-bind depth ocean : -n 2", "0 1 2"),
        ("-n 5 --ppn 2 --hosts a,b --cpu-bind depth", "[launcher-refuses]"),
        ("-n 3 -d 6 --cpu-bind depth", "? ? ? [not-modelled] [silently-changed]"),
        ("-n 1 --cpu-bind list:16", "? [not-modelled] [silently-changed]"),
        ("-n 2", "0 1"),
        ("-n 2 --novel --cpu-bind none", "[not-modelled]"),
    ];
    let scene = Scene::on(SMT).with_file("a\na\nb\nb\n");
    for (options, expected) in cases {
        let launched = scene.run(&format!("mpiexec {options} app"), launch);
        assert_eq!(summary(&launched), expected, "{options}");
    }
}

#[test]
fn a_finding_points_at_the_value_to_blame() {
    let cases = [
        ("-n 5 --ppn 2 --hosts a,b --cpu-bind depth", "error `-n 5`"),
        (
            "-n 3 -d 6 --cpu-bind depth",
            "warning `6` unsafe: mpiexec -n 3 -d 5 --cpu-bind depth $HOME/app",
        ),
        ("-n 2 --cpu-bind=list:0:16", "warning `16`"),
        ("-n 2 --novel", "note `--novel`"),
        ("-n 2 -d $X --cpu-bind depth", "note `$X`"),
        ("-n 2 -d $X --cpu-bind list:0:1 --env A=$X", ""),
    ];
    for (options, expected) in cases {
        let launched = Scene::on(SMT).run(&format!("mpiexec {options} $HOME/app"), launch);
        assert_eq!(blame(&launched), expected, "{options}");
    }
}

#[test]
fn a_site_may_have_another_default_binding() {
    let at_site = |call: &Call, nodes: &Nodes| super::launch(call, nodes, Some("core"));
    assert_eq!(summary(&Scene::on(SMT).run("mpiexec -n 2 app", at_site)), "0,8 1,9");
}

#[test]
fn variables_stand_in_for_options() {
    let line = "PALS_NRANKS=2 PALS_PPN=1 PALS_DEPTH=2 PALS_CPU_BIND=depth mpiexec app";
    let launched = Scene::on(SMT).granting(&[1, 1], "0-15").run(line, launch);
    assert_eq!(summary(&launched), "node1:0-1 node2:0-1");
}

/// The figures are those in ALCF's guide to running jobs on Aurora.
#[test]
fn depth_skips_the_cores_of_the_system_and_crosses_sockets() {
    let line = "mpiexec -n 12 -ppn 12 --depth=8 --cpu-bind=depth app";
    assert_eq!(
        summary(&Scene::on("aurora").run(line, launch)),
        "1-8 9-16 17-24 25-32 33-40 41-48 49-51,53-57 58-65 66-73 74-81 82-89 90-97"
    );
}

#[test]
fn gpus_are_listed_by_local_rank() {
    let line = "mpiexec -n 3 --ppn 2 --cpu-bind none --gpu-bind=list:0.1:5.0 app";
    let plan = Scene::on("aurora").run(line, launch).plan.unwrap();
    assert_eq!(plan.seats().flat_map(|seat| &seat.binding.gpus).join(" "), "0.1 5.0 0.1");
}

#[test]
fn the_recorded_keys_of_aurora_and_polaris_are_reproduced() {
    let file = recorded("site-bindings.json");
    for name in ["Aurora", "Polaris"] {
        let site = file["sites"].as_array().unwrap().iter().find(|site| site["site"] == name);
        for key in site.unwrap()["keys"].as_array().unwrap() {
            // Polaris's key is a formula, worked out for a depth of 8.
            let options = key["option"].as_str().unwrap().replace("=D", "=8");
            let options = options.split(", ").next().unwrap();
            let line =
                format!("mpiexec -n {} {options} app", key["cpus"].as_array().unwrap().len());
            let launched = Scene::on(&name.to_lowercase()).run(&line, launch);
            let cpus = places(&launched).into_iter().map(|(_, cpus)| cpus).collect_vec();
            assert_eq!((&json!(cpus), launched.findings), (&key["cpus"], vec![]), "{line}");
        }
    }
}
