//! Launch lines that run at the same time. Each mpirun binds as if it had the nodes to itself.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Code;
use rankplan_model::plan::NodeKind;

use super::Launch;

pub fn check(launches: &mut [Launch]) {
    for together in launches.chunk_by_mut(|a, b| a.turn == b.turn) {
        let runs = together.iter().positions(|launch| first_node(launch).is_some()).collect_vec();
        let cpus = |run: usize| {
            first_node(&together[run]).map(|kind| kind.used_cpus()).unwrap_or_default()
        };
        let host =
            |run: usize| together[run].subject.as_ref().and_then(|subject| subject.hosts.first());
        let mut pairs = runs.iter().copied().tuple_combinations();
        let Some((first, second)) =
            pairs.find(|&(a, b)| host(a) == host(b) && cpus(a).intersects(&cpus(b)))
        else {
            continue;
        };

        let shared = cpus(first).intersection(&cpus(second));
        let mut finding = Code::SharedCores.warning(format!(
            "{} launches run at the same time, and share CPUs {shared}",
            runs.len()
        ));
        if let Some(lines) =
            separate(&runs.iter().filter_map(|&run| first_node(&together[run])).collect_vec())
        {
            finding = finding.correction("give each launch its own cores", lines.join("\n"));
        }
        together[second].findings.push(finding.advice("or wait for each launch before the next"));
    }
}

/// Of a launch that an MPI's own launcher binds. A scheduler's launcher knows of the other steps.
fn first_node(launch: &Launch) -> Option<NodeKind<'_>> {
    let kind = launch.mpi.and(launch.subject.as_ref())?.kinds().into_iter().next()?;
    (!kind.ranks.iter().any(|rank| rank.unbound)).then_some(kind)
}

/// A line for each run, with the same sizes on cores that follow each other; nothing if they run out.
fn separate(runs: &[NodeKind]) -> Option<Vec<String>> {
    let mut cores = runs.first()?.topology().threads_by_core().into_iter();
    let mut next = |count: u32| {
        (0..count)
            .map(|_| cores.next())
            .collect::<Option<Vec<_>>>()
            .map(|cores| CpuSet::from_iter(cores.concat()))
    };
    let lines = runs.iter().map(|run| {
        let ranks: Vec<CpuSet> =
            run.ranks.iter().map(|rank| next(rank.threads)).collect::<Option<_>>()?;
        Some(format!("rankplan run --rank-cpus {} -- PROGRAM &", ranks.iter().format(":")))
    });
    lines.collect()
}
