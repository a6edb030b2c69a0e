//! What the rules look at.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_applications::{Programs, Spelling, Training};
use rankplan_launchers::NamedLauncher;
use rankplan_launchers::write::{Hosts, Target};
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::{Flags, Job, Sharding, WorkKey};
use rankplan_model::level::Split;
use rankplan_model::plan::{CopyPlan, Machine, Misfit, NodeKind, Plan, SavedPlan};
use rankplan_model::release::{Library, Mpi};

use crate::order::{Comparison, JobTraffic};
use crate::predict::batch::{Batch, Epoch};
use crate::predict::memory::{Load, Needs};
use crate::predict::messages::{Carrier, World};
use crate::predict::parallel::Parallel;
use crate::predict::shards::Shards;
use crate::predict::threads::{RankThreads, Team};
use crate::predict::{NodeSplit, Stack};

/// The host that rankplan runs on.
#[derive(Clone)]
pub struct LocalHost {
    pub name: String,
    /// It has a scheduler's command for submitting jobs.
    pub submits_jobs: bool,
}

/// A job, and what became of it.
pub struct Subject {
    pub job: Job,
    /// One for each of the job's node groups.
    pub machines: Vec<Rc<Machine>>,
    pub placed: Result<Plan, Misfit>,
    /// One for each node, or none if they are not known yet.
    pub hosts: Vec<Host>,
    /// The plan tells only each rank's node.
    pub is_binding_unknown: bool,
    /// The world rank of each of the plan's ranks, where the plan has only some of a world.
    pub world_ranks: Option<Vec<u32>>,
    /// Empty if the programs are not known.
    pub programs: Programs,
    /// What a script gives the ranks of each kind's first node, by node and local rank.
    pub threads: HashMap<(u32, u32), Rc<RankThreads>>,
    /// PATH is asked only if a finding depends on the answer.
    pub known_mpi: Option<Mpi>,
    /// Nothing unless the plan is for this host.
    pub local_host: Option<LocalHost>,
    /// The job is about to start on this host.
    pub runs_here: bool,
    pub carrier: Carrier,
    /// Nothing unless it was said which ranks talk to each other, and that fits the plan.
    pub traffic: Option<JobTraffic>,
}

impl Subject {
    pub fn plan(&self) -> Option<&Plan> {
        self.placed.as_ref().ok()
    }

    /// Whether it is about several copies of a job, or about one of those.
    pub fn has_copies(&self) -> bool {
        self.job.options.copy_count() > 1 || self.plan().is_some_and(|plan| plan.copies > 1)
    }

    /// Each copy that lies on its nodes in a way of its own, with its number. Nothing for a plan of one.
    pub fn distinct_copies(&self) -> impl Iterator<Item = (u32, Self)> {
        let copies =
            self.plan().filter(|plan| plan.copies > 1).into_iter().flat_map(Plan::each_copy);
        let distinct =
            (0..).zip(copies).unique_by(|(_, it)| (it.plan.layouts.clone(), it.plan.node_count()));
        distinct.map(|(number, CopyPlan { plan, nodes })| {
            let hosts = nodes.iter().filter_map(|&node| self.hosts.get(node as usize).cloned());
            let copy = Self {
                job: self.job.clone(),
                machines: self.machines.clone(),
                placed: Ok(plan),
                hosts: hosts.collect(),
                programs: self.programs.clone(),
                threads: HashMap::new(),
                world_ranks: None,
                traffic: None,
                local_host: self.local_host.clone(),
                ..*self
            };
            (number, copy)
        })
    }

    /// What `read` finds in one MPI job: the first copy, or all that there is.
    pub fn in_one_world<T>(&self, read: impl FnOnce(&Self) -> T) -> T {
        read(self.distinct_copies().next().as_ref().map_or(self, |(_, copy)| copy))
    }

