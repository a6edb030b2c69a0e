//! The hardware that Slurm does not know, from a capture or from the node that rankplan is on.

use std::fs;

use rankplan_testing::{ROOT, rigs};
use serde_json::Value;

const COMMANDS: &str = r#"
"$0" topo --format json >asked.json
"$0" site --capture nodes >site.toml
"$0" topo --site site.toml --format json >captured.json
"$RIG_RSH" cpu1 "SLURM_CONF=$SLURM_CONF $0 topo --format json" >on-node.json
"#;

#[test]
#[ignore = "needs Slurm and root; see tests/real.sh"]
fn a_capture_and_a_node_itself_add_the_caches_to_what_slurm_grants() {
    let folder = tempfile::tempdir().unwrap();
    let partition = format!("cpu:1:{ROOT}/topologies/genoa-2x24.xml");
    let arguments = [&partition, "--", "bash", "-ec", COMMANDS, env!("CARGO_BIN_EXE_rankplan")];
    let mut rig = rigs::rig("on-slurm.sh", 120, arguments);
    rig.current_dir(&folder).env("SLURM_EXTRA_CONF", "NodeName=DEFAULT CoreSpecCount=2");
    assert!(rig.status().unwrap().success());
    for (name, caches) in [("asked", 0), ("captured", 6), ("on-node", 6)] {
        let text = fs::read_to_string(folder.path().join(name).with_extension("json")).unwrap();
        let node: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(node["l3"].as_array().unwrap().len(), caches, "{name}");
        assert_eq!(node["disallowed"], "23,47", "{name}");
    }
}
