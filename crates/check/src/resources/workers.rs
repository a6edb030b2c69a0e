//! Headers for a launcher such as torchrun that starts a node's workers itself.

use rankplan_launchers::{GrantedNode, Wanted};
use rankplan_shell::Invocation;

use crate::checked::CheckedLine;
use crate::pass::Pass;
use crate::rebinding::CPUS_PER_TASK;
use crate::workers::{ONE_TASK_EACH, more_gpus};

impl Pass<'_> {
    /// Turns that advice into edits, where the job's nodes have a GPU for each worker.
    pub(super) fn offer_gpus_for_workers(&self, launch: &mut CheckedLine) {
        let Some(grant) = &self.grant else { return };
        let present = grant.nodes.machine.topology.job_gpus().count();
        for advice in launch.findings.iter_mut().flat_map(|finding| &mut finding.fixes) {
            if let Some(gpus) = (2..=present).find(|&gpus| advice.summary == more_gpus(gpus)) {
                let wanted = Wanted { gpus_per_node: Some(gpus as u32), ..Wanted::default() };
                advice.edits = self.header_edits(&wanted).unwrap_or_default();
            }
        }
    }

    /// Turns that advice into edits. The one task gets the CPUs and GPUs of all.
    pub(super) fn offer_one_task_each(&self, invocation: &Invocation, launch: &mut CheckedLine) {
        let Some(grant) = &self.grant else { return };
        let fixes = launch.findings.iter_mut().flat_map(|finding| &mut finding.fixes);
        for advice in fixes.filter(|fix| fix.summary.starts_with(ONE_TASK_EACH)) {
            let each = invocation.state.get(CPUS_PER_TASK);
            let each: Option<u32> = each.and_then(|it| it.known().ok()?.parse().ok());
            let topology = &grant.nodes.machine.topology;
            // A lone task that names no CPUs has all of a node that is granted whole.
            let is_granted_whole = |node: &GrantedNode| {
                node.cpus == topology.cpus() && (node.slots as usize) < topology.cores.len()
            };
            let node =
                grant.nodes.granted.first().filter(|it| each.is_some() || !is_granted_whole(it));
            let wanted = Wanted {
                nodes: Some(grant.nodes.granted.len() as u32),
                tasks_per_node: Some(1),
                cpus_per_task: node.map(|it| it.slots.saturating_mul(each.unwrap_or(1))),
                gpus_per_node: grant.asked.gpus.filter(|&gpus| gpus > 0).map(|gpus| gpus as u32),
                ..Wanted::default()
            };
            advice.edits = self.header_edits(&wanted).unwrap_or_default();
        }
    }
}
