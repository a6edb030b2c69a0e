//! Other ways to run a job on the same nodes, for `tune` to time.

mod layouts;
mod node;
mod settings;

use rankplan_model::job::JobOptions;

pub use layouts::{layouts, leaves_ranks_open};
pub use settings::settings;

/// Flags that may make a job faster. They may also not fit, or give a plan that another gives.
pub struct Idea {
    pub reason: String,
    pub flags: JobOptions,
}
