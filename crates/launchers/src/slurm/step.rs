//! What a step takes from its job: nodes, and on each the tasks, cores and GPUs.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::plan::RankOrder;

use super::error::{Obstacle, OptionError, StepError};
use super::job_resources::{JobResources, Share, too_large};
use super::layout::TaskLayout;
use super::options::Opt;
use super::request::Request;
use super::seating::{Seating, SizedStep};
use super::values::OverNodes;
use crate::Launched;

pub struct Step {
    /// Indexes into the job's hosts.
    pub nodes: Vec<usize>,
    pub tasks: usize,
    /// Which of `nodes` each task is on.
    pub order: RankOrder,
    /// One for each of `nodes`. Equal ones are one value.
    pub seatings: Vec<Rc<Seating>>,
}

impl Step {
    pub fn plan(request: &Request, job: &JobResources) -> Result<Self, Obstacle> {
        if let Some(wanted) =
            request.threads_per_core.filter(|&wanted| wanted > job.counted_threads)
        {
            return Err(StepError::Threads { wanted, available: job.counted_threads }.into());
        }
        let tasks = task_count(request, job);
        if tasks > Launched::MAX_RANKS {
            return Err(too_large());
        }
        let mut own_gpus = request.gpus.clone();
        if let Some(each) = own_gpus.tasks_each.filter(|_| !own_gpus.is_wanted()) {
            if !tasks.is_multiple_of(each) {
                let fault = OptionError::Needs(Opt::NtasksPerGpu, "to divide the number of tasks");
                return Err(fault.into());
            }
            own_gpus.total = Some(tasks / each).filter(|_| !own_gpus.declined);
        }
        let whole_tasks: usize = job.cpu_counts().map(|cpus| cpus / request.cpus_each()).sum();
        let has_own_gpus = own_gpus.is_wanted() || own_gpus.declined;
        let sized = SizedStep {
            request,
            job,
            tasks,
            threads: request.threads_per_core.unwrap_or(job.counted_threads),
            reserved_each: (!request.overcommit && whole_tasks >= tasks)
                .then(|| request.cpus_each()),
            job_cpus: job
                .shares
                .iter()
                .map(|share| share.cores.len() * job.node.threads_per_core)
                .sum(),
            gpus: if has_own_gpus { &own_gpus } else { &job.request.gpus },
        };
        sized.lay_out()
    }
}

/// Without a count there is a task per node, but with `-c` as many as there are CPUs for.
fn task_count(request: &Request, job: &JobResources) -> usize {
    let nodes = request
        .nodes
        .map_or(job.hosts.len(), |nodes| nodes.most.unwrap_or(nodes.least).min(job.hosts.len()));
    let gpus = (request.gpus.total.or(request.gpus.per_node.map(|each| each * nodes)))
        .unwrap_or_else(|| job.shares.iter().take(nodes).map(|share| share.gpus).sum());
    let by_gpus = request.gpus.tasks_each.map(|each| each.saturating_mul(gpus));
    let by_cpus = request.cpus_per_task.map(|each| {
        if !request.release.fills_only_step_nodes {
            return job.cpu_counts().map(|cpus| cpus / each).sum();
        }
        let threads = request.threads_per_core.unwrap_or(job.counted_threads);
        let tasks = job.shares.iter().map(|share| share.cores.len() * threads / each);
        tasks.k_largest(nodes).sum()
    });
    let implied = request.tasks_per_node.map(|each| each * nodes).or(by_gpus).or(by_cpus);
    // A step with GPUs of its own grows until each has its tasks.
    let least = by_gpus.filter(|_| request.gpus.is_wanted()).unwrap_or(0);
    request.tasks.unwrap_or(implied.unwrap_or(0).max(nodes)).max(least)
}

