//! The job that `run` is inside, and what its scheduler answers. Each question is asked once.

use std::cell::OnceCell;
use std::collections::HashMap;

use rankplan_launchers::{Allocator, ConfiguredNode, NamedLauncher, registry};
use rankplan_model::job::Allocation;

use crate::system::RealSystem;

/// Hosts go by their short names.
pub struct RunningJob<'a> {
    pub allocation: &'a Allocation,
    pub scheduler: &'static dyn Allocator,
    cpu_counts: OnceCell<HashMap<String, u32>>,
    nodes: OnceCell<HashMap<String, ConfiguredNode>>,
}

impl<'a> RunningJob<'a> {
    pub fn of(allocation: Option<&'a Allocation>) -> Option<Self> {
        let (allocation, scheduler) = (allocation?, registry::allocator_of(allocation?)?);
        Some(Self { allocation, scheduler, cpu_counts: OnceCell::new(), nodes: OnceCell::new() })
    }

    /// If the scheduler has a launcher, that starts the probes, and the job's is not needed.
    pub fn own_launcher(&self) -> Option<NamedLauncher> {
        NamedLauncher::of_scheduler(self.allocation.scheduler)
    }

    /// Nothing if the host is the job's alone, as far as is known.
    pub fn cpu_count(&self, host: &str) -> Option<usize> {
        let ask = || self.scheduler.cpu_counts(&RealSystem, self.allocation);
        self.cpu_counts.get_or_init(ask).get(host).map(|&count| count as usize)
    }

    pub fn node(&self, host: &str) -> Option<&ConfiguredNode> {
        self.nodes.get_or_init(|| self.scheduler.nodes(&RealSystem, self.allocation)).get(host)
    }
}
