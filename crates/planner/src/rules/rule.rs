//! How one kind of finding is found and fixed.

use rankplan_model::finding::{Code, Finding};

use super::proposal::Proposal;
use crate::subject::Subject;

pub struct Rule {
    pub code: Code,
    pub find: fn(&Subject) -> Vec<Finding>,
    /// Other jobs that may be free of the finding, best first. Each is tried before it is shown.
    pub propose: fn(&Subject) -> Vec<Proposal>,
}
