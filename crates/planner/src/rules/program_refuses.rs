//! A known application's own rules about its ranks. They name the nearest rank counts that work.

use itertools::Itertools;
use rankplan_applications::Ranks;
use rankplan_model::finding::{Code, Finding};

use super::proposal::Proposal;
use super::rule::Rule;
use crate::predict::memory;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::ProgramRefuses, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let is_any_known = subject.programs.iter().any(Option::is_some);
    let Some(plan) = subject.plan().filter(|_| is_any_known) else { return Vec::new() };
    let limit = |machine| subject.job.groups.get::<usize>(machine)?.partition.as_ref()?.memory;
    let machines = plan.machines.iter().enumerate();
    let memory = &machines.map(|(at, it)| memory::capacity(&it.topology, limit(at))).collect_vec();
    let (count, knows_cpus) = (plan.rank_count(), !subject.is_binding_unknown);
    let is_coupled = !subject.programs.iter().map(|it| it.as_ref().map(|it| it.name)).all_equal();
    let each = subject.programs.iter().enumerate().filter_map(|(program, reading)| {
        let (reading, ranks) =
            (reading.as_ref()?, Ranks { plan, program, count, knows_cpus, memory });
        let mut findings = reading.judge(&ranks);
        if is_coupled {
            // A coupler usually gives each program its own ranks for a world.
            let apart = reading.judge(&Ranks { count: ranks.running_it() as u32, ..ranks });
            findings = if_either_way(apart, &findings, reading.name);
        }
        Some(findings)
    });
    each.flatten().unique_by(|finding| (finding.code, finding.message.clone())).collect()
}

/// What a program finds on its own ranks. An error is certain only if the whole world has one too.
fn if_either_way(mut apart: Vec<Finding>, together: &[Finding], name: &str) -> Vec<Finding> {
    if apart.iter().any(Finding::is_error) && !together.iter().any(Finding::is_error) {
        let assumption = format!("this holds if {name} has only its own ranks");
        apart.iter_mut().for_each(|finding| finding.soften(&assumption));
        let doubt = format!("it is not known how {name} shares the world with the other programs");
        apart.push(Code::NotModelled.note(doubt));
    }
    apart
}
