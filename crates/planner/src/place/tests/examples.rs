//! Expected layouts, readable as a table.

use itertools::Itertools;
use rankplan_testing::machine;

use super::plan_on;

fn cpus(source: &str, flags: &str) -> String {
    let plan = plan_on(&machine(source), flags).unwrap();
    plan.bindings().map(|rank| &rank.cpus).join(" ")
}

#[test]
fn layouts_of_one_node() {
    let smt = "pack:1 l3:2 core:4 pu:2(indexes=2*8:1*2)";
    #[rustfmt::skip]
    let cases = [
        // Ranks larger than an L3 have theirs to themselves.
        ("pack:1 l3:4 core:4 pu:1", "-n 2 -c 6", "0-5 8-13"),
        ("pack:2 l3:3 core:8 pu:1", "-n 3", "0-7 8-15 24-31"),
        // One L3 over two NUMA nodes.
        ("pack:1 l3:1 group:2 [numa] core:5 pu:1", "-n 3", "0-1 2-3 5-6"),
        ("pack:1 l3:1 group:2 [numa] core:5 pu:1", "--map numa:1/2 -c fill", "0-4 5-7 8-9"),
        ("pu:6", "-n 2", "0-2 3-5"),
        (smt, "-n 2", "0-3,8-11 4-7,12-15"),
        (smt, "-n 2 --threads-per-core 1 --reserve l3:1", "1-3 5-7"),
        (smt, "-n 2 --reserve 8,4 -c 2", "1-2,9-10 5-6,13-14"),
        // Threads share a core only when they must.
        (smt, "-n 4 --cpus-per-task 3", "0-1,8 2-3,10 4-5,12 6-7,14"),
        (smt, "-N 1 -n 5 --cpus-per-task 3", "0-1,8 2,9-10 3-4,11 5,12-13 6-7,14"),
        (smt, "-n 4 --use-hwthreads -c 1", "0 1 4 5"),
        (smt, "--map l3:5/0 --use-hwthreads -c 1", "0 8 1 2 3"),
        ("core:2 pu:1", "-n 5 --oversubscribe", "0 0 0 1 1"),
    ];
    for (source, flags, expected) in cases {
        assert_eq!(cpus(source, flags), expected, "{flags} on {source}");
    }
}

#[test]
fn ranks_are_dealt_to_nodes() {
    let cases = [
        ("-n 35 --ranks-per-node 16", "16 16 3"),
        ("-n 35 --map l3:3/3/2", "16 16 3"),
        ("-n 34 -N 3", "12 11 11"),
        ("-n 100", "34 33 33"),
        ("-n 25 -c 4", "9 8 8"),
        ("-N 2 -c 3", "12 12"),
        ("-n 7 -w a:1,b:4,c:4", "1 3 3"),
        ("-w a:2,b:5", "2 5"),
    ];
    for (flags, expected) in cases {
        let plan = plan_on(&machine("genoa-2x24"), flags).unwrap();
        assert_eq!(plan.each_node().map(|run| run.ranks).join(" "), expected, "{flags}");
        assert_eq!(plan.layouts.len(), 1);
    }
}
