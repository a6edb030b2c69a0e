use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::job::Unit;
use rankplan_model::plan::{Binding, Layout, Machine};
use serde_json::Value;

use super::*;

fn predict(topology: &str, cpus: &[&str], unbound: bool, mpi: &str, level: Split) -> NodeSplit {
    let machine =
        Machine { name: topology.to_owned(), topology: rankplan_testing::machine(topology) };
    let bind = |cpus: &&str| Binding { cpus: cpus.parse().unwrap(), unbound, ..Binding::default() };
    let ranks = cpus.iter().map(bind).collect();
    let layout = Layout { machine: 0, reserved: CpuSet::default(), unit: Unit::Core, ranks };
    let node = NodeKind {
        machine: &machine,
        layout: &layout,
        ranks: &layout.ranks,
        nodes: RankSet::from_iter([0]),
    };
    Stack { mpi: mpi.parse().unwrap(), launcher: NamedLauncher::Mpirun, preload: false }
        .split(&node, 1, level)
}

fn on_genoa(cpus: &str, mpi: &str, level: &str) -> String {
    let cpus = cpus.split(':').collect_vec();
    predict("genoa-2x24", &cpus, false, mpi, level.parse().unwrap()).0.iter().join(" ")
}

const STRADDLING: &str = "0-2:3-5:6-8:9-11:12-14:15-17:18-20:21-23";

#[test]
fn straddling_ranks_make_open_mpi_overlap() {
    assert_eq!(on_genoa(STRADDLING, "openmpi", "l3"), "0-2 0-2 0-5 2-5 2-5 2-7 5-7 5-7");
}

#[test]
fn mpich_puts_all_straddling_ranks_together() {
    assert_eq!(on_genoa(STRADDLING, "mpich", "l3"), "0-1 0-1 2,5 3-4 3-4 2,5 6-7 6-7");
}

#[test]
fn mpich_gives_null_where_the_split_does_not_divide() {
    assert_eq!(on_genoa("0:1", "mpich", "l3"), "null null");
    assert_eq!(on_genoa("0:1", "openmpi", "l3"), "0-1 0-1");
}

#[test]
fn a_rank_that_stops_later_than_the_others_hangs_in_the_unguided_split() {
    assert_eq!(on_genoa("0-1:23-24:46-47:2-3", "openmpi", "unguided"), "0-1,3 hang 1-2 0-1,3");
}

#[test]
fn open_mpi_leaves_unbound_ranks_alone() {
    let split = predict("genoa-2x24", &["0-47", "0-47"], true, "openmpi", Split::At(Level::Numa));
    assert_eq!(split.0.iter().join(" "), "0 1");
}

/// The level that a recorded split asked for, unless the library does not know that spelling.
fn recorded_level(name: &str, mpi: &str) -> Option<Split> {
    match name.trim_start_matches("G:").trim_start_matches("R:") {
        "SHARED" | "mpi_shared_memory" => Some(Split::At(Level::Node)),
        "package" if mpi.starts_with("openmpi") => None,
        level => level.parse().ok(),
    }
}

#[test]
fn recorded_splits_are_all_predicted() {
    let recorded = rankplan_testing::recorded("split-type.json");
    let (mut predicted, mut inexpressible) = (0, 0);
    for case in recorded["cases"].as_array().unwrap() {
        let topology = recorded["topologies"][case["topology"].as_str().unwrap()].as_str().unwrap();
        for (release, result) in case["results"].as_object().unwrap() {
            let mpi = release.replace('-', "@");
            let args = result["args"].as_str().unwrap();
            let cpus =
                result.get("observed_cpus_differ").unwrap_or(&case["cpus"]).as_array().unwrap();
            let mut cpus = cpus.iter().map(|list| list.as_str().unwrap()).collect_vec();
            // Open MPI goes by what the launcher bound, whatever a wrapper does afterwards.
            if args.contains("--map-by core --bind-to core") {
                cpus = vec!["0", "1", "2", "3"];
            }
            for (name, expected) in result["splits"].as_object().unwrap() {
                let Some(level) = recorded_level(name, &mpi) else {
                    inexpressible += 1;
                    continue;
                };
                let expected = expected.as_array().unwrap().iter().map(|members| match members {
                    Value::Array(ranks) => Communicator::Members(
                        ranks.iter().map(|r| r.as_u64().unwrap() as u32).collect(),
                    ),
                    Value::Null => Communicator::Null,
                    _ => Communicator::Hang,
                });
                let ours = predict(topology, &cpus, args.contains("--bind-to none"), &mpi, level);
                assert_eq!(ours.0, expected.collect_vec(), "{} on {mpi}: {name}", case["name"]);
                predicted += 1;
            }
        }
    }
    println!("{predicted} rows predicted; {inexpressible} name no level that their library knows");
    assert!(predicted > 1000);
}
