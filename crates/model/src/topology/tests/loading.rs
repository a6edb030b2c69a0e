//! What `load` makes of each kind of source, and what it says of a wrong one.

use serde_json::json;

use super::machine;
use crate::system::MemorySystem;
use crate::topology::{Topology, TopologyError, builtin, load};

fn load_file(name: &str, content: impl AsRef<[u8]>) -> Result<Topology, TopologyError> {
    load(&MemorySystem::new().with_file(name, content), name)
}

fn genoa_xml() -> &'static str {
    builtin::xml("genoa-2x24").unwrap()
}

#[track_caller]
fn assert_says(result: Result<Topology, TopologyError>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn a_file_wins_over_a_builtin_and_a_folder_does_not() {
    assert_eq!(load_file("frontier", genoa_xml()).unwrap(), machine("genoa-2x24"));
    let system = MemorySystem::new().with_file("Frontier/notes", "");
    assert_eq!(load(&system, "Frontier").unwrap(), machine("frontier"));
}

#[test]
fn what_editors_do_to_a_file_changes_nothing() {
    let edited = format!("\u{feff}\n\n  {}", genoa_xml()).replace('\n', "\r\n");
    let utf16: Vec<u8> = edited.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(load_file("node.xml", edited).unwrap(), machine("genoa-2x24"));
    assert_eq!(load_file("node.xml", utf16).unwrap(), machine("genoa-2x24"));
}

#[test]
fn json_is_a_topology_or_a_plan_that_holds_one() {
    let aurora = machine("aurora");
    let mut alone = json!(aurora);
    alone["source"] = json!("an extra key");
    let plan = json!({ "version": 1, "machines": [{ "topology": aurora, "layout": [] }] });
    assert_eq!(load_file("node.json", alone.to_string()).unwrap(), aurora);
    assert_eq!(load_file("plan.json", plan.to_string()).unwrap(), aurora);

    alone["pus"][1] = json!(1);
    assert_says(load_file("node.json", alone.to_string()), &["node.json", "CPU 1 appears twice"]);
    assert_says(load_file("a.json", "{\n\"pus\": 3}"), &["a.json", "line 2", "--format json"]);
    assert_says(load_file("a.json", r#"{"machines": []}"#), &["a.json", "without a machine"]);
}

#[test]
fn a_wrong_file_is_named_with_the_place_and_the_next_step() {
    let five_lines: String = genoa_xml().split_inclusive('\n').take(5).collect();
    let one_line = genoa_xml().replace('\n', " ") + "\n";
    for (content, says) in [
        (" \n", " is empty"),
        (&five_lines, ", line 5: the file is cut off"),
        (&genoa_xml()[..five_lines.len() + 20], ", line 6: the file is cut off"),
        ("Machine (63GB total)\n  Package L#0\n", " is the text that lstopo prints"),
        ("\n<svg width='1'></svg>", ", line 2: this XML is not hwloc's: it starts with `<svg>`"),
        ("\nsrun: job 7 queued\n", ", line 2: expected hwloc XML, lscpu's output"),
        (&format!("Welcome\n\n{five_lines}"), ", line 7: the file is cut off"),
        (&one_line.repeat(2), ", line 2: a second machine"),
    ] {
        assert_says(load_file("n.xml", content), &[&format!("n.xml{says}"), "lstopo --of xml"]);
    }
}

#[test]
fn a_source_that_is_no_file_is_explained_by_what_it_looks_like() {
    let load = |source| load(&MemorySystem::new(), source);
    assert_says(load("node.xml"), &["node.xml does not exist", "lstopo --of xml"]);
    assert_says(load("a:b/node"), &["a:b/node does not exist"]);
    assert_says(load("fronteir"), &["did you mean `frontier`?", "rankplan topo --list"]);
    assert_says(load("zzz"), &["`zzz` is neither a file nor a built-in machine; `rankplan topo"]);
    assert_says(load("pack:2 cor:x"), &["synthetic topology `pack:2 cor:x`", "a valid one is"]);
}
