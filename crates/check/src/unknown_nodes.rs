//! A batch script whose nodes nobody has described. It is checked on unlike stand-ins, and what
//! they agree on does not depend on the node.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Plan;

use crate::checked::{Checked, CheckedLine};
use crate::ranks::ABOUT_CPUS;

/// Like stand-ins can agree on these by chance.
const OF_THE_NODE: [Code; 9] = [
    Code::GpuIsolation,
    Code::IdleGpus,
    Code::MaskOutsideStep,
    Code::PartialNode,
    Code::PiledThreads,
    Code::ThreadsShareCores,
    Code::TooFewThreads,
    Code::TooManyThreads,
    Code::VersionDependent,
];

pub fn keep_what_agrees(checked: &mut Checked, large: &Checked, small: &Checked) {
    let has_same_slots = checked.slots == large.slots;
    retain_common(&mut checked.findings, &large.findings);
    for (position, launch) in checked.launches.iter_mut().enumerate() {
        let [large, small] = [large, small].map(|other| other.launches.get(position));
        retain_common(&mut launch.findings, large.map_or(&[], |it| &it.findings));
        let own = counts(launch);
        let fills_slots = launch.mpi().is_some() && !has_same_slots;
        let agrees = own == large.and_then(counts)
            && small.and_then(counts).is_none_or(|it| Some(it) == own);
        launch.is_binding_unknown = true;
        if fills_slots || !agrees {
            launch.subject = None;
            launch.findings.retain(|finding| finding.code != Code::IdleNodes);
        }
    }
    let doubt = "the job's nodes are not known, so only what holds on any node is checked";
    let advice =
        "name them with --site or --topology; `rankplan topo --list` has those that are built in";
    checked.findings.push(Code::NotModelled.note(doubt).advice(advice));
}

fn retain_common(findings: &mut Vec<Finding>, others: &[Finding]) {
    findings.retain(|own| {
        let is_common =
            others.iter().any(|other| (other.code, &other.message) == (own.code, &own.message));
        is_common && !ABOUT_CPUS.contains(&own.code) && !OF_THE_NODE.contains(&own.code)
    });
    // A command that was planned on a stand-in would name this host.
    findings.iter_mut().for_each(|finding| finding.fixes.retain(|fix| fix.command.is_none()));
}

/// The ranks of each run of nodes.
fn counts(launch: &CheckedLine) -> Option<Vec<u32>> {
    let plan: &Plan = launch.subject.as_ref()?.plan()?;
    Some(plan.each_node().map(|run| run.ranks).collect())
}
