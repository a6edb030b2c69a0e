//! A plan for this host, where this host is probably a login node.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;

use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::LoginNode, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let Some(local) = &subject.local_host else { return Vec::new() };
    let is_local = |host: &Host| host.is_local(&local.name);
    if subject.runs_here || subject.hosts.iter().any(is_local) {
        return Vec::new();
    }
    let listed = subject.job.groups.iter().flat_map(|group| &group.hosts).map(|entry| &entry.host);
    let reason = match subject.plan() {
        _ if listed.clone().any(is_local) => return Vec::new(),
        _ if listed.count() > 0 => "it is not one of the job's hosts",
        Some(plan) if plan.node_count() > 1 => "the job has several nodes",
        _ if local.submits_jobs => "jobs are submitted from it",
        _ => return Vec::new(),
    };
    let finding = Code::LoginNode
        .warning(format!("this plan is for the host it was made on, though {reason}"));
    vec![finding.advice(
        "name the compute nodes with --topology or --site; `rankplan explain login-node` shows how",
    )]
}
