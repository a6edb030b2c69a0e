//! A step on one node: its memory, its cores, and each task's CPUs and GPUs.

use std::rc::Rc;

use rankplan_model::cpuset::CpuSet;
use rankplan_model::plan::Binding;

use super::binding::TaskAffinity;
use super::cores::{self, Demand};
use super::error::{Obstacle, StepError};
use super::gpus::GpuRequest;
use super::job_resources::{JobResources, Share};
use super::memory_binding;
use super::node_shape::NodeGpu;
use super::options::{Opt, Tool};
use super::request::Request;

/// A step on one node.
pub struct Seating {
    /// By local rank.
    pub tasks: Rc<[Binding]>,
    /// What other steps cannot have meanwhile.
    pub held_cpus: usize,
    pub held_gpus: usize,
}

impl Seating {
    pub fn masks(&self) -> impl Iterator<Item = &CpuSet> {
        self.tasks.iter().map(|task| &task.cpus)
    }
}

/// A step whose size is settled, and whose nodes are not.
pub struct SizedStep<'a> {
    pub request: &'a Request,
    pub job: &'a JobResources,
    pub tasks: usize,
    /// The threads of a core that the step counts as CPUs.
    pub threads: usize,
    /// The CPUs that the controller sets aside for a task. It knows of none under --overcommit,
    /// or when the tasks fit the job only if they were split between nodes.
    pub reserved_each: Option<usize>,
    /// Every thread of the job's cores.
    pub job_cpus: usize,
    /// The step's own, else the job's.
    pub gpus: &'a GpuRequest,
}

impl SizedStep<'_> {
    pub fn cpus_wanted(&self) -> usize {
        if self.request.overcommit { 0 } else { self.tasks * self.request.cpus_each() }
    }

    fn check_memory(&self, share: &Share, tasks: usize) -> Result<(), StepError> {
        let wanted = self.request.memory_for(self.reserved_each.map_or(1, |each| each * tasks));
        match wanted.zip(self.job.memory_in(share)) {
            Some((wanted, available))
                if wanted > available && !self.request.settings.is_inherited(Opt::MemPerCpu) =>
            {
                Err(StepError::Memory { wanted, available })
            }
            _ => Ok(()),
        }
    }

    pub fn seat(&self, share: &Share, tasks: usize, gpus: usize) -> Result<Seating, Obstacle> {
        let (request, job) = (self.request, self.job);
        self.check_memory(share, tasks)?;
        if let Some(list) = &request.memory_nodes {
            memory_binding::check(list, tasks, &job.node.machine.topology)?;
        }
        let (each, available) = (request.cpus_each(), share.cpus.len());
        if request.release.refuses_tasks_wider_than_a_share && each > available {
            return Err(StepError::Cpus { wanted: each, available }.into());
        }
        let gpus = share.step_gpus(gpus);
        let by_gpus = self.cpus_for_gpus(gpus.len()).map(|cpus| cpus.max(tasks));
        let cores = self.cores(share, tasks, &gpus, by_gpus)?;
        let affinity = TaskAffinity {
            node: &job.node,
            cores: &cores,
            tasks,
            cpus_per_task: by_gpus.map_or(each, |cpus| cpus / tasks),
            threads_per_core: request.threads_per_core,
            tasks_per_core: request.tasks_per_core.or(job.request.tasks_per_core),
            tasks_per_socket: request.tasks_per_socket.or(job.request.tasks_per_socket),
            distribution: request.distribution,
            overcommit: request.overcommit,
            autobind: request.autobind,
        };
        let bound = affinity.bind(&request.bind)?;
        let unbound = bound.is_none();
        let cpus = bound.unwrap_or_else(|| match job.policy.unconfined {
            true => vec![job.node.machine.topology.cpus(); tasks],
            false => vec![job.node.with_uncounted(job.node.cpus_of(&cores)); tasks],
        });
        let mut held_cpus = job.node.cpus_of(&cores).len();
        if request.is_exact() && !request.release.pools_step_cores {
            held_cpus = held_cpus.min(tasks * each);
        }
        let held_gpus = gpus.len();
        let gpus = match &request.gpus.bind {
            Some(bind) => bind.assign(&gpus, &cpus, request.release),
            None => vec![Vec::new(); tasks],
        };
        let task = |(cpus, gpus)| Binding { cpus, gpus, unbound, ..Binding::default() };
        Ok(Seating { tasks: cpus.into_iter().zip(gpus).map(task).collect(), held_cpus, held_gpus })
    }

    /// What `--cpus-per-gpu` gives the tasks of a node to divide.
    fn cpus_for_gpus(&self, gpus: usize) -> Option<usize> {
        let request = self.request;
        let applies = request.release.steps_have_cpus_per_gpu && gpus > 0;
        Some(request.gpus.cpus_each.filter(|_| applies && request.cpus_per_task.is_none())? * gpus)
    }

    fn cores(
        &self,
        share: &Share,
        tasks: usize,
        gpus: &[NodeGpu],
        by_gpus: Option<usize>,
    ) -> Result<Vec<usize>, StepError> {
        let (request, job, node) = (self.request, self.job, &self.job.node);
        let pools = request.release.pools_step_cores;
        let sizes_itself =
            request.tasks.or(request.tasks_per_node).or(request.cpus_per_task).is_some();
        let packs_cores = !pools
            || request.tasks_per_core.is_none()
            || request.tasks_per_core == job.request.threads_per_core;
        if self.cpus_wanted() == self.job_cpus && packs_cores
            || job.request.tool == Tool::Srun && !sizes_itself
        {
            return Ok(share.cores.clone());
        }
        let all_cores = node.cores_per_socket * node.sockets.len();
        let crowds_cores = pools
            && !request.overcommit
            && tasks > all_cores * request.tasks_per_core.unwrap_or(self.threads);
        let is_whole = (!request.is_exact() || tasks == all_cores) && !crowds_cores;
        let wanted = match (self.reserved_each, by_gpus) {
            _ if is_whole => share.cores.len() * node.threads_per_core / self.threads,
            (_, Some(cpus)) => cpus.div_ceil(self.threads),
            (None, _) => tasks,
            (Some(each), _) if pools => {
                let per_task =
                    request.tasks_per_core.map_or(1, |sharers| (self.threads / sharers).max(1));
                (tasks * each.next_multiple_of(per_task)).div_ceil(self.threads)
            }
            (Some(each), _) if each > self.threads => tasks * each.div_ceil(self.threads),
            (Some(each), _) => (tasks * each).div_ceil(self.threads),
        };
        if wanted > share.cores.len() && !request.overcommit && !is_whole {
            return Err(StepError::Cores { tasks, wanted, available: share.cores.len() });
        }
        // Which cores such a step loses depends on gres.conf. That should name whole sockets, and
        // from 24.11 on Slurm takes no node whose GPUs are tied to less.
        let counts_twice = is_whole && request.release.picks_cores_twice;
        let by_socket = counts_twice.then(|| gpus.iter().map(|gpu| node.with_whole_sockets(gpu)));
        let by_socket: Option<Vec<NodeGpu>> = by_socket.map(Iterator::collect);
        let demand = Demand {
            cores: wanted,
            per_turn: if pools { wanted.div_ceil(tasks) } else { wanted / tasks },
            order: request.distribution.sockets,
            gpus: by_socket.as_deref().unwrap_or(gpus),
            counts_twice,
        };
        Ok(cores::for_step(node, &share.cores, &demand))
    }
}
