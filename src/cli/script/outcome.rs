//! What became of a script.

use rankplan_model::finding::Finding;

pub enum Outcome {
    /// The job does not fit its nodes or its site, and nothing was written.
    Refused(Vec<Finding>),
    Finished(Vec<Finding>),
}
