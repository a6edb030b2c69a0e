//! The built-in machines against what their sites publish.

use itertools::Itertools;

use super::{machine, shown};
use crate::topology::builtins;

#[test]
fn every_machine_is_a_valid_model_of_its_published_shape() {
    // Packages, NUMA nodes, L3s, cores, hardware threads, GPUs and NICs; then reserved CPUs.
    let first_of_each_l3 = (0..128).step_by(8).join(",");
    let expected = [
        ("genoa-2x24", [2, 2, 6, 48, 48, 0, 0], ""),
        ("genoa-2x96", [2, 2, 24, 192, 192, 0, 0], ""),
        ("archer2-gpu", [1, 4, 8, 32, 64, 4, 0], ""),
        ("lumi-c", [2, 8, 16, 128, 256, 0, 0], ""),
        ("archer2", [2, 8, 32, 128, 256, 0, 0], ""),
        ("perlmutter-cpu", [2, 8, 16, 128, 256, 0, 0], ""),
        ("perlmutter-gpu", [1, 4, 8, 64, 128, 4, 4], ""),
        ("frontier", [1, 4, 8, 56, 112, 8, 4], &first_of_each_l3),
        ("lumi-g", [1, 4, 8, 56, 112, 8, 4], &first_of_each_l3),
        ("aurora", [2, 4, 2, 102, 204, 6, 8], "0,52,104,156"),
        ("polaris", [1, 4, 8, 32, 64, 4, 2], ""),
        ("alps", [4, 4, 4, 288, 288, 4, 4], ""),
        ("lassen", [2, 2, 20, 40, 160, 4, 4], "0-7,88-95"),
    ];
    for expected @ (name, ..) in expected {
        let node = machine(name);
        let counts = [
            node.packages.len(),
            node.numa.len(),
            node.l3.len(),
            node.cores.len(),
            node.pus.len(),
            node.gpus.len(),
            node.nics.len(),
        ];
        assert_eq!((name, counts, &*node.disallowed.to_string()), expected);
    }
    for (name, summary) in builtins() {
        let node = machine(name);
        assert!(!summary.is_empty(), "{name}");
        assert_eq!(node.validate(), Ok(()), "{name}");
        assert!(node.model_of.is_some(), "{name}");
        assert!(node.gpus.iter().all(|gpu| !gpu.index_assumed), "{name}");
        assert!(node.nics.iter().all(|nic| nic.fabric), "{name}");
    }
}

#[test]
fn gpus_are_local_to_the_cores_that_the_sites_bind_them_to() {
    let by_l3 = "49-55 57-63 17-23 25-31 1-7 9-15 33-39 41-47";
    for (name, cores_by_gpu_index) in [
        ("frontier", by_l3),
        ("lumi-g", by_l3),
        ("aurora", "1-51 1-51 1-51 53-103 53-103 53-103"),
        ("polaris", "24-31 16-23 8-15 0-7"),
        ("perlmutter-gpu", "48-63 32-47 16-31 0-15"),
        ("alps", "0-71 72-143 144-215 216-287"),
    ] {
        let node = machine(name);
        let first_threads = node.cores.iter().filter_map(|core| core.first()).collect();
        let gpus = node.gpus.iter().sorted_by_key(|gpu| &gpu.indexes);
        let local = gpus.map(|gpu| gpu.cpus.intersection(&first_threads)).collect_vec();
        assert_eq!(shown(&local), cores_by_gpu_index, "{name}");
    }
    assert!(machine("aurora").gpus.iter().all(|gpu| gpu.tiles == 2));
}
