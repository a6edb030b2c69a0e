//! Why numbers are no order of ranks.

use crate::job::{MAX_NODES, MAX_RANKS};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OrderError {
    #[error(
        "the order has no ranks, or passes the limit of {MAX_RANKS} ranks or {MAX_NODES} nodes"
    )]
    Size,
    #[error("a block of the order has no ranks")]
    EmptyBlock,
    #[error("the grid's axes do not give each place on each node to one rank")]
    Axes,
    #[error("the table's row for node {0} is not a list of ranks between spaces")]
    Row(usize),
    #[error("the table has rank {0} twice")]
    Repeated(u32),
    #[error("the table has rank {rank}, but only {ranks} ranks in all")]
    Beyond { rank: u32, ranks: usize },
}

impl OrderError {
    pub(super) fn check_size(ranks: u64, nodes: u64) -> Result<(), Self> {
        let fits = (1..=MAX_RANKS.into()).contains(&ranks) && nodes <= MAX_NODES.into();
        fits.then_some(()).ok_or(Self::Size)
    }
}
