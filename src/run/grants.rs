//! Finds the grant of each of a job's nodes: by a look at this host, or by a survey.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::env;

use itertools::Itertools;
use rankplan_emit::{GRANT_MARKS, VISIBILITY_VARIABLES};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::job::{Allocation, HostSlots, Scheduler};
use rankplan_model::plan::Machine;
use rankplan_model::topology::{Topology, Vendor};

use super::choose::Choice;
use super::counts::{cpu_counts, lsf_cpus};
use super::gpu_grant;
use super::grant::{GpuGrant, Grant};
use super::sighting::Sighting;
use super::{slurm, survey};
use crate::system;

#[derive(Default)]
pub struct Grants {
    /// By short name.
    surveyed: HashMap<String, Grant>,
    here: Option<Grant>,
    /// Why the nodes of the allocation were not asked.
    pub unasked: Option<String>,
}

/// Whether a list of visible GPUs in this process is a scheduler's.
pub fn is_scheduled() -> bool {
    GRANT_MARKS.into_iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

pub struct Inquiry<'a> {
    pub allocation: Option<&'a Allocation>,
    pub choice: Option<&'a Choice>,
    pub needs_gpus: bool,
    pub is_dry: bool,
}

impl Grants {
    /// A job on one node that has no name is on this host.
    pub fn of(&self, host: Option<&Host>) -> Option<&Grant> {
        let surveyed = host.and_then(|host| self.surveyed.get(host.short()));
        let own = || self.surveyed.values().find(|grant| grant.name == Machine::THIS_HOST);
        surveyed.or_else(|| {
            host.is_none_or(system::is_this_host).then(|| self.here.as_ref().or_else(own))?
        })
    }

    pub fn is_empty(&self) -> bool {
        self.surveyed.is_empty() && self.here.is_none()
    }

    /// A note if some node could not be read.
    pub fn unread(&self) -> Option<Finding> {
        let grants = self.here.iter().chain(self.surveyed.values()).sorted_by_key(|it| &it.name);
        let mut unread =
            grants.filter_map(|it| Some((&it.name, it.sighting.topology.as_ref().err()?)));
        unread.next().map(|(name, cause)| {
            let message =
                format!("{name} is taken to be the plan's machine, since it could not be read");
            Code::Assumed.note(message).detail(cause)
        })
    }
}

impl Inquiry<'_> {
    /// `runs_here` says that this host is one of the job's nodes.
    pub fn grants(&self, runs_here: bool) -> Grants {
        let here = runs_here.then(Sighting::here);
        let Some(allocation) = self.allocation else {
            let gpus = if is_scheduled() { GpuGrant::Listed } else { GpuGrant::All };
            let here = here.map(|sighting| Grant {
                name: Machine::THIS_HOST.into(),
                cpus: sighting.affinity.clone(),
                counted_cores: None,
                gpus,
                sighting,
            });
            return Grants { here, ..Grants::default() };
        };

        let reader = Reader::new(allocation);
        let (mut seen, unasked) = match self.survey(allocation, here.as_ref()) {
            Ok(sightings) => (allocation.hosts.iter().zip(sightings).collect_vec(), None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        let own = allocation.hosts.iter().find(|entry| system::is_this_host(&entry.host));
        if let Some((own, here)) = own.zip(here.as_ref()) {
            keep_users_gpus(here, &own.host, &mut seen);
        }
        // A launcher that knows nothing of the scheduler shows this host without the job's variables.
        let prefers_own = seen.is_empty() || !survey::is_by_scheduler(allocation);
        let (here, mut elsewhere) = (here.filter(|_| prefers_own), None);
        match (own, here) {
            (Some(own), Some(sighting)) => {
                seen.retain(|(entry, _)| entry.host != own.host);
                seen.insert(0, (own, sighting));
            }
            (None, Some(sighting)) => elsewhere = Some(sighting),
            (_, None) => {}
        }
        let grant = |(entry, sighting): (&HostSlots, _)| {
            (entry.host.short().to_owned(), reader.grant(Some(&entry.host), sighting))
        };
        Grants {
            surveyed: seen.into_iter().map(grant).collect(),
            here: elsewhere.map(|sighting| reader.grant(None, sighting)),
            unasked,
        }
    }

    /// No sightings if this host's own is enough.
    fn survey(
        &self,
        allocation: &Allocation,
        here: Option<&Sighting>,
    ) -> Result<Vec<Sighting>, String> {
        if let ([only], Some(here)) = (allocation.hosts.as_slice(), here)
            && system::is_this_host(&only.host)
        {
            // A shell in a step may have less than its job, and its user may have changed the list of GPUs.
            let counted = allocation.cpus.get(only.host.short()).map(|&cpus| cpus as usize);
            let sees_all =
                !self.needs_gpus && counted == here.affinity.as_ref().map(|cpus| cpus.len());
            if sees_all || !survey::is_by_scheduler(allocation) {
                return Ok(Vec::new());
            }
        }
        if self.is_dry && !survey::is_by_scheduler(allocation) {
            return Err("a dry run does not start the launcher".into());
        }
        let choice = self.choice.ok_or("there is no launcher")?;
        survey::take(allocation, choice).map_err(|error| error.to_string())
    }

    /// An error if this host has only some of its GPUs, and another does not say which it has.
    pub fn unseen_gpus(&self, grants: &Grants) -> Option<Finding> {
        let allocation = self.allocation?;
        let mut hosts = allocation.hosts.iter().map(|entry| &entry.host);
        let own = grants.of(hosts.clone().find(|host| system::is_this_host(host)))?;
        let node =
            own.sighting.topology.as_ref().ok().filter(|_| self.needs_gpus && !self.is_dry)?;
        own.gpus_of(node)
            .filter(|_| !survey::is_by_scheduler(allocation) || grants.unasked.is_some())?;
        let vendor = node.job_gpus().next().map_or(Vendor::Nvidia, |gpu| gpu.vendor);
        let tells = |grant: &Grant| gpu_grant::listed(&grant.sighting, vendor).is_some();
        let silent = hosts.find(|host| {
            !system::is_this_host(host) && !grants.of(Some(host)).is_some_and(tells)
        })?;
        let scheduler = allocation.scheduler;
        let cause =
            format!("the launcher starts its ranks there without {scheduler}, which has the list");
        Some(
            Code::WrongNode
                .error(format!("the job shares its nodes' GPUs, and {silent} does not say which are the job's"))
                .detail(grants.unasked.clone().unwrap_or(cause))
                .advice(format!("use an MPI that starts ranks through {scheduler}, or ask for all GPUs of each node")),
        )
    }
}

/// A part of the grant in this process's list is the user's choice, unless its step has no more.
fn keep_users_gpus(here: &Sighting, own: &Host, seen: &mut [(&HostSlots, Sighting)]) {
    let of_step = here.variables.get("SLURM_GPUS_ON_NODE").and_then(|count| count.parse().ok());
    for variable in VISIBILITY_VARIABLES {
        let Some(list) = here.variables.get(variable) else { continue };
        let entries = list.split(',').collect_vec();
        let narrow = |(_, node): &mut (_, Sighting)| node.narrow_gpus(variable, &entries);
        if of_step.is_none_or(|count: usize| entries.len() < count)
            && seen.iter_mut().find(|(entry, _)| entry.host == *own).is_some_and(narrow)
        {
            seen.iter_mut().for_each(|node| _ = narrow(node));
        }
    }
}

/// Reads a sighting beside what the scheduler says of the job.
struct Reader<'a> {
    allocation: &'a Allocation,
    counts: HashMap<String, u32>,
    named_cpus: HashMap<String, CpuSet>,
    slurm_nodes: OnceCell<HashMap<String, slurm::Node>>,
}

