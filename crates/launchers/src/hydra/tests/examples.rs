//! Expected bindings, readable as tables.

use rankplan_testing::machine;

use super::{NEW, OLD, launch};
use crate::testing::{SMT, Scene, first_fixed, summary};

const FLAT: &str = "pack:2 [numa] l3:2 core:3 pu:1";

#[track_caller]
fn assert_cases(scene: &Scene, release: &str, cases: &[(&str, &str)]) {
    for (options, expected) in cases {
        let launched = launch(scene, release, &format!("mpiexec {options} ./app"));
        assert_eq!(summary(&launched), *expected, "{options} on {release}");
    }
}

#[test]
fn ranks_visit_the_mapped_domains_in_turn() {
    #[rustfmt::skip]
    let cases = [
        ("-n 2", "* *"),
        ("-n 3 -bind-to core:5", "0-4 5-9 0-2,10-11"),
        ("-n 3 --bind-to=socket", "0-5 6-11 0-5"),
        ("-n 4 -bind-to core -map-by socket", "0 6 1 7"),
        ("-n 4 -bind-to core:4 -map-by numa", "0-3 6-9 0-1,4-5 6-7,10-11"),
        ("-n 3 -bind-to l3cache -map-by core:2", "0-2 0-2 3-5"),
        ("-n 1 -bind-to core:13", "[launcher-refuses]"),
        ("-n 1 -bind-to l2cache", "[launcher-refuses]"),
        ("-n 1 -bind-to core -map-by socket:pe=2", "[launcher-refuses]"),
        ("-n 1 -bind-to core -membind local", "[launcher-refuses]"),
        ("-n 1 -bind-to core -membind nexttouch", "0 [not-modelled]"),
        ("-n 1 -bind-to gpu", "? [not-modelled]"),
    ];
    assert_cases(&Scene::on(FLAT), NEW, &cases);
    let threads = [("-n 3 -bind-to hwthread", "0 8 1"), ("-n 3 -bind-to rr", "0 1 2")];
    assert_cases(&Scene::on(SMT), NEW, &threads);
}

#[test]
fn a_list_is_read_as_far_as_it_makes_sense() {
    let cases = [
        ("-n 3 -bind-to user:0-1+8,2x2", "0-1,8 2 2"),
        ("-n 3 -bind-to user:0,1", "0 1 * [list-wraps]"),
        ("-n 2 -bind-to user:0x3,0xc", "0 0 [silently-changed]"),
        ("-n 2 -bind-to user:5-3,1:2", "5 1 [silently-changed]"),
    ];
    assert_cases(&Scene::on(FLAT), NEW, &cases);
}

#[test]
fn a_cpu_outside_the_cgroup_unbinds_a_rank_or_fails_by_release() {
    let scene = Scene::of(machine(FLAT).restricted(&"4-7".parse().unwrap()));
    let common = [("-n 2 -bind-to core", "4 5"), ("-bind-to user:3-5", "4-5 [silently-changed]")];
    for (release, outcome) in [(OLD, "* 5 [silently-changed]"), (NEW, "[launcher-refuses]")] {
        assert_cases(&scene, release, &common);
        let cases = [("-n 2 -bind-to user:0,5", outcome), ("-n 2 -bind-to user:4+99,5", outcome)];
        assert_cases(&scene, release, &cases);
    }
}

#[test]
fn hosts_take_their_slots_round_after_round() {
    let cases = [
        ("-n 3 -hosts a,b -bind-to core", "a:0 b:0 a:1"),
        ("-hosts a:2,b -bind-to core", "a:0 a:1 b:0"),
        ("-n 3 -hosts a,a,b -ppn 1 -bind-to core", "a:0 b:0 a:1"),
        ("-hosts a,b,a -bind-to core", "a:0 b:0 a:0"),
        ("-hosts a:2,b -order-nodes up", "b:* a:* a:*"),
        ("-hosts a:0", "[launcher-refuses]"),
        ("-f unreadable", "[not-modelled]"),
        ("-n 4000000000", "[not-modelled]"),
    ];
    assert_cases(&Scene::on(FLAT), NEW, &cases);
}

