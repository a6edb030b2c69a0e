//! Site profiles: what a cluster's support team knows, written down once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use serde_with::{DisplayFromStr, OneOrMany, PickFirst, serde_as};
use toml::{Table, Value};

use super::keys::{Key, described};
use super::options::NodeOptions;
use super::values::Reserve;
use crate::cpuset::CpuSet;
use crate::files::{self, ReadError};
use crate::hostlist::{self, Host, HostError};
use crate::level::Level;
use crate::prose::{UnknownName, pick};
use crate::release::{Mpi, SlurmVersion};
use crate::system::System;
use crate::units::{Mebibytes, TimeLimit};

#[derive(Debug, thiserror::Error)]
pub enum SiteError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} is not a site profile: {cause}", path.display())]
    Syntax { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("{}: {cause}", path.display())]
    Name { path: PathBuf, cause: UnknownName },
    #[error("{}: the nodes of partition {partition}: {cause}", path.display())]
    Nodes { path: PathBuf, partition: String, cause: HostError },
    #[error("{} has several partitions and not exactly one default; choose with -p from {names}", path.display())]
    NoDefault { path: PathBuf, names: String },
}

described!(
    #[derive(Clone, Debug, Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    pub struct Site {
        /// The MPI that jobs use unless they say otherwise
        #[key("NAME[@VERSION]")]
        pub mpi: Option<Mpi>,
        /// Slurm's release; with this key, scripts are written for Slurm
        #[key("VERSION")]
        pub slurm: Option<SlurmVersion>,
        /// The value for srun's --mpi, such as pmix or cray_shasta
        #[key("PLUGIN")]
        pub srun_mpi: Option<String>,
        /// A table for each partition, under its name
        #[key("TABLES")]
        pub partitions: BTreeMap<String, Partition>,

        #[serde(skip)]
        pub path: PathBuf,
        /// For a saved plan: as the file has it, but with the whole path of each topology file.
        #[serde(skip)]
        pub profile: Table,
    }
);

described!(
    #[serde_as]
    #[derive(Clone, Debug, Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    pub struct Partition {
        /// Jobs that name no partition go here
        #[key("true|false")]
        pub default: bool,
        /// As --topology; a path is relative to the profile
        #[key("SOURCE")]
        pub topology: Option<String>,
        /// The hosts, such as e[1-3]; a job cannot have more
        #[key("LIST")]
        nodes: Option<String>,
        /// What a job can get on one node; a bare number is MiB, as in Slurm
        #[key("SIZE")]
        #[serde_as(as = "Option<PickFirst<(DisplayFromStr, serde_with::FromInto<u64>)>>")]
        pub memory: Option<Mebibytes>,
        /// The longest time limit, as Slurm writes it
        #[key("TIME")]
        pub max_time: Option<TimeLimit>,
        /// Cores to leave unused, as --reserve; one value or an array
        #[key("LIST|LEVEL:N")]
        #[serde_as(as = "OneOrMany<_>")]
        pub reserve: Vec<Reserve>,
        /// The only OS CPUs that jobs are granted, as --allowed-cpus
        #[key("LIST")]
        pub allowed_cpus: Option<CpuSet>,
        /// GPUs on each node, for a topology that shows none
        #[key("N")]
        pub gpus: Option<u32>,
        /// The names that --gres=gpu:TYPE:N may use [default: any]
        #[key("[NAME]")]
        pub gpu_types: Option<Vec<String>>,
        /// The names that --constraint may use [default: any]
        #[key("[NAME]")]
        pub features: Option<Vec<String>>,
        /// What Slurm takes for a socket: l3 under l3cache_as_socket [default: package]
        #[key("LEVEL")]
        #[serde_as(as = "Option<DisplayFromStr>")]
        pub socket: Option<Level>,
        /// Every job gets whole nodes, as under OverSubscribe=EXCLUSIVE
        #[key("true|false")]
        pub exclusive: bool,
        /// Jobs may use --core-spec, as under AllowSpecResourcesUsage
        #[key("true|false")]
        pub allow_core_spec: bool,

        #[serde(skip)]
        pub name: String,
        /// `topology`, as it reads from any folder.
        #[serde(skip)]
        resolved_topology: Option<String>,
        /// `nodes`, expanded; empty when the profile does not list them.
        #[serde(skip)]
        pub hosts: Vec<Host>,
    }
);

impl Site {
    pub fn read(system: &dyn System, path: &Path) -> Result<Self, SiteError> {
        let syntax = |cause| SiteError::Syntax { path: path.into(), cause: Box::new(cause) };
        Self::new(system, files::read_settings(system, path)?.parse().map_err(syntax)?, path, true)
    }

    /// The profile in the saved plan at `path`.
    pub fn from_profile(system: &dyn System, table: Table, path: &Path) -> Result<Self, SiteError> {
        Self::new(system, table, path, false)
    }

