//! Something that a command lacks, before it is known how much that matters.

use rankplan_model::finding::Finding;

/// What would have to hold for a lack to be none: a clause that follows "unless".
pub type Doubt = Option<String>;

pub struct Fault {
    /// An error, unless it can never be more than a warning.
    pub finding: Finding,
    pub doubt: Doubt,
    /// It follows from PATH or LD_LIBRARY_PATH, and so from the modules.
    pub is_of_search: bool,
}

impl From<Finding> for Fault {
    fn from(finding: Finding) -> Self {
        Self { finding, doubt: None, is_of_search: false }
    }
}

impl Fault {
    pub fn unless(self, doubt: Doubt) -> Self {
        Self { doubt: self.doubt.or(doubt), ..self }
    }

    pub fn of_search(self, is_of_search: bool) -> Self {
        Self { is_of_search: self.is_of_search || is_of_search, ..self }
    }
}
