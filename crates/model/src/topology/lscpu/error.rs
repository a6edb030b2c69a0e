//! Why lscpu's output describes no node.

use crate::topology::limits::Limit;
use crate::topology::listing::ListingError;

#[derive(Debug, thiserror::Error)]
pub enum LscpuError {
    #[error("it gives no number for `{0}`")]
    Missing(&'static str),
    #[error("`{0}` is not a list of CPUs")]
    List(String),
    #[error(
        "its sockets, cores and threads make {product} CPUs and it has {cpus}, so its cores are not all alike"
    )]
    Uneven { product: usize, cpus: usize },
    #[error("it describes several nodes, which differ in `{0}`")]
    SeveralNodes(String),
    #[error("its NUMA nodes do not hold each CPU once")]
    Numa,
    #[error("its table has no {0} for each CPU")]
    Column(&'static str),
    #[error(transparent)]
    Listing(#[from] ListingError),
    #[error(transparent)]
    Limit(#[from] Limit),
}