    /// Topologies are looked for beside `path`, and then if `looks_here` in the working directory.
    fn new(
        system: &dyn System,
        table: Table,
        path: &Path,
        looks_here: bool,
    ) -> Result<Self, SiteError> {
        let syntax = |cause| SiteError::Syntax { path: path.into(), cause: Box::new(cause) };
        let profile =
            respell(table).map_err(|cause| SiteError::Name { path: path.into(), cause })?;
        let read = profile.clone().try_into().map_err(syntax)?;
        let mut site = Self { path: path.into(), profile, ..read };
        let mut listed = 0;
        for (name, partition) in &mut site.partitions {
            partition.name.clone_from(name);
            partition.hosts =
                hostlist::expand_after(listed, partition.nodes.as_deref().unwrap_or_default())
                    .map_err(|cause| SiteError::Nodes {
                        path: path.into(),
                        partition: name.clone(),
                        cause,
                    })?;
            listed += partition.hosts.len();
            let Some(source) = &mut partition.topology else { continue };
            let mut resolved = source.clone();
            if let Some(file) = topology_file(system, source, path, looks_here) {
                system.protect(&file);
                *source = file.to_string_lossy().into_owned();
                resolved = system.absolute(&file).to_string_lossy().into_owned();
            }
            let entry = site.profile.get_mut("partitions").and_then(|all| all.get_mut(name));
            if let Some(written) = entry.and_then(|entry| entry.get_mut("topology")) {
                *written = resolved.as_str().into();
            }
            partition.resolved_topology = Some(resolved);
        }
        Ok(site)
    }

    /// By short name. First come those that say what the host is, and among them the default.
    pub fn partitions_by_host(&self) -> HashMap<&str, Vec<&Partition>> {
        let partitions =
            self.partitions.values().sorted_by_key(|p| (p.topology.is_none(), !p.default));
        partitions.flat_map(|p| p.hosts.iter().map(move |host| (host.short(), p))).into_group_map()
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
    pub fn partition(&self, name: Option<&str>) -> Result<Option<&Partition>, SiteError> {
        let path = self.path.clone();
        let all = || self.partitions.values();
        if self.partitions.is_empty() {
            return Ok(None);
        }
        let found = match name {
            Some(name) => self.partitions.get(name).map_or_else(
                || {
                    pick("partition", name, all().map(|p| (p.name.as_str(), p)))
                        .map_err(|cause| SiteError::Name { path, cause })
                },
                Ok,
            ),
            None => all()
                .filter(|partition| partition.default || self.partitions.len() == 1)
                .exactly_one()
                .map_err(|_| SiteError::NoDefault {
                    path,
                    names: self.partitions.keys().join(", "),
                }),
        };
        found.map(Some)
    }
}

impl Partition {
    pub fn describes_same_nodes(&self, other: &Self) -> bool {
        (&self.resolved_topology, &self.reserve, &self.allowed_cpus, self.gpus)
            == (&other.resolved_topology, &other.reserve, &other.allowed_cpus, other.gpus)
    }

    /// `options`, with what they leave open taken from this partition.
    pub fn complete(&self, mut options: NodeOptions) -> NodeOptions {
        options.partition = Some(self.name.clone());
        // The site's CPU numbers mean nothing on another machine.
        if options.topology.is_none() {
            options.topology.clone_from(&self.topology);
            options.allowed_cpus = options.allowed_cpus.or_else(|| self.allowed_cpus.clone());
            if options.reserve.is_empty() {
                options.reserve.clone_from(&self.reserve);
            }
        }
        options
    }
}

/// The file that `source` names, even if it is missing. Nothing for a built-in or synthetic machine.
fn topology_file(
    system: &dyn System,
    source: &str,
    profile: &Path,
    looks_here: bool,
) -> Option<PathBuf> {
    let beside = profile.parent().unwrap_or(profile).join(source);
    match Path::new(source) {
        _ if system.is_file(&beside) => Some(beside),
        here if looks_here && system.is_file(here) => Some(here.into()),
        name => (!source.contains(':') && (source.contains('/') || name.extension().is_some()))
            .then_some(beside),
    }
}

/// Gives every key its own spelling, whatever its letter case, and refuses unknown ones.
fn respell(site: Table) -> Result<Table, UnknownName> {
    fn keys(table: Table, known: &[&Key]) -> Result<Table, UnknownName> {
        let spelt =
            |key: &str| pick("key", &key.replace('_', "-"), known.iter().map(|k| (k.name, k.name)));
        table.into_iter().map(|(key, value)| Ok((spelt(&key)?.to_owned(), value))).collect()
    }
    let mut site = keys(site, &Site::keys())?;
    if let Some(Value::Table(partitions)) = site.get_mut("partitions") {
        for partition in partitions.iter_mut().filter_map(|(_, value)| value.as_table_mut()) {
            *partition = keys(std::mem::take(partition), &Partition::keys())?;
        }
    }
    // `slurm = 24.11` is a number to TOML.
    if let Some(&Value::Float(version)) = site.get("slurm") {
        site.insert("slurm".to_owned(), format!("{version:.2}").into());
    }
    Ok(site)
}
