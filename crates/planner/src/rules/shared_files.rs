//! Copies of a simulation that would write the same files.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::COPY_PLACEHOLDER;

use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::SharedFiles, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let Some(plan) = subject.plan().filter(|plan| plan.copies > 1) else { return Vec::new() };
    let known = subject.programs.iter().flatten();
    let alike = known.filter(|reading| reading.training.is_none() && reading.is_same_in_all_copies);
    let finding = |name| {
        let copies = plan.copies;
        Code::SharedFiles
            .warning(format!("all {copies} copies of {name} read and write the same files"))
            .advice(format!(
                "put {COPY_PLACEHOLDER} in the names of its files, or give each copy a folder: \
                 -- env -C run{COPY_PLACEHOLDER} PROGRAM"
            ))
    };
    alike.map(|reading| finding(reading.name)).collect()
}
