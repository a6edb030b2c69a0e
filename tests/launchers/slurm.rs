//! Jobs under a real Slurm: scripts given to sbatch, and `run` inside and outside allocations.

use std::fs;

use crate::mpi::Mpi;
use crate::ranks::write_script;
use crate::rig::{GENOA, POLARIS, Rig};

const ONE_NODE: &str = "--topology genoa-2x24 --map l3:3/3/2 -c fill";
const SHORT_LAST_NODE: &str = "--topology genoa-2x24 --map l3:3/3/2 -c fill -n 19";
const EVEN_SPREAD: &str = "--topology genoa-2x24 -N 3 -n 34";

test_under!(all: mpirun_binds_inside_a_job);

/// Commands that submit the script for `job`.
pub fn batch(job: &str) -> String {
    format!("{}; submit job.sh", write_script(&format!("--header sbatch {job}")))
}

/// Commands that call `run` in a job that has asked sbatch for `resources`.
pub fn run_inside(resources: &str, job: &str) -> String {
    format!("submit {resources} <<'END'\n#!/bin/sh\nrankplan run {job}\nEND")
}

/// Checks srun in its three places: in a script, and under `run` inside and outside a job.
#[track_caller]
fn assert_srun_binds(rig: &Rig, job: &str, resources: &str) {
    let arguments = format!("{job} --launcher srun -- show-affinity");
    rig.assert_binds(job, &batch(&arguments));
    rig.assert_binds(job, &run_inside(resources, &format!("{job} -- show-affinity")))
        .says("a hardware split in Open MPI would leave each alone");
    rig.assert_binds(job, &format!("rankplan run {arguments}"));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_binds_ranks_of_unequal_size_on_one_node() {
    assert_srun_binds(&Rig::slurm(&[("cpu", 1, GENOA)]), ONE_NODE, "--exclusive");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_binds_a_short_last_node_whatever_the_job_asked_for_each_task() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    assert_srun_binds(&rig, SHORT_LAST_NODE, "-N2 --exclusive --ntasks-per-node=2 -c3");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_binds_an_even_spread() {
    let rig = Rig::slurm(&[("cpu", 3, GENOA)]);
    assert_srun_binds(&rig, EVEN_SPREAD, "-N3 --exclusive --ntasks-per-node=2");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn more_ranks_than_cpus_are_bound() {
    let job = "--topology genoa-2x24 -N 2 --ranks-per-node 50 -n 53 --oversubscribe";
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    rig.assert_binds(job, &batch(&format!("{job} --launcher srun -- show-affinity")));
    rig.assert_binds(job, &batch(&format!("{job} {} -- show-affinity", Mpi::OpenMpi4.flags())));
    assert_srun_binds(&rig, &format!("{job} -w cpu[1-2]"), "-N2 --exclusive");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_binds_two_kinds_of_node() {
    let rig = Rig::slurm(&[("a", 1, GENOA), ("b", 1, POLARIS)]);
    let job = "--node-group '--topology genoa-2x24 -w a1 --ranks-per-node 6' \
               --node-group '--topology polaris -w b1 --ranks-per-node 4' -p all";
    let arguments = format!("{job} --launcher srun -- show-affinity");
    let inside = run_inside("-p all -N2 --exclusive", &arguments);
    for commands in [batch(&arguments), inside, format!("rankplan run {arguments}")] {
        rig.assert_binds(job, &format!("scontrol create partition=all nodes=ALL; {commands}"));
    }
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_gives_each_rank_its_gpu_on_whole_nodes_whose_threads_slurm_does_not_count() {
    let rig = Rig::slurm(&[("gpu", 2, POLARIS)]);
    let job = "--topology polaris -N 2 --gpus-per-rank 1 --threads-per-core 1";
    let planned = rig.planned(job, |rank| format!(" CUDA_VISIBLE_DEVICES={}", rank.gpus));
    let program = "show-affinity CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES";
    let arguments = format!("{job} --launcher srun -- {program}");
    for commands in [
        batch(&arguments),
        run_inside("-N2 -n8 --exclusive --hint=nomultithread --gpus-per-task=1", &arguments),
        format!("rankplan run {arguments}"),
    ] {
        let outcome = rig.shell(&commands).exits(0);
        assert_eq!(outcome.sorted_lines(), planned, "{outcome}");
    }
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_binds_several_programs() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let job = "--topology genoa-2x24 --program '-n 8 -c 8' --program '-n 5 -c 2'";
    let arguments = format!("{job} --launcher srun -- show-affinity : env show-affinity");
    rig.assert_binds(job, &batch(&arguments));
    rig.assert_binds(job, &run_inside("-N2 --exclusive", &arguments));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn outside_an_allocation_standard_input_arrives_and_no_job_stays_behind() {
    let commands = "echo hello | rankplan run --topology genoa-2x24 -n 1 --launcher srun -- cat
                    squeue --noheader --states=pending,running";
    let outcome = Rig::slurm(&[("cpu", 1, GENOA)]).shell(commands).exits(0);
    assert_eq!(outcome.stdout, "hello\n", "{outcome}");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_job_is_granted_the_memory_that_its_ranks_need() {
    let rig = Rig::slurm(&[("cpu", 1, GENOA)]);
    let program = "sh -c 'scontrol show job $SLURM_JOB_ID'";
    for (need, granted) in
        [("--memory-per-rank 3GiB", ",mem=12G,"), ("--collective bcast:1MiB", ",mem=16000M,")]
    {
        let arguments = format!("--topology genoa-2x24 -n 4 {need} --launcher srun -- {program}");
        for commands in [batch(&arguments), format!("rankplan run {arguments}")] {
            rig.shell(&commands).exits(0).prints(granted);
        }
    }
    rig.shell(
        "rankplan run --topology genoa-2x24 -n 4 --memory-per-rank 3000 --launcher srun -- true",
    )
    .exits(1)
    .says(" bytes, and under");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_script_for_mpirun_is_queued_as_it_was_told() {
    let job =
        format!("--topology genoa-2x24 -n 1 -t 7 -A acct -p b -J named {}", Mpi::OpenMpi4.flags());
    let script =
        write_script(&format!("{job} -- sh -c 'squeue -h -j $SLURM_JOB_ID -o %l/%a/%P/%j'"));
    let rig = Rig::slurm(&[("a", 1, GENOA), ("b", 1, GENOA)]);
    rig.shell(&format!("{script}; submit job.sh")).exits(0).prints("7:00/acct/b/named");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_binds_programs_that_are_packed_unevenly() {
    let job = "--topology genoa-2x24 --program '-n 1 -c 48' --program '-n 8 -c 12' -N 3";
    let arguments = format!("{job} --launcher srun -- show-affinity : env show-affinity");
    Rig::slurm(&[("cpu", 3, GENOA)]).assert_binds(job, &batch(&arguments));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_plan_for_more_nodes_than_were_granted_is_refused() {
    let commands = format!("salloc --exclusive rankplan run {SHORT_LAST_NODE} -- show-affinity");
    Rig::slurm(&[("cpu", 1, GENOA)])
        .shell(&commands)
        .exits(1)
        .says("the plan needs 2 nodes, but the allocation has 1");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_starts_one_world_of_either_mpi() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let job = "--topology genoa-2x24 -n 4 -N 2";
    rig.shell(&run_inside("-N2 --exclusive", &format!("{job} --launcher srun")))
        .exits(0)
        .prints("All 4 ranks are as planned");

    let compile = Mpi::Mpich4.build("split-probe");
    let submit = batch(&format!("{job} --launcher srun --mpi mpich -- ./split-probe node"));
    let outcome = rig.shell(&format!("{compile}; {submit}")).exits(0);
    assert_eq!(outcome.sorted_lines(), ["node 0 0-1", "node 1 0-1", "node 2 2-3", "node 3 2-3"]);
}

fn mpirun_binds_inside_a_job(mpi: Mpi) {
    let rig = Rig::slurm(&[("cpu", 3, GENOA)]).with(mpi);
    let arguments = |job| format!("{job} {} -- show-affinity", mpi.flags());
    for job in [ONE_NODE, SHORT_LAST_NODE, EVEN_SPREAD] {
        rig.assert_binds(job, &batch(&arguments(job)));
    }
    // The job has fewer task slots than the plan has ranks.
    let resources = "-N2 --exclusive --ntasks-per-node=2 -c3";
    rig.assert_binds(SHORT_LAST_NODE, &run_inside(resources, &arguments(SHORT_LAST_NODE)));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn nodes_are_whole_without_the_cores_that_slurm_keeps() {
    let mut rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    rig.slurm_conf = "NodeName=DEFAULT CpuSpecList=0,24";
    let job = "--topology genoa-2x24 --reserve package:1 -N 2 -n 4";
    rig.assert_binds(job, &run_inside("-N2 --exclusive", &format!("{job} -- show-affinity")));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_drafted_site_profile_plans_jobs_that_run() {
    let rig = Rig::slurm(&[("gpu", 2, POLARIS), ("cpu", 1, GENOA)]);
    rig.shell("rankplan site >site.toml").exits(0);
    let draft = fs::read_to_string(rig.file("site.toml")).unwrap();
    assert!(draft.contains("nodes = \"gpu[1-2]\"") && draft.contains("gpus = 4"), "{draft}");
    let job = format!("--site {} -N 2 -n 8", rig.file("site.toml").display());
    // Slurm gives no CPU numbers, so the nodes look them up.
    rig.assert_binds("--topology polaris -N 2 -n 8", &batch(&format!("{job} -- show-affinity")));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn ranks_are_bound_where_slurm_binds_nothing() {
    let mut rig = Rig::slurm(&[("cpu", 1, GENOA)]);
    rig.slurm_conf = "TaskPlugin=task/none";
    rig.assert_binds(ONE_NODE, &run_inside("--exclusive", &format!("{ONE_NODE} -- show-affinity")));
}

#[test]
#[ignore = "needs Slurm and Intel MPI; see tests/real.sh"]
fn intels_mpiexec_reaches_the_other_nodes_through_slurm() {
    let launcher = format!("--launcher intel --launcher-path {}", Mpi::Intel.command("mpiexec"));
    let arguments = format!("{EVEN_SPREAD} {launcher} -- show-affinity");
    let rig = Rig::slurm(&[("cpu", 3, GENOA)]);
    rig.assert_binds(EVEN_SPREAD, &run_inside("-N3 --exclusive", &arguments));
    rig.assert_binds(EVEN_SPREAD, &batch(&arguments));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_job_ends_though_the_rigs_slurmd_has_died() {
    // Each node has its own /run/local.
    let job = "#!/bin/sh\nkill -KILL $(cat /run/local/slurmd.pid) && echo killed";
    Rig::slurm(&[("cpu", 1, GENOA)])
        .shell(&format!("submit <<'END'\n{job}\nEND"))
        .lists(&["killed"]);
}
