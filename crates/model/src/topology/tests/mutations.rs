//! Damaged input gives an error or a valid topology, and never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::topology::source::read_text;
use crate::topology::synthetic;

const XML: &str = r#"<?xml version="1.0"?>
<topology version="2.0">
<object type="Machine" complete_cpuset="0xf" allowed_cpuset="0x7" allowed_nodeset="0x3">
<object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" local_memory="9"/>
<object type="L2Cache" complete_cpuset="0x3"><object type="Core" complete_cpuset="0x3">
<object type="PU" os_index="0"/><object type="PU" os_index="1"/></object></object>
<object type="Core" complete_cpuset="0xc">
<object type="PU" os_index="3"/><object type="PU" os_index="2"/>
<object type="Bridge"><object type="PCIDev" pci_busid="0:1:0.0" pci_type="0380 [8086:0bd6]">
<object type="OSDev" name="ze0" osdev_type="3"><object type="OSDev" name="ze0.0"/></object>
</object></object></object></object>
<cpukind cpuset="0x3" forced_efficiency="1"><info name="LinuxCapacity" value="500"/></cpukind>
<cpukind cpuset="0xc" forced_efficiency="2"><info name="LinuxCapacity" value="999"/></cpukind>
</topology>"#;

const SYNTHETIC: &[&str] = &[
    "pack:2 [numa(memory=1GiB indexes=1,0)] l2:2 l1i:1 core:1 pu:2(indexes=pack:core)",
    "numa:2(indexes=1*2) core:2 pu:2(indexes=2*4:1*2)",
    "2 1 3 2",
];

const JUNK: &[&str] = &[
    "",
    "0",
    "1",
    "3",
    "4294967295",
    "-1",
    "é",
    " ",
    ",",
    ":",
    "*",
    "(",
    ")",
    "[",
    "<",
    "&",
    "\"",
];

const WORDS: &[&str] = &["PU", "Core", "L2Cache", "NUMANode", "PCIDev", "OSDev", "Misc", "0xf...f"];

/// Replaces words with words, which mostly keeps the syntax, or any few characters with junk.
fn damaged(original: &'static str) -> impl Strategy<Value = String> {
    let swaps = prop::collection::vec((select(WORDS), select(WORDS), any::<Index>()), 0..3);
    let splices = prop::collection::vec((any::<Index>(), 0..3usize, select(JUNK)), 0..3);
    (swaps, splices).prop_map(move |(swaps, splices)| {
        let mut text = original.to_owned();
        for (old, new, which) in swaps {
            let places: Vec<_> = text.match_indices(old).map(|(place, _)| place).collect();
            if !places.is_empty() {
                let place = *which.get(&places);
                text.replace_range(place..place + old.len(), new);
            }
        }
        let mut chars: Vec<char> = text.chars().collect();
        for (place, length, junk) in splices {
            let start = place.index(chars.len());
            chars.splice(start..chars.len().min(start + length), junk.chars());
        }
        chars.into_iter().collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_xml(xml in damaged(XML), as_v1: bool) {
        let xml = if as_v1 { xml.replace(r#" version="2.0""#, "") } else { xml };
        if let Ok(topology) = read_text(&xml, "damaged") {
            prop_assert_eq!(topology.validate(), Ok(()));
        }
    }

    #[test]
    fn damaged_synthetic(description in select(SYNTHETIC).prop_flat_map(damaged)) {
        if let Ok(topology) = synthetic::read(&description) {
            prop_assert_eq!(topology.validate(), Ok(()));
        }
    }
}

#[test]
fn xml_cut_anywhere_is_called_cut_off() {
    assert!(read_text(XML, "whole").is_ok());
    for length in 1..XML.len() {
        let message = read_text(&XML[..length], "part").unwrap_err().to_string();
        assert!(message.contains("cut off"), "after {length} bytes: {message}");
    }
}
