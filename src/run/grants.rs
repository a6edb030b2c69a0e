//! Finds the grant of each of a job's nodes: by a look at this host, or by a survey.

use std::collections::HashMap;
use std::env;

use itertools::Itertools;
use rankplan_emit::VISIBILITY_VARIABLES;
use rankplan_launchers::ChosenLauncher;
use rankplan_launchers::registry::{ALLOCATORS, job_variables};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::job::HostSlots;
use rankplan_model::plan::Machine;
use rankplan_model::topology::{Topology, Vendor};

use super::gpu_grant;
use super::grant::{GpuGrant, NodeGrant};
use super::running_job::RunningJob;
use super::sighting::Sighting;
use super::survey::{self, SurveyError};
use crate::system::{self, RealSystem};

#[derive(Default)]
pub struct Grants {
    /// By short name.
    surveyed: HashMap<String, NodeGrant>,
    here: Option<NodeGrant>,
    pub unasked: Option<Unasked>,
}

/// Why the nodes of an allocation were not asked.
#[derive(Debug, thiserror::Error)]
pub enum Unasked {
    #[error("a dry run does not start the launcher")]
    DryRun,
    #[error("there is no launcher")]
    NoLauncher,
    #[error(transparent)]
    Survey(#[from] SurveyError),
}

/// Whether a list of visible GPUs in this process is a scheduler's.
pub fn is_scheduled() -> bool {
    job_variables(|it| it.marks)
        .any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

pub struct GrantFinder<'a> {
    pub job: Option<&'a RunningJob<'a>>,
    pub chosen: Option<&'a ChosenLauncher>,
    pub needs_gpus: bool,
    pub is_dry: bool,
}

impl Grants {
    /// A job on one node that has no name is on this host.
    pub fn of(&self, host: Option<&Host>) -> Option<&NodeGrant> {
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

impl GrantFinder<'_> {
    /// `runs_here` says that this host is one of the job's nodes.
    pub fn grants(&self, runs_here: bool) -> Grants {
        let here = runs_here.then(Sighting::here);
        let Some(job) = self.job else {
            let gpus = if is_scheduled() { GpuGrant::Listed } else { GpuGrant::All };
            let here = here.map(|sighting| NodeGrant {
                name: Machine::THIS_HOST.into(),
                cpus: sighting.affinity.clone(),
                counted_cores: None,
                gpus,
                sighting,
            });
            return Grants { here, ..Grants::default() };
        };

        let (allocation, reader) = (job.allocation, GrantReader::new(job));
        let (mut seen, unasked) = match self.survey(job, here.as_ref()) {
            Ok(sightings) => (allocation.hosts.iter().zip(sightings).collect_vec(), None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        let own = allocation.hosts.iter().find(|entry| system::is_this_host(&entry.host));
        if let Some((own, here)) = own.zip(here.as_ref()) {
            keep_users_gpus(here, &own.host, &mut seen);
        }
        // A launcher that knows nothing of the scheduler shows this host without the job's variables.
        let prefers_own = seen.is_empty() || job.own_launcher().is_none();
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
    fn survey(&self, job: &RunningJob, here: Option<&Sighting>) -> Result<Vec<Sighting>, Unasked> {
        let allocation = job.allocation;
        if let ([only], Some(here)) = (allocation.hosts.as_slice(), here)
            && system::is_this_host(&only.host)
        {
            // A shell in a step may have less than its job, and its user may have changed the list of GPUs.
            let counted = allocation.cpus.get(only.host.short()).map(|&cpus| cpus as usize);
            let sees_all =
                !self.needs_gpus && counted == here.affinity.as_ref().map(|cpus| cpus.len());
            if sees_all || job.own_launcher().is_none() {
                return Ok(Vec::new());
            }
        }
        if self.is_dry && job.own_launcher().is_none() {
            return Err(Unasked::DryRun);
        }
        Ok(survey::take(job, self.chosen.ok_or(Unasked::NoLauncher)?)?)
    }

    /// An error if this host has only some of its GPUs, and another does not say which it has.
    pub fn unseen_gpus(&self, grants: &Grants) -> Option<Finding> {
        let job = self.job?;
        let mut hosts = job.allocation.hosts.iter().map(|entry| &entry.host);
        let own = grants.of(hosts.clone().find(|host| system::is_this_host(host)))?;
        let node =
            own.sighting.topology.as_ref().ok().filter(|_| self.needs_gpus && !self.is_dry)?;
        own.gpus_of(node).filter(|_| job.own_launcher().is_none() || grants.unasked.is_some())?;
        let vendor = node.job_gpus().next().map_or(Vendor::Nvidia, |gpu| gpu.vendor);
        let tells = |grant: &NodeGrant| gpu_grant::listed(&grant.sighting, vendor).is_some();
        let silent = hosts.find(|host| {
            !system::is_this_host(host) && !grants.of(Some(host)).is_some_and(tells)
        })?;
        let scheduler = job.allocation.scheduler;
        let cause =
            format!("the launcher starts its ranks there without {scheduler}, which has the list");
        Some(
            Code::WrongNode
                .error(format!("the job shares its nodes' GPUs, and {silent} does not say which are the job's"))
                .detail(grants.unasked.as_ref().map_or(cause, Unasked::to_string))
                .advice(format!("use an MPI that starts ranks through {scheduler}, or ask for all GPUs of each node")),
        )
    }
}

/// A part of the grant in this process's list is the user's choice, unless its step has no more.
fn keep_users_gpus(here: &Sighting, own: &Host, seen: &mut [(&HostSlots, Sighting)]) {
    let of_step =
        job_variables(|it| it.gpu_count).find_map(|name| here.variables.get(name)?.parse().ok());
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
struct GrantReader<'a> {
    job: &'a RunningJob<'a>,
    chosen_cpus: HashMap<String, CpuSet>,
}

impl<'a> GrantReader<'a> {
    fn new(job: &'a RunningJob<'a>) -> Self {
        // What an outer scheduler chose holds for an inner one too.
        let chosen = ALLOCATORS.iter().flat_map(|scheduler| scheduler.chosen_cpus(&RealSystem));
        Self { job, chosen_cpus: chosen.collect() }
    }

    fn grant(&self, host: Option<&Host>, sighting: Sighting) -> NodeGrant {
        let key = host.map_or("", Host::short);
        let named = self.chosen_cpus.get(key);
        let count = self.job.cpu_count(key).filter(|_| named.is_none());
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

        let is_shared_with_gpus = || {
            let node = self.job.node(key);
            node.zip(count).is_some_and(|(node, count)| node.has_gpus && count < node.cpus)
        };
        let gpus = match self.job.scheduler.may_list_gpus(&sighting.variables) {
            true => GpuGrant::Listed,
            false if !is_whole && is_shared_with_gpus() => GpuGrant::OnlyListed,
            false => GpuGrant::All,
        };
        let name = host
            .filter(|host| !system::is_this_host(host))
            .map_or(Machine::THIS_HOST.into(), Host::to_string);
        NodeGrant { name, sighting, cpus, counted_cores, gpus }
    }

    /// The cores that `count` CPUs come to, if the job can reach more than that.
    fn counted_cores(&self, host: &str, count: usize, reached: &Topology) -> Option<usize> {
        let (cores, threads) = (reached.threads_by_core().len(), reached.pus.len());
        let is_confined = threads < reached.all_cpus().len();
        if count >= threads || is_confined && count >= cores {
            return None;
        }
        // A site can make its scheduler count cores, and nothing in the job says so.
        let counts_threads = self.job.allocation.may_count_threads
            && self.job.node(host).map_or(count != cores, |node| node.cpus > cores);
        let granted = if counts_threads { count.div_ceil(threads.div_ceil(cores)) } else { count };
        (granted < cores).then_some(granted.max(1))
    }
}
