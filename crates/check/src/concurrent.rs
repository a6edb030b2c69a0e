//! Launch lines that run at the same time. Each mpirun binds as if it had the nodes to itself.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Fix};
use rankplan_model::plan::NodeKind;
use rankplan_model::source::Edit;

use crate::checked::CheckedLine;

pub fn check(launches: &mut [CheckedLine]) {
    for together in launches.chunk_by_mut(|a, b| a.turn == b.turn) {
        let Some((runs, second, shared)) = first_collision(together) else { continue };
        let mut finding = Code::SharedCores.warning(format!(
            "{} launches run at the same time, and share CPUs {shared}",
            runs.len()
        ));
        finding.fixes.extend(separate(&runs.iter().map(|&run| &together[run]).collect_vec()));
        together[second].findings.push(finding.advice("wait for each launch before the next"));
    }
}

/// On the first host where launches share CPUs: all its launches, the one that collides, and those CPUs.
fn first_collision(together: &[CheckedLine]) -> Option<(Vec<usize>, usize, CpuSet)> {
    let bound = together.iter().enumerate().filter(|(_, launch)| first_node(launch).is_some());
    let tenants = bound.flat_map(|(run, launch)| {
        let kinds = launch.subject.iter().flat_map(|subject| subject.kinds());
        kinds.flat_map(move |kind| {
            let (cpus, nodes) = (Rc::new(kind.used_cpus()), kind.nodes.iter().collect_vec());
            // A launch without hosts starts on the script's own.
            let host = |node: u32| launch.hosts.get(node as usize).ok_or(node);
            nodes.into_iter().map(move |node| (host(node), (run, cpus.clone())))
        })
    });
    let hosts = tenants.into_group_map().into_values();
    let collisions = hosts.filter_map(|tenants| {
        let mut pairs = tenants.iter().tuple_combinations();
        let (first, second) = pairs.find(|(a, b)| a.1.intersects(&b.1))?;
        let runs = tenants.iter().map(|&(run, _)| run).collect_vec();
        Some((runs, second.0, first.1.intersection(&second.1)))
    });
    collisions.min_by_key(|(runs, second, shared)| (*second, runs.clone(), shared.to_string()))
}

/// Of a launch that an MPI's own launcher binds. A scheduler's launcher knows of the other steps.
fn first_node(launch: &CheckedLine) -> Option<NodeKind<'_>> {
    let kind =
        launch.launcher?.library().and(launch.subject.as_ref())?.kinds().into_iter().next()?;
    (!launch.is_housekeeping && !kind.ranks.iter().any(|rank| rank.unbound)).then_some(kind)
}

/// Starts each run with the same sizes on cores that follow each other; nothing if those run out.
fn separate(runs: &[&CheckedLine]) -> Option<Fix> {
    let mut cores = first_node(runs.first()?)?.topology().threads_by_core().into_iter();
    let mut next = |count: u32| {
        let taken: Option<Vec<_>> = (0..count).map(|_| cores.next()).collect();
        taken.map(|cores| CpuSet::from_iter(cores.concat()))
    };
    let launchers = runs.iter().map(|run| {
        let ranks: Option<Vec<_>> =
            first_node(run)?.ranks.iter().map(|rank| next(rank.threads)).collect();
        Some(format!("rankplan run --rank-cpus {} --", ranks?.iter().format(":")))
    });
    let launchers: Vec<String> = launchers.collect::<Option<_>>()?;
    let spans = runs.iter().filter(|run| run.is_replaceable).filter_map(|run| run.span.clone());
    let mut fix = Fix { summary: "give each launch its own cores".into(), ..Fix::default() };
    // The turns of a loop are one line, which no edit gives other cores each time.
    if spans.clone().map(|span| span.range()).unique().count() == runs.len() {
        fix.edits = spans.zip(launchers).map(|(span, text)| Edit::new(span, text)).collect();
    } else {
        fix.command = Some(launchers.iter().map(|start| format!("{start} PROGRAM &")).join("\n"));
    }
    Some(fix)
}
