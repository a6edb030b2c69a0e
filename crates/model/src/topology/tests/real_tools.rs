//! Agreement with the installed hwloc.

use std::process::Command;

use itertools::{Itertools, iproduct};
use rankplan_testing::ROOT;

use super::machine;
use crate::topology::{Topology, builtins, xml};

/// What a program prints. It must succeed, and warn of nothing.
fn output_of(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).env("HWLOC_XML_VERBOSE", "1").output();
    let output = output.unwrap();
    let warnings = String::from_utf8_lossy(&output.stderr);
    let is_quiet = warnings.lines().all(|line| line.starts_with("Inserting a NUMA level"));
    assert!(output.status.success() && is_quiet, "{arguments:?}: {warnings}");
    String::from_utf8(output.stdout).unwrap()
}

fn through_lstopo(input: &str) -> Topology {
    let exported = output_of("lstopo-no-graphics", &["--input", input, "--of", "xml"]);
    xml::read(&exported, input).unwrap()
}

/// The OS indexes of the usable PUs in logical order, without passing through our reader.
fn pus_by_hwloc_calc(input: &[&str]) -> String {
    let query = ["--quiet", "--physical-output", "--intersect", "pu", "all"];
    output_of("hwloc-calc", &[input, &query].concat()).trim().to_owned()
}

#[test]
#[ignore = "needs lstopo"]
fn lstopo_loads_every_builtin_and_sees_the_same_machine() {
    for (name, _) in builtins() {
        let path = format!("{ROOT}/topologies/{name}.xml");
        let (ours, mut theirs) = (machine(name), through_lstopo(&path));
        assert_eq!(ours.pus.iter().join(","), pus_by_hwloc_calc(&["--input", &path]), "{name}");
        // lstopo leaves out the disallowed CPUs, which also renumbers the bridges.
        theirs.disallowed = ours.disallowed.clone();
        assert_eq!(without_bridges(ours), without_bridges(theirs), "{name}");
    }
}

fn without_bridges(mut node: Topology) -> Topology {
    node.gpus.iter_mut().for_each(|gpu| gpu.bridges.clear());
    node.nics.iter_mut().for_each(|nic| nic.bridges.clear());
    node
}

#[test]
#[ignore = "needs lstopo"]
fn synthetic_strings_mean_what_they_mean_to_lstopo() {
    let above_cores = [
        "pack:2 l3:2",
        "Socket:2 [numa] L3Cache:2",
        "pack:2 numa:2 l2:1",
        "node:2(indexes=5,1) pa:2 l1d:1 l1i:1",
        "pack:2 [numa] [numa] die:2",
        "[numa] pack:2 [numa] l3:2 [numa]",
        "pack:2 [numa(indexes=3,2,1,0)] l3:1 [numa] group:2",
        "pack:2 group0:2 [numa(memory=3GiB indexes=pack)] l2:1",
        "pack:1 numa:4(memory=512MiB indexes=2*2:1*2)",
    ];
    let numberings = [
        "",
        "(indexes=core)",
        "(indexes=pack:core)",
        "(indexes=core:pack)",
        "(indexes=2*8:1*2)",
        "(indexes=4*4)",
        "(indexes=8*2:1*2:2*4)",
        "(indexes=9,40,3,8,7,1,70,2,6,5,4,0,11,10,33,12)",
    ];
    let typed = iproduct!(above_cores, numberings)
        .map(|(above, numbering)| format!("{above} core:2 pu:2{numbering}"));
    let bare = (1..=10).map(|levels| vec!["2"; levels].join(" "));
    let odd = ["2 [numa] 3 2", "2 [numa] 1 2 2 2", "core:3 2", "pu:2 [numa]", "pack:0x2 pu:010"];
    for description in typed.chain(bare).chain(odd.map(String::from)) {
        let mut theirs = through_lstopo(&description);
        // Where the string gives no memory, hwloc may invent 1 GiB.
        let invented = theirs.numa.iter_mut().filter(|node| node.memory == 1 << 30);
        invented.for_each(|node| node.memory = 0);
        let ours = machine(&description);
        theirs.numbering = ours.numbering;
        assert_eq!(ours, theirs, "{description}");
    }
}

#[test]
#[ignore = "needs python3"]
fn the_builtins_are_what_the_generator_draws() {
    let generator = format!("{ROOT}/topologies/generate.py");
    output_of("python3", &[&generator, "--check"]);
}
