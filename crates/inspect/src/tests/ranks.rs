//! Which processes are ranks, and of which world.

use itertools::Itertools;
use rankplan_launchers::slurm::running::ListedTask;

use super::listing::{inspect, node, process, task};
use crate::{JobMarks, Process, SeatedRank, Target};

/// Each launch, with the number, program and CPUs of each rank.
fn launches(nodes: &[&[Process]]) -> String {
    let nodes =
        nodes.iter().zip(1..).map(|(all, n)| node(&format!("n{n}"), "genoa-2x24", "0-47", all));
    let scene = inspect(true, nodes.collect()).scene;
    let rank = |it: SeatedRank| format!("{}={}@{}", it.number, it.rank.program, it.rank.cpus);
    let each = scene
        .launches
        .iter()
        .map(|it| format!("{}: {}", it.name, scene.ranks_of(it).map(rank).join(" ")));
    each.format(" | ").to_string()
}

#[test]
fn a_rank_is_its_program_and_not_its_wrappers_daemons_or_helpers() {
    let rank = "OMPI_COMM_WORLD_RANK=3 PMIX_NAMESPACE=a";
    let all = [
        process(2, 1, "bash", "SLURM_PROCID=0", "0-47"),
        process(3, 2, "tee", "SLURM_PROCID=0", "0-47"),
        task(4, 1, 0, "orted", "", "0-47*"),
        process(5, 4, "sh", rank, "0-47"),
        process(6, 5, "time", rank, "0-47"),
        // The main thread, a helper, and a pinned thread that sleeps.
        process(7, 6, "a (b) c", rank, "4* 0-47 5"),
        process(8, 7, "child", rank, "6*"),
        process(9, 1, "orphan", rank, "4"),
        task(10, 1, 1, "orted", "", "0-47"),
    ];
    assert_eq!(launches(&[&all]), "step 1: 3=a (b) c@4-6");
}

#[test]
fn helpers_that_a_rank_left_behind_are_not_where_it_runs() {
    let with = |variables, threads| launches(&[&[task(2, 0, 0, "app", variables, threads)]]);
    assert_eq!([with("", "0* 1 1"), with("RANKPLAN_CPUS=1", "0* 1")], ["step 0: 0=app@0"; 2]);
}

#[test]
fn worlds_without_a_name_are_told_apart_by_their_parents_and_steps() {
    let hydra = |pid, step, node, rank| {
        // Hydra copies the batch script's variables over those of its proxy.
        let own = format!("PMI_RANK={rank} PMI_SIZE=2 SLURM_PROCID=0 SLURM_STEP_ID={step}");
        [
            task(pid, step, node, "hydra_pmi_proxy", "", "0"),
            process(pid + 1, pid, "app", &own, &step.to_string()),
        ]
    };
    let first = [hydra(10, 4, 0, 0), hydra(20, 5, 0, 0)].concat();
    let second = [hydra(10, 5, 1, 1), hydra(20, 4, 1, 1)].concat();
    assert_eq!(launches(&[&first, &second]), "step 4: 0=app@4 1=app@4 | step 5: 0=app@5 1=app@5");

    let below = |pid, parent, rank| {
        process(pid, parent, "app", &format!("PMI_RANK={rank}"), &parent.to_string())
    };
    let all = [below(10, 2, 0), below(11, 3, 1), below(12, 3, 0), below(13, 2, 1)];
    assert_eq!(launches(&[&all]), "launch 1: 0=app@2 1=app@2 | launch 2: 0=app@3 1=app@3");
}

#[test]
fn copies_go_by_their_numbers() {
    let all = [
        task(10, 0, 0, "app", "RANKPLAN_COPY=1", "1"),
        task(11, 1, 0, "app", "RANKPLAN_COPY=0", "0"),
    ];
    assert_eq!(launches(&[&all]), "copy 0: 0=app@0 | copy 1: 0=app@1");
}

#[test]
fn an_agents_workers_are_ranks_but_a_ranks_own_children_are_not() {
    let worker = |pid, rank, threads| {
        process(pid, 10, "python", &format!("RANK={rank} WORLD_SIZE=2"), threads)
    };
    let agent = [task(10, 0, 0, "python", "", "0-7"), worker(11, 0, "0*"), worker(12, 1, "1*")];
    assert_eq!(launches(&[&agent]), "step 0: 0=python@0 1=python@1");
    let with_loader = [task(10, 0, 1, "train", "", "2*"), worker(11, 1, "2")];
    assert_eq!(launches(&[&with_loader]), "step 0: 1=train@2");
}

#[test]
fn programs_without_a_launcher_count_if_they_compute_or_are_alone() {
    let shell = [process(2, 1, "bash", "RANK=7", "0-47"), process(3, 2, "sleep", "", "0")];
    let name = "the unnumbered programs";
    assert_eq!(launches(&[&shell]), format!("{name}: 0=sleep@0"));
    let pool = [
        process(4, 2, "pool", "", "0-7"),
        process(5, 4, "pool", "", "1*"),
        process(6, 2, "bash", "", "9*"),
    ];
    assert_eq!(launches(&[&[&shell[..], &pool].concat()]), format!("{name}: 0=pool@1 1=bash@9"));
}

