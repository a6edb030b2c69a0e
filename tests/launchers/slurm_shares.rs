//! Jobs that have only part of their nodes, under a real Slurm.
//!
//! Slurm grants the lowest free cores and GPUs, so a job that comes first decides what is left.

use itertools::Itertools;

use crate::mpi::Mpi;
use crate::ranks::{Rank, write_script};
use crate::rig::{GENOA, POLARIS, Rig, xml};
use crate::slurm::run_inside;

const GPUS: &str = "show-affinity CUDA_VISIBLE_DEVICES";

test_under!(all: nodes_with_different_grants_run_under_mpirun);

/// The command that starts another job, which stays.
fn neighbour(resources: &str) -> String {
    format!("salloc --quiet --no-shell {resources}")
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn part_of_a_node_is_planned_for_as_it_was_granted() {
    let rig = Rig::slurm(&[("cpu", 1, GENOA)]);
    let job = "--topology genoa-2x24 --allowed-cpus 0-7 -n 4";
    for launcher in [String::new(), Mpi::OpenMpi4.flags()] {
        let commands = run_inside("-n4 -c2", &format!("{launcher} -- show-affinity"));
        rig.assert_binds(job, &commands).says("this host grants only CPUs 0-7");
    }
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn ranks_get_only_the_gpus_that_were_granted() {
    let rig = Rig::slurm(&[("gpu", 1, POLARIS)]);
    let (first, job) = (neighbour("--gpus=1 -c16"), format!("--gpus-per-rank 1 -- {GPUS}"));
    let resources = "-n2 -c16 --gpus=2";
    for commands in [
        run_inside(resources, &job),
        run_inside(resources, &format!("{} {job}", Mpi::OpenMpi4.flags())),
        run_inside("-n2 -c16 --gpus-per-task=1", &job),
        format!("salloc {resources} rankplan run --topology polaris {job}"),
    ] {
        rig.shell(&format!("{first}; {commands}")).lists(&[
            "0 gpu1 8-15,40-47 CUDA_VISIBLE_DEVICES=2",
            "1 gpu1 16-23,48-55 CUDA_VISIBLE_DEVICES=1",
        ]);
    }
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_script_keeps_to_the_granted_gpus_or_does_not_start() {
    let rig = Rig::slurm(&[("gpu", 1, POLARIS)]);
    let job = "--topology polaris --allowed-cpus 8-23,40-55 -n 2 --gpus-per-rank 1 --header none";
    let script = write_script(&format!("{job} {} -- {GPUS}", Mpi::Mpich4.flags()));
    let submit = |gpus| format!("{script}; {}; submit -c32 {gpus} job.sh", neighbour("-G1 -c16"));
    rig.shell(&submit("--gpus=2")).lists(&[
        "0 gpu1 8-15,40-47 CUDA_VISIBLE_DEVICES=1",
        "1 gpu1 16-23,48-55 CUDA_VISIBLE_DEVICES=2",
    ]);
    rig.shell(&submit("--gpus=1")).fails().says("this script needs 2 GPUs");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_script_without_a_header_keeps_off_another_jobs_cpus() {
    let rig = Rig::slurm(&[("cpu", 1, GENOA)]);
    let job = format!("--topology genoa-2x24 -n 2 -c 2 {} -- show-affinity", Mpi::Mpich4.flags());
    let script = write_script(&job);
    for start in ["submit -c30", "salloc -n2 -c2 bash"] {
        rig.shell(&format!("{script}; {}; {start} job.sh", neighbour("-c1")))
            .exits(1)
            .says("this script needs CPUs 0-1,24-25");
    }
    rig.shell(&format!("{script}; submit --exclusive job.sh"))
        .lists(&["0 cpu1 0-1", "1 cpu1 24-25"]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_job_that_asked_for_no_gpu_gets_none() {
    let commands = run_inside("-n2", "--gpus-per-rank 1 -- touch started");
    let rig = Rig::slurm(&[("gpu", 1, POLARIS)]);
    rig.shell(&commands).exits(1).says("none of its GPUs");
    assert!(!rig.file("started").exists());
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn each_node_gives_its_own_gpus() {
    let rig = Rig::slurm(&[("gpu", 2, POLARIS)]);
    let first = neighbour("-w gpu2 --gpus=2 -c4");
    let resources = "-N2 --ntasks-per-node=1 -c4 --gpus-per-node=1";
    for launcher in [String::new(), Mpi::OpenMpi4.flags()] {
        let job = run_inside(resources, &format!("--gpus-per-rank 1 {launcher} -- {GPUS}"));
        rig.shell(&format!("{first}; {job}")).lists(&[
            "0 gpu1 0-1,32-33 CUDA_VISIBLE_DEVICES=0",
            "1 gpu2 2-3,34-35 CUDA_VISIBLE_DEVICES=2",
        ]);
    }
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn gpus_counted_by_job_or_by_task_are_each_used_once() {
    let rig = Rig::slurm(&[("gpu", 2, POLARIS)]);
    let job = "--gpus-per-rank 1 -- sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES'";
    for (taken, used) in [
        ("gpu2 -G2", &["gpu1 0", "gpu1 1", "gpu1 2", "gpu1 3", "gpu2 2", "gpu2 3"][..]),
        ("gpu1 -G3", &["gpu1 3", "gpu2 0", "gpu2 1", "gpu2 2", "gpu2 3"]),
    ] {
        let (first, gpus) = (neighbour(&format!("-w {taken}")), used.len());
        for resources in
            [format!("--gpus={gpus} --cpus-per-gpu=4"), format!("-n{gpus} -c2 --gpus-per-task=1")]
        {
            rig.shell(&format!("{first}; {}", run_inside(&resources, job))).lists(used);
        }
    }
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn what_the_job_asked_slurm_for_gives_the_ranks_their_gpus() {
    let rig = Rig::slurm(&[("gpu", 1, POLARIS)]);
    let job = "-- sh -c 'echo $CUDA_VISIBLE_DEVICES $SLURM_CPUS_PER_TASK'";
    rig.shell(&run_inside("-n4 --gpus=2 --ntasks-per-gpu=2 -c4", job))
        .lists(&["0 4", "0 4", "1 4", "1 4"]);
    let deepspeed = format!("--framework deepspeed {job}");
    rig.shell(&run_inside("-n2 --gpus-per-task=1 -c2", &deepspeed)).lists(&["0,1 2", "0,1 2"]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn every_element_of_an_array_has_its_gpus() {
    let commands = r#"sbatch -Q --array=0-1%1 --gpus=2 -c4 -o out.%a \
            --wrap "rankplan run -n2 --gpus-per-rank 1 -- printenv CUDA_VISIBLE_DEVICES"
        while [[ -n $(squeue --noheader) ]]; do sleep 0.1; done; grep -x '[0-9]' out.*"#;
    Rig::slurm(&[("gpu", 1, POLARIS)])
        .shell(commands)
        .lists(&["out.0:0", "out.0:1", "out.1:0", "out.1:1"]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn the_user_may_keep_a_launch_to_some_of_the_granted_gpus() {
    let job =
        format!("-n1 --gpus-per-rank 1 {} -- printenv CUDA_VISIBLE_DEVICES", Mpi::OpenMpi4.flags());
    let script = format!("for gpu in 0 1; do CUDA_VISIBLE_DEVICES=$gpu rankplan run {job}; done");
    Rig::slurm(&[("gpu", 1, POLARIS)])
        .shell(&format!("submit -n2 -c4 --gpus=2 --wrap '{script}'"))
        .lists(&["0", "1"]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn under_hydra_a_job_that_plans_no_gpus_sees_those_of_each_node() {
    let job =
        run_inside("-N2 -n2 --gpus-per-node=1", &format!("{} -- {GPUS}", Mpi::Mpich4.flags()));
    Rig::slurm(&[("gpu", 2, POLARIS)])
        .shell(&format!("{}; {job}", neighbour("-w gpu2 -G3")))
        .lists(&["0 gpu1 0,32 CUDA_VISIBLE_DEVICES=0", "1 gpu2 1,33 CUDA_VISIBLE_DEVICES=3"]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn half_of_a_node_that_cannot_be_asked_is_not_taken_for_all_of_it() {
    let broken = "printf '#!/bin/sh\\nexit 1' >srun; chmod +x srun; PATH=$PWD:$PATH";
    let job = format!("--topology polaris -n 2 {} -- true", Mpi::Mpich4.flags());
    Rig::slurm(&[("smt", 1, POLARIS)])
        .shell(&format!("{broken}; salloc -n2 -c16 rankplan run {job}"))
        .exits(1)
        .says("the job has only part of smt1");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_shell_inside_a_step_can_launch() {
    Rig::slurm(&[("cpu", 1, GENOA)])
        .shell("srun -n1 -c8 timeout 20 rankplan run -n2 -- show-affinity")
        .lists(&["0 cpu1 0-3", "1 cpu1 4-7"]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn from_a_login_node_ranks_keep_off_the_other_half_of_the_threads() {
    let rig = Rig::slurm(&[("smt", 1, POLARIS)]);
    let job = "--topology polaris --split l3 --launcher srun --mpi mpich -- show-affinity";
    // The job has as many CPUs as the node has cores.
    rig.shell(&format!("{}; salloc -n2 -c16 rankplan run {job}", neighbour("-c32")))
        .lists(&["0 smt1 16-23,48-55", "1 smt1 24-31,56-63"]);
    let job = format!("--topology polaris --split l3 {} -- show-affinity", Mpi::OpenMpi4.flags());
    rig.shell(&format!("{}; salloc -n2 -c16 rankplan run {job}", neighbour("-c32")))
        .lists(&["0 smt1 16-23,48-55", "1 smt1 24-31,56-63"]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn what_the_job_asked_slurm_for_gives_the_ranks_their_size() {
    let rig = Rig::slurm(&[("smt", 1, POLARIS)]);
    let job = "-- show-affinity OMP_NUM_THREADS";
    rig.shell(&run_inside("-n 4", job)).lists(&[
        "0 smt1 0 OMP_NUM_THREADS=1",
        "1 smt1 32 OMP_NUM_THREADS=1",
        "2 smt1 1 OMP_NUM_THREADS=1",
        "3 smt1 33 OMP_NUM_THREADS=1",
    ]);
    rig.shell(&run_inside("-c 8", job)).lists(&["0 smt1 0-3,32-35 OMP_NUM_THREADS=8"]);
    Rig::slurm(&[("cpu", 1, GENOA)])
        .shell(&run_inside("--exclusive -n 2 -c 8", job))
        .lists(&["0 cpu1 0-7 OMP_NUM_THREADS=8", "1 cpu1 24-31 OMP_NUM_THREADS=8"]);
}

const ON_DIFFERENT_GRANTS: [&str; 4] = ["0 cpu1 0-1", "1 cpu1 2-3", "2 cpu2 5-6", "3 cpu2 7-8"];

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn nodes_with_different_grants_run_under_srun() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let (first, resources) = (neighbour("-w cpu2 -c5"), "-N2 --ntasks-per-node=2 -c2");
    for commands in [
        run_inside(resources, "-- show-affinity"),
        format!("salloc {resources} rankplan run -- show-affinity"),
        format!("salloc {resources} rankplan run --topology genoa-2x24 -- show-affinity"),
    ] {
        rig.shell(&format!("{first}; {commands}")).lists(&ON_DIFFERENT_GRANTS);
    }
}

fn nodes_with_different_grants_run_under_mpirun(mpi: Mpi) {
    let job =
        run_inside("-N2 --ntasks-per-node=2 -c2", &format!("{} -- show-affinity", mpi.flags()));
    Rig::slurm(&[("cpu", 2, GENOA)])
        .with(mpi)
        .shell(&format!("{}; {job}", neighbour("-w cpu2 -c5")))
        .lists(&ON_DIFFERENT_GRANTS);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn check_foresees_the_plan_of_a_run_in_a_script() {
    let rig = Rig::slurm(&[("gpu", 2, POLARIS)]);
    let jobs = [
        ("-N2 --exclusive", "--ranks-per-node 4"),
        ("-N2 --ntasks-per-node=3 --exclusive", ""),
        ("-N1 -n4 -c4", ""),
        ("-N1 -n4", ""),
        ("-N2 --exclusive --gpus-per-node=4", "--gpus-per-rank 1"),
        ("-N1 -n2 -c16 --gpus=2", "--gpus-per-rank 1"),
    ];
    for (number, (header, flags)) in jobs.iter().enumerate() {
        let script =
            format!("#!/bin/bash\n#SBATCH {header}\nrankplan run {flags} -- show-affinity\n");
        std::fs::write(rig.file(&format!("{number}.sh")), script).unwrap();
    }
    // As a file, the machine brings no centre's policy.
    std::fs::copy(xml(POLARIS), rig.file("node.xml")).unwrap();
    rig.shell(
        r#"for job in ?.sh; do
               rankplan check --topology node.xml --format csv "$job" >"$job.csv"
               submit "$job" >"$job.out"
           done"#,
    )
    .exits(0);
    for (number, job) in jobs.iter().enumerate() {
        let mut foreseen = csv::Reader::from_path(rig.file(&format!("{number}.sh.csv"))).unwrap();
        let line = |it: Rank| format!("{} {} {}", it.rank, rig.hosts[it.node], it.cpus);
        let foreseen = foreseen.deserialize().map(|row| line(row.unwrap())).sorted().collect_vec();
        let printed = std::fs::read_to_string(rig.file(&format!("{number}.sh.out"))).unwrap();
        assert!(!foreseen.is_empty(), "{job:?}");
        assert_eq!(printed.lines().sorted().collect_vec(), foreseen, "{job:?}");
    }
}
