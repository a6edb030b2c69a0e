//! Launch lines that run at the same time. Each mpirun binds as if it had the nodes to itself.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Safety};
use rankplan_model::plan::NodeKind;
use rankplan_model::source::Edit;

use crate::checked::Launch;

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
        if let Some(edits) = separate(runs.iter().map(|&run| &together[run])) {
            finding = finding.fix(Safety::Unsafe, "give each launch its own cores", edits);
        }
        together[second].findings.push(finding.advice("or wait for each launch before the next"));
    }
}

/// Of a launch that an MPI's own launcher binds. A scheduler's launcher knows of the other steps.
fn first_node(launch: &Launch) -> Option<NodeKind<'_>> {
    let kind = launch.mpi.and(launch.subject.as_ref())?.kinds().into_iter().next()?;
    (!kind.ranks.iter().any(|rank| rank.unbound)).then_some(kind)
}

/// Starts each run with the same sizes on cores that follow each other; nothing if those run out.
fn separate<'a>(runs: impl Iterator<Item = &'a Launch> + Clone) -> Option<Vec<Edit>> {
    let mut cores = first_node(runs.clone().next()?)?.topology().threads_by_core().into_iter();
    let mut next = |count: u32| {
        let taken: Option<Vec<_>> = (0..count).map(|_| cores.next()).collect();
        taken.map(|cores| CpuSet::from_iter(cores.concat()))
    };
    let edits = runs.map(|run| {
        let ranks: Option<Vec<_>> =
            first_node(run)?.ranks.iter().map(|rank| next(rank.threads)).collect();
        let text = format!("rankplan run --rank-cpus {} --", ranks?.iter().format(":"));
        Some(run.span.clone().filter(|_| run.is_replaceable).map(|span| Edit::new(span, text)))
    });
    let edits: Option<Vec<_>> = edits.collect::<Option<Vec<_>>>()?.into_iter().collect();
    // The turns of a loop are one line, which cannot be given other cores for each.
    Some(
        edits
            .filter(|edits| edits.iter().map(|edit| edit.span.range()).all_unique())
            .unwrap_or_default(),
    )
}
