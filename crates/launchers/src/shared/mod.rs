//! What the models of launchers share.
//!
//! Hydra, Intel MPI, PALS and Flux all read options up to a program, deal ranks to a list of
//! hosts, and bind each rank by its position on its host.

pub mod hosts;
pub mod lists;
pub mod options;
mod start;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};

pub use start::{Job, Numbering, Station};

use super::Launched;

/// The error is why there is no plan: the launcher refuses, or the model cannot follow.
pub type Outcome<T> = Result<T, Box<Finding>>;

pub fn refused(reason: impl Into<String>) -> Box<Finding> {
    Code::LauncherRefuses.error(reason).into()
}

pub fn not_modelled(what: impl Into<String>) -> Box<Finding> {
    Code::NotModelled.note(what).into()
}

/// Runs a model, and keeps what it found on the way even if it then stops.
pub fn conclude(model: impl FnOnce(&mut Vec<Finding>) -> Outcome<Launched>) -> Launched {
    let mut findings = Vec::new();
    let launched = model(&mut findings).unwrap_or_else(|reason| Launched::stopped(*reason));
    launched.with(findings.into_iter().unique_by(|finding| finding.message.clone()))
}

/// The number at the start of `text`, or 0, and what follows it.
pub fn leading_number(text: &str) -> (u32, &str) {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let append =
        |number: u32, digit: u8| number.saturating_mul(10).saturating_add(u32::from(digit - b'0'));
    (digits.bytes().fold(0, append), rest)
}

/// A count as C's `atoi` reads it, except that a negative one is 0.
pub fn atoi(text: &str) -> u32 {
    let text = text.trim_start();
    leading_number(text.strip_prefix('+').unwrap_or(text)).0
}

/// A count, for a launcher whose reaction to anything else is not known.
pub fn positive(what: &str, text: &str) -> Outcome<u32> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| not_modelled(format!("`{text}` is not a positive number of {what}")))
}
