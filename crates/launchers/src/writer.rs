//! What a launcher's folder provides if plans can be written for it, and started with it.

use std::path::Path;

use rankplan_model::finding::Finding;
use rankplan_model::hostlist::Host;
use rankplan_model::job::{Allocation, Site};
use rankplan_model::release::Mpi;
use rankplan_model::system::System;
use rankplan_model::topology::Topology;

use crate::launcher::Launcher;
use crate::plain::{Conditions, Form, Setting};
use crate::write::{LaunchLine, LineError, Properties, Target};

/// What a scheduler lists the probes as.
pub const PROBE_JOB_NAME: &str = "rankplan-survey";

/// How a launcher deals ranks to nodes, if it does so in rank order by counts of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dealing {
    /// One count for all nodes, of which the last may be short: 16/16/3.
    Filling,
    /// Counts that differ by at most one, the fuller nodes first: 12/11/11.
    Spreading,
}

/// Why a launcher should start a job that names none, the weakest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// It will do if no MPI's mpirun is found.
    Installed,
    /// It is the usual one here, unless the program needs its MPI's own.
    Usual,
    /// No other is told the hosts.
    Needed,
}

pub trait Writer: Launcher {
    fn properties(&self) -> &'static Properties;

    /// Adds what starts the target to a line that has only the executable.
    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError>;

    /// The same in the shortest spelling, for a line that people read.
    fn write_briefly(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        self.write(target, line)
    }

    /// Likewise with one of its [plain forms](Launcher::plain_forms). Nothing if that cannot do.
    fn write_plain(&self, _: &Target, _: &Form, _: &mut LaunchLine) -> Option<()> {
        None
    }

    /// For a script's loop over the target's copies: the one line that starts any of them.
    fn write_copy(&self, _: &Target, _: &mut LaunchLine) -> Result<(), LineError> {
        Err(LineError::NoCopies(self.properties().command))
    }

    /// Options that may show each rank the plan's GPUs and no others, the most usual first.
    fn gpu_bindings(&self, _: &Target) -> Vec<Setting> {
        Vec::new()
    }

    /// All under which a plain form must give the plan: the likeliest first.
    fn conditions(&self, likeliest: Conditions, _: Option<&Site>, _: &Topology) -> Vec<Conditions> {
        if self.library().is_some() { likeliest.on_every_series() } else { vec![likeliest] }
    }

    /// As [`Self::write`], for one unbound task on each of `hosts`, with all that the job has there. The
    /// attachment lists them. Only a scheduler's own launcher is given a host twice.
    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine);

    /// Nothing if it can be told the node of every rank.
    fn dealing(&self, _is_in_allocation: bool) -> Option<Dealing> {
        None
    }

    /// For [`Target::mpi_plugin`]. Where the launcher is `installed`, it may be asked.
    fn mpi_plugin<'a>(
        &self,
        _: Option<Mpi>,
        _: Option<&'a Site>,
        _installed: Option<(&dyn System, &Path)>,
    ) -> Option<&'a str> {
        None
    }

    /// Nothing if it is used here only when it is named.
    fn claim(&self, _: &dyn System, _: Option<&Allocation>) -> Option<Claim> {
        None
    }

    /// Whether it gets its nodes from a scheduler by itself.
    fn allocates_nodes(&self, _around: Option<&Allocation>) -> bool {
        false
    }

    /// What the job loses if this launcher starts it, in a job of this `scheduler`.
    fn drawback(&self, _: &Target, _scheduler: Option<&str>) -> Option<Finding> {
        None
    }

    /// The nodes that it got in that way, as one of its ranks finds them.
    fn hosts_in_rank(&self, _: &dyn System) -> Option<Vec<Host>> {
        None
    }
}

impl dyn Writer + '_ {
    /// Only the executable.
    pub fn bare_line(&self, executable: Option<&Path>) -> LaunchLine {
        let world_rank = self.rank_variables().first().map_or("", |[world, _]| world);
        LaunchLine::new(self.properties(), executable, world_rank)
    }
}
