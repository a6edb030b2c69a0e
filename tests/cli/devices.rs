//! GPUs and NICs, against the bindings that computing centres publish and the problems that users report.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Sandbox, list};

pub fn cpus_and_gpus(sandbox: &Sandbox, flags: &str) -> [String; 2] {
    ["cpus", "gpus"].map(|column| sandbox.column(&format!("plan {flags}"), column))
}

pub const FRONTIER: [&str; 2] = ["1-7 9-15 17-23 25-31 33-39 41-47 49-55 57-63", "4 5 2 3 6 7 0 1"];
pub const LUMI: [&str; 2] = ["49-55 57-63 17-23 25-31 1-7 9-15 33-39 41-47", "0 1 2 3 4 5 6 7"];

#[test]
fn built_in_machines_give_their_centres_bindings() {
    #[rustfmt::skip]
    let cases = [
        ("frontier", FRONTIER),
        ("lumi-g --order gpu", LUMI),
        ("lumi-g --order gpu -c 1", ["49 57 17 25 1 9 33 41", LUMI[1]]),
        ("aurora -c 16", ["1-16 17-32 33-48 53-68 69-84 85-100", "0 1 2 3 4 5"]),
        ("aurora -c 8 --gpu-tiles", [
            "1-8 9-16 17-24 25-32 33-40 41-48 53-60 61-68 69-76 77-84 85-92 93-100",
            "0.0 0.1 1.0 1.1 2.0 2.1 3.0 3.1 4.0 4.1 5.0 5.1",
        ]),
        ("polaris", ["0-7 8-15 16-23 24-31", "3 2 1 0"]),
        ("perlmutter-gpu", ["0-15 16-31 32-47 48-63", "3 2 1 0"]),
        ("alps", ["0-71 72-143 144-215 216-287", "0 1 2 3"]),
    ];
    for (flags, expected) in cases {
        let flags = format!("--gpus-per-rank 1 --threads-per-core 1 --topology {flags}");
        assert_eq!(cpus_and_gpus(&Sandbox::new(), &flags), expected, "{flags}");
    }
}

