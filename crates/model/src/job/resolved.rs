//! A job as it is planned: its options, completed by its inputs, the site and the allocation.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::allocation::Allocation;
use super::hosts::HostSlots;
use super::inputs::JobInputs;
use super::keys::Options;
use super::options::{JobOptions, NodeOptions};
use super::shape::Shape;
use super::site::{Partition, Site, SiteError};
use super::values::{GpuVisibility, Order};
use super::work::{Trainer, WorkOptions};
use crate::hostlist::Host;
use crate::release::Mpi;
use crate::traffic::Traffic;

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Site(#[from] SiteError),
    #[error("the job asks for {nodes} nodes but lists only {hosts}; list more hosts or lower -N")]
    TooFewHosts { nodes: u32, hosts: usize },
    #[error("{0} is in two node groups; give each group its own hosts")]
    RepeatedHost(Host),
    #[error("some node groups list their hosts and some do not; list them in all or in none")]
    SomeHosts,
    #[error("{0} needs --gpus-per-rank or --ranks-per-gpu")]
    NeedsGpus(&'static str),
    #[error("--copies cannot repeat a job that has {0}; give its ranks with -n, -c or --map")]
    NoCopies(&'static str),
    #[error("the ranks of --copies cannot be put in order; leave out --grid and --traffic")]
    OrderedCopies,
}

#[derive(Clone, Debug)]
pub struct Job {
    /// As the user gave them.
    pub options: JobOptions,
    /// With what a framework's configuration says filled in.
    pub stated_work: WorkOptions,
    /// The same, and what was read from the program.
    pub work: WorkOptions,
    /// The framework whose variables and GPUs a launch provides.
    pub launched_for: Option<Trainer>,
    /// The programs that a launch must not give `OMP_NUM_THREADS`, by their numbers.
    pub own_thread_counts: Vec<usize>,
    pub groups: Vec<NodeGroup>,
    /// Of one copy.
    pub ranks: Option<u32>,
    /// Which ranks talk to each other, if that was said.
    pub traffic: Option<Rc<Traffic>>,
    /// The MPI that the user or the site named.
    pub mpi: Option<Mpi>,
    /// Whether the hosts came from the scheduler. The job may then outgrow them and their slots.
    pub hosts_are_allocated: bool,
    /// For each of the site's partitions that lists its nodes, those that the job lists, by short name.
    pub partition_hosts: BTreeMap<String, HashSet<String>>,
}

/// Nodes of one kind.
#[derive(Clone, Debug)]
pub struct NodeGroup {
    /// With the site's defaults filled in.
    pub options: NodeOptions,
    pub partition: Option<Partition>,
    /// Empty when they are not known yet.
    pub hosts: Vec<HostSlots>,
    pub shape: Shape,
}

impl Job {
    pub fn resolve(
        inputs: JobInputs,
        site: Option<&Site>,
        allocation: Option<&Allocation>,
    ) -> Result<Self, JobError> {
        let JobInputs { options, hosts: listed, group_hosts, configured, program, traffic } =
            inputs;
        let groups_list_hosts = options.node_group.iter().any(NodeOptions::lists_hosts);
        let allocation = allocation.filter(|_| listed.is_empty() && !groups_list_hosts);
        let hosts = allocation.map_or(listed, |allocation| allocation.hosts.clone());
        let granted = allocation.and_then(|allocation| allocation.partition.as_deref());

        let kinds = if options.node_group.is_empty() {
            by_partition(&options.node, hosts, site)
        } else {
            by_node_group(&options, group_hosts, hosts)
        };
        let groups =
            kinds.into_iter().map(|(node, hosts)| NodeGroup::resolve(node, hosts, site, granted));
        let stated_work =
            WorkOptions { framework_config: None, ..options.work.clone() }.or(configured);
        // A framework that was only recognised yields to whatever the user has arranged.
        let is_arranged =
            program.is_set_up || options.launch.visible_gpus == Some(GpuVisibility::Own);
        let mut job = Self {
            launched_for: stated_work.trainer().or(program.work.trainer().filter(|_| !is_arranged)),
            work: stated_work.clone().or(program.work),
            stated_work,
            groups: groups.try_collect()?,
            ranks: options.ranks,
            traffic,
            mpi: options.launch.mpi.or(site.and_then(|site| site.mpi)),
            hosts_are_allocated: allocation.is_some(),
            partition_hosts: BTreeMap::new(),
            own_thread_counts: Vec::new(),
            options,
        };
        if let Some(site) = site.filter(|_| allocation.is_none()) {
            job.partition_hosts = site.hosts_by_partition(job.hosts());
        }
        if job.picks_gpu_by_local_rank() {
            let open = |group: &&mut NodeGroup| group.options.order.is_none();
            for group in job.groups.iter_mut().filter(open) {
                group.shape.order = group.shape.gpus.map_or(Order::Core, |_| Order::Gpu);
            }
        }
        if let Some(allocation) = allocation {
            job.adopt_counts(allocation);
        }
        if !job.has_size() {
            job.ranks = job.traffic.as_ref().map(|traffic| traffic.rank_count());
        }
        job.validate()?;
        Ok(job)
    }

    /// The hosts of all groups, which may be more than the job needs.
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.groups.iter().flat_map(|group| &group.hosts).map(|entry| &entry.host)
    }

    pub fn needs_gpus(&self) -> bool {
        self.options.program.iter().any(|program| program.gpus_per_rank.is_some())
            || self.groups.iter().any(|group| group.shape.gpus.is_some())
    }

    pub fn picks_gpu_by_local_rank(&self) -> bool {
        self.launched_for.is_some_and(Trainer::picks_gpu_by_local_rank)
    }

    pub fn visible_gpus(&self) -> GpuVisibility {
        let usual =
            if self.picks_gpu_by_local_rank() { GpuVisibility::All } else { GpuVisibility::Own };
        self.options.launch.visible_gpus.unwrap_or(usual)
    }

    /// A job that says nothing about its size has the size that it asked the scheduler for.
    fn adopt_counts(&mut self, allocation: &Allocation) {
        let options = &self.options;
        let is_sized = options.ranks.or(options.node.nodes).is_some()
            || options.rankfile.is_some()
            || !options.program.is_empty()
            || !options.node_group.is_empty()
            || self.groups.iter().any(|group| group.shape.sets_a_count());
        let (nodes, copies) = (allocation.hosts.len(), options.copy_count());
        match (allocation.ranks, allocation.ranks_per_node) {
            _ if is_sized => {}
            (tasks, per_node) if copies > 1 => {
                let tasks = tasks.or(per_node.map(|each| each.saturating_mul(nodes as u32)));
                self.ranks = tasks.map(|tasks| (tasks / copies).max(1));
            }
            (Some(ranks), _) if ranks as usize >= nodes => self.ranks = Some(ranks),
            (_, per_node) => self.groups.iter_mut().for_each(|group| group.shape.ranks = per_node),
        }
    }

    /// Whether its options or its allocation settle the number of ranks.
    fn has_size(&self) -> bool {
        let is_counted = |group: &NodeGroup| {
            group.shape.sets_a_count() && (group.options.nodes.is_some() || !group.hosts.is_empty())
        };
        self.ranks.is_some()
            || self.options.rankfile.is_some()
            || !self.options.program.is_empty()
            || !self.options.node_group.is_empty()
            || self.groups.iter().all(is_counted)
    }

    fn validate(&self) -> Result<(), JobError> {
        if self.options.copy_count() > 1 {
            if self.options.rankfile.is_some() {
                return Err(JobError::NoCopies("--rankfile"));
            }
            if !self.options.program.is_empty() {
                return Err(JobError::NoCopies("--program"));
            }
            if self.traffic.is_some() {
                return Err(JobError::OrderedCopies);
            }
        }
        if !self.needs_gpus() {
            if self.groups.iter().any(|group| group.shape.order == Order::Gpu) {
                return Err(JobError::NeedsGpus("--order gpu"));
            }
            if self.groups.iter().any(|group| group.shape.gpu_tiles) {
                return Err(JobError::NeedsGpus("--gpu-tiles"));
            }
        }
        if self.hosts_are_allocated || self.groups.iter().all(|group| group.hosts.is_empty()) {
            return Ok(());
        }
        for group in &self.groups {
            match (group.options.nodes, group.hosts.len()) {
                (Some(nodes), hosts)
                    if nodes as usize > hosts && (hosts > 0 || self.options.node.lists_hosts()) =>
                {
                    return Err(JobError::TooFewHosts { nodes, hosts });
                }
                (_, 0) => return Err(JobError::SomeHosts),
                _ => {}
            }
        }
        // The hosts of one group are merged already.
        self.hosts()
            .filter(|_| self.groups.len() > 1)
            .duplicates()
            .next()
            .map_or(Ok(()), |host| Err(JobError::RepeatedHost(host.clone())))
    }
}

impl NodeGroup {
    fn resolve(
        mut options: NodeOptions,
        hosts: Vec<HostSlots>,
        site: Option<&Site>,
        granted: Option<&str>,
    ) -> Result<Self, JobError> {
        // A machine that brought its centre only says where a job goes that names no partition.
        if site.is_some_and(|site| site.named_by.is_some() && site.named_by == options.topology) {
            options.topology = None;
        }
        let partition = match site {
            Some(site) => kind_at(site, &options, hosts.first(), granted)?,
            None => None,
        };
        let options = match &partition {
            Some(partition) => partition.complete(options),
            None => options,
        };
        Ok(Self { shape: Shape::of(&options), options, partition, hosts })
    }
}

/// The kind of node that a group is on. `granted` is the partition of the allocation around it.
fn kind_at(
    site: &Site,
    options: &NodeOptions,
    first: Option<&HostSlots>,
    granted: Option<&str>,
) -> Result<Option<Partition>, SiteError> {
    let granted = granted.filter(|name| site.partitions.contains_key(*name));
    let homes = first.and_then(|first| site.partitions_by_host().remove(first.host.short()));
    let homes = homes.unwrap_or_default();
    let home = homes.first().map(|kind| kind.name.as_str());
    let partition = match site.partition(options.partition.as_deref().or(granted).or(home)) {
        Err(SiteError::NoDefault { .. }) if options.topology.is_some() => None,
        found => found?,
    };
    Ok(partition.map(|partition| {
        let of_host = homes.into_iter().find(|kind| kind.name == partition.name);
        let kinds = || partition.each_kind().iter();
        let named = || kinds().find(|kind| kind.topology == options.topology);
        let needs_gpus = options.gpus_per_rank.or(options.ranks_per_gpu).is_some();
        let with_gpus = || kinds().find(|kind| needs_gpus && kind.gpus != Some(0));
        of_host.or_else(named).or_else(with_gpus).unwrap_or(&partition.each_kind()[0]).clone()
    }))
}

type Kinds = Vec<(NodeOptions, Vec<HostSlots>)>;

/// Each `--node-group` has the hosts that it lists, or the next of the job's.
fn by_node_group(
    options: &JobOptions,
    listed: Vec<Vec<HostSlots>>,
    hosts: Vec<HostSlots>,
) -> Kinds {
    let shared = NodeOptions { nodelist: None, hostfile: None, ..options.node.clone() };
    let mut hosts = hosts.into_iter();
    let kind = |(group, mut own): (&NodeOptions, Vec<HostSlots>)| {
        let mut node = group.clone().or(shared.clone());
        if !node.lists_hosts() {
            own = hosts.by_ref().take(*node.nodes.get_or_insert(1) as usize).collect();
        }
        (node, own)
    };
    options.node_group.iter().zip(listed).map(kind).collect()
}

/// Hosts that the site lists under different topologies are different kinds of node.
fn by_partition(options: &NodeOptions, mut hosts: Vec<HostSlots>, site: Option<&Site>) -> Kinds {
    let is_open = options.topology.is_none() && options.partition.is_none();
    let wanted = options.nodes.map_or(hosts.len(), |nodes| nodes as usize);
    let Some(site) = site.filter(|_| is_open && (1..=hosts.len()).contains(&wanted)) else {
        return vec![(options.clone(), hosts)];
    };
    let homes = site.partitions_by_host();
    let partition_of = |entry: &HostSlots| homes.get(entry.host.short())?.first().copied();
    hosts.truncate(wanted);
    let kinds = hosts.chunk_by(|a, b| {
        partition_of(a).map(|p| &p.topology) == partition_of(b).map(|p| &p.topology)
    });
    kinds
        .map(|kind| {
            let partition = partition_of(&kind[0]).map(|partition| partition.name.clone());
            let nodes = options.nodes.map(|_| kind.len() as u32);
            (NodeOptions { partition, nodes, ..options.clone() }, kind.to_vec())
        })
        .collect()
}
