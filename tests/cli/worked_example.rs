//! Sixteen ranks on two packages of three L3s of eight cores.

use crate::support::{GENOA, Sandbox};

fn first_package(flags: &str) -> String {
    let cpus = Sandbox::new().column(&format!("plan {GENOA} {flags}"), "cpus");
    cpus.split(' ').take(8).collect::<Vec<_>>().join(" ")
}

fn verdict(flags: &str) -> String {
    Sandbox::new().verdict(&format!("plan {GENOA} {flags}"))
}

const FIXES: [&str; 3] = [
    "16 ranks x 2 cores, 3/3/2 per L3, 16 cores idle",
    "16 ranks x 2-4 cores, 3/3/2 per L3, 0 cores idle",
    "12 ranks x 4 cores, 2 per L3, 0 cores idle",
];

#[test]
fn sixteen_ranks_lie_3_3_2_with_two_cores_each() {
    for flags in ["--ranks-per-node 16", "--map l3:3/3/2", "-ppn 16", "-np 16"] {
        assert_eq!(first_package(flags), "0-1 2-3 4-5 8-9 10-11 12-13 16-17 18-19");
        assert_eq!(verdict(flags), "note[idle-cores]");
    }
}

#[test]
fn fill_hands_out_the_rest_of_each_l3() {
    assert_eq!(first_package("--map l3:3/3/2 -c fill"), "0-2 3-5 6-7 8-10 11-13 14-15 16-19 20-23");
    let note =
        Sandbox::new().finding(&format!("plan {GENOA} --map l3:3/3/2 -c fill"), "uneven-ranks");
    assert_eq!(note["message"], "ranks have 2 to 4 cores, and the 2-core ranks set the pace");
}

#[test]
fn three_cores_each_straddle_and_overlap_on_open_mpi_only() {
    let flags = "--ranks-per-node 16 -c 3";
    assert_eq!(first_package(flags), "0-2 3-5 6-8 9-11 12-14 15-17 18-20 21-23");
    assert_eq!(verdict(flags), "warning[straddle]");
    assert_eq!(verdict(&format!("{flags} --split l3")), "error[split-overlap] warning[straddle]");
    assert_eq!(verdict(&format!("{flags} --split l3 --mpi mpich")), "warning[straddle]");
    assert_eq!(verdict(&format!("{flags} --split numa")), "warning[straddle]");

    let sandbox = Sandbox::new();
    assert_eq!(sandbox.fixes(&format!("plan {GENOA} {flags}"), "straddle"), FIXES);
    let fixes = sandbox.fixes(&format!("plan {GENOA} {flags} --split l3"), "split-overlap");
    assert_eq!(fixes[..2], FIXES[..2]);
    assert!(fixes[2].contains("--preload"));
    assert_eq!(
        sandbox.column(&format!("splits {GENOA} {flags} --level l3"), "size"),
        "3 3 6 4 4 6 3 3 3 3 6 4 4 6 3 3"
    );
}

#[test]
fn three_ranks_of_three_cores_do_not_fit_an_l3() {
    let (sandbox, line) = (Sandbox::new(), format!("plan {GENOA} --map l3:3/3/2 -c 3"));
    assert_eq!(sandbox.run(&line).status, 1);
    assert_eq!(
        sandbox.finding(&line, "does-not-fit")["message"],
        "9 cores asked of an L3 of 8 (3 ranks x 3)"
    );
    assert_eq!(sandbox.fixes(&line, "does-not-fit"), FIXES);
}

#[test]
fn the_report_for_a_thousand_nodes_is_as_short_as_for_one() {
    let report = |nodes| {
        Sandbox::new().run(&format!("plan {GENOA} -N {nodes} -ppn 16 -c 3 --split l3")).stdout
    };
    insta::assert_snapshot!(report(1));
    assert_eq!(report(1000).lines().count(), report(1).lines().count());
}

#[test]
fn splits_of_later_nodes_are_in_world_ranks() {
    let line = format!("splits {GENOA} -n 7 -ppn 6 --level numa");
    assert_eq!(Sandbox::new().column(&line, "members"), "0-2 0-2 0-2 3-5 3-5 3-5 6");
    assert_eq!(
        Sandbox::new().column(&format!("{line} --mpi mpich"), "members"),
        "0-2 0-2 0-2 3-5 3-5 3-5 null"
    );
}
