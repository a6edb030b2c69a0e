//! Ranks in boxes and in no order: read, saved, and on their way to the ranks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use itertools::{Itertools, iproduct};
use rankplan_testing::shuffled;
use serde_json::Value;

use crate::support::{GENOA, Sandbox};

const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rigs/fake-mpiexec.sh");

/// The node and core of each rank of a cube of 16, in boxes of 2 x 4 x 4.
fn in_boxes() -> Vec<(u32, u32)> {
    let seat = |(x, y, z): (u32, u32, u32)| {
        (x / 2 * 16 + y / 4 * 4 + z / 4, x % 2 * 16 + y % 4 * 4 + z % 4)
    };
    iproduct!(0..16, 0..16, 0..16).map(seat).collect()
}

fn in_no_order(ranks: u32) -> Vec<(u32, u32)> {
    shuffled(ranks).iter().map(|place| (place / 32, place % 32)).collect()
}

fn rankfile(seats: &[(u32, u32)]) -> String {
    let line = |(rank, (node, core)): (usize, &_)| format!("rank {rank}=n{node} slot={core}\n");
    seats.iter().enumerate().map(line).join("")
}

/// Saves the plan, makes sure that it gives the same rankfile again, and returns the file.
fn saved(seats: &[(u32, u32)]) -> (Value, usize) {
    let sandbox = Sandbox::new().file("mine", rankfile(seats));
    assert_eq!(sandbox.run(&format!("plan {GENOA} --rankfile mine --save p.json")).status, 0);
    assert!(sandbox.run("rankfile --plan p.json").stdout.ends_with(&rankfile(seats)));
    let text = fs::read_to_string(sandbox.path("p.json")).unwrap();
    (serde_json::from_str(&text).unwrap(), text.len())
}

/// Runs `launch` as the launcher of `line`, with a `taskset` that only prints its CPUs.
fn launched(seats: &[(u32, u32)], line: &str, launch: &str) -> String {
    let sandbox = Sandbox::new()
        .file("mine", rankfile(seats))
        .file("bin/taskset", "#!/bin/sh\necho \"$2\"\n")
        .variable("FAKE_MPIEXEC", &format!("PATH=$PWD/bin:/usr/bin:/bin; {launch}"));
    fs::set_permissions(sandbox.path("bin/taskset"), fs::Permissions::from_mode(0o755)).unwrap();
    let job = format!("{GENOA} --rankfile mine --launcher-path {LAUNCHER}");
    sandbox.shell(&line.replace("JOB", &job)).stdout
}

#[test]
fn a_plan_in_blocks_is_saved_in_format_version_1() {
    let old = include_str!("plan-v1.json");
    let sandbox = Sandbox::new().file("old.json", old);
    sandbox.run("plan --plan old.json --save new.json");
    let new = fs::read_to_string(sandbox.path("new.json")).unwrap();
    let from_layouts = |text: &str| text[text.find("\"layouts\"").unwrap()..].to_owned();
    assert!(new.starts_with("{\n  \"format_version\": 1,"));
    assert_eq!(from_layouts(&new), from_layouts(old));
}

#[test]
fn lines_for_open_mpi_5_keep_gathers_right_in_an_order_that_comes_back_to_a_node() {
    let is_guarded = |command: &str, seats: &[(u32, u32)], release: u32| {
        let line = format!("{command} {GENOA} --rankfile mine --mpi openmpi@{release}");
        let line = if command == "script" { line + " -- ./app" } else { line };
        let outcome = Sandbox::new().file("mine", rankfile(seats)).run(&line);
        (outcome.stdout + &outcome.stderr)
            .contains("han_gather_dynamic_global_communicator_module=3")
    };
    let (crossed, plain) = ([(0, 0), (1, 0), (1, 1), (0, 1)], [(0, 0), (0, 1), (1, 0), (1, 1)]);
    for command in ["plan", "rankfile", "script"] {
        let cases = [(crossed, 5), (crossed, 4), (plain, 5)];
        assert_eq!(cases.map(|it| is_guarded(command, &it.0, it.1)), [true, false, false]);
    }
}

#[test]
fn boxes_are_saved_as_a_grid() {
    let (plan, _) = saved(&in_boxes());
    assert_eq!(plan["format_version"], 2);
    assert_eq!(plan["order"]["grid"]["ranks_per_node"], 32);
}

#[test]
fn ranks_in_no_order_are_saved_as_a_table_at_a_few_bytes_each() {
    let (plan, bytes) = saved(&in_no_order(16_384));
    assert_eq!(plan["format_version"], 2);
    assert!(plan["order"]["table"].is_array() && bytes < 16_384 * 8, "{bytes}");
}

#[test]
fn an_order_that_does_not_match_the_nodes_is_refused() {
    let mut plan: Value = serde_json::from_str(include_str!("plan-v1.json")).unwrap();
    for (order, phrase) in [
        (r#"{"table": ["0 1", "2 3"]}"#, "disagree"),
        (r#"{"table": ["0 1 2", "3", ""]}"#, "disagree"),
        (r#"{"table": ["0 1 2", "2"]}"#, "rank 2 twice"),
        (
            r#"{"grid": {"ranks_per_node": 100, "axes": [{"size": 100000000, "stride": 1}]}}"#,
            "disagree",
        ),
    ] {
        plan["order"] = order.parse().unwrap();
        Sandbox::new().file("p.json", plan.to_string()).refuses("plan --plan p.json", &[phrase]);
    }
}

#[test]
fn the_ranks_of_a_script_find_their_cpus() {
    for seats in [in_boxes(), in_no_order(32_768)] {
        let ranks = (0..8).chain([2049, 4095, seats.len() * 7 / 8, seats.len() - 1]).collect_vec();
        let launch = format!(r#"for r in {}; do PMI_RANK=$r "$@"; done"#, ranks.iter().join(" "));
        let line = "rankplan script JOB --header none -o job.sh -- app 2> log; bash job.sh";
        let expected = ranks.iter().map(|&rank| format!("{}\n", seats[rank].1)).join("");
        assert_eq!(launched(&seats, line, &launch), expected);
    }
}

#[test]
fn run_tells_ranks_in_no_order_their_cpus_in_a_byte_each() {
    let seats = in_no_order(32_768);
    let ranks = (0..seats.len()).step_by(4681).collect_vec();
    let launch = format!(
        r#"env | grep ^RANKPLAN_ | wc -c; for r in {}; do PMI_RANK=$r "$@" 2>&1; done"#,
        ranks.iter().join(" ")
    );
    // No host has these CPUs, so each rank says what the plan gives it.
    let machine = format!("--topology 'core:32 pu:1(indexes={})'", (60_000..60_032).join(","));
    let line = format!("rankplan run JOB {machine} --on-mismatch warn -- /bin/true 2> log");
    let output = launched(&seats, &line, &launch);
    let bytes: usize = output.lines().next().unwrap().trim().parse().unwrap();
    assert!(bytes < seats.len(), "{bytes}");
    let told = output.lines().filter_map(|line| line.split_once("the plan gives it "));
    let expected = ranks.iter().map(|&rank| (60_000 + seats[rank].1).to_string());
    assert_eq!(told.map(|(_, cpus)| cpus).collect_vec(), expected.collect_vec(), "{output}");
}
