//! Busy threads that take turns on a CPU, or that share a core while others do nothing.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::prose::count;

use super::crowds::{Crowd, crowds};
use super::idle_cores::CoreUse;
use super::wording::{cpus_named, examples, percent, ranks_named};
use crate::launch::SeatedRank;
use crate::node::Node;
use crate::scene::Scene;
use crate::usage::Thread;

/// Threads that hand a lock to each other want a little more than one CPU between them.
const MARGIN: f64 = 0.25;
/// While a rank polls for its crowded neighbours, its other threads get as little as this to do.
const PART_TIME: f64 = 0.03;

type Tenant<'a> = (SeatedRank<'a>, &'a Thread);

struct Sharing<'a> {
    node: &'a Node,
    /// CPUs, or the first CPU of each core.
    room: CpuSet,
    tenants: Vec<Tenant<'a>>,
}

pub fn find(scene: &Scene) -> Vec<Finding> {
    let (mut on_cpus, mut on_cores) = (Vec::new(), Vec::new());
    for (node, ranks) in scene.by_node() {
        let all = ranks.iter().flat_map(|&it| it.rank.threads.iter().map(move |own| (it, own)));
        let working = all.filter(|(_, it)| it.is_busy() || it.cpu_use >= PART_TIME).collect_vec();
        let crowded = sharings(node, &working, CpuSet::clone);
        if crowded.is_empty() {
            let busy = working.into_iter().filter(|(_, it)| it.is_busy()).collect_vec();
            let doubled = sharings(node, &busy, |cpus| node.topology.cores_of(cpus));
            let excess: usize = doubled.iter().map(|it| it.tenants.len() - it.room.len()).sum();
            // A job that needs the second threads of its cores has no other way.
            if excess > 0 && excess <= CoreUse::of(node, scene.survey.is_scheduled).idle() {
                on_cores.extend(doubled);
            }
        }
        on_cpus.extend(crowded);
    }
    taking_turns(scene, &on_cpus).into_iter().chain(on_second_threads(scene, &on_cores)).collect()
}

fn sharings<'a>(
    node: &'a Node,
    working: &[Tenant<'a>],
    room_of: impl Fn(&CpuSet) -> CpuSet,
) -> Vec<Sharing<'a>> {
    let masks = working.iter().map(|(_, thread)| room_of(&thread.cpus)).collect_vec();
    let wants_more = |crowd: &Crowd| {
        let (threads, room) =
            (crowd.tenants.iter().map(|&it| working[it].1), crowd.cpus.len() as f64);
        let of_busy: f64 = threads.clone().filter(|it| it.is_busy()).map(Thread::demand).sum();
        let of_all: f64 = threads.map(Thread::demand).sum();
        // A few helpers do not crowd many CPUs.
        of_busy >= room + MARGIN || of_all >= room * (1.0 + MARGIN)
    };
    let sharing = |Crowd { cpus, tenants }| Sharing {
        node,
        room: cpus,
        tenants: tenants.into_iter().map(|it| working[it]).collect(),
    };
    crowds(&masks.iter().collect_vec(), wants_more).into_iter().map(sharing).collect()
}

impl Sharing<'_> {
    fn line(&self, scene: &Scene) -> String {
        let ranks = ranks_named(scene, self.tenants.iter().map(|&(rank, _)| rank));
        let cpus = CpuSet::union_of(self.tenants.iter().map(|(_, thread)| &thread.cpus));
        let (host, threads) = (&self.node.host, self.tenants.len());
        format!("on {host}, {threads} threads of {ranks} share {}", cpus_named(&cpus))
    }

    fn is_of_one_rank(&self) -> bool {
        self.tenants.iter().map(|(it, _)| it.rank.pid).all_equal()
    }

    /// Its threads were pinned to fewer CPUs than they had.
    fn is_piled(&self) -> bool {
        let given = self
            .tenants
            .iter()
            .map(|(it, _)| it.rank.planned_cpus.as_ref().unwrap_or(&it.rank.cpus));
        CpuSet::union_of(given).len() >= self.tenants.len()
    }

    fn advice(&self) -> String {
        let (threads, cpus) = (self.tenants.len(), self.room.len());
        let ranks = self.tenants.iter().map(|(it, _)| it.rank.pid).unique().count();
        if self.is_piled() {
            "let the threads spread over their rank's CPUs: look at OMP_PLACES, OMP_PROC_BIND, \
             KMP_AFFINITY and the program's own pinning"
                .into()
        } else if self.is_of_one_rank() || ranks <= cpus {
            let (each, room) = (threads.div_ceil(ranks), cpus / ranks);
            format!(
                "give each such rank {each} cores (srun -c {each}, or mpirun --map-by slot:pe={each}), \
                 or fewer threads (OMP_NUM_THREADS={room})"
            )
        } else if !self.tenants.iter().map(|(it, _)| &it.launch.name).all_equal() {
            "give each launch cores of its own, as `rankplan run --copies` and `srun --exact` do"
                .into()
        } else if self.node.granted.is_subset(&self.room) {
            format!(
                "start no more ranks on a node than its {}, or ask for more",
                count(cpus, "CPU")
            )
        } else {
            "bind each rank to cores of its own, as `rankplan run` does".into()
        }
    }
}

/// The threads, and the CPUs or cores that they have.
fn totals(sharings: &[Sharing]) -> (usize, usize) {
    (
        sharings.iter().map(|it| it.tenants.len()).sum(),
        sharings.iter().map(|it| it.room.len()).sum(),
    )
}

fn taking_turns(scene: &Scene, sharings: &[Sharing]) -> Option<Finding> {
    let (threads, cpus) = Some(totals(sharings)).filter(|_| !sharings.is_empty())?;
    let are_busy = sharings.iter().flat_map(|it| &it.tenants).all(|(_, it)| it.is_busy());
    let kind = if are_busy { "busy" } else { "working" };
    let message = format!("{threads} {kind} threads share {}", count(cpus, "CPU"));
    let line = |it: &Sharing| {
        let wait = it.tenants.iter().map(|(_, thread)| thread.cpu_wait).sum::<f64>();
        format!(
            "{}, and each waited for {} of the time",
            it.line(scene),
            percent(wait / it.tenants.len() as f64)
        )
    };
    let details = examples(sharings.iter().map(line));
    let finding = Finding { details, ..Code::BusyThreadsShareCores.warning(message) };
    Some(sharings.iter().map(Sharing::advice).unique().take(2).fold(finding, Finding::advice))
}

fn on_second_threads(scene: &Scene, sharings: &[Sharing]) -> Option<Finding> {
    let (threads, cores) = Some(totals(sharings)).filter(|_| !sharings.is_empty())?;
    let message = format!(
        "{threads} busy threads share {}, while others of the job's cores do nothing",
        count(cores, "core")
    );
    let has_gpus = sharings
        .iter()
        .flat_map(|it| &it.tenants)
        .all(|(it, _)| it.rank.gpus.as_ref().is_some_and(|it| !it.is_empty()));
    let severity = if has_gpus { Severity::Note } else { Severity::Warning };
    let details = examples(sharings.iter().map(|it| it.line(scene)));
    let finding = Finding { details, ..Code::BusyThreadsShareCores.finding(severity, message) };
    Some(
        finding.advice(
            "give each thread a whole core: srun --hint=nomultithread, and OMP_PLACES=cores",
        ),
    )
}
