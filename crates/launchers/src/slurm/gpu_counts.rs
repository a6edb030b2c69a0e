//! A job's counts of GPUs, tasks and nodes: how they complete each other, and must agree.

use super::error::OptionError;
use super::options::{Opt, Tool};
use super::request::{Memory, Request};
use super::values::NodeCount;

/// The product of two counts, no larger than Slurm can hold.
fn times(a: usize, b: usize) -> usize {
    a.saturating_mul(b).min(i32::MAX as usize)
}

fn require(holds: bool, option: Opt, what: &'static str) -> Result<(), OptionError> {
    if holds { Ok(()) } else { Err(OptionError::Needs(option, what)) }
}

impl Request {
    pub fn reconcile_gpu_counts(&mut self) -> Result<(), OptionError> {
        self.share_gpus_among_tasks()?;
        let (gpus, some_gpus) = (&self.gpus, "a number of GPUs");
        if !gpus.is_wanted() {
            require(!matches!(self.memory, Some(Memory::PerGpu(_))), Opt::MemPerGpu, some_gpus)?;
            let is_lenient = !self.release.cpus_per_gpu_needs_gpus;
            return require(gpus.cpus_each.is_none() || is_lenient, Opt::CpusPerGpu, some_gpus);
        }
        let knows_sockets = gpus.per_socket.is_none() || self.sockets_per_node.is_some();
        require(knows_sockets, Opt::GpusPerSocket, "--sockets-per-node")?;
        self.give_each_task_gpus()?;
        self.count_nodes_by_gpus()
    }

    fn fixed_nodes(&self) -> Option<usize> {
        self.nodes.filter(|nodes| nodes.most == Some(nodes.least)).map(|nodes| nodes.least)
    }

    fn share_gpus_among_tasks(&mut self) -> Result<(), OptionError> {
        let Some(each) = self.gpus.tasks_each else { return Ok(()) };
        let nodes = self.nodes.map_or(1, |nodes| nodes.least);
        if let Some(gpus) = self.gpus.total.or(self.gpus.per_node.map(|gpus| times(gpus, nodes))) {
            self.tasks = Some(times(gpus, each));
            return Ok(());
        }
        let tasks = self.tasks.or(self.fixed_nodes().map(|nodes| times(nodes, each)));
        let tasks =
            tasks.ok_or(OptionError::Needs(Opt::NtasksPerGpu, "a count of GPUs or tasks"))?;
        (self.tasks, self.gpus.total) = (Some(tasks), Some(tasks.div_ceil(each)));
        require(tasks.is_multiple_of(each), Opt::NtasksPerGpu, "to divide the number of tasks")
    }

    fn give_each_task_gpus(&mut self) -> Result<(), OptionError> {
        let Some(each) = self.gpus.per_task else { return Ok(()) };
        let option = Opt::GpusPerTask;
        let counts_tasks = self.settings.has(Opt::Ntasks)
            || self.tasks.is_some() && self.fixed_nodes().is_some()
            || self.tasks.is_some()
                && (!self.release.gpus_per_task_needs_ntasks || self.tool == Tool::Srun);
        let by_nodes = self.fixed_nodes().filter(|_| self.cpus_per_task.is_none());
        let tasks = (self.tasks.filter(|_| counts_tasks).or(by_nodes))
            .or(self.gpus.total.map(|gpus| gpus.div_ceil(each)))
            .ok_or(OptionError::Needs(option, "--ntasks, --gpus, or --nodes with a task count"))?;
        let all = times(tasks, each);
        require(self.gpus.total.is_none_or(|gpus| gpus == all), option, "--gpus to be its total")?;
        if let Some(on_node) = self.gpus.per_node {
            let agrees = on_node.is_multiple_of(each)
                && all.is_multiple_of(on_node)
                && *self.tasks_per_node.get_or_insert(on_node / each) == on_node / each;
            require(agrees, option, "the tasks of each node to use exactly its GPUs")?;
        }
        self.tasks = Some(tasks);
        Ok(())
    }

    fn count_nodes_by_gpus(&mut self) -> Result<(), OptionError> {
        let (Some(all), Some(on_node)) = (self.gpus.total, self.gpus.per_node) else {
            return Ok(());
        };
        let count = all / on_node;
        let is_allowed =
            |nodes: NodeCount| (nodes.least..=nodes.most.unwrap_or(count)).contains(&count);
        let agrees = all.is_multiple_of(on_node) && self.nodes.is_none_or(is_allowed);
        self.nodes = Some(NodeCount::exactly(count));
        require(agrees, Opt::Gpus, "to be the GPUs of each node times the number of nodes")
    }
}
