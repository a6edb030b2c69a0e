//! A site as a whole, and which of its partitions a job is in.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use itertools::Itertools;
use serde::Deserialize;
use toml::Table;

use super::error::SiteError;
use super::partition::Partition;
use crate::finding::Severities;
use crate::hostlist::Host;
use crate::job::keys::described;
use crate::prose::pick;
use crate::release::{Mpi, SlurmVersion};

described!(
    #[derive(Clone, Debug, Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    pub struct Site {
        /// What reports call the site
        #[key("TEXT")]
        pub title: Option<String>,
        /// Where the facts are published
        #[key("[URL]")]
        pub sources: Vec<String>,
        /// The site may have partitions, QOS, features and GPU types that the profile lacks
        #[key("true|false")]
        pub incomplete: bool,
        /// A plugin may send a job to another partition than it names or would get
        #[key("true|false")]
        pub routes_jobs: bool,
        /// The partitions of Slurm that have no nodes
        #[key("[NAME]")]
        pub empty_partitions: Vec<String>,
        /// slurm, pbs, lsf or flux; scripts are written for it [default: slurm, if that key is given]
        #[key("NAME")]
        pub scheduler: Option<String>,
        /// Slurm's release
        #[key("VERSION")]
        pub slurm: Option<SlurmVersion>,
        /// What starts ranks here, as --launcher [default: the scheduler's own, else mpirun]
        #[key("NAME")]
        pub launcher: Option<String>,
        /// The MPI that jobs use unless they say otherwise
        #[key("NAME[@VERSION]")]
        pub mpi: Option<Mpi>,
        /// The value for srun's --mpi, such as pmix or cray_shasta
        #[key("PLUGIN")]
        pub srun_mpi: Option<String>,
        /// The plugin of an srun with no --mpi, as MpiDefault [default: not known]
        #[key("PLUGIN")]
        pub mpi_default: Option<String>,
        /// All long options that plugins add to sbatch and srun; one that takes a value ends in = [default: not known]
        #[key("[OPTION]")]
        pub plugin_options: Option<Vec<String>>,
        /// For each module by its name, a table of the variables that loading it sets
        #[key("TABLES")]
        pub modules: BTreeMap<String, BTreeMap<String, String>>,
        /// For a finding's code: error, warning, note or ignore, in place of its own severity
        #[key("TABLE")]
        pub severities: Severities,
        /// Those of the keys above whose values are inferred
        #[key("[KEY]")]
        pub inferred: Vec<String>,
        /// The keys that every partition has, unless it sets them itself
        #[key("TABLE")]
        #[serde(skip)]
        pub(super) defaults: Table,
        /// A table for each partition or queue, under its name
        #[key("TABLES")]
        #[serde(skip)]
        pub partitions: BTreeMap<String, Partition>,
        #[serde(skip)]
        pub path: PathBuf,
        /// The built-in machine whose name brought this site.
        #[serde(skip)]
        pub named_by: Option<String>,
        /// For a saved plan: as the file has it, but with the whole path of each topology file.
        #[serde(skip)]
        pub profile: Table,
    }
);

impl Site {
    /// Whether the profile says that the site runs the scheduler of this name.
    pub fn runs(&self, scheduler: &str) -> bool {
        let own = self.scheduler.as_deref().or(self.slurm.map(|_| "slurm"));
        own.is_some_and(|own| own.eq_ignore_ascii_case(scheduler))
    }

    /// Whether it was written from a guide. It then has the centre's whole policy for headers, and
    /// says nothing of what is installed on this host.
    pub fn is_published(&self) -> bool {
        !self.sources.is_empty()
    }

    pub fn each_kind(&self) -> impl Iterator<Item = &Partition> {
        self.partitions.values().flat_map(Partition::each_kind)
    }

    /// The same site after `change` to every kind of node of every partition.
    pub fn with_each_kind(&self, change: impl Fn(&mut Partition)) -> Self {
        let mut site = self.clone();
        for partition in site.partitions.values_mut() {
            partition.kinds.iter_mut().for_each(&change);
            change(partition);
        }
        site
    }

    /// The kinds that hold each host, by its short name. First come those that say what the host
    /// is, and among them the default.
    pub fn partitions_by_host(&self) -> HashMap<&str, Vec<&Partition>> {
        let kinds = self.each_kind().sorted_by_key(|p| (p.topology.is_none(), !p.default));
        kinds.flat_map(|p| p.hosts.iter().map(move |host| (host.short(), p))).into_group_map()
    }

    /// For each partition that lists its nodes, the short names of those among `hosts`.
    pub fn hosts_by_partition<'a>(
        &self,
        hosts: impl Iterator<Item = &'a Host>,
    ) -> BTreeMap<String, HashSet<String>> {
        let wanted: HashSet<&str> = hosts.map(Host::short).collect();
        let listing =
            self.partitions.values().filter(|p| !p.hosts.is_empty() && !wanted.is_empty());
        let held = |partition: &Partition| {
            let own = partition.hosts.iter().map(Host::short).filter(|host| wanted.contains(host));
            (partition.name.clone(), own.map(str::to_owned).collect())
        };
        listing.map(held).collect()
    }

    /// The partition of that name, else the default one. A profile need not list any.
    pub fn partition(&self, name: Option<&str>) -> Result<Option<Cow<'_, Partition>>, SiteError> {
        let path = self.path.clone();
        let all = || self.partitions.values();
        if self.partitions.is_empty() {
            return Ok(None);
        }
        let Some(name) = name else {
            let defaults = all().filter(|it| it.default || self.partitions.len() == 1);
            let names = || self.partitions.keys().join(", ");
            let shares_nodes = all().any(|partition| !partition.exclusive);
            let usual = defaults.exactly_one().map(|it| it.as_default(shares_nodes));
            return usual.map(Some).map_err(|_| SiteError::NoDefault { path, names: names() });
        };
        let alike = || pick("partition", name, all().map(|p| (p.name.as_str(), p)));
        match self.partitions.get(name).map_or_else(alike, Ok) {
            Ok(found) => Ok(Some(Cow::Borrowed(found))),
            Err(cause) => {
                let usual = self.partition(None).ok().flatten().filter(|_| self.incomplete);
                let guess = usual.map(|usual| Cow::Owned(usual.as_unknown(name)));
                guess.map(Some).ok_or(SiteError::Name { path, cause })
            }
        }
    }
}
