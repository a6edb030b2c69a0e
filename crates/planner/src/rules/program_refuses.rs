//! A known application's own rules about its ranks.

use rankplan_applications::Ranks;
use rankplan_model::finding::{Code, Finding};

use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::ProgramRefuses, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let each = subject.programs.iter().enumerate().filter_map(|(program, reading)| {
        let (count, knows_cpus) = (plan.rank_count(), !subject.is_binding_unknown);
        Some(reading.as_ref()?.judge(&Ranks { plan, program, count, knows_cpus }))
    });
    each.flatten().collect()
}