    /// Empty if there is no plan.
    pub fn kinds(&self) -> Vec<NodeKind<'_>> {
        self.plan().map(Plan::kinds).unwrap_or_default()
    }

    /// The world ranks of the first node of a kind.
    pub fn ranks_of(&self, kind: &NodeKind) -> Vec<u32> {
        let ranks = self.plan().map(|plan| plan.ranks_on(kind.first_node())).unwrap_or_default();
        ranks.into_iter().map(|rank| self.world_rank(rank)).collect()
    }

    pub fn world_rank(&self, rank: u32) -> u32 {
        self.world_ranks.as_ref().map_or(rank, |numbers| numbers[rank as usize])
    }

    /// Of the first node of a kind. Ranks whose threads are not known have none.
    pub fn teams<'a>(&'a self, kind: &NodeKind<'a>) -> Vec<Team<'a>> {
        if self.threads.is_empty() && self.programs.iter().all(Option::is_none) {
            return Vec::new();
        }
        let ranks = (0..).zip(self.ranks_of(kind)).zip(kind.ranks);
        let teams = ranks.filter_map(|((local, rank), binding)| {
            let given = self.threads.get(&(kind.first_node(), local)).map(Rc::as_ref);
            let reading = self.programs.get(binding.program).and_then(Option::as_ref);
            Team::of([rank, local], binding, given, reading.map(|it| &it.threads))
        });
        teams.collect()
    }

    /// The largest number of threads that was chosen for a rank.
    pub fn most_threads(&self) -> Option<u32> {
        let teams = self.kinds().into_iter().flat_map(|kind| self.teams(&kind));
        teams.filter_map(|team| team.demand()).filter(|it| it.1.is_chosen()).map(|it| it.0).max()
    }

    pub fn mpi(&self) -> Mpi {
        self.known_mpi.unwrap_or(Mpi::newest(Library::OpenMpi))
    }

    pub fn stack(&self) -> Stack {
        self.stack_with(self.mpi())
    }

    pub fn stack_with(&self, mpi: Mpi) -> Stack {
        let options = &self.job.options.launch;
        Stack {
            mpi,
            launcher: NamedLauncher::of(options).unwrap_or_default(),
            preload: options.preloads(),
        }
    }

    /// Whether the order for the job's traffic hides from this MPI which ranks share a node.
    pub fn is_scattered_under(&self, Stack { mpi, launcher, .. }: Stack) -> bool {
        self.plan().filter(|_| self.job.traffic.is_some()).is_some_and(|plan| {
            let (executable, hosts, mpi_plugin) = (None, Hosts::Unknown, None);
            let target = Target { plan, mpi, executable, hosts, mpi_plugin, can_wrap: true };
            launcher.writer(Some(mpi)).drawback(&target, None).is_some()
        })
    }

    /// Where the job's training numbers come from, if they were read from its program.
    pub fn training(&self) -> Option<&Training> {
        let [Some(only)] = self.programs.as_slice() else { return None };
        only.training.as_ref()
    }

    /// The program's own name for an option. Nothing if it has none, or the user overrules it.
    pub fn spelling(&self, key: WorkKey) -> Option<&Spelling> {
        self.training()?.spelling(key).filter(|_| !self.job.stated_work.has(key))
    }

    /// Nothing if there is no plan, or the job's sizes do not divide its ranks.
    pub fn parallel(&self) -> Option<Parallel> {
        Parallel::of(&self.job.work, self.plan()?.rank_count().into())
    }

    pub fn batch(&self) -> Option<(Parallel, Batch)> {
        let parallel = self.parallel()?;
        Some((parallel, Batch::of(&self.job.work, parallel.data)?))
    }

    pub fn epoch(&self) -> Option<Epoch> {
        Epoch::of(&self.job.work, self.parallel()?.data)
    }

    pub fn shards(&self, mode: Sharding) -> Option<Shards> {
        Shards::of(&self.job.work, self.plan()?, self.parallel()?, mode)
    }

    /// Nothing if the job names no collective, since asking for the MPI takes time.
    pub fn world(&self) -> Option<World<'_>> {
        let plan = self.plan().filter(|_| !self.job.work.collective.is_empty())?;
        Some(World::of(plan, self.mpi(), &self.job.options.launch.mca, self.carrier))
    }

    /// What the ranks need, and the load on each kind of node. Nothing if the job says nothing of memory.
    pub fn memory(&self) -> Option<(Needs, Vec<Load>)> {
        let plan = self.plan()?;
        let needs = Some(Needs::of(&self.job.work, plan)).filter(|needs| !needs.is_nothing())?;
        let root_node = plan.order.root_node();
        let loads = plan.kinds().into_iter().flat_map(|kind| {
            let limit = self
                .job
                .groups
                .get(kind.layout.machine)
                .and_then(|group| group.partition.as_ref()?.memory);
            needs.loads(&kind, root_node, limit)
        });
        Some((needs, loads.collect()))
    }

    /// Gives the plan the best order that is found for its traffic, unless the job wants none.
    pub fn put_in_order(&mut self) {
        if let (Ok(plan), Some(traffic)) = (&mut self.placed, &mut self.traffic)
            && !self.job.options.keep_order
        {
            traffic.put_in_order(&self.job, plan);
        }
    }

    /// Unless the plan was put in order, this searches for one.
    pub fn compare_traffic(&self) -> Option<Comparison> {
        Some(self.traffic.as_ref()?.compare(&self.job, self.plan()?, !self.is_binding_unknown))
    }

    /// The split that the program makes, on each kind of node.
    pub fn splits(&self) -> Vec<(Split, NodeKind<'_>, NodeSplit)> {
        let (Some(plan), Some(split)) = (self.plan(), self.job.options.work.split) else {
            return Vec::new();
        };
        let predict = |kind| {
            let result = self.stack().split(&kind, plan.node_count(), split);
            (split, kind, result)
        };
        plan.kinds().into_iter().map(predict).collect()
    }

    /// The plan with options that need no other file: what the site profile, a hostfile or a
    /// rankfile said is written out.
    pub fn to_saved(&self) -> Option<SavedPlan> {
        let plan = self.plan()?.clone();
        let mut options = self.job.options.clone();
        if let [group] = self.job.groups.as_slice() {
            options.node = group.options.clone();
            // A lone `--node-group` holds the count, and `-N` cannot stand beside it.
            options.node.nodes.take_if(|_| !options.node_group.is_empty());
            // The site's default is no choice of the user's, and the saved site gives it again.
            if self.job.options.node.partition.is_none() && !self.job.hosts_are_allocated {
                options.node.partition = None;
            }
        }
        // Likewise the site's MPI.
        (options.site, options.work) = (None, self.job.stated_work.clone());
        (options.node.hostfile, options.node.nodelist) = (None, None);
        // The plan has the order that came of the matrix, and the size.
        if options.talk.traffic.take().is_some() {
            (options.ranks, options.keep_order) = (options.ranks.or(self.job.ranks), false);
        }
        for group in &mut options.node_group {
            (group.hostfile, group.nodelist) = (None, None);
        }
        for (machine, group) in options.node_group.iter_mut().enumerate() {
            let runs = plan.nodes.iter().filter(|run| plan.layouts[run.layout].machine == machine);
            group.nodes = Some(runs.map(|run| run.count).sum());
        }
        if !self.job.hosts_are_allocated && !self.hosts.is_empty() {
            options.node.nodelist = Some(hostlist::compress(&self.hosts));
        }
        Some(SavedPlan::new(options.to_words(), plan))
    }
}
