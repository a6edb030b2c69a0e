//! An allocation, as the batch script finds it.

use std::rc::Rc;

use itertools::izip;
use rankplan_model::source::Environment;

use super::job_resources::JobResources;
use crate::{GrantedNode, Nodes};

#[derive(Clone, Debug)]
pub struct BatchJob {
    pub nodes: Nodes,
    /// The variables that Slurm sets for the script.
    pub environment: Environment,
    pub(super) allocation: Rc<JobResources>,
}

impl BatchJob {
    pub(super) fn new(allocation: JobResources, of_sbatch: &Environment) -> Self {
        let shares = izip!(&allocation.hosts, &allocation.shares, allocation.announced_tasks());
        let granted = shares.map(|(host, share, slots)| GrantedNode {
            host: host.clone(),
            slots: slots as u32,
            cpus: share.cpus.clone(),
        });
        let mut environment = allocation.request.exports().assignments(of_sbatch);
        environment.extend(allocation.variables());
        Self {
            nodes: Nodes { machine: allocation.node.machine.clone(), granted: granted.collect() },
            environment,
            allocation: Rc::new(allocation),
        }
    }
}
