//! A fix on its way to a finding.

use rankplan_model::finding::Fix;

pub struct Offer {
    pub fix: Fix,
    /// It leaves fewer ranks.
    pub shrinks_job: bool,
    /// The positions of the launches that it is for.
    pub launches: Vec<usize>,
}
