//! What a site's policy fills in where a request is silent.

use rankplan_model::job::{Partition, Qos};

use super::cpu_bind::{CpuBind, Explicit, Grain};
use super::options::Opt;
use super::request::{Memory, Request};
use super::values::{Distribution, NodeCount};

const THREAD_OPTIONS: [Opt; 3] = [Opt::ThreadsPerCore, Opt::Hint, Opt::ExtraNodeInfo];
pub const MEMORY_OPTIONS: [Opt; 3] = [Opt::Mem, Opt::MemPerCpu, Opt::MemPerGpu];

impl Request {
    /// The request for an allocation, as the controller completes it.
    pub fn as_job_under(&self, policy: &Partition) -> Self {
        let mut job = self.as_step_under(policy, true);
        let settings = &self.settings;
        if policy.one_task_per_core && !settings.is(Opt::Hint, "multithread") {
            job.tasks_per_core.get_or_insert(1);
        }
        // A job that leaves the number of nodes open gets the partition's least.
        let least = policy.limits.min_nodes.map(|nodes| nodes as usize);
        let is_lifted = qos_of(self, policy)
            .is_some_and(|(_, qos)| qos.lifts.iter().any(|key| key == "min-nodes"));
        let least =
            least.filter(|&least| !is_lifted && self.tasks.is_none_or(|tasks| tasks >= least));
        job.nodes = self.nodes.or(least.map(|least| NodeCount { least, most: None }));
        if self.gpus.is_wanted() && self.cpus_per_task.is_none() {
            job.gpus.cpus_each =
                self.gpus.cpus_each.or(policy.cpus_per_gpu.map(|it| it.max(1) as usize));
        }
        if !MEMORY_OPTIONS.iter().any(|&option| settings.has(option)) {
            let per_gpu = policy.default_memory_per_gpu.filter(|_| self.gpus.is_wanted());
            job.memory = (per_gpu.map(|size| Memory::PerGpu(size.0)))
                .or(policy.default_memory_per_cpu.map(|size| Memory::PerCpu(size.0)))
                .or(policy.default_memory_per_node.map(|size| Memory::OnNode(size.0)));
        }
        if let Some(most) = policy.max_memory_per_cpu.filter(|most| most.0 > 0) {
            job.take_cpus_for_memory(most.0);
        }
        job
    }

    /// `allocates` says that it also asks for its own job, and so inherits no count of threads.
    pub fn as_step_under(&self, policy: &Partition, allocates: bool) -> Self {
        let (mut step, settings) = (self.clone(), &self.settings);
        let names_threads = THREAD_OPTIONS.iter().any(|&option| settings.has(option));
        if let Some(threads) = policy.threads_per_core.map(|threads| threads.max(1) as usize)
            && allocates
            && !names_threads
            && self.tasks_per_core <= Some(threads)
        {
            step.threads_per_core = Some(threads);
            step.bind.grain.get_or_insert(Grain::Threads);
        }
        if policy.counts_cores {
            step.threads_per_core = step.threads_per_core.min(Some(1));
        }
        if let Some(usual) =
            policy.distribution.as_ref().and_then(|it| Distribution::parse(it, None))
        {
            match settings.if_known(Opt::Distribution) {
                None if !self.is_arbitrary() => step.distribution = usual,
                Some(own) if own.contains(':') => {}
                _ => step.distribution.sockets = usual.sockets,
            }
        }
        let binding = |text: &Option<String>| CpuBind::parse(text.as_ref()?, self.release).ok();
        if let Some(usual) = binding(&policy.cpu_bind).filter(|_| step.bind.says_nothing()) {
            step.bind = usual;
        }
        step.autobind = binding(&policy.autobind).and_then(|bind| bind.grain);
        if policy.never_binds {
            step.bind.explicit = Some(Explicit::Off);
        }
        step
    }

    /// As under CR_Pack_Nodes, which holds for every line that does not say NoPack.
    pub fn is_packed_by(&self, policy: &Partition) -> bool {
        let usual = policy.distribution.as_ref().and_then(|it| Distribution::parse(it, None));
        let own = self.settings.if_known(Opt::Distribution).unwrap_or_default();
        usual.is_some_and(|usual| usual.pack) && !own.to_lowercase().ends_with("nopack")
    }

    /// Under MaxMemPerCPU a job pays for more memory with more CPUs.
    fn take_cpus_for_memory(&mut self, most: u64) {
        let as_count = |cpus: u64| cpus.min(u16::MAX.into()) as usize;
        match self.memory {
            Some(Memory::PerCpu(each)) if each > most => {
                let factor = each.div_ceil(most);
                self.memory = Some(Memory::PerCpu(each.div_ceil(factor)));
                self.cpus_for_memory = Some(as_count(factor * self.cpus_each() as u64));
            }
            Some(Memory::OnNode(size)) if size > most => {
                self.min_cpus = self.min_cpus.max(Some(as_count(size.div_ceil(most))));
            }
            _ => {}
        }
    }
}

/// The most nodes that the partition and the job's QOS allow it.
pub fn node_limit(request: &Request, policy: &Partition) -> Option<usize> {
    let qos = qos_of(request, policy).map(|(_, qos)| qos);
    let is_lifted = qos.is_some_and(|qos| qos.lifts.iter().any(|key| key == "max-nodes"));
    let limits =
        [policy.limits.max_nodes.filter(|_| !is_lifted), qos.and_then(|it| it.limits.max_nodes)];
    limits.into_iter().flatten().min().map(|nodes| nodes as usize)
}

/// The job's QOS with its name, if the profile has it.
pub fn qos_of<'a>(request: &Request, policy: &'a Partition) -> Option<(&'a String, &'a Qos)> {
    let named = request.settings.needed(Opt::Qos).ok()?;
    policy.qos.get_key_value(&named.or(policy.default_qos.as_deref())?.to_lowercase())
}
