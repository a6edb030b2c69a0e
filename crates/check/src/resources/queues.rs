//! The QOS or the partition that takes a job which its own refuses.

use itertools::Itertools;
use rankplan_launchers::{Grant, Wanted};
use rankplan_model::finding::{Code, Finding, Fix, Severity};
use rankplan_model::job::{Limits, Partition, Site};
use rankplan_model::plan::Machine;
use rankplan_model::units::TimeLimit;

use super::draft::Draft;
use crate::pass::Pass;

const MAX_QUEUES_TRIED: usize = 32;

impl Pass<'_> {
    /// Whether the user may use another queue, and what it costs, is not known. So none is safe.
    pub(super) fn offer_other_queues(&self, findings: &mut [Finding]) {
        let site = self.checker.planner.site.as_ref();
        let Some(site) = site.filter(|_| findings.iter().any(is_refusal)) else { return };
        let drafts = self.queues(site).into_iter().take(MAX_QUEUES_TRIED);
        let drafts = drafts.filter_map(|(name, wanted)| Some((name, self.draft(&wanted)?)));
        let is_new = |found: &Finding| {
            is_refusal(found) && findings.iter().all(|old| old.message != found.message)
        };
        let takes_job = |Draft { answer, .. }: &Draft| {
            let is_same = |new: &Grant| match &self.grant {
                Some(old) => is_same_job(old, new),
                None => {
                    new.asked.gpus > Some(0)
                        || !has_gpus(&new.nodes.machine)
                        || has_gpus(&self.machines.usual)
                }
            };
            answer.grant.as_ref().is_some_and(is_same) && !answer.findings.iter().any(is_new)
        };
        let drafts = drafts.filter(|(_, draft)| takes_job(draft)).collect_vec();
        for refusal in findings.iter_mut().filter(|it| is_refusal(it)) {
            let cures = |(_, draft): &&(_, Draft)| {
                draft.answer.findings.iter().all(|it| it.message != refusal.message)
            };
            if let Some((name, draft)) = drafts.iter().find(cures) {
                let summary = format!("submit it to {name}");
                let fix = Fix { summary, edits: draft.edits.clone(), ..Fix::default() };
                let advice = refusal.fixes.iter().position(|fix| fix.edits.is_empty());
                refusal.fixes.insert(advice.unwrap_or(refusal.fixes.len()), fix);
            }
        }
    }

    /// Each with its name in a sentence. The job's own partition comes first, and then the
    /// tightest limits, since such a queue is made for a job that keeps them.
    fn queues(&self, site: &Site) -> Vec<(String, Wanted)> {
        let own = self.grant.as_ref().and_then(|it| self.machines.kind_of(&it.nodes.machine));
        let own = own.map(|kind| kind.name);
        let is_slurm = self.input.is_judged_by_scheduler();
        let noun = if is_slurm { "partition" } else { "queue" };
        let ways = |(name, partition): (&String, &Partition)| {
            let moved = Wanted { partition: Some(name.clone()), ..Wanted::default() };
            let is_own = own.as_ref() == Some(name);
            let all_qos = partition.qos.iter().filter(|_| is_slurm);
            let all_qos = all_qos.sorted_by_key(|(qos, it)| {
                (partition.default_qos.as_ref() != Some(qos), *qos != name, looseness(&it.limits))
            });
            let with_qos = all_qos.flat_map(|(qos, _)| {
                let further = vec![format!("--qos={qos}")];
                let here = Wanted { further: further.clone(), ..Wanted::default() };
                let there = Wanted { further, ..moved.clone() };
                let here = is_own.then(|| (format!("QOS {qos}"), here));
                here.into_iter().chain([(format!("{noun} {name} with QOS {qos}"), there)])
            });
            [(format!("{noun} {name}"), moved.clone())].into_iter().chain(with_qos).collect_vec()
        };
        let partitions = site.partitions.iter().sorted_by_key(|&(name, partition)| {
            (own.as_ref() != Some(name), looseness(&partition.limits))
        });
        partitions.flat_map(ways).collect()
    }
}

fn is_refusal(finding: &Finding) -> bool {
    finding.severity > Severity::Note && [Code::JobRefused, Code::JobPends].contains(&finding.code)
}

fn is_same_job(old: &Grant, new: &Grant) -> bool {
    let (old, new) = (&old.nodes, &new.nodes);
    old.machine.name == new.machine.name && old.granted.len() == new.granted.len()
}

fn has_gpus(machine: &Machine) -> bool {
    machine.topology.job_gpus().next().is_some()
}

fn looseness(limits: &Limits) -> (TimeLimit, u32) {
    (limits.max_time.unwrap_or(TimeLimit::Unlimited), limits.max_nodes.unwrap_or(u32::MAX))
}
