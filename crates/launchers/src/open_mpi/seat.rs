//! What the mappers of both series make.

use std::rc::Rc;

use rankplan_model::cpuset::CpuSet;

use super::hardware::ThreadRange;
use super::pool::Pool;
use super::stop::Reason;
use crate::launched::Launched;

/// The place of one rank.
#[derive(Clone, Debug)]
pub struct Seat {
    /// An index into the pool.
    pub node: usize,
    pub program: usize,
    /// The object that the rank is mapped to.
    pub locale: ThreadRange,
    /// Nothing while it is unbound.
    pub cpus: Option<Rc<CpuSet>>,
}

/// The nodes, and the seats in the order of their ranks.
pub type Placed = (Pool, Vec<Seat>);

/// `total` in `parts` shares that differ by at most one, the larger ones first.
pub fn even_shares(total: usize, parts: usize) -> impl Iterator<Item = usize> {
    (0..parts).map(move |part| total / parts + usize::from(part < total % parts))
}

pub fn check_size(ranks: usize) -> Result<usize, Reason> {
    let most = Launched::MAX_RANKS;
    let too_many = || Reason::unmodelled(format_args!("a job of more than {most} ranks"));
    Some(ranks).filter(|&ranks| ranks <= most).ok_or_else(too_many)
}
