//! Captures of real machines, each beside a JSON file with what hwloc makes of it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::topology::{Topology, xml};

fn folder() -> PathBuf {
    Path::new(&env::var_os("RANKPLAN_TEST_DATA").unwrap()).join("real-machines")
}

fn capture(name: &str) -> Topology {
    let text = fs::read_to_string(folder().join(format!("{name}.xml"))).unwrap();
    xml::read(&text, name).unwrap_or_else(|error| panic!("{error}"))
}

/// `ours` without the keys that `recorded` does not have.
fn cut_to(recorded: &Value, ours: &Value) -> Value {
    match (recorded, ours) {
        (Value::Object(recorded), _) => {
            recorded.keys().map(|key| (key.clone(), ours[key].clone())).collect()
        }
        (_, Value::Array(items)) => items.iter().map(|item| cut_to(&recorded[0], item)).collect(),
        _ => ours.clone(),
    }
}

#[test]
#[ignore = "needs RANKPLAN_TEST_DATA"]
fn every_capture_reads_as_it_does_in_hwloc() {
    let paths = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let records =
        paths.filter(|path| path.extension().is_some_and(|it| it == "json")).collect_vec();
    assert!(records.len() >= 78, "only {} machines", records.len());
    for path in records {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let recorded: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let topology = capture(name);
        assert_eq!(topology.validate(), Ok(()), "{name}");
        let ours = json!(topology);
        for key in ["pus", "cores", "l2", "l3", "packages", "cpukinds", "numa", "gpus", "nics"] {
            assert_eq!(cut_to(&recorded[key], &ours[key]), recorded[key], "{key} of {name}");
        }
    }
}

#[test]
#[ignore = "needs RANKPLAN_TEST_DATA"]
fn speed_classes_follow_the_design_of_the_cores() {
    for (name, sizes) in [
        ("grace-gh200-no-io-v2", &[][..]),
        ("ryzen-strix-uneven-l3-v3", &[8, 16]),
        ("intel-hybrid-6p8e-v2", &[12, 8]),
        ("arrowlake-partial-l3-v2", &[4, 8, 2]),
        ("dgx-spark-gb10-v3", &[10, 10]),
    ] {
        let classes = capture(name).speed_classes;
        assert_eq!(classes.iter().map(|class| class.len()).collect_vec(), sizes, "{name}");
    }
}

#[test]
#[ignore = "needs RANKPLAN_TEST_DATA"]
fn the_fabric_leaves_out_management_ports_and_ports_that_are_down() {
    for (name, fabric) in [
        ("xeon-omnipath-iwarp-v1", "hfi1_0"),
        ("epyc-turin-4gpu-nvml-v2", "mlx5_4 mlx5_5"),
        ("epyc-tioga-mi250x-v2", "hsi2 hsi1 hsi3 hsi0"),
    ] {
        let nics = capture(name).nics;
        assert_eq!(nics.iter().filter(|nic| nic.fabric).map(|nic| &nic.name).join(" "), fabric);
    }
}
