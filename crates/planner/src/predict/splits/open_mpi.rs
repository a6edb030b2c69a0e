//! Open MPI: each rank decides alone, from where the launcher said that the ranks are.

use rankplan_model::cpuset::RankSet;
use rankplan_model::level::Level;
use rankplan_model::plan::NodeKind;

use super::communicator::Communicator;

/// The order in which the unguided split tries the levels below the host.
pub const UNGUIDED: [Level; 7] =
    [Level::Numa, Level::Package, Level::L3, Level::L2, Level::L1, Level::Core, Level::Hwthread];

/// A rank's communicator is itself and every rank that touches an object it touches. That
/// relation is not transitive, so the communicators can overlap.
pub fn guided(node: &NodeKind, level: Level, is_blind: bool) -> Vec<Communicator> {
    let mut touched = node.touched(level);
    let mut tenants = vec![RankSet::default(); node.topology().objects(level).len()];
    for (rank, (objects, binding)) in (0..).zip(touched.iter_mut().zip(node.ranks)) {
        if binding.unbound || is_blind {
            objects.clear();
        }
        objects.iter().for_each(|&object| tenants[object].insert(rank));
    }
    let neighbours = |(rank, objects): (u32, &Vec<usize>)| match objects.as_slice() {
        [] => RankSet::from_iter([rank]),
        &[object] => tenants[object].clone(),
        objects => RankSet::union_of(objects.iter().map(|&object| &tenants[object])),
    };
    (0..).zip(&touched).map(neighbours).map(Communicator::Members).collect()
}

/// Each rank stops at the first level that makes its own communicator smaller. Those that go on
/// enter another collective split, and wait in it for those that stopped.
pub fn unguided(node: &NodeKind, is_blind: bool) -> Vec<Communicator> {
    let is_smaller = |own: &Communicator| own.size() < node.ranks.len();
    let mut levels = UNGUIDED.into_iter().map(|level| guided(node, level, is_blind));
    let Some(first_to_divide) = levels.find(|split| split.iter().any(is_smaller)) else {
        return vec![Communicator::Null; node.ranks.len()];
    };
    let outcome = |own| if is_smaller(&own) { own } else { Communicator::Hang };
    first_to_divide.into_iter().map(outcome).collect()
}
