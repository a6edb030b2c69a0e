//! From a job to a plan, and from a plan to its findings.

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

mod asked;
pub mod candidates;
mod error;
pub mod granted;
mod hosts;
mod local_slurm;
pub mod order;
pub mod place;
mod planner;
pub mod predict;
pub mod rules;
pub mod scale;
mod site;
mod subject;

pub use asked::SlurmAnswer;
pub use error::PlanningError;
pub use planner::Planner;
pub use subject::Subject;
