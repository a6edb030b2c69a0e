//! What a script is to do.

use rankplan_emit::{Launch, Tie};
use rankplan_launchers::Wanted;
use rankplan_model::plan::Plan;

pub struct Goal<'a> {
    /// As a new script would start the plan.
    pub launch: &'a Launch<'a>,
    /// What keeps the plan to its number of nodes.
    pub tie: Option<Tie>,
    /// What the user asks of the header beside the job's size.
    pub labels: Wanted,
}

impl Goal<'_> {
    pub(super) fn plan(&self) -> &Plan {
        self.launch.start().target.plan
    }
}
