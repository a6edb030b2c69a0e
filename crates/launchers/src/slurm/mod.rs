//! What sbatch and srun would do.
//!
//! Each tool's call (`sbatch_call`, `srun_call`) gathers `settings` from `directives`, `arguments`
//! and variables, which a `reader` turns into a `request`. A job that passes `fit` gets an
//! `allocation`. srun takes a `step` from it: a `layout` of tasks on nodes, and on each node some
//! `cores`, a `binding` and `gpus`. `misread` and `pitfalls` name what would run, but not as meant;
//! `sbatch_fixes` and `srun_fixes` explain what would not. `release` has all that differs between
//! releases, and `docs/check-slurm.md` lists the assumptions.

pub(crate) mod allocator;
mod arguments;
mod batch_job;
mod binding;
mod choice;
mod conditions;
mod conflicts;
mod defaults;
mod features;
mod limits;
mod copies;
mod cores;
mod cpu_bind;
mod directives;
mod doubts;
mod discovery;
mod editing;
mod directive_edits;
mod error;
mod exports;
mod fit;
mod foreign;
mod gpu_counts;
mod gpus;
mod granted_gpus;
mod guesses;
pub(crate) mod header;
mod heterogeneous;
mod hosts;
mod plugins;
mod incidental;
mod inherited;
mod job_resources;
mod forms;
pub(crate) mod launcher;
mod layout;
mod memory_binding;
mod misfit;
mod misread;
mod mpirun;
mod needs;
mod node_shape;
mod options;
mod partition;
mod paths;
mod pitfalls;
mod profile;
mod punctuation;
mod reader;
mod rebinding;
mod refused_options;
mod release;
mod request;
mod resizing;
mod respelling;
pub mod running;
mod sbatch;
mod sbatch_call;
mod sbatch_fixes;
pub(crate) mod scheduler;
mod seating;
mod settings;
mod srun;
mod srun_call;
mod srun_fixes;
mod step;
mod switches;
mod task_counts;
#[cfg(test)]
mod tests;
mod together;
mod unlisted;
mod unseen_job;
mod values;
mod variables;
pub(crate) mod writer;

pub use batch_job::BatchJob;
pub(crate) use directives::plain_words as directive_words;
pub use discovery::{
    Audience, Capture, DiscoveryError, Profile, Reuse, SiteDraft, Specimen, cached_profile,
};
pub use paths::{Paths, StepPaths};
pub use profile::check_profile;
pub use release::{TURNING_POINTS, USUAL, contrasting};
pub use sbatch::{Submission, sbatch_option_count, submit, wrapped_command};
pub use scheduler::NAME;
pub use srun::srun;
pub use switches::switches_of;
pub use together::srun_together;
pub use unseen_job::srun_in_unseen_job;