impl SizedStep<'_> {
    fn lay_out(&self) -> Result<Step, Obstacle> {
        let named = self.locate_hosts()?;
        let (nodes, TaskLayout { counts: tasks, order }) = if self.request.is_arbitrary() {
            let nodes = named.iter().copied().unique().collect_vec();
            let positions: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
            let order = named.iter().map(|node| positions[node]).collect_vec();
            (nodes, TaskLayout::listed(&order, positions.len()))
        } else {
            let nodes = self.choose_nodes(&named)?;
            let room = nodes.iter().map(|&node| self.room(&self.job.shares[node])).collect_vec();
            (nodes, TaskLayout::distributed(self.request.distribution, &room, self.tasks))
        };
        let shares = nodes.iter().map(|&node| &self.job.shares[node]).collect_vec();
        // Of several faults, this gives the one that Slurm names.
        self.check_gpu_total(&shares)?;
        self.check_cpus(&shares)?;
        let gpus = self.gpu_counts(&shares, &tasks)?;
        let mut known = HashMap::new();
        let mut seatings = Vec::new();
        for ((share, tasks), gpus) in shares.into_iter().zip(tasks).zip(gpus) {
            let key = (Rc::as_ptr(share), tasks, gpus);
            let seating = match known.get(&key) {
                Some(seating) => Rc::clone(seating),
                None => Rc::new(self.seat(share, tasks, gpus)?),
            };
            known.insert(key, seating.clone());
            seatings.push(seating);
        }
        Ok(Step { nodes, tasks: self.tasks, order, seatings })
    }

    /// Where the job's names are stand-ins, any other name is taken for one more of its nodes.
    fn locate_hosts(&self) -> Result<Vec<usize>, Obstacle> {
        let hosts = &self.request.hosts;
        let mut index: HashMap<_, _> = self.job.hosts.iter().zip(0..).collect();
        let taken: HashSet<usize> =
            hosts.iter().filter_map(|host| index.get(host).copied()).collect();
        let mut unnamed = (0..self.job.hosts.len())
            .filter(|node| self.job.hosts[*node].is_stand_in() && !taken.contains(node));
        let locate = |host| {
            let node = index.get(host).copied().or_else(|| unnamed.next());
            let node = node.ok_or_else(|| self.request.blame_host(host, StepError::ForeignHost))?;
            index.insert(host, node);
            Ok(node)
        };
        hosts.iter().map(locate).collect()
    }

    fn cpus_in(&self, share: &Share) -> usize {
        share.cores.len() * self.threads
    }

    fn choose_nodes(&self, named: &[usize]) -> Result<Vec<usize>, Obstacle> {
        let (request, job) = (self.request, self.job);
        let excluded: HashSet<_> = request.excluded.iter().collect();
        let open = (request.first_node.unwrap_or(0)..job.hosts.len())
            .filter(|&node| !excluded.contains(&job.hosts[node]))
            .collect_vec();
        let least = request.nodes.map_or(1, |nodes| nodes.least);
        if open.len() < least {
            return Err(StepError::Nodes { wanted: least, available: open.len() }.into());
        }
        let most = request.nodes.map_or(open.len(), |nodes| nodes.most.unwrap_or(least));
        let mut count = most.min(open.len()).min(self.tasks).max(1);
        if request.distribution.pack && job.cpu_counts().all_equal() {
            count = count.min(self.cpus_wanted().div_ceil(self.cpus_in(&job.shares[0])).max(least));
        }

        // Named nodes, then those with their part of the CPUs, then the largest.
        let named: HashSet<_> = named.iter().collect();
        let cpus = |node: usize| job.shares[node].cores.len() * job.node.threads_per_core;
        let brought: usize = named.iter().map(|&&node| cpus(node)).sum();
        let part = self
            .cpus_wanted()
            .saturating_sub(brought)
            .div_ceil(count.saturating_sub(named.len()).max(1));
        let preferred = open
            .into_iter()
            .sorted_by_key(|node| (!named.contains(node), Reverse(cpus(*node).min(part))));
        Ok(preferred.take(count).sorted().collect())
    }

    fn check_cpus(&self, shares: &[&Rc<Share>]) -> Result<(), Obstacle> {
        // The controller heeds a step's threads per core only where the job's nodes are alike.
        let is_even = self.job.cpu_counts().all_equal();
        let threads = if is_even { self.threads } else { self.job.counted_threads };
        let wanted = self.cpus_wanted();
        let available = shares.iter().map(|share| share.cores.len() * threads).sum();
        if wanted <= available {
            Ok(())
        } else if self.request.distribution.pack && shares.len() < self.job.hosts.len() {
            let doubt =
                Obstacle::not_modelled("Pack on too few nodes, for which Slurm may take more,");
            Err(doubt.at(self.request.settings.place(Opt::Distribution)))
        } else {
            Err(StepError::Cpus { wanted, available }.into())
        }
    }

    /// How many tasks the layout takes a node to hold.
    fn room(&self, share: &Share) -> usize {
        let mut each = self.reserved_each.unwrap_or(1);
        let mut cpus = share.cores.len();
        if self.threads > 1 {
            cpus *= self.job.node.threads_per_core;
            if self.job.request.tasks_per_core == Some(1) {
                each = each.max(self.threads);
            }
        }
        let by_gpus = self
            .gpus
            .per_task
            .filter(|_| self.job.node.gpus.is_some())
            .map(|each| share.gpus / each);
        let is_plane = matches!(self.request.distribution.nodes, OverNodes::Plane(_));
        let ceilings = by_gpus.into_iter().chain(self.request.tasks_per_node.filter(|_| !is_plane));
        ceilings.fold(cpus / each, usize::min).max(1)
    }

    fn takes_gpus(&self) -> bool {
        self.job.node.gpus.is_some() && self.gpus.is_wanted()
    }

    fn check_gpu_total(&self, shares: &[&Rc<Share>]) -> Result<(), StepError> {
        if !self.takes_gpus() {
            return Ok(());
        }
        let available = shares.iter().map(|share| share.gpus).sum();
        let for_one = self.gpus.per_node.or(self.gpus.per_task).filter(|_| available == 0);
        let wanted = self.gpus.total.or(for_one).unwrap_or(0);
        let nodes = self.request.nodes.map_or(1, |nodes| nodes.least).min(shares.len());
        match self.request.gpus.total {
            _ if wanted > available => Err(StepError::Gpus { wanted, available }),
            Some(gpus) if gpus < nodes => Err(StepError::GpusOverNodes { gpus, nodes }),
            _ => Ok(()),
        }
    }

    fn gpu_counts(&self, shares: &[&Rc<Share>], tasks: &[usize]) -> Result<Vec<usize>, StepError> {
        if !self.takes_gpus() {
            return Ok(vec![0; shares.len()]);
        }
        let present = shares.iter().map(|share| share.gpus).collect_vec();
        if self.gpus.per_socket.is_some() {
            return Ok(present);
        }
        let counts = self.gpus.by_node(tasks, self.gpus.per_node.unwrap_or(0), &present);
        match counts.iter().zip(present).find(|&(&wanted, available)| wanted > available) {
            Some((&wanted, available)) => Err(StepError::Gpus { wanted, available }),
            None => Ok(counts),
        }
    }
}
