//! Which layout to time next, and what the times prove. `docs/tuning.md` has the method.
//!
//! Nothing here starts a program or reads a clock: a [`Bench`] does, so the tests can simulate one.

// Tests print the figures of the manual.
#![cfg_attr(test, allow(clippy::disallowed_macros))]

mod history;
mod interval;
mod metric;
mod procedure;
mod standing;
#[cfg(test)]
mod tests;
mod tuned;

pub use history::{BASELINE, Goal, History, Outcome, Run, Stage, Trial};
pub use interval::Interval;
pub use metric::{Metric, MetricError};
pub use procedure::{Bench, Entrant, tune};
pub use standing::{Candidate, Conclusion, Standing, Status, Verdict};
pub use tuned::{End, Tuned};
