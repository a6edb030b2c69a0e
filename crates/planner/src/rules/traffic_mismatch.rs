//! A matrix that seems to be of a smaller job.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::traffic::Traffic;

use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::TrafficMismatch, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let both = subject.job.traffic.as_ref().zip(subject.plan());
    Vec::from_iter(both.and_then(|(traffic, plan)| of_smaller_job(traffic, plan.rank_count())))
}

pub fn of_smaller_job(traffic: &Traffic, ranks: u32) -> Option<Finding> {
    let named = traffic.rank_count();
    (named < ranks && traffic.fits(ranks).is_ok()).then(|| {
        Code::TrafficMismatch
            .warning(format!("{traffic} has no rank past {}, and the job has {ranks}", named - 1))
            .detail("a program's ranks have other neighbours in a job of another size")
            .advice(format!("take the traffic from a run of {ranks} ranks"))
    })
}
