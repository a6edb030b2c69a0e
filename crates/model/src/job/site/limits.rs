//! How large and how long one job may be.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_with::{DisplayFromStr, serde_as};

use crate::job::keys::described;
use crate::units::TimeLimit;

described!(
    #[serde_as]
    #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    pub struct Limits {
        /// The fewest nodes of a job
        #[key("N")]
        pub min_nodes: Option<u32>,
        /// The most nodes of a job
        #[key("N")]
        pub max_nodes: Option<u32>,
        /// The most CPUs of a job
        #[key("N")]
        pub max_cpus: Option<u32>,
        /// The most CPUs that a job has of one node
        #[key("N")]
        pub max_cpus_per_node: Option<u32>,
        /// The fewest GPUs of a job
        #[key("N")]
        pub min_gpus: Option<u32>,
        /// The most GPUs of a job
        #[key("N")]
        pub max_gpus: Option<u32>,
        /// The longest time limit, as Slurm writes it
        #[key("TIME")]
        pub max_time: Option<TimeLimit>,
        /// Shorter limits for jobs of up to so many nodes, such as { 91 = "2:00:00" }
        #[key("{N = TIME}")]
        #[serde_as(as = "BTreeMap<DisplayFromStr, _>")]
        pub max_time_by_nodes: BTreeMap<u32, TimeLimit>,
        /// A job past a limit is refused, as under EnforcePartLimits or DenyOnLimit; otherwise it waits for ever
        #[key("true|false")]
        pub refuses: bool,
    }
);

impl Limits {
    /// Drops the limit of this key, and says whether there was one.
    pub(super) fn forget(&mut self, key: &str) -> bool {
        match key {
            "min-nodes" => self.min_nodes.take().is_some(),
            "max-nodes" => self.max_nodes.take().is_some(),
            "max-cpus" => self.max_cpus.take().is_some(),
            "max-cpus-per-node" => self.max_cpus_per_node.take().is_some(),
            "min-gpus" => self.min_gpus.take().is_some(),
            "max-gpus" => self.max_gpus.take().is_some(),
            "max-time" => self.max_time.take().is_some(),
            "max-time-by-nodes" => !std::mem::take(&mut self.max_time_by_nodes).is_empty(),
            _ => false,
        }
    }

    pub fn max_time_on(&self, nodes: u32) -> Option<TimeLimit> {
        let by_size = self.max_time_by_nodes.range(nodes..).next().map(|(_, &time)| time);
        by_size.or(self.max_time)
    }
}
