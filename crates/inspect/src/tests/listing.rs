//! Processes as the tests write them.

use std::time::Duration;

use itertools::Itertools;
use rankplan_model::finding::Severities;
use rankplan_model::system::MemorySystem;
use rankplan_model::topology;

use crate::{Counters, Inspection, Node, Process, Survey, Task, ranks_among};

pub const SECOND: Duration = Duration::from_secs(1);

/// `threads` has each thread's CPUs, and a `*` after those of a busy one.
pub fn process(pid: i32, parent: i32, name: &str, variables: &str, threads: &str) -> Process {
    let task = |(thread, tid): (&str, i32)| {
        let (is_runnable, age) = (thread.ends_with('*'), 100 * SECOND);
        let ran = if is_runnable { age } else { Duration::ZERO };
        let counters = Counters { age, ran, is_runnable, ..Counters::default() };
        let cpus = thread.trim_end_matches('*').parse().unwrap();
        Task { tid, name: name.into(), cpus, counters }
    };
    let tasks = threads.split(' ').zip((pid..).step_by(1000)).map(task).collect_vec();
    Process {
        pid,
        parent,
        name: name.into(),
        variables: Some(variables.split(' ').filter_map(|it| it.split_once('=')).collect()),
        age: 100 * SECOND,
        ran: tasks.iter().map(|task| task.counters.ran).sum(),
        tasks,
        ..Process::default()
    }
}

/// What srun starts.
pub fn task(pid: i32, step: u32, rank: u32, name: &str, more: &str, threads: &str) -> Process {
    let own = format!("SLURM_TASK_PID={pid} SLURM_STEP_ID={step} SLURM_PROCID={rank} {more}");
    process(pid, 1, name, &own, threads)
}

/// The tasks of step 0, numbered from `first`.
pub fn step(first: u32, ranks: &[&str]) -> Vec<Process> {
    let each = ranks.iter().zip(first..).zip(10..);
    each.map(|((threads, rank), pid)| task(pid, 0, rank, "app", "", threads)).collect()
}

/// The node after a second in which each busy thread ran.
pub fn node(host: &str, machine: &str, granted: &str, before: &[Process]) -> Node {
    let mut after = before.to_vec();
    for process in &mut after {
        for task in process.tasks.iter_mut().filter(|task| task.counters.is_runnable) {
            task.counters.ran += SECOND;
            process.ran += SECOND;
        }
    }
    Node {
        host: host.into(),
        topology: topology::load(&MemorySystem::new(), machine).unwrap(),
        granted: granted.parse().unwrap(),
        has_its_numa_nodes: true,
        ranks: ranks_among(before, &after, SECOND).into_iter().map(|(rank, _)| rank).collect(),
        ..Node::default()
    }
}

pub fn inspect(is_scheduled: bool, nodes: Vec<Node>) -> Inspection {
    let survey = Survey { is_scheduled, interval: SECOND, nodes, ..Survey::default() };
    Inspection::new(survey, &Severities::default()).unwrap()
}
