//! The same ranks, as MPI and as the runtime know them.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::CommunicatorCollectives;
use rankplan_model::level::Level;
use rankplan_model::plan::Plan;
use rankplan_runtime::{Communicator, Domain, Options};

use crate::error::Result;

pub struct Team {
    pub runtime: Communicator,
    pub mpi: SimpleCommunicator,
}

/// Puts a rank of the world in the groups that the plan has for it.
pub fn options(plan: &Plan, rank: u32) -> Options {
    let leader = |level| plan.group_of(rank, level).first().copied().unwrap_or(rank);
    Options::default().domain(Domain { numa: leader(Level::Numa), l3: leader(Level::L3) })
}

impl Team {
    pub fn new(mpi: SimpleCommunicator, options: &Options) -> Result<Self> {
        Ok(Self { runtime: Communicator::from_mpi(&mpi, options)?, mpi })
    }

    pub fn rank(&self) -> usize {
        self.runtime.rank()
    }

    pub fn size(&self) -> usize {
        self.runtime.size()
    }

    /// Only this rank prints.
    pub fn is_first(&self) -> bool {
        self.rank() == 0
    }

    /// `3 ranks on 2 nodes`.
    pub fn title(&self) -> String {
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        format!("{} on {}", counted(self.size(), "rank"), counted(self.runtime.nodes(), "node"))
    }

    /// Results are collected by MPI, so that a fault in the runtime cannot hide itself.
    pub fn combine(&self, own: &[u64], operation: SystemOperation) -> Vec<u64> {
        let mut all = vec![0; own.len()];
        self.mpi.all_reduce_into(own, &mut all[..], operation);
        all
    }

    pub fn sum(&self, own: &[u64]) -> Vec<u64> {
        self.combine(own, SystemOperation::sum())
    }
}
