//! What `MPI_Comm_split_type` gives each rank, by each library's own rule.

mod communicator;
mod correction;
mod mpich;
mod open_mpi;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_launchers::NamedLauncher;
use rankplan_model::level::{Level, Split};
use rankplan_model::plan::{NodeKind, Plan};
use rankplan_model::release::{Library, Mpi};

pub use self::communicator::Communicator;
pub use self::correction::Correction;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} has no unguided split: MPI_COMM_TYPE_HW_UNGUIDED came with Open MPI 5; name a level, or another --mpi", .0.title())]
pub struct NoUnguidedSplit(Mpi);

/// The communicators of one node's ranks, in local ranks. No split reaches beyond a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSplit(pub Vec<Communicator>);

pub fn is_offered(split: Split, mpi: Mpi) -> Result<(), NoUnguidedSplit> {
    let is_missing = split == Split::Unguided && mpi.is_open_mpi() && mpi.version.0 < 5;
    if is_missing { Err(NoUnguidedSplit(mpi)) } else { Ok(()) }
}

/// What the result depends on, beside the binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack {
    pub mpi: Mpi,
    pub launcher: NamedLauncher,
    /// The program runs with the preload library.
    pub preload: bool,
}

impl Stack {
    /// Whether the MPI does not learn where the ranks are.
    pub fn is_blind(self) -> bool {
        self.mpi.needs_own_launcher() && !self.launcher.belongs_to(self.mpi)
    }

    /// `Open MPI 4.1.4`, the launcher where that matters, and the preload library.
    pub fn title(self) -> String {
        let under =
            if self.is_blind() { format!(" under {}", self.launcher) } else { String::new() };
        self.mpi.title() + &under + if self.preload { " with --preload" } else { "" }
    }

    /// Every rank with its communicator, in world ranks, one at a time.
    pub fn each_rank(self, plan: &Plan, split: Split) -> impl Iterator<Item = (u32, Communicator)> {
        let kinds = plan.kinds();
        let results =
            kinds.iter().map(|kind| self.split(kind, plan.node_count(), split)).collect_vec();
        let (mut node, mut kind, mut world) = (None, 0, Vec::new());
        plan.seats().map(move |seat| {
            if node.replace(seat.node) != Some(seat.node) {
                kind = kinds.iter().position(|kind| kind.nodes.contains(seat.node)).unwrap_or(0);
                world = plan.ranks_on(seat.node);
            }
            (seat.rank, results[kind].0[seat.local_rank as usize].in_world(&world))
        })
    }

    /// Splits `MPI_COMM_WORLD` of a job with `nodes` nodes, and gives the result on one of them.
    pub fn split(self, node: &NodeKind, nodes: u32, split: Split) -> NodeSplit {
        let ranks = node.ranks.len();
        let whole_node = || vec![Communicator::Members((0..ranks as u32).collect()); ranks];
        let null = || vec![Communicator::Null; ranks];
        let correction = Correction {
            topology: node.topology(),
            ranks: &node.layout.ranks,
            is_blind: self.is_blind(),
        };
        let corrects = |level| self.preload && correction.applies(level);
        NodeSplit(match (split, self.mpi.library) {
            (Split::At(Level::Node), _) => whole_node(),
            (Split::Unguided, _) if nodes > 1 => whole_node(),
            (Split::At(level), _) if corrects(level) => correction.at_level(level, ranks),
            (Split::Unguided, Library::OpenMpi) if open_mpi::UNGUIDED.into_iter().any(corrects) => {
                correction.unguided(ranks).unwrap_or_else(null)
            }
            (Split::At(level), Library::OpenMpi) => open_mpi::guided(node, level, self.is_blind()),
            (Split::At(level), Library::Intel) => {
                mpich::at_level(node, level).unwrap_or_else(whole_node)
            }
            (Split::At(level), _) => mpich::at_level(node, level).unwrap_or_else(null),
            (Split::Unguided, Library::OpenMpi) => open_mpi::unguided(node, self.is_blind()),
            (Split::Unguided, Library::Intel) => mpich::intel_unguided(node).unwrap_or_else(null),
            (Split::Unguided, _) => mpich::unguided(node).unwrap_or_else(null),
        })
    }
}

impl NodeSplit {
    /// Whether some rank counts in another that has a different communicator.
    pub fn overlaps(&self) -> bool {
        let disagrees = |own: &Communicator| match own {
            Communicator::Members(members) => {
                members.iter().any(|other| self.0[other as usize] != *own)
            }
            _ => false,
        };
        self.0.iter().dedup().any(disagrees)
    }

    /// The local ranks that get `outcome`.
    pub fn ranks_with(&self, outcome: &Communicator) -> Vec<usize> {
        (0..self.0.len()).filter(|&rank| self.0[rank] == *outcome).collect()
    }
}
