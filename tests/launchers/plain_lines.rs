//! Scripts in a launcher's usual options give each rank the plan's CPUs.

use std::fs;

use crate::mpi::Mpi;
use crate::rig::{GENOA, POLARIS, Rig, xml};
use crate::slurm::batch;

test_under!(all: mpirun_binds_without_a_list);

#[track_caller]
fn assert_binds_with(rig: &Rig, job: &str, launcher: &str, option: &str) {
    rig.assert_binds(job, &batch(&format!("{job} {launcher} -- show-affinity")));
    let script = fs::read_to_string(rig.file("job.sh")).unwrap();
    assert!(script.contains(option), "{script}");
}

fn mpirun_binds_without_a_list(mpi: Mpi) {
    let option = match mpi {
        Mpi::OpenMpi4 | Mpi::OpenMpi5 => "--map-by slot:pe=8",
        Mpi::Mpich4 | Mpi::Mpich5 => "-bind-to core:8",
        Mpi::Intel => "I_MPI_PIN_DOMAIN=8",
    };
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]).with(mpi);
    assert_binds_with(&rig, "--topology genoa-2x24 -N 2 -ppn 6", &mpi.flags(), option);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_fills_one_node_before_a_short_one() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    assert_binds_with(&rig, "--topology genoa-2x24 -n 9 -ppn 6", "--launcher srun", "Pack");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_gives_whole_cores_at_a_site_that_is_not_known() {
    let (rig, job) =
        (Rig::slurm(&[("gpu", 1, POLARIS)]), format!("--topology {} -n 4", xml(POLARIS)));
    assert_binds_with(&rig, &job, "--launcher srun", "--cpus-per-task=8");
}
