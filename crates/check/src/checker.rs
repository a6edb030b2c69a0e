//! What the user says about the surroundings of the input.

use rankplan_model::finding::Code;
use rankplan_model::job::JobOptions;
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_model::source::Environment;
use rankplan_planner::Planner;

use crate::preflight::Preflight;

pub struct Checker<'a> {
    pub planner: &'a Planner<'a>,
    /// The machine, any allocation, and what the program does.
    pub options: &'a JobOptions,
    pub mpis: &'a [Mpi],
    pub slurms: &'a [SlurmVersion],
    pub environment: &'a Environment,
    pub preflight: &'a Preflight<'a>,
    pub ignored: &'a [Code],
    /// An input in which nothing is checked gets a warning.
    pub is_strict: bool,
}

impl Checker<'_> {
    /// Whether `--topology` stands for the nodes of every partition.
    pub(crate) fn overrules_site(&self) -> bool {
        let named_by = self.planner.site.as_ref().and_then(|site| site.named_by.as_ref());
        self.options.node.topology.as_ref().is_some_and(|own| Some(own) != named_by)
    }

    pub(crate) fn site_knows_slurm(&self) -> bool {
        let site = self.planner.site.as_ref();
        site.is_some_and(|site| {
            site.slurm.is_some() && !site.inferred.iter().any(|key| key == "slurm")
        })
    }
}
