//! An allocation, as the batch script finds it.

use std::iter::repeat;
use std::rc::Rc;

use itertools::izip;
use rankplan_model::source::Environment;

use super::job_resources::JobResources;
use crate::{GrantedNode, Nodes};

/// A heterogeneous job has its other variables only with the number of their component.
const OF_THE_FIRST_COMPONENT: [&str; 7] =
    ["CPUS_ON_NODE", "JOB", "MEM", "NNODES", "NODE", "NPROCS", "TASKS_PER_NODE"];

#[derive(Clone, Debug)]
pub struct BatchJob {
    /// Of all components, as if they had the first one's machine.
    pub nodes: Nodes,
    /// The variables that Slurm sets for the script.
    pub environment: Environment,
    /// One, unless the job is heterogeneous.
    pub(super) components: Vec<Rc<JobResources>>,
}

impl BatchJob {
    pub(super) fn new(
        first: JobResources,
        others: Vec<JobResources>,
        of_sbatch: &Environment,
    ) -> Self {
        let mut environment = first.request.exports().assignments(of_sbatch);
        let (machine, mut variables) = (first.node.machine.clone(), first.variables());
        let components: Vec<_> = [first].into_iter().chain(others).map(Rc::new).collect();
        if components.len() > 1 {
            let is_kept = |name: &str| {
                name == "NTASKS" || OF_THE_FIRST_COMPONENT.iter().any(|it| name.starts_with(it))
            };
            variables.retain(|name, _| {
                is_kept(name.trim_start_matches("SLURM_")) || name == "SLURM_EXPORT_ENV"
            });
            variables.insert("SLURM_HET_SIZE".into(), components.len().to_string().into());
            for (group, component) in components.iter().enumerate() {
                let own = component.variables().into_iter();
                variables
                    .extend(own.map(|(name, value)| (format!("{name}_HET_GROUP_{group}"), value)));
            }
        }
        environment.extend(variables);
        let shares = components
            .iter()
            .flat_map(|it| izip!(&it.hosts, &it.shares, it.announced_tasks(), repeat(&it.node)));
        let granted = shares.map(|(host, share, slots, node)| GrantedNode {
            host: host.clone(),
            slots: slots as u32,
            cpus: node.with_uncounted(share.cpus.clone()),
        });
        Self { nodes: Nodes { machine, granted: granted.collect() }, environment, components }
    }

    pub(super) fn first(&self) -> &Rc<JobResources> {
        &self.components[0]
    }

    pub(super) fn is_heterogeneous(&self) -> bool {
        self.components.len() > 1
    }

    /// The job as a step sees it that has only these resources.
    pub(super) fn part(&self, resources: Rc<JobResources>) -> Self {
        Self { components: vec![resources], ..self.clone() }
    }
}
