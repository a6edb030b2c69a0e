//! Real launchers inside jobs of PBS and LSF, which are played by their variables and files.

use std::fs;

use crate::mpi::Mpi;
use crate::rig::{FAKE_DRIVERS, GENOA, POLARIS, Rig};

test_under!(all: each_node_is_asked_what_it_grants);

const PBS: &str = "export PBS_NODEFILE=$PWD/nodes; hostname >nodes";
const LSF: &str = "export LSB_JOBID=7 LSB_MCPU_HOSTS=\"$(hostname) 4\"";

fn run(job: &str) -> String {
    format!("rankplan run {} {job}", Mpi::OpenMpi4.flags())
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn a_list_of_gpus_is_the_grant_and_is_shared_out() {
    let rig = Rig::machine(POLARIS);
    let job = run("--gpus-per-rank 1 -c 2 -- show-affinity CUDA_VISIBLE_DEVICES");
    let whole_lsf = format!("{LSF} LSB_EXCLUSIVE=Y");
    for (scheduler, list, ranks) in [
        (PBS, "1,2", ["8-9,40-41 CUDA_VISIBLE_DEVICES=2", "16-17,48-49 CUDA_VISIBLE_DEVICES=1"]),
        // Under LSF's device cgroup, the indexes restart.
        (
            &whole_lsf,
            "0,1 CUDA_VISIBLE_DEVICES_ORIG=1,2",
            ["8-9,40-41 CUDA_VISIBLE_DEVICES=1", "16-17,48-49 CUDA_VISIBLE_DEVICES=0"],
        ),
    ] {
        let outcome = rig.shell(&format!("{scheduler}; CUDA_VISIBLE_DEVICES={list} {job}"));
        let host = &rig.hosts[0];
        outcome.lists(&[&format!("0 {host} {}", ranks[0]), &format!("1 {host} {}", ranks[1])]);
    }
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn gpus_granted_by_uuid_are_found_through_the_driver() {
    let rig = Rig::machine(POLARIS);
    for (bus, uuid) in [("03", "aa"), ("41", "bb"), ("82", "cc"), ("c1", "dd")] {
        let folder = rig.file(&format!("root/proc/driver/nvidia/gpus/0000:{bus}:00.0"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("information"), format!("GPU UUID: \t GPU-{uuid}\n")).unwrap();
    }
    let job = run("--gpus-per-rank 1 -c 1 -- show-affinity CUDA_VISIBLE_DEVICES");
    let host = &rig.hosts[0];
    rig.shell(&format!("{PBS}; {FAKE_DRIVERS}; CUDA_VISIBLE_DEVICES=GPU-aa,GPU-cc {job}")).lists(
        &[
            &format!("0 {host} 8,40 CUDA_VISIBLE_DEVICES=GPU-cc"),
            &format!("1 {host} 24,56 CUDA_VISIBLE_DEVICES=GPU-aa"),
        ],
    );
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn cpus_that_are_only_counted_size_the_ranks_and_bind_none() {
    let rig = Rig::machine(GENOA);
    let ranks = [0, 1].map(|rank| format!("{rank} {} 0-47 OMP_NUM_THREADS=2", rig.hosts[0]));
    for scheduler in [&format!("{PBS}; export NCPUS=4"), LSF] {
        rig.shell(&format!("{scheduler}; {}", run("-n 2 -- show-affinity OMP_NUM_THREADS")))
            .lists(&[&ranks[0], &ranks[1]]);
    }
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn the_cpus_that_lsf_chose_are_the_grant() {
    let (rig, job) = (Rig::machine(GENOA), run("-n 2 -- show-affinity"));
    let host = &rig.hosts[0];
    fs::write(rig.file("affinity"), format!("{host} 10,11\n{host} 30,31\n")).unwrap();
    rig.shell(&format!("{LSF} LSB_AFFINITY_HOSTFILE=affinity; {job}"))
        .lists(&[&format!("0 {host} 10-11"), &format!("1 {host} 30-31")]);
}

fn each_node_is_asked_what_it_grants(mpi: Mpi) {
    let rig = Rig::confined_cluster(GENOA, &["4-7", "26-29"]).with(mpi);
    let nodes = "export PBS_NODEFILE=$PWD/nodes; printf 'node%s\\n' 1 1 1 1 2 2 2 2 >nodes";
    for machine in ["", "--topology genoa-2x24"] {
        rig.shell(&format!(
            "{nodes}; rankplan run {machine} -n 4 {} -- show-affinity",
            mpi.flags()
        ))
        .lists(&["0 node1 4-5", "1 node1 6-7", "2 node2 26-27", "3 node2 28-29"]);
    }
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn open_mpi_4_splits_on_such_nodes_or_is_known_not_to() {
    let rig = Rig::confined_cluster(GENOA, &["4-11", "24-31"]);
    let nodes = "export PBS_NODEFILE=$PWD/nodes; printf 'node%s\\n' {1,2}{,,,,,,,} >nodes";
    let probe = run("-n 4 --split l3 -c 4 -- ./split-probe l3");
    rig.shell(&format!("{nodes}; {}; {probe}", Mpi::OpenMpi4.build("split-probe")))
        .lists(&["l3 0 0", "l3 1 1", "l3 2 2-3", "l3 3 2-3"]);
    // No policy of mpirun's leaves these gaps.
    rig.shell(&format!("{nodes}; {}", run("-n 4 --split l3 -c 3 -- show-affinity")))
        .lists(&["0 node1 4-6", "1 node1 8-10", "2 node2 24-26", "3 node2 27-29"])
        .says("the split leaves every rank alone");
}
