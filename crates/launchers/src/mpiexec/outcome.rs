//! How a model ends.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Place, Text};

use crate::launched::Launched;

/// The error is why there is no plan: the launcher refuses, or the model cannot follow.
pub type Outcome<T> = Result<T, Box<Finding>>;

pub fn refused(reason: impl Into<String>, blamed: impl Into<Place>) -> Box<Finding> {
    Code::LauncherRefuses.error(reason).at(blamed).into()
}

pub fn not_modelled(what: impl Into<String>, blamed: impl Into<Place>) -> Box<Finding> {
    Code::NotModelled.note(what).at(blamed).into()
}

/// Runs a model, and keeps what it found on the way even if it then stops.
pub fn conclude(model: impl FnOnce(&mut Vec<Finding>) -> Outcome<Launched>) -> Launched {
    let mut findings = Vec::new();
    let mut launched = model(&mut findings).unwrap_or_else(|reason| Launched::stopped(*reason));
    let all = launched.findings.into_iter().chain(findings);
    launched.findings = all.unique_by(|finding| finding.message.clone()).collect();
    launched
}

/// A count, for a launcher whose reaction to anything else is not known.
pub fn positive(what: &str, text: &Text) -> Outcome<u32> {
    let count = text.known()?.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| not_modelled(format!("`{text}` is not a positive number of {what}"), text))
}
