//! What sbatch and srun would do.
//!
//! Both read `settings` (from `directives`, `arguments` and variables) into a `request`. A job
//! that passes `fit` gets an `allocation`. srun takes a `step` from it: a `layout` of tasks on
//! nodes, and on each node some `cores`, a `binding` and `gpus`. `pitfalls` names what would run,
//! but not as meant, and `mending` corrects what would not. `docs/check-slurm.md` lists the assumptions.

mod allocation;
mod arguments;
mod binding;
mod cores;
mod cpu_bind;
mod directives;
mod error;
mod exports;
mod fit;
mod foreign;
mod gpu_counts;
mod gpus;
mod hosts;
mod incidental;
pub(crate) mod launcher;
mod layout;
mod memory_binding;
mod mending;
mod misfit;
mod node;
mod options;
mod partition;
mod pitfalls;
mod repair;
mod request;
mod rivals;
mod sbatch;
pub(crate) mod scheduler;
mod seating;
mod settings;
mod since;
mod srun;
mod step;
#[cfg(test)]
mod tests;
mod together;
mod unseen_job;
mod values;
mod variables;

use crate::surroundings::Cluster;
use std::rc::Rc;

use rankplan_model::finding::Finding;

pub use sbatch::{sbatch_option_count, submit};
pub use srun::srun;
pub use together::srun_together;
pub use unseen_job::srun_in_unseen_job;

use self::allocation::Allocation;
use super::Nodes;
use crate::plain::Environment;

/// What becomes of a script that is given to sbatch.
pub struct Submission {
    /// The allocation, if it can be told. A job that would be refused or pend for its time limit
    /// alone still has one, so that its launch lines can be checked too.
    pub job: Option<BatchJob>,
    /// With the lines of the script that they are about.
    pub findings: Vec<Finding>,
}

/// An allocation, as the batch script finds it.
#[derive(Clone, Debug)]
pub struct BatchJob {
    pub nodes: Nodes,
    /// The variables that Slurm sets for the script.
    pub environment: Environment,
    allocation: Rc<Allocation>,
}
