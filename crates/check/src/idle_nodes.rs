//! Nodes that a job holds and no launch line uses.

use itertools::Itertools;
use rankplan_model::finding::{Code, Severity};
use rankplan_model::prose::count;

use crate::checked::CheckedLine;

pub fn check(launches: &mut [CheckedLine], granted: usize) {
    let size = |launch: &CheckedLine| {
        let plan = launch.subject.as_ref()?.plan()?;
        Some((plan.node_count() as usize, plan.rank_count() as usize))
    };
    let hosts_of = |is_counted: &dyn Fn((usize, usize)) -> bool| {
        let counted = launches.iter().filter(|launch| size(launch).is_some_and(is_counted));
        counted.flat_map(|launch| &launch.hosts).unique().count()
    };
    // An ensemble gives each of its members other nodes.
    if hosts_of(&|(used, ranks)| used < granted && ranks > 1) >= granted {
        return;
    }
    let all_are_used = launches.iter().filter_map(size).any(|(used, _)| used >= granted)
        || hosts_of(&|_| true) >= granted;
    let severity = if all_are_used { Severity::Note } else { Severity::Warning };
    // Lines that run at the same time may each take other nodes.
    for together in launches.chunk_by_mut(|a, b| a.turn == b.turn) {
        // One rank alone is a preparing step, not the job.
        if let [launch] = together
            && !launch.is_size_guessed
            && let Some((used, ranks @ 2..)) = size(launch).filter(|&(used, _)| used < granted)
        {
            let message = format!("{} of the job's {granted} nodes get no rank", granted - used);
            let finding = Code::IdleNodes.finding(severity, message);
            launch
                .findings
                .push(finding.advice(spreading(ranks, granted)).advice(asking_for(used)));
        }
    }
}

pub fn spreading(ranks: usize, nodes: usize) -> String {
    format!("spread the ranks: {} on each node", ranks.div_ceil(nodes))
}

pub fn asking_for(nodes: usize) -> String {
    format!("ask for {}", count(nodes, "node"))
}
