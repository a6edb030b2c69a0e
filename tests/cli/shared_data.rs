//! Planning on captured machines, from the folder that `RANKPLAN_TEST_DATA` names.

use std::collections::HashSet;

use rankplan_testing::data_folder;

use crate::devices::{FRONTIER, LUMI, cpus_and_gpus};
use crate::support::{Sandbox, list, text};

fn captured(name: &str) -> String {
    format!("--topology '{}'", data_folder().join("real-machines").join(name).display())
}

#[test]
#[ignore = "needs RANKPLAN_TEST_DATA"]
fn a_captured_mi250x_node_gives_the_bindings_of_frontier_and_lumi() {
    let flags = captured("epyc-tioga-mi250x-v2.xml")
        + " -n 8 --reserve l3:1 --threads-per-core 1 --gpus-per-rank 1";
    assert_eq!(cpus_and_gpus(&Sandbox::new(), &flags), FRONTIER);
    assert_eq!(cpus_and_gpus(&Sandbox::new(), &format!("{flags} --order gpu")), LUMI);
}

#[test]
#[ignore = "needs RANKPLAN_TEST_DATA"]
fn every_captured_machine_gets_clean_plans_and_a_gpu_for_each_rank() {
    let sandbox = Sandbox::new();
    let names = data_folder()
        .join("real-machines")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in names.filter(|name| name.ends_with(".xml")) {
        let machine = captured(&name);
        assert_eq!(sandbox.run(&format!("topo {machine}")).status, 0, "{name}");
        for ranks in [1, 3, 7] {
            let report = sandbox.json(&format!("plan {machine} -n {ranks} --split l3"));
            let codes: Vec<_> =
                list(&report["findings"]).iter().map(|finding| text(&finding["code"])).collect();
            assert!(
                report["rank_count"] == ranks
                    && !codes.contains(&"straddle")
                    && !codes.contains(&"split-overlap"),
                "{name}: {codes:?}"
            );
        }
        if !list(&sandbox.json(&format!("topo {machine}"))["gpus"]).is_empty() {
            let gpus = sandbox.column(&format!("plan {machine} --gpus-per-rank 1"), "gpus");
            let mut seen = HashSet::new();
            assert!(
                gpus.split(' ').all(|gpu| !gpu.is_empty() && seen.insert(gpu)),
                "{name}: {gpus}"
            );
        }
    }
}
