//! The plan in which each task has given way to its workers.

use itertools::Itertools;
use rankplan_launchers::Launched;
use rankplan_launchers::agent::Numbering;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::{Binding, Layout, Plan, RankOrder};
use rankplan_model::topology::Topology;

use super::tasks::Task;

pub struct Seated {
    pub plan: Plan,
    pub is_binding_unknown: bool,
    /// The OpenMP threads of each worker, if their launcher sets those by their CPUs.
    pub threads: Option<usize>,
}

/// `absent` more agents like the first are taken to run on nodes of their own.
pub fn seat(
    tasks: &[Task],
    absent: usize,
    outer: &Plan,
    findings: &mut Vec<Finding>,
) -> Result<Seated, Box<Finding>> {
    let by_node = tasks.iter().map(|task| (task.node, task.workers())).into_grouping_map().sum();
    let all = absent.saturating_mul(tasks[0].workers()).saturating_add(by_node.values().sum());
    let (most, most_each) = (Launched::MAX_RANKS, Launched::MAX_RANKS_PER_NODE);
    if all > most || by_node.values().any(|&workers| workers > most_each) {
        let limit = format!("more than {most} workers, or {most_each} on a node, are not modelled");
        return Err(Code::NotModelled.note(limit).into());
    }

    let outer_layouts = outer.each_node().map(|run| &outer.layouts[run.layout]).collect_vec();
    let empty = |node: usize| {
        let Layout { machine, reserved, unit, .. } =
            outer_layouts.get(node).unwrap_or(&outer_layouts[0]);
        (
            Layout {
                machine: *machine,
                reserved: reserved.clone(),
                unit: *unit,
                ranks: Vec::new(),
            },
            Vec::new(),
        )
    };
    let mut nodes = (0..by_node.len() + absent).map(empty).collect_vec();
    let (mut next, mut is_binding_unknown, mut threads) = (0, false, None);
    let present =
        tasks.iter().sorted_by_key(|task| told_rank(task)).map(|task| (task.node as usize, task));
    for (node, task) in present.chain((by_node.len()..nodes.len()).map(|node| (node, &tasks[0]))) {
        let (layout, ranks) = &mut nodes[node];
        let topology = outer.topology_of(layout);
        let pinned = pinned(task, topology).unwrap_or_else(|finding| {
            if !is_binding_unknown {
                findings.extend(finding);
            }
            is_binding_unknown = true;
            Vec::new()
        });
        let sets_threads = task.agent.pinning.as_ref().is_some_and(|it| it.sets_threads());
        threads = threads.or(pinned.first().filter(|_| sets_threads).map(CpuSet::len));
        layout.ranks.extend(bindings(task, pinned, topology));
        ranks.extend(next..next + task.workers() as u32);
        next += task.workers() as u32;
    }
    let (layouts, ranks): (Vec<_>, Vec<_>) = nodes.into_iter().unzip();
    let no_order = |_| Code::NotModelled.note("a node without workers is not modelled");
    let order = RankOrder::from_ranks(ranks).map_err(no_order)?;
    let plan = Plan::from_nodes(outer.machines.clone(), layouts, order);
    Ok(Seated { plan, is_binding_unknown, threads })
}

fn told_rank(task: &Task) -> u32 {
    match task.agent.rendezvous.as_ref().map(|it| &it.numbering) {
        Some(&Numbering::Told(Some(rank), _)) if task.is_followed => rank,
        _ => u32::MAX,
    }
}

/// Empty if the agent binds nothing. The error has why the CPUs are not known.
fn pinned(task: &Task, topology: &Topology) -> Result<Vec<CpuSet>, Vec<Finding>> {
    let Some(pinning) = &task.agent.pinning else { return Ok(Vec::new()) };
    let (own, gpus) = (&task.command.binding.cpus, task.worker_gpus().unwrap_or_default());
    let outcome = pinning.cpus(topology, own, &gpus, task.workers());
    let has_all_gpus =
        task.gpus.granted.as_ref().is_some_and(|it| it.len() >= topology.job_gpus().count());
    // Which part of a shared node a job gets is a guess.
    if !pinning.sets_threads() && !has_all_gpus {
        let doubt =
            "the workers are bound near their GPUs, and which GPUs the job gets is not known";
        return Err(vec![Code::NotModelled.note(doubt)]);
    }
    outcome.map_err(|finding| vec![*finding])
}

fn bindings(task: &Task, pinned: Vec<CpuSet>, topology: &Topology) -> Vec<Binding> {
    let gpus = task.worker_gpus().filter(|_| !topology.gpus.is_empty()).unwrap_or_default();
    let cores = topology.touched(rankplan_model::level::Level::Core, pinned.iter());
    let mut pinned = pinned.into_iter().zip(cores);
    let worker = |local: usize| {
        let own = task.command.binding.clone();
        let gpus = match task.agent.rendezvous {
            Some(_) => gpus
                .get(local)
                .filter(|&&id| topology.gpu(id).is_some())
                .copied()
                .into_iter()
                .collect(),
            None => own.gpus.clone(),
        };
        match pinned.next() {
            Some((cpus, cores)) => {
                Binding { cpus, threads: cores.len() as u32, unbound: false, gpus, ..own }
            }
            None => Binding { gpus, ..own },
        }
    };
    (0..task.workers()).map(worker).collect()
}
