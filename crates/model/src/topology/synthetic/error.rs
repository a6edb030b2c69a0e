//! What can be wrong with a synthetic string.

use crate::topology::limits::Limit;
use crate::topology::validate::InvalidTopology;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntheticError {
    #[error("`{0}` is not a level; use package, die, group, numa, l3, l2, l1, core or pu")]
    UnknownType(String),
    #[error("`{0}` is not TYPE:COUNT with a count of at least 1")]
    BadCount(String),
    #[error("`{0}` is none of memory=SIZE, size=SIZE and indexes=LIST")]
    BadAttribute(String),
    #[error("`[{0}]` is not `[numa]` or `[numa(ATTRIBUTES)]`")]
    BadAttachment(String),
    #[error("`indexes={attribute}` does not give {total} different indexes")]
    BadIndexes { attribute: String, total: usize },
    #[error("a `{0}` is never closed")]
    Unclosed(char),
    #[error("the last level must be the hardware threads, such as `pu:1`")]
    NoPus,
    #[error("either all levels above the last have a type, or none has")]
    PartlyTyped,
    #[error("there can be only one `{0}` level")]
    Repeated(String),
    #[error("NUMA nodes are given both as a level and as `[numa]`")]
    NumaBothWays,
    #[error(transparent)]
    Invalid(#[from] InvalidTopology),
}

impl From<Limit> for SyntheticError {
    fn from(limit: Limit) -> Self {
        Self::Invalid(limit.into())
    }
}
