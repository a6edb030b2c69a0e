//! A step on one node: its memory, its cores, and each task's CPUs and GPUs.

use rankplan_model::cpuset::CpuSet;
use rankplan_model::topology::GpuId;

use super::allocation::Share;
use super::binding::Binder;
use super::cores::{self, Demand};
use super::error::{Obstacle, StepError};
use super::node::Gpu;
use super::options::Tool;
use super::step::Planner;
use super::{memory_binding, since};

/// The tasks of one node, by local rank.
pub struct Seating {
    pub cpus: Vec<CpuSet>,
    pub gpus: Vec<Vec<GpuId>>,
    pub unbound: bool,
    /// What other steps cannot have meanwhile.
    pub held_cpus: usize,
    pub held_gpus: usize,
}

impl Planner<'_> {
    fn check_memory(&self, share: &Share, tasks: usize) -> Result<(), StepError> {
        let wanted = self.request.memory_for(self.reserved_each.map_or(1, |each| each * tasks));
        match wanted.zip(self.job.memory_in(share)) {
            Some((wanted, available))
                if wanted > available && !self.request.settings.is_inherited("mem-per-cpu") =>
            {
                Err(StepError::Memory { wanted, available })
            }
            _ => Ok(()),
        }
    }

    pub fn seat(&self, share: &Share, tasks: usize, gpus: usize) -> Result<Seating, Obstacle> {
        let (request, job) = (self.request, self.job);
        self.check_memory(share, tasks)?;
        memory_binding::check(&request.settings, tasks, &job.node.machine.topology)?;
        let (each, available) = (request.cpus_each(), share.cpus.len());
        if request.version >= since::STRICTER && each > available {
            return Err(StepError::Cpus { wanted: each, available }.into());
        }
        let gpus = share.step_gpus(gpus);
        let by_gpus = self.cpus_for_gpus(gpus.len()).map(|cpus| cpus.max(tasks));
        let cores = self.cores(share, tasks, &gpus, by_gpus)?;
        let binder = Binder {
            node: &job.node,
            cores: &cores,
            tasks,
            cpus_per_task: by_gpus.map_or(each, |cpus| cpus / tasks),
            threads_per_core: request.threads_per_core,
            tasks_per_core: request.tasks_per_core.or(job.request.tasks_per_core),
            tasks_per_socket: request.tasks_per_socket.or(job.request.tasks_per_socket),
            distribution: request.distribution,
            overcommit: request.overcommit,
        };
        let bound = binder.bind(&request.bind)?;
        let unbound = bound.is_none();
        let cpus = bound.unwrap_or_else(|| vec![job.node.cpus_of(&cores); tasks]);
        let mut held_cpus = job.node.cpus_of(&cores).len();
        if request.is_exact() && request.version < since::POOLED_STEP_CORES {
            held_cpus = held_cpus.min(tasks * each);
        }
        let held_gpus = gpus.len();
        let gpus = match &request.gpus.bind {
            Some(bind) => bind.assign(&gpus, &cpus, request.version),
            None => vec![Vec::new(); tasks],
        };
        Ok(Seating { cpus, gpus, unbound, held_cpus, held_gpus })
    }

    /// What `--cpus-per-gpu` gives the tasks of a node to divide.
    fn cpus_for_gpus(&self, gpus: usize) -> Option<usize> {
        let request = self.request;
        let applies = request.version >= since::STEPS_HAVE_CPUS_PER_GPU && gpus > 0;
        Some(request.gpus.cpus_each.filter(|_| applies && request.cpus_per_task.is_none())? * gpus)
    }

    fn cores(
        &self,
        share: &Share,
        tasks: usize,
        gpus: &[Gpu],
        by_gpus: Option<usize>,
    ) -> Result<Vec<usize>, StepError> {
        let (request, job, node) = (self.request, self.job, &self.job.node);
        let pools = request.version >= since::POOLED_STEP_CORES;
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
        let counts_twice = is_whole && pools && request.version < since::PICKS_CORES_ONCE;
        let by_socket = counts_twice.then(|| gpus.iter().map(|gpu| node.with_whole_sockets(gpu)));
        let by_socket: Option<Vec<Gpu>> = by_socket.map(Iterator::collect);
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
