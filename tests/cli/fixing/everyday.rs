//! The faults that a help desk sees most, and the edit that it would give first.

use super::resources::{assert_offers, at_site, script};
use super::support::{fixed, offers};
use crate::support::Sandbox;

const GENOA: &str = "--topology genoa-2x24";
const OPEN_MPI: &str = "--topology genoa-2x24 --mpi openmpi@4.1";

#[test]
fn cpus_that_were_meant_for_ranks_become_tasks() {
    for (old, new, launch) in [
        ("@-N 1 ; @-n 1 ; @-c 16", "@-N 1 ; @-n 16 ; @-c 1", "mpirun -np 16 ./app"),
        (
            "@-N 2 ; @--ntasks-per-node=1 ; @-c 48",
            "@-N 2 ; @--ntasks-per-node=12 ; @-c 4",
            "export OMP_NUM_THREADS=4 ; mpirun -np 24 --map-by slot:pe=4 ./app",
        ),
    ] {
        let [old, new] = [old, new].map(|header| script(&format!("{header} ; {launch}")));
        assert_eq!(fixed(OPEN_MPI, &old), new);
    }
}

#[test]
fn cpus_that_threads_or_the_count_of_ranks_follow_stay() {
    let old = "@-n 1 ; @-c 4 ; export OMP_NUM_THREADS=4 ; mpirun -np 4 ./app";
    let offered = offers(OPEN_MPI, &script(old), "launcher-refuses");
    assert_offers(&offered[..1], &[&old.replace("-n 1", "-n 4")]);
    let old = "@-n 1 ; @-c 16 ; mpirun -np $SLURM_CPUS_PER_TASK ./app";
    let offered = offers(OPEN_MPI, &script(old), "launcher-refuses");
    assert_offers(&offered, &[&old.replace("./app", "--oversubscribe ./app")]);
}

#[test]
fn threads_get_the_idle_nodes_before_they_are_cut() {
    let start = "#PBS -l nodes=2:ppn=48 ; export OMP_NUM_THREADS=4";
    for (mpi, new) in [
        ("openmpi@4.1", "mpirun -n 24 --map-by ppr:12:node:pe=$OMP_NUM_THREADS ./app"),
        ("mpich@4.2", "mpirun -n 24 -ppn 12 -bind-to core:$OMP_NUM_THREADS ./app"),
        (
            "intelmpi@2021.10",
            "export I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=off ; mpirun -n 24 -ppn 12 ./app",
        ),
    ] {
        let old = script(&format!("{start} ; mpirun -n 24 ./app"));
        let offered = offers(&format!("{GENOA} --mpi {mpi}"), &old, "too-many-threads");
        assert_offers(&offered[..1], &[&format!("{start} ; {new}")]);
    }
}

#[test]
fn fewer_ranks_keep_the_cores_of_a_node_that_may_be_shared() {
    let old = "@-N 2 ; @--ntasks-per-node=48 ; export OMP_NUM_THREADS=4 ; srun ./app";
    assert_offers(
        &at_site("", old, "too-many-threads"),
        &[&old.replace("THREADS=4", "THREADS=1"), &old.replace("=48", "=12 ; @-c 4")],
    );
}

#[test]
fn fewer_ranks_never_cost_more_cores() {
    let old = "@-N 1 ; @-n 4 ; mpiexec -n 16 ./app";
    assert_offers(
        &offers(&format!("{GENOA} --mpi mpich@4.2"), &script(old), "shared-cores"),
        &[
            &old.replace("@-n 4", "@-n 16"),
            &old.replace("@-n 4", "@-n 4 ; @--exclusive"),
            &old.replace("-n 16", "-n $SLURM_NTASKS -bind-to core:1"),
        ],
    );
}

#[test]
fn a_threaded_program_is_offered_its_cpus_in_one_task() {
    let run = "export OMP_NUM_THREADS=16 ; ./app";
    for tasks in [1, 4] {
        let offered = offers(GENOA, &script(&format!("@-n {tasks} ; {run}")), "too-many-threads");
        assert_offers(&offered[..1], &[&format!("@-n 1 ; @-c 16 ; {run}")]);
    }
}

#[test]
fn a_job_that_does_not_fit_can_keep_its_nodes() {
    let old = "@-N 2 ; @-n 96 ; @--ntasks-per-node=24 ; srun ./app";
    assert_offers(&at_site("", old, "job-refused")[..1], &[&old.replace("=24", "=48")]);
    let old = "@-N 1 ; @--ntasks-per-node=48 ; @-c 4 ; srun ./app";
    let fewer = old.replace("=48", "=12");
    assert_offers(
        &at_site("", old, "job-refused"),
        &[&fewer.replace("-N 1", "-N 4"), &fewer, &old.replace("-c 4", "-c 1")],
    );
}

#[test]
fn a_depth_that_does_not_fit_is_lowered() {
    let old = "#PBS -l select=2 ; mpiexec -n 8 --ppn 4 --depth=32 --cpu-bind depth ./app";
    let offered = offers("--topology polaris", &script(old), "silently-changed");
    assert_offers(&offered, &[&old.replace("32", "16")]);
}

#[test]
fn torchruns_one_task_keeps_a_node_that_is_granted_whole() {
    let old = "@-N 2 ; @-p gpu ; @--exclusive ; @--ntasks-per-node=4 ; @--gpus-per-node=4 ; \
               srun torchrun --nnodes=2 --nproc-per-node=4 --rdzv-backend c10d \
               --rdzv-endpoint head:1 train.py";
    assert_offers(
        &at_site("", old, "rendezvous-fails"),
        &[&old.replace("ntasks-per-node=4", "ntasks-per-node=1")],
    );
}

#[test]
fn launches_that_overfill_the_first_node_are_not_unbound() {
    let old =
        script("@-N 2 ; @--ntasks-per-node=48 ; mpirun -np 48 ./a & ; mpirun -np 48 ./b & ; wait");
    assert_offers(&offers(OPEN_MPI, &old, "shared-cores"), &[]);
}

#[test]
fn a_hybrid_jobs_missing_option_is_shown_unasked() {
    let old = "@-N 1 ; @-n 12 ; @-c 4 ; export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK ; mpirun ./md";
    let output =
        Sandbox::new().file("job.sh", script(old)).run(&format!("check {OPEN_MPI} job.sh"));
    assert!(
        output.stdout.contains("mpirun --map-by slot:pe=$SLURM_CPUS_PER_TASK ./md"),
        "{output:?}"
    );
}
