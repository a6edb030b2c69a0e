//! What the user says about the surroundings of the input.

use std::rc::Rc;

use rankplan_model::job::JobOptions;
use rankplan_model::plan::Machine;
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_model::source::Environment;
use rankplan_planner::{Planner, PlanningError};

pub struct Checker<'a> {
    pub planner: &'a Planner<'a>,
    /// The machine, any allocation, and what the program does.
    pub options: &'a JobOptions,
    pub mpis: &'a [Mpi],
    pub slurms: &'a [SlurmVersion],
    pub environment: &'a Environment,
}

impl Checker<'_> {
    /// The nodes of a partition as a scheduler grants them: without the cores that the site keeps.
    pub(crate) fn machine(&self, partition: Option<&str>) -> Result<Rc<Machine>, PlanningError> {
        let job = self.planner.resolve(self.options_in(partition))?;
        let whole = self.planner.machine(&job.groups[0].options)?;
        let kept = rankplan_planner::place::reserved_cpus(&whole, &job.groups[0].shape)?;
        let topology = whole.topology.restricted(&whole.topology.cpus().without(&kept));
        if topology.pus.is_empty() {
            return Err(PlanningError::NothingAllowed {
                allowed: Default::default(),
                machine: whole.name.clone(),
            });
        }
        Ok(Rc::new(Machine { name: whole.name.clone(), topology }))
    }

    /// The user's options, for a job in `partition` if the site has one of that name.
    pub(crate) fn options_in(&self, partition: Option<&str>) -> JobOptions {
        let is_known = |name: &&str| {
            self.planner.site.as_ref().is_some_and(|site| site.partitions.contains_key(*name))
        };
        let mut options = self.options.clone();
        options.node.partition =
            partition.filter(is_known).map(str::to_owned).or(options.node.partition);
        options
    }
}
