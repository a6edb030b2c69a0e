//! The nodes, cores and GPUs that a job gets on an idle cluster.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Partition;
use rankplan_model::level::Level;

use super::error::Obstacle;
use super::fit::Fit;
use super::misfit::GPU_OPTIONS;
use super::node_shape::{NodeGpu, NodeShape};
use super::options::Opt;
use super::partition::{candidates, check_wishes, choose_hosts};
use super::request::Request;
use super::{cores, defaults, layout, task_counts};
use crate::Launched;
use crate::surroundings::{Asked, Cluster};

#[derive(Clone, Debug)]
pub struct JobResources {
    pub request: Request,
    /// Its kind of node in its partition, which has no name if that is not known.
    pub policy: Partition,
    pub node: NodeShape,
    /// Stand-ins where the names cannot be known.
    pub hosts: Vec<Host>,
    /// One for each host. Equal shares are one value.
    pub shares: Vec<Rc<Share>>,
    /// The threads of a core that count as CPUs of the job.
    pub counted_threads: usize,
    /// Its nodes may have other CPUs than `node`, so that no step is sure to lack any.
    pub is_approximate: bool,
    /// What was assumed, or what keeps the job from starting although its nodes can be told.
    pub findings: Vec<Finding>,
}

/// What a job has of one node.
#[derive(Debug)]
pub struct Share {
    pub cores: Vec<usize>,
    pub cpus: CpuSet,
    pub gpus: usize,
    /// Which those are, if the topology or the site says.
    devices: Vec<NodeGpu>,
}

impl Share {
    fn new(node: &NodeShape, cores: Vec<usize>, gpus: usize) -> Rc<Self> {
        let cpus = node.cpus_of(&cores);
        Rc::new(Self { devices: node.gpus_beside(&cpus, gpus), cpus, cores, gpus })
    }

    /// The GPUs of a step that takes `count` of them.
    pub fn step_gpus(&self, count: usize) -> Vec<NodeGpu> {
        let preferred = self.devices.iter().sorted_by_key(|gpu| !gpu.near.intersects(&self.cpus));
        preferred.take(count).sorted_by_key(|gpu| gpu.position).cloned().collect()
    }
}

impl JobResources {
    /// On one kind of a partition's nodes.
    pub fn grant_on(
        request: &Request,
        kind: &Partition,
        cluster: &Cluster,
    ) -> Result<Self, Obstacle> {
        let keeps_none = kind.allow_core_spec && request.settings.is(Opt::CoreSpec, "0");
        let unreserved = keeps_none.then(|| kind.unreserved()).flatten();
        let kind = unreserved.as_ref().unwrap_or(kind);
        let (request, is_listed) = (
            request.as_job_under(kind),
            cluster.site.is_some_and(|site| !site.partitions.is_empty()),
        );
        let node = NodeShape::new((cluster.machine)(kind), kind, is_listed);
        let (mut findings, settings) = (Vec::new(), &request.settings);
        check_wishes(&request, kind, cluster, &mut findings)?;
        let mut is_approximate =
            changes_kept_cores(&request, &node, kind, is_listed, &mut findings);
        let grants_nodes = kind.grants == Some(Level::Node);
        if grants_nodes && request.threads_per_core.is_some_and(|it| it < node.threads_per_core) {
            let doubt =
                "which threads select/linear counts for a job that wants only some is not modelled";
            findings.push(Code::NotModelled.note(doubt));
            is_approximate = true;
        }
        let of_qos = defaults::qos_of(&request, kind).and_then(|(_, qos)| qos.exclusive);
        let whole_nodes = request.exclusive
            || settings.has(Opt::Reboot)
            || grants_nodes
            || of_qos.unwrap_or(kind.exclusive);
        let mut fit = Fit { request: &request, node: &node, partition: kind, whole_nodes };
        // Centres' scripts for such partitions have no --exclusive, and name CPUs all over the node.
        let takes_every_gpu = node.gpu_count() == Some(fit.gpus_per_node());
        if !is_listed && !kind.name.is_empty() && takes_every_gpu && !whole_nodes {
            fit.whole_nodes = true;
            let name = &kind.name;
            findings.push(Code::PartialNode.note(format!(
                "the job takes every GPU of its nodes, so partition {name} is assumed to grant whole nodes"
            )).at(settings.place_of_any(GPU_OPTIONS)));
        }
        let candidates = candidates(&request, kind)?;
        let count = fit.node_count(candidates.as_ref().map(Vec::len));
        let count = count.map_err(|obstacle| match &findings[..] {
            [.., doubt] if is_approximate && obstacle.reason.is_about_cpus() => {
                Obstacle::not_modelled("a job that needs the cores which the site keeps")
                    .at(doubt.place.clone())
            }
            _ => obstacle,
        })?;
        if count.max(request.tasks.unwrap_or(0)) > Launched::MAX_RANKS {
            return Err(too_large());
        }
        let hosts = choose_hosts(&request, candidates, count);
        let (shares, counted_threads) = (shares(&fit, count), fit.counted_threads());
        let policy = kind.clone();
        let mut job = Self {
            request,
            policy,
            node,
            hosts,
            shares,
            counted_threads,
            is_approximate,
            findings,
        };
        job.findings.extend(job.breaches(cluster).into_iter().map(|(_, breach)| breach.finding));
        job.findings.extend(job.objections(cluster));
        job.findings.extend(job.doubts());
        job.findings.extend(task_counts::overridden_per_node(&job.request, count));
        job.findings.extend(cluster.site.map(|site| job.unlisted_names(site)).unwrap_or_default());
        Ok(job)
    }