impl<'a> Reader<'a> {
    fn new(allocation: &'a Allocation) -> Self {
        Self {
            allocation,
            counts: cpu_counts(allocation),
            named_cpus: lsf_cpus(),
            slurm_nodes: OnceCell::new(),
        }
    }

    fn slurm_node(&self, host: &str) -> Option<&slurm::Node> {
        self.slurm_nodes.get_or_init(|| slurm::nodes(self.allocation)).get(host)
    }

    fn grant(&self, host: Option<&Host>, sighting: Sighting) -> Grant {
        let key = host.map_or("", Host::short);
        let named = self.named_cpus.get(key);
        let count = self.counts.get(key).map(|&count| count as usize).filter(|_| named.is_none());
        let node = sighting.topology.as_ref().ok();
        // A shell inside a step can be bound to one core while its job has the whole node.
        let is_whole = count.zip(node).is_some_and(|(count, node)| count >= node.all_cpus().len());
        let cpus = named.or(sighting.affinity.as_ref().filter(|_| !is_whole)).cloned();
        let counted_cores = count.zip(node).and_then(|(count, node)| {
            self.counted_cores(
                key,
                count,
                &cpus.as_ref().map_or(node.clone(), |it| node.restricted(it)),
            )
        });

        let has_slurms_list = sighting.variables.keys().any(|name| name.starts_with("SLURM_"));
        let is_shared_with_gpus = || {
            let node = self.slurm_node(key);
            node.zip(count).is_some_and(|(node, count)| node.has_gpus && count < node.cpus)
        };
        let gpus = match self.allocation.scheduler {
            Scheduler::Slurm if has_slurms_list => GpuGrant::Listed,
            Scheduler::Slurm if !is_whole && is_shared_with_gpus() => GpuGrant::OnlyListed,
            Scheduler::Slurm => GpuGrant::All,
            Scheduler::Pbs | Scheduler::Lsf | Scheduler::Flux => GpuGrant::Listed,
        };
        let name = host
            .filter(|host| !system::is_this_host(host))
            .map_or(Machine::THIS_HOST.into(), Host::to_string);
        Grant { name, sighting, cpus, counted_cores, gpus }
    }

    /// The cores that `count` CPUs come to, if the job can reach more than that.
    fn counted_cores(&self, host: &str, count: usize, reached: &Topology) -> Option<usize> {
        let (cores, threads) = (reached.threads_by_core().len(), reached.pus.len());
        let is_confined = threads < reached.all_cpus().len();
        if count >= threads || is_confined && count >= cores {
            return None;
        }
        // A site can make Slurm count cores, and nothing in the job says so.
        let counts_threads = self.allocation.scheduler == Scheduler::Slurm
            && !self.allocation.counts_cores
            && self.slurm_node(host).map_or(count != cores, |node| node.cpus > cores);
        let granted = if counts_threads { count.div_ceil(threads.div_ceil(cores)) } else { count };
        (granted < cores).then_some(granted.max(1))
    }
}
