//! What a rank is told of its GPUs, by vendor and by framework.

use std::fs;

use itertools::Itertools;

use crate::mpi::Mpi;
use crate::ranks::{run_and_script, write_script};
use crate::rig::{AURORA, FAKE_DRIVERS, FRONTIER, POLARIS, Rig};

test_under!([openmpi4, mpich4, conda_openmpi5]:
    each_rank_sees_its_own_gpu,
    deepspeeds_ranks_see_all_gpus_and_lie_beside_that_of_their_local_rank,
);

fn each_rank_sees_its_own_gpu(mpi: Mpi) {
    for (machine, name) in [(FRONTIER, "ROCR_VISIBLE_DEVICES"), (POLARIS, "CUDA_VISIBLE_DEVICES")] {
        let rig = Rig::cluster(&[machine; 2]).with(mpi);
        let job = format!("--topology {machine} --gpus-per-rank 1 -w node[1-2]");
        let planned = rig.planned(&job, |rank| format!(" {name}={}", rank.gpus));
        for commands in run_and_script(&format!("{job} {} -- show-affinity {name}", mpi.flags())) {
            let outcome = rig.shell(&commands).exits(0);
            assert_eq!(outcome.sorted_lines(), planned, "{outcome}");
        }
    }
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn all_gpus_stay_visible_on_request() {
    let rig = Rig::machine(POLARIS);
    let job = "--topology polaris --gpus-per-rank 1 --visible-gpus all";
    let planned = rig.planned(job, |rank| format!(" RANKPLAN_GPUS={}", rank.gpus));
    let program = "show-affinity CUDA_VISIBLE_DEVICES RANKPLAN_GPUS";
    for commands in run_and_script(&format!("{job} {} -- {program}", Mpi::OpenMpi4.flags())) {
        assert_eq!(rig.shell(&commands).exits(0).sorted_lines(), planned);
    }
}

fn deepspeeds_ranks_see_all_gpus_and_lie_beside_that_of_their_local_rank(mpi: Mpi) {
    let rig = Rig::cluster(&[POLARIS; 2]).with(mpi);
    let job = "--topology polaris -w node[1-2] --gpus-per-rank 1 --framework deepspeed";
    let program =
        "show-affinity CUDA_VISIBLE_DEVICES RANK LOCAL_RANK WORLD_SIZE MASTER_ADDR MASTER_PORT";
    let near_gpu = ["24-31,56-63", "16-23,48-55", "8-15,40-47", "0-7,32-39"];
    for commands in run_and_script(&format!("{job} {} -- {program}", mpi.flags())) {
        let outcome = rig.shell(&commands).exits(0);
        let port: u16 = outcome.stdout.trim().rsplit('=').next().unwrap().parse().unwrap();
        let line = |rank: usize| {
            let (node, local) = (rank / 4 + 1, rank % 4);
            format!(
                "{rank} node{node} {} RANK={rank} LOCAL_RANK={local} WORLD_SIZE=8 \
                 MASTER_ADDR=node1 MASTER_PORT={port}",
                near_gpu[local]
            )
        };
        assert_eq!(outcome.sorted_lines(), (0..8).map(line).collect_vec(), "{outcome}");
    }
}

/// The values of one variable that `show-affinity` prints, by rank.
fn values(rig: &Rig, commands: &str) -> String {
    let outcome = rig.shell(commands).exits(0);
    outcome.sorted_lines().iter().map(|line| line.rsplit('=').next().unwrap()).join(" ")
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn level_zeros_masks_follow_the_hierarchy_that_is_in_force() {
    let rig = Rig::machine(AURORA);
    let launch = format!("{} -- show-affinity ZE_AFFINITY_MASK", Mpi::OpenMpi4.flags());
    for (hierarchy, job, masks) in [
        ("FLAT", "-n 4 --gpu-tiles", "0 2 6 8"),
        ("COMPOSITE", "-n 4 --gpu-tiles", "0.0 1.0 3.0 4.0"),
        ("FLAT", "-n 2", "0,1 6,7"),
        ("COMPOSITE", "-n 2", "0 3"),
    ] {
        let arguments = format!("--topology aurora --gpus-per-rank 1 {job} {launch}");
        for commands in run_and_script(&arguments) {
            let commands = format!("export ZE_FLAT_DEVICE_HIERARCHY={hierarchy}; {commands}");
            assert_eq!(values(&rig, &commands), masks, "{commands}");
        }
    }
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn where_the_topology_has_no_indexes_each_rank_asks_amds_driver() {
    let rig = Rig::machine(FRONTIER);
    // After a CPU, the driver lists the GPUs from the highest address down.
    for node in 0..9 {
        let folder = rig.file(&format!("root/sys/class/kfd/kfd/topology/nodes/{node}"));
        let properties = format!("simd_count {node}\ndomain 0\nlocation_id {}\n", 900 - node);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("properties"), properties).unwrap();
    }
    let without_rocm_smi = r#"sed 's/<[^<]*name="rsmi[^>]*>//' "$HWLOC_XMLFILE" >bare.xml"#;
    let launch = format!("{} -- show-affinity ROCR_VISIBLE_DEVICES", Mpi::OpenMpi4.flags());
    for commands in run_and_script(&format!("--topology bare.xml --gpus-per-rank 1 {launch}")) {
        let commands = format!("{without_rocm_smi}; {FAKE_DRIVERS}; {commands}");
        // In PCI order, the ranks have GPUs 4 5 2 3 6 7 0 1.
        assert_eq!(values(&rig, &commands), "3 2 5 4 1 0 7 6");
    }
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn a_script_holds_each_kind_of_node_to_its_own_number_of_gpus() {
    let rig = Rig::cluster(&[POLARIS, FRONTIER]);
    let job = "--node-group '--topology polaris -w node1 --gpus-per-rank 4' \
               --node-group '--topology frontier -w node2 --gpus-per-rank 8'";
    let script = write_script(&format!("{job} {} -- true", Mpi::Mpich4.flags()));
    rig.shell(&format!("{script}; SLURM_GPUS_ON_NODE=8 bash job.sh")).exits(0);
    let refused = rig.shell("SLURM_GPUS_ON_NODE=4 bash job.sh").fails();
    assert_eq!(refused.stderr.matches("needs every GPU").count(), 1, "{refused}");
}
