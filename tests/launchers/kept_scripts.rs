//! Under a real Slurm, a script follows `sbatch -N` or stops, and one that was given a plan runs it.

use std::fs;

use crate::mpi::Mpi;
use crate::ranks::write_script;
use crate::rig::{GENOA, POLARIS, Rig};

const MACHINE: &str = "--topology genoa-2x24";

test_under!(all: a_script_follows_sbatch, an_edited_script_runs_its_plan);

/// `launcher` is flags for `script`.
fn assert_follows(rig: &Rig, launcher: &str) {
    for (shape, planned, given) in [("-ppn 6", 1, 3), ("--map l3:3/3/2 -c fill", 3, 2)] {
        let script =
            write_script(&format!("{MACHINE} {shape} -N {planned} {launcher} --header sbatch"));
        let commands = format!("{script}; submit -N {given} job.sh show-affinity");
        rig.assert_binds(&format!("{MACHINE} {shape} -N {given}"), &commands);
    }
}

fn a_script_follows_sbatch(mpi: Mpi) {
    assert_follows(&Rig::slurm(&[("cpu", 3, GENOA)]).with(mpi), &mpi.flags());
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_script_for_srun_follows_sbatch_or_stops_before_its_launch() {
    let rig = Rig::slurm(&[("cpu", 3, GENOA)]);
    assert_follows(&rig, "--launcher srun");
    let script =
        write_script(&format!("{MACHINE} -n 19 --map l3:3/3/2 --launcher srun -- touch started"));
    rig.shell(&format!("{script}; submit -N 3 job.sh")).exits(1).says("is for exactly 2 nodes");
    assert!(!rig.file("started").exists());
}

/// Gives one script each plan in turn. `launch` has the launcher, and `flags` say which it is.
fn assert_edited_runs(rig: &Rig, launch: &str, flags: &str) {
    let script = format!(
        "#!/bin/bash\n#SBATCH -N 1\n#SBATCH --ntasks-per-node=2 -c 2\n\
         export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\n{launch} -n $SLURM_NTASKS show-affinity | cat\n"
    );
    fs::write(rig.file("job.sh"), script).unwrap();
    for shape in ["-N 2 -ppn 6", "-n 19 --map l3:3/3/2 -c fill"] {
        let job = format!("{MACHINE} {shape}");
        rig.assert_binds(
            &job,
            &format!("rankplan script {job} {flags} --into job.sh; submit job.sh"),
        );
    }
}

fn an_edited_script_runs_its_plan(mpi: Mpi) {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]).with(mpi);
    // Debian has two, and names them apart.
    let mpirun = mpi.prefix().map_or_else(|| mpi.command("mpirun"), |_| "mpirun".into());
    assert_edited_runs(&rig, &mpirun, &mpi.flags());
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn an_edited_script_for_srun_runs_its_plan() {
    assert_edited_runs(&Rig::slurm(&[("cpu", 2, GENOA)]), "srun", "");

    let rig = Rig::slurm(&[("gpu", 2, POLARIS)]);
    let program = "show-affinity OMP_NUM_THREADS CUDA_VISIBLE_DEVICES";
    let script = format!("#!/bin/bash\n#SBATCH -N 1 --gpus-per-node=1\nsrun -n 1 {program}\n");
    fs::write(rig.file("job.sh"), script).unwrap();
    // As a file, the machine brings no centre's policy.
    let job = format!(
        "--topology {} -N 2 --gpus-per-rank 1 --threads-per-core 1",
        crate::rig::xml(POLARIS)
    );
    let planned =
        rig.planned(&job, |it| format!(" OMP_NUM_THREADS=8 CUDA_VISIBLE_DEVICES={}", it.gpus));
    let outcome =
        rig.shell(&format!("rankplan script {job} --into job.sh; submit job.sh")).exits(0);
    assert_eq!(outcome.sorted_lines(), planned, "{outcome}");
}
