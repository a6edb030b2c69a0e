use super::SyntheticError::*;
use super::*;
use crate::topology::limits::Limit;
use crate::topology::tests::{machine, shown, shown_numa, shown_pus};

#[test]
fn levels_multiply_under_any_spelling() {
    let node = machine("package:2 l3:2 core:2 pu:1");
    assert_eq!(shown(&node.l3), "0-1 2-3 4-5 6-7");
    assert_eq!(node, machine("SOCK:2  L3Cache:2\nCo:2 1"));
}

#[test]
fn bare_numbers_get_hwlocs_types() {
    assert_eq!(machine("2 3"), machine("numa:2 pu:3"));
    assert_eq!(machine("2 2 2 2 2"), machine("pack:2 numa:2 l2:2 core:2 pu:2"));
    assert_eq!(machine("2 [numa] 3 2"), machine("pack:2 [numa] core:3 pu:2"));
}

#[test]
fn memory_is_unknown_unless_given() {
    let memory = |description| machine(description).numa[0].memory;
    assert_eq!(memory("core:2 pu:1"), 0);
    assert_eq!(memory("pack:2 [numa(memory=2GiB)] pu:1"), 2 << 30);
    assert_eq!(memory("numa:2(memory=2gb) pu:1"), 2_000_000_000);
}

#[test]
fn deeper_numa_nodes_come_first() {
    assert_eq!(shown_numa(&machine("[numa] pack:2 [numa] pu:2")), "0:0-1 1:2-3 2:0-3");
    assert_eq!(shown_numa(&machine("numa:2(indexes=8,0) pu:2")), "8:0-1 0:2-3");
}

#[test]
fn indexes_are_a_list_or_an_interleaving_and_the_result_is_sorted() {
    let pus = |indexes| shown_pus(&machine(&format!("pack:2 core:2 pu:2(indexes={indexes})")));
    assert_eq!(pus("core"), "0 4 1 5 2 6 3 7");
    assert_eq!(pus("2*4:1*2"), "0 4 1 5 2 6 3 7");
    assert_eq!(pus("pack:core"), "0 4 2 6 1 5 3 7");
    assert_eq!(pus("7,6,5,4,9,0,3,2"), "0 9 2 3 4 5 6 7");
}

#[test]
fn each_mistake_is_named() {
    let bad_indexes = |attribute: &str| BadIndexes { attribute: attribute.into(), total: 2 };
    for (description, mistake) in [
        ("gpu:2 pu:1", UnknownType("gpu".into())),
        ("pack:0 pu:1", BadCount("pack:0".into())),
        ("pack core:2 pu:1", BadCount("pack".into())),
        ("numa:2(memory=1XB) pu:1", BadAttribute("memory=1XB".into())),
        ("pack:2 [core] pu:1", BadAttachment("core".into())),
        ("pack:2 [numa pu:1", Unclosed('[')),
        ("pack:2 core:4", NoPus),
        ("pack:2 2 pu:1", PartlyTyped),
        ("core:2 core:2 pu:1", Repeated("core".into())),
        ("numa:2 [numa] pu:1", NumaBothWays),
        ("pu:2(indexes=1,1)", bad_indexes("1,1")),
        ("pu:2(indexes=1)", bad_indexes("1")),
        ("pu:2(indexes=0*2)", bad_indexes("0*2")),
        ("pu:2(indexes=die)", bad_indexes("die")),
    ] {
        assert_eq!(build(description), Err(mistake), "{description}");
    }
}

#[test]
fn the_limits_hold() {
    assert_eq!(machine("core:256 pu:256").pus.len(), Limit::Cpus.most());
    for (description, limit) in [
        ("core:256 pu:257".to_owned(), Limit::Cpus),
        ("9999999999 9999999999".to_owned(), Limit::Cpus),
        ("pu:1(indexes=65536)".to_owned(), Limit::Cpus),
        ("1 ".repeat(200), Limit::Depth),
        (format!("65536 {}", "1 ".repeat(20)), Limit::Objects),
        (format!("{} pu:8192", "[numa]".repeat(600)), Limit::SetMembers),
    ] {
        assert_eq!(build(&description), Err(limit.into()));
    }
}