#[test]
fn ranks_share_gpus_or_take_several_and_stay_near_them() {
    #[rustfmt::skip]
    let cases = [
        ("polaris --ranks-per-gpu 2", ["0-3 4-7 8-11 12-15 16-19 20-23 24-27 28-31", "3 3 2 2 1 1 0 0"]),
        ("frontier --gpus-per-rank 2", ["1-7,9-15 17-23,25-31 33-39,41-47 49-55,57-63", "4,5 2,3 6,7 0,1"]),
        ("frontier --gpus-per-rank 4 -c 3", ["1-3 33-35", "2,3,4,5 0,1,6,7"]),
        ("aurora --gpus-per-rank 1 -n 4 -c 2", ["1-2 3-4 53-54 55-56", "0 1 3 4"]),
        ("aurora --gpus-per-rank 2 --gpu-tiles -n 3 -c 1", ["1 2 53", "0.0,0.1 1.0,1.1 3.0,3.1"]),
        ("polaris --gpus-per-rank 1 --rank-cpus 30:2", ["30 2", "0 3"]),
    ];
    for (flags, expected) in cases {
        assert_eq!(
            cpus_and_gpus(&Sandbox::new(), &format!("--threads-per-core 1 --topology {flags}")),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn nics_are_near_and_evenly_loaded() {
    let nics = |machine| {
        Sandbox::new().column(&format!("plan --gpus-per-rank 1 --topology {machine}"), "nics")
    };
    assert_eq!(nics("frontier"), "hsn2 hsn2 hsn1 hsn1 hsn3 hsn3 hsn0 hsn0");
    assert_eq!(nics("polaris"), "hsn0 hsn0 hsn1 hsn1");
}

#[test]
fn what_nearness_gave_way_to_is_said() {
    let severity = |flags| {
        Sandbox::new().finding(&format!("plan --topology frontier --gpus-per-rank 1 {flags}"), "gpu-far")["severity"].clone()
    };
    assert_eq!([severity("-n 4 -c 14"), severity("--map l3:2/0")], ["note", "warning"]);
}

/// A sandbox with `node.json`: the machine `source`, changed by `edit`.
fn edited(source: &str, edit: impl FnOnce(&mut Value)) -> Sandbox {
    let mut node = Sandbox::new().json(&format!("topo '{source}'"));
    edit(&mut node);
    Sandbox::new().file("node.json", node.to_string())
}

fn four_sockets(partitions: usize) -> Sandbox {
    edited("pack:4 [numa] core:24 pu:1", |node| {
        let gpu = |(socket, cpus): (usize, &Value)| {
            json!({
                "pci": format!("000{socket}:02:00.0"), "names": [], "cpus": cpus, "vendor": "amd", "tiles": 0, "bridges": [],
                "indexes": (socket * partitions..(socket + 1) * partitions).collect_vec(), "index_assumed": false,
            })
        };
        node["gpus"] = list(&node["packages"]).iter().enumerate().map(gpu).collect();
    })
}

#[test]
fn ranks_on_a_short_node_do_not_grow() {
    let (sandbox, flags) =
        (four_sockets(1), "--topology node.json -N 2 -n 7 -c 24 --gpus-per-rank 1");
    assert_eq!(
        cpus_and_gpus(&sandbox, flags),
        ["0-23 24-47 48-71 72-95 0-23 24-47 48-71", "0 1 2 3 0 1 2"]
    );
    assert_eq!(
        sandbox.finding(&format!("plan {flags}"), "idle-gpus")["details"][0],
        "1 of 4 on node 1"
    );
    assert_eq!(
        sandbox.finding(&format!("plan {flags}"), "idle-cores")["details"][0],
        "no rank is on package 3 of node 1"
    );
}

#[test]
fn each_partition_of_a_gpu_is_a_device() {
    let (sandbox, flags) = (four_sockets(6), "--topology node.json -n 24 --gpus-per-rank 1");
    let cpus = (0..24).map(|rank| format!("{}-{}", 4 * rank, 4 * rank + 3)).join(" ");
    assert_eq!(cpus_and_gpus(&sandbox, flags), [cpus, (0..24).join(" ")]);
    assert_eq!(sandbox.verdict(&format!("plan {flags}")), "");
}

#[test]
fn two_programs_fit_nodes_whose_last_l3_is_half_size() {
    let granted = (0..4).map(|numa| format!("{}-{}", 48 * numa, 48 * numa + 43)).join(",");
    let line = format!(
        "plan --topology 'pack:2 group:2 [numa] l3:6 core:8 pu:1' --allowed-cpus {granted} -N 30 \
         --program '-n 588 -c 8' --program '-n 120 -c 2' --split l3"
    );
    assert_eq!(Sandbox::new().json(&line)["rank_count"], 708);
    assert_eq!(Sandbox::new().verdict(&line), "");
}

#[test]
fn few_ranks_spread_over_the_sockets_and_take_their_cores() {
    let cpus = |flags| Sandbox::new().column(&format!("plan --topology {flags}"), "cpus");
    assert_eq!(
        cpus("'pack:2 [numa] core:24 pu:1' -ppn 8"),
        "0-5 6-11 12-17 18-23 24-29 30-35 36-41 42-47"
    );
    assert_eq!(
        cpus("'pack:1 [numa] l3:8 core:8 pu:2(indexes=2*64:1*2)' -n 2 --threads-per-core 1"),
        "0-31 32-63"
    );
    assert_eq!(
        cpus("archer2 -ppn 8 --threads-per-core 1"),
        "0-15 16-31 32-47 48-63 64-79 80-95 96-111 112-127"
    );
}

#[test]
fn a_gpu_with_no_granted_cpu_is_far_and_is_taken_last() {
    // Only GPUs 3 and 2 are local to these CPUs.
    let half = "plan --topology polaris --allowed-cpus 0-15";
    let sandbox = Sandbox::new();
    let finding = sandbox.finding(&format!("{half} -n 4 --gpus-per-rank 1"), "gpu-far");
    assert_eq!(finding["severity"], "warning");
    assert!(finding["details"].to_string().contains("no CPU that is local to GPU 0 is granted"));
    let pair = sandbox.finding(&format!("{half} -n 1 --gpus-per-rank 3"), "gpu-far");
    assert_eq!(pair["severity"], "warning");
    for job in ["-n 2 --gpus-per-rank 1", "--program '-n 2 -c 8 --gpus-per-rank 1'"] {
        assert_eq!(sandbox.column(&format!("{half} {job}"), "gpus"), "3 2", "{job}");
    }
}

#[test]
fn a_gpu_whose_cores_are_reserved_is_taken_last_and_is_far() {
    let (sandbox, job) = (Sandbox::new(), "plan --topology perlmutter-gpu --reserve 0-15");
    for ranks in ["--gpus-per-rank 1 -n 1 -c 8", "--program '-n 1 -c 8 --gpus-per-rank 1'"] {
        assert_eq!(sandbox.column(&format!("{job} {ranks}"), "gpus"), "2");
    }
    for ranks in ["--gpus-per-rank 1 -n 4 -c 8", "--gpus-per-rank 4 -n 1 -c 8"] {
        let far = sandbox.finding(&format!("{job} {ranks}"), "gpu-far");
        assert_eq!(far["severity"], "warning");
        assert!(far["details"].to_string().contains("no CPU that is local to GPU 3"), "{far}");
    }
}