#[test]
fn another_users_ranks_are_the_children_of_their_launcher() {
    let all = [(2, 1, "timeout"), (3, 2, "mpirun"), (4, 3, "app"), (5, 3, "app")];
    let all = all.map(|(pid, parent, name)| Process {
        variables: None,
        ..process(pid, parent, name, "", &pid.to_string())
    });
    assert!(launches(&[&all]).ends_with(": 0=app@4 1=app@5"));
    assert_eq!(inspect(false, vec![node("n", "genoa-2x24", "0-47", &all)]).gaps().count(), 1);
}

#[test]
fn a_job_has_its_tasks_on_this_node_and_what_is_in_its_cgroup() {
    let in_cgroup = |pid, path: &str| Process {
        cgroups: vec![path.into()],
        ..process(pid, 1, "orted", "", "0")
    };
    let all = [
        task(2, 0, 0, "app", "SLURM_JOB_ID=7 SLURMD_NODENAME=n1", "0"),
        process(3, 2, "without-variables", "", "0"),
        task(4, 0, 0, "other-job", "SLURM_JOB_ID=70 SLURMD_NODENAME=n1", "0"),
        task(5, 0, 1, "other-node", "SLURM_JOB_ID=7 SLURMD_NODENAME=n2", "0"),
        process(6, 5, "with-copied-variables", "SLURM_JOB_ID=7 SLURMD_NODENAME=n1", "0"),
        in_cgroup(7, "/slurm/job_7/step_extern"),
        in_cgroup(8, "/slurm/job_70/step_extern"),
        task(9, 1, 0, "rankplan", "SLURM_JOB_ID=7 SLURMD_NODENAME=n1", "0"),
        process(10, 11, "circle", "", "0"),
        process(11, 10, "circle", "", "0"),
    ];
    let cgroups = vec!["/".into(), "/slurm/job_7/step_1/user/task_0".into()];
    let job = Target::Job(JobMarks {
        ids: vec!["7".into()],
        node_name: "n1".into(),
        cgroups,
        tasks: Vec::new(),
    });
    assert_eq!(job.members(&all, 9), [2, 3, 7].into());
    assert_eq!(Target::Below(5).members(&all, 9), [5, 6].into());
}

#[test]
fn what_leaves_a_node_has_no_text_of_the_environment() {
    let variables =
        "TOKEN=hunter2 OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=hunter2 RANKPLAN_CPUS=hunter2";
    let node = node("n", "genoa-2x24", "0", &[process(2, 1, "app", variables, "0*")]);
    assert_eq!(node.ranks.len(), 1);
    assert!(!serde_json::to_string(&node).unwrap().contains("hunter2"));
}

/// The messages of what could not be read.
fn gaps(all: &[Process]) -> String {
    let inspection = inspect(false, vec![node("n", "genoa-2x24", "0-47", all)]);
    inspection.gaps().map(|finding| &finding.message).join("; ")
}

#[test]
fn ranks_that_lost_their_variables_stay_apart_and_make_the_result_partial() {
    let all = [
        process(2, 1, "timeout", "", "0-47"),
        process(3, 2, "mpirun", "", "0-47"),
        process(4, 3, "a\nb", "", "0*"),
        process(5, 3, "app", "", "1*"),
    ];
    assert_eq!(launches(&[&all]), "the unnumbered programs: 0=a\nb@0 1=app@1");
    assert!(gaps(&all).ends_with("gave a b (process 4) and app (process 5) are gone"));
    assert_eq!(gaps(&[process(2, 1, "sshd", "", "0"), process(3, 2, "app", "", "0*")]), "");
}

#[test]
fn a_wrapper_keeps_the_variables_that_its_program_lost() {
    let all =
        [process(2, 1, "time", "PMI_RANK=3 RANKPLAN_CPUS=5", "5"), process(3, 2, "app", "", "0*")];
    let ranks = node("n", "genoa-2x24", "0-47", &all).ranks;
    assert_eq!((ranks[0].pid, &ranks[0].planned_cpus), (3, &"5".parse().ok()));
    assert_eq!(gaps(&all), "");
}

#[test]
fn slurm_numbers_a_task_that_lost_its_variables() {
    let tasks = [(2, 0), (3, 1)].map(|(pid, rank)| ListedTask { pid, step: Some(4), rank }).into();
    let marks = JobMarks { ids: vec!["7".into()], node_name: "n".into(), cgroups: vec![], tasks };
    let mut all = [
        process(2, 1, "titled", "", "0"),
        task(3, 4, 1, "app", "SLURM_JOB_ID=7 SLURM_STEP_NUM_TASKS=2 RANKPLAN_COPY=6", "1"),
        process(4, 1, "other", "", "2"),
    ];
    all.iter_mut().for_each(|process| marks.restore(process));
    assert_eq!(Target::Job(marks).members(&all, 9), [2, 3].into());
    assert_eq!(launches(&[&all]), "copy 6: 0=titled@0 1=app@1");
    assert_eq!(gaps(&all), "the variables that the launcher gave rank 0 are gone");
}