#[test]
fn an_allocation_gives_hosts_slots_and_cpus() {
    let cases = [
        ("-bind-to core", "node1:2 node1:3 node2:2"),
        ("-ppn 1 -bind-to core:2", "node1:2-3 node2:2-3"),
        ("-hosts node2 -bind-to core", "node2:2"),
    ];
    assert_cases(&Scene::on(FLAT).granting(&[2, 1], "2-5"), NEW, &cases);
}

#[test]
fn a_host_file_may_bind_each_host() {
    let scene = Scene::on(FLAT).with_file("# two\r\na:2 binding=user:4,5\r\n\r\nb user=me\r\n");
    assert_cases(&scene, NEW, &[("-f hosts -bind-to core", "a:4 a:5 b:0")]);
    let launched = launch(&scene, NEW, "HYDRA_HOST_FILE=hosts mpiexec ./app");
    assert_eq!(summary(&launched), "a:4 a:5 b:*");

    let commented = scene.with_file("a\nb:2 # the big one\n");
    assert_cases(&commented, OLD, &[("-f hosts", "a:* b:* b:*")]);
    assert_cases(&commented, NEW, &[("-f hosts", "[launcher-refuses]")]);
}

#[test]
fn variables_stand_in_for_options() {
    let run = |options| {
        let line = format!("HYDRA_BINDING=core HYDRA_MAPPING=socket mpiexec -n 2 {options} ./app");
        summary(&launch(&Scene::on(FLAT), NEW, &line))
    };
    assert_eq!(run(""), "0 6");
    assert_eq!(run("-map-by l3cache"), "0 3");
    assert_eq!(run("-hosts far"), "far:0 far:6 [not-modelled]");
}

#[test]
fn programs_are_found_after_any_option() {
    let scene = Scene::on(FLAT).with_file("# coupled\n-n 1 ocean -n 9\n-env A=1 -np 2 air\n");
    for line in [
        "mpiexec -l -genv A 1 -wdir /w -bind-to core -n 1 ocean -n 9 : -env B=2 -NP 2 air",
        "mpiexec -configfile programs -bind-to core",
    ] {
        let launched = launch(&scene, NEW, line);
        assert_eq!(summary(&launched), "0 1 2");
        assert_eq!(launched.programs, [vec!["ocean", "-n", "9"], vec!["air"]]);
        assert!(launched.plan.unwrap().bindings().map(|rank| rank.program).eq([0, 1, 1]));
    }
    assert_eq!(summary(&launch(&scene, NEW, "mpiexec --version")), "");
    assert_eq!(summary(&launch(&scene, NEW, "mpiexec -n 2")), "[launcher-refuses]");
}

#[test]
fn releases_differ_in_the_options_that_they_take() {
    for (release, outcome) in [(OLD, "[launcher-refuses]"), (NEW, "*")] {
        let cases = [("-report-bindings", outcome), ("-n 1 -np 1", outcome)];
        assert_cases(&Scene::on(FLAT), release, &cases);
    }
}

#[test]
fn a_fixed_line_has_no_finding() {
    let cases = [
        ("-n 2 -map-by socket app", "0-5 6-11"),
        ("-n 2 -bind-to user:0x3,0x14 app", "0-1 2,4"),
        ("-npernode 2 app", "* *"),
        ("-bindto core app", "0"),
        ("-n 1 -bind-to core app : -n 1 -bind-to core app", "0 1"),
    ];
    let scene = Scene::on(FLAT);
    for (options, expected) in cases {
        let faulty = launch(&scene, NEW, &format!("mpiexec {options}"));
        assert_eq!(summary(&launch(&scene, NEW, &first_fixed(&faulty))), expected, "{options}");
    }
}
