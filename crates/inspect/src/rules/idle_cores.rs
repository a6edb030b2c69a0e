//! Cores and nodes that the job has, and that do nothing.

use std::iter;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::prose::{count, listed};

use super::crowds::occupied;
use super::wording::examples;
use crate::node::{Node, Rank};
use crate::scene::Scene;
use crate::usage::{Activity, LIGHT};

/// Before this age, a program that runs alone in a job may be its preparation.
const PREPARING_SECONDS: u64 = 60;
/// Past this age, a job that has hardly ever computed is no longer starting.
const STARTING_SECONDS: u64 = 600;

/// The cores of one node.
pub struct CoreUse {
    granted: usize,
    /// Some rank may run on these.
    reachable: usize,
    used: usize,
}

impl CoreUse {
    /// Outside a scheduler's job, only the ranks' own cores count as granted.
    pub fn of(node: &Node, is_scheduled: bool) -> Self {
        let cores = |cpus: &CpuSet| node.topology.cores_of(cpus);
        let reachable = cores(&CpuSet::union_of(node.working_ranks().map(|rank| &rank.cpus)));
        let granted = if is_scheduled { cores(&node.granted) } else { reachable.clone() };
        let threads_per_core = node.topology.cores.first().map_or(1, |core| core.len().max(1));
        let counted = match node.counted_cpus {
            // The job is confined to no CPUs of its own, and Slurm's may be hardware threads.
            Some(cpus) if granted.len() > cpus => cpus.div_ceil(threads_per_core),
            _ => granted.len(),
        };
        let masks = node.ranks.iter().flat_map(working_masks).map(cores).collect_vec();
        let used = occupied(masks.iter()).len().min(counted);
        Self { granted: counted, reachable: reachable.len().clamp(used, counted), used }
    }

    pub fn idle(&self) -> usize {
        self.granted - self.used
    }

    fn rankless(&self) -> usize {
        self.granted - self.reachable
    }

    /// `8 cores for 2 ranks with 2 busy threads; no rank may run on 4`.
    fn line(&self, node: &Node) -> String {
        let busy: usize = node.ranks.iter().map(|rank| rank.busy_threads().count()).sum();
        let (cores, ranks) = (count(self.granted, "core"), count(node.ranks.len(), "rank"));
        let line = format!("{cores} for {ranks} with {}", count(busy, "busy thread"));
        match self.rankless() {
            _ if node.ranks.is_empty() => format!("{cores}, and no rank"),
            0 => line,
            rankless => format!("{line}; no rank may run on {rankless}"),
        }
    }
}

/// One for each core that the rank keeps in use.
fn working_masks(rank: &Rank) -> impl Iterator<Item = &CpuSet> {
    let active = rank.threads.iter().filter(|thread| thread.activity > Activity::Asleep);
    let ended = if rank.ended_use >= LIGHT { rank.ended_use.ceil() as usize } else { 0 };
    active.map(|thread| &thread.cpus).chain(iter::repeat_n(&rank.cpus, ended.min(rank.cpus.len())))
}

pub fn find(scene: &Scene) -> Vec<Finding> {
    let is_complete = scene.launches.iter().all(|launch| launch.unseen_ranks() == 0);
    let is_preparing =
        |rank: &Rank| rank.identity.is_none() && rank.age_seconds < PREPARING_SECONDS;
    let may_pass = scene.ended_ranks() > 0
        || scene.survey.is_scheduled
            && (!is_complete && scene.survey.silent.is_empty()
                || scene.ranks().all(|it| is_preparing(it.rank)));
    let (vacant, nodes): (Vec<_>, Vec<_>) =
        scene.survey.nodes.iter().partition(|it| it.ranks.is_empty() && !scene.launches.is_empty());
    let found = [idle_nodes(scene, &vacant), idle_cores(scene, &nodes)].into_iter().flatten();
    found.map(|it| if may_pass { Finding { severity: Severity::Note, ..it } } else { it }).collect()
}

fn idle_nodes(scene: &Scene, vacant: &[&Node]) -> Option<Finding> {
    let all = scene.survey.nodes.len() + scene.survey.silent.len();
    let message = format!("nothing runs on {} of the job's {all} nodes", vacant.len());
    let finding =
        Code::IdleNodes.warning(message).detail(listed(vacant.iter().map(|it| &it.host), 6));
    let advice = "ask for fewer nodes, or start the program on all of them with srun or mpirun";
    (!vacant.is_empty()).then(|| finding.advice(advice))
}

fn idle_cores(scene: &Scene, nodes: &[&Node]) -> Option<Finding> {
    let is_scheduled = scene.survey.is_scheduled;
    let each = nodes.iter().map(|&node| (node, CoreUse::of(node, is_scheduled))).collect_vec();
    let sum = |part: fn(&CoreUse) -> usize| each.iter().map(|(_, it)| part(it)).sum::<usize>();
    let (granted, idle) = (sum(|it| it.granted), sum(CoreUse::idle));
    (idle > 0 && 10 * idle >= granted).then_some(())?;

    let (rankless, is_quiet) = (sum(CoreUse::rankless), scene.is_quiet());
    let may_wake = is_quiet && scene.ranks().any(|it| it.rank.age_seconds < STARTING_SECONDS);
    let lasting = if may_wake { rankless } else { idle };
    let is_fault = 2 * lasting > granted && !nodes.iter().any(|it| is_excused(it, is_scheduled));
    let severity = if is_fault { Severity::Warning } else { Severity::Note };

    let (cores, seconds) = (count(granted, "granted core"), scene.survey.interval.as_secs_f64());
    let message = format!("{idle} of {cores} did nothing for {seconds} s");
    let lines = each.iter().filter(|(_, it)| it.idle() > 0);
    let alike = lines.map(|(node, it)| (it.line(node), &node.host)).into_group_map();
    let alike = alike.into_iter().sorted_by(|a, b| a.1.cmp(&b.1));
    let details = examples(alike.map(|(line, hosts)| format!("on {}: {line}", listed(hosts, 3))));
    let is_crowded = each
        .iter()
        .any(|(node, it)| it.rankless() > 0 && node.working_ranks().count() > it.reachable);
    let advice = [
        is_quiet.then_some(
            "no rank computed, so the job is starting, waiting, doing I/O or hanging; \
             look again later, or for longer with --interval",
        ),
        (!is_quiet && idle > rankless).then_some(
            "give each rank a thread for each of its cores (OMP_NUM_THREADS), \
             or start more ranks with fewer cores each",
        ),
        (rankless > 0 && !scene.launches.is_empty()).then_some(match is_crowded {
            true => "spread the ranks over the cores that have none",
            false => "start ranks on the cores that have none, or ask for fewer cores",
        }),
    ];
    let finding = Finding { details, ..Code::IdleCores.finding(severity, message) };
    Some(advice.into_iter().flatten().fold(finding, Finding::advice))
}

/// Cores come with GPUs, may not be cores at all where the node could not be read, and are owed
/// to no unbound rank on a host that no scheduler hands out.
fn is_excused(node: &Node, is_scheduled: bool) -> bool {
    let all = node.topology.cpus();
    let is_unbound = |rank: &Rank| rank.planned_cpus.is_none() && all.is_subset(&rank.cpus);
    let has_gpus = |rank: &Rank| rank.visible_gpus.as_ref().is_some_and(|it| !it.is_empty());
    node.counted_gpus > Some(0)
        || node.ranks.iter().any(has_gpus)
        || node.unread.is_some()
        || !is_scheduled && node.ranks.iter().any(is_unbound)
}