    pub fn asked(&self) -> Asked {
        let (request, nodes) = (&self.request, self.hosts.len());
        let tasks =
            request.tasks_per_node.unwrap_or(request.tasks.unwrap_or(nodes).div_ceil(nodes));
        let gpus = (request.gpus.per_node)
            .or(request.gpus.per_task.map(|each| each.saturating_mul(tasks)))
            .or(request.gpus.total.map(|all| all.div_ceil(nodes)));
        let share = &self.shares[0];
        let fills_node = tasks.saturating_mul(request.cpus_each()) >= share.cores.len();
        let is_given_more = !request.exclusive && self.is_whole(share) && !fills_node
            || gpus.unwrap_or(0) < share.gpus && !request.exclusive;
        Asked { gpus: gpus.or((!request.exclusive).then_some(0)), is_given_more }
    }

    pub fn has_real_hosts(&self) -> bool {
        !self.hosts.iter().any(Host::is_stand_in)
    }

    pub fn is_whole(&self, share: &Share) -> bool {
        share.cores.len() == self.node.cores.len()
    }

    pub fn memory_in(&self, share: &Share) -> Option<u64> {
        let asked = self.request.memory_for(share.cores.len() * self.counted_threads);
        asked.filter(|_| !self.policy.ignores_memory)
    }

    /// The CPUs of each node, as SLURM_JOB_CPUS_PER_NODE gives them.
    pub fn cpu_counts(&self) -> impl Iterator<Item = usize> {
        self.shares.iter().map(|share| share.cores.len() * self.counted_threads)
    }
}

/// Whether `--core-spec` gives the job other cores than the node usually grants.
fn changes_kept_cores(
    request: &Request,
    node: &NodeShape,
    kind: &Partition,
    is_listed: bool,
    findings: &mut Vec<Finding>,
) -> bool {
    let settings = &request.settings;
    let kept = node.machine.topology.disallowed.len();
    let usual = [(Opt::CoreSpec, kept / node.threads_per_core), (Opt::ThreadSpec, kept)];
    let is_other = |&(option, count): &(Opt, usize)| {
        settings.has(option) && !settings.is(option, &count.to_string())
    };
    let Some((option, _)) = usual.into_iter().find(is_other) else { return false };
    let is_obeyed = kind.allow_core_spec || !is_listed;
    findings.push(match is_obeyed {
        true => settings
            .not_modelled(option, format!("which cores {option} leaves the job is not modelled")),
        false => Code::SilentlyChanged
            .note(format!("{option} is ignored, as the site profile has no `allow-core-spec`"))
            .at(settings.place(option)),
    });
    is_obeyed
}

pub fn too_large() -> Obstacle {
    Obstacle::not_modelled(format!("a job of more than {} tasks", Launched::MAX_RANKS))
}

fn shares(fit: &Fit, count: usize) -> Vec<Rc<Share>> {
    let (request, node) = (fit.request, fit.node);
    if fit.whole_nodes {
        let gpus = node.gpu_count().unwrap_or(0);
        return vec![Share::new(node, (0..node.cores.len()).collect(), gpus); count];
    }
    let tasks = tasks_by_node(fit, count);
    let gpus = request.gpus.by_node(
        &tasks,
        fit.gpus_per_node(),
        &vec![fit.gpu_room().unwrap_or(usize::MAX); count],
    );
    let mut known = HashMap::new();
    let share = |(tasks, gpus): (usize, usize)| {
        let tasks = if request.overcommit { 1 } else { tasks };
        let for_gpus = request.gpus.cpus_each.unwrap_or(0).saturating_mul(gpus);
        let cpus = (tasks * fit.cpus_charged()).max(for_gpus).max(request.min_cpus.unwrap_or(0));
        let choose = || {
            let cores = cores::for_job(fit, cpus, gpus);
            let takes_sockets = fit.partition.grants == Some(Level::Package);
            Share::new(node, if takes_sockets { node.sockets_of(&cores) } else { cores }, gpus)
        };
        known.entry((cpus, gpus)).or_insert_with(choose).clone()
    };
    tasks.into_iter().zip(gpus).map(share).collect()
}

/// The tasks that each shared node is sized for. The first take all they can, but leave a core
/// for each of the others: 10 tasks on 3 nodes of 2 threads are 6, 2 and 2. Under a ceiling for
/// each node, they take a core in turn.
fn tasks_by_node(fit: &Fit, count: usize) -> Vec<usize> {
    let request = fit.request;
    let mut left = match (request.tasks, request.tasks_per_node) {
        (Some(tasks), None) | (Some(tasks @ 1), _) => tasks,
        (Some(tasks), Some(most)) if request.release.tasks_per_node_is_a_ceiling => {
            let per_core = (fit.usable_threads() / fit.cpus_charged()).max(1);
            return layout::counts(&vec![most; count], per_core, tasks);
        }
        (_, each) => return vec![each.unwrap_or(1); count],
    };
    let most = fit.room().tasks.min(request.tasks_per_node.unwrap_or(left));
    let held_back = fit.usable_threads();
    let take = |later: usize| {
        let spare =
            (left * fit.cpus_charged()).saturating_sub(later * held_back) / fit.cpus_charged();
        let tasks = spare
            .min(left.saturating_sub(later))
            .max(left.saturating_sub(later * most))
            .clamp(1, most);
        left = left.saturating_sub(tasks);
        tasks
    };
    (0..count).rev().map(take).collect()
}
