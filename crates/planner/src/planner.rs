//! From options to a plan: reads what the options name, and runs placement or import.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use rankplan_applications::Programs;
use rankplan_launchers::open_mpi::rankfile::{IntendedRanks, RankfileError};
use rankplan_launchers::{NamedLauncher, installed, registry, slurm};
use rankplan_model::files;
use rankplan_model::finding::{Code, Finding, Fix, Severities};
use rankplan_model::hostlist::Host;
use rankplan_model::job::{
    Allocation, GpuVisibility, Job, JobOptions, Loader, NodeOptions, ProgramWork, Site,
};
use rankplan_model::once::OncePer;
use rankplan_model::plan::{Machine, Misfit, Plan};
use rankplan_model::release::Mpi;
use rankplan_model::system::System;
use rankplan_model::topology::{self, Numbering, Topology, TopologyError, Vendor};
use rankplan_model::traffic::{self, Traffic};

use crate::asked::SlurmAnswer;
use crate::error::PlanningError;
use crate::hosts::bind_hosts;
use crate::order::{JobTraffic, Orderer};
use crate::place::{self, PlaceError};
use crate::predict::messages::Carrier;
use crate::predict::{self};
use crate::subject::{LocalHost, Subject};
use crate::{rules, site};

/// Everything outside the options that a plan depends on. Each input is read once, since
/// checking a fix plans again.
pub struct Planner<'a> {
    pub system: &'a dyn System,
    pub site: Option<Site>,
    pub slurm_answer: SlurmAnswer,
    pub allocation: Option<Allocation>,
    pub loader: Loader<'a>,
    /// What the jobs run, if that is known.
    pub programs: Programs,
    launcher_path: Option<PathBuf>,
    /// Asking a launcher for its version takes longer than planning, so it waits until it is needed.
    mpi_on_path: OnceCell<Option<Mpi>>,
    /// By `--topology`; this host has none.
    machines: OncePer<Option<String>, Rc<Machine>>,
    /// As text, since each job takes its own number of ranks from one.
    rankfiles: OncePer<PathBuf, Rc<str>>,
    /// By what the traffic is called, and the job's number of ranks.
    orderers: OncePer<(String, u32), Rc<Orderer>>,
    /// The allocation is only one that a script would get, so its hosts are no real ones.
    is_imagined: bool,
}

impl<'a> Planner<'a> {
    pub fn new(system: &'a dyn System, options: &JobOptions) -> Result<Self, PlanningError> {
        Ok(Self {
            system,
            site: site::named_by(system, options)?,
            slurm_answer: SlurmAnswer::NotAsked,
            allocation: registry::current_allocation(system)?,
            loader: Loader::new(system),
            programs: Programs::new(),
            launcher_path: options.launch.launcher_path.clone(),
            mpi_on_path: OnceCell::new(),
            machines: OncePer::default(),
            rankfiles: OncePer::default(),
            orderers: OncePer::default(),
            is_imagined: false,
        })
    }

    /// As it would be in a job with this `allocation`, for machines that the caller has read.
    pub fn inside(&self, allocation: Option<Allocation>, programs: Programs) -> Self {
        Self {
            system: self.system,
            site: self.site.clone(),
            slurm_answer: SlurmAnswer::NotAsked,
            allocation,
            loader: Loader::new(self.system),
            programs,
            launcher_path: None,
            mpi_on_path: self.mpi_on_path.clone(),
            machines: OncePer::default(),
            rankfiles: OncePer::default(),
            orderers: OncePer::default(),
            is_imagined: true,
        }
    }

    /// The machine that `options` name, with only the CPUs that they allow.
    pub fn machine(&self, options: &NodeOptions) -> Result<Rc<Machine>, PlanningError> {
        let source = &options.topology;
        let mut whole = self.machines.get(source, || self.read_machine(source.as_deref()))?;
        if options.rank_cpus.is_some() && whole.topology.numbering == Numbering::Logical {
            Rc::make_mut(&mut whole).topology.numbering = Numbering::Overruled;
        }
        if let Some(gpus) = options.node_gpus.filter(|_| whole.topology.gpus.is_empty()) {
            let topology = whole.topology.clone().with_counted_gpus(gpus, self.gpu_vendor(options));
            whole = Rc::new(Machine { name: whole.name.clone(), topology });
        }
        let Some(allowed) = &options.allowed_cpus else { return Ok(whole) };
        let (name, topology) = (whole.name.clone(), whole.topology.restricted(allowed));
        if topology.pus.is_empty() {
            return Err(PlanningError::NothingAllowed { allowed: allowed.clone(), machine: name });
        }
        Ok(Rc::new(Machine { name, topology }))
    }

    /// Of GPUs that are only counted.
    fn gpu_vendor(&self, options: &NodeOptions) -> Vendor {
        let partition = self.site.as_ref().zip(options.partition.as_ref());
        let partition = partition.and_then(|(site, name)| site.partitions.get(name));
        let mut kinds = partition.into_iter().flat_map(|partition| partition.each_kind());
        let own =
            kinds.find(|kind| kind.topology == options.topology && kind.gpus == options.node_gpus);
        Vendor::of_model(own.and_then(|kind| kind.gpu_types.as_ref()?.first()).map_or("", |it| it))
    }

    fn read_machine(&self, source: Option<&str>) -> Result<Rc<Machine>, TopologyError> {
        let (name, topology) = match source {
            Some(source) => (topology::machine_name(source), topology::load(self.system, source)?),
            None => (Machine::THIS_HOST.into(), topology::this_host(self.system)?),
        };
        Ok(Rc::new(Machine { name, topology }))
    }

    /// For a caller that has already read the file that `--topology source` names.
    pub fn remember_machine(&self, source: &str, topology: Topology) {
        let name = topology::machine_name(source);
        self.machines.set(Some(source.into()), Rc::new(Machine { name, topology }));
    }

    fn rankfile(&self, path: &PathBuf, ranks: Option<u32>) -> Result<IntendedRanks, RankfileError> {
        let text =
            self.rankfiles.get(path, || files::read_list(self.system, path).map(Rc::from))?;
        IntendedRanks::parse(&text, path, ranks)
    }

    pub fn mpi_on_path(&self) -> Option<Mpi> {
        *self.mpi_on_path.get_or_init(|| {
            let found = match &self.launcher_path {
                Some(path) => installed::at(self.system, path),
                None => installed::on_path(self.system, None),
            };
            found.map(|found| found.mpi)
        })
    }

    /// The MPI that the job names or implies, else the one on PATH.
    pub fn mpi_of(&self, job: &Job) -> Option<Mpi> {
        let implied = NamedLauncher::of(&job.options.launch).and_then(NamedLauncher::library);
        job.mpi.or(implied.map(Mpi::newest)).or_else(|| self.mpi_on_path())
    }

    /// Nothing unless one of `machines` is this host.
    fn local_host(&self, machines: &[Rc<Machine>]) -> Option<LocalHost> {
        machines.iter().any(|machine| machine.name == Machine::THIS_HOST).then(|| LocalHost {
            name: self.system.host_name(),
            submits_jobs: registry::SCHEDULERS
                .iter()
                .filter_map(|scheduler| scheduler.submit_command())
                .any(|name| self.system.find_program(Path::new(name)).is_some()),
        })
    }

    pub fn resolve(&self, options: JobOptions) -> Result<Job, PlanningError> {
        self.resolve_for(options, &self.programs)
    }

    fn resolve_for(&self, options: JobOptions, programs: &Programs) -> Result<Job, PlanningError> {
        // One program's training numbers say nothing about a world of several.
        let work = match programs.as_slice() {
            [Some(only)] => ProgramWork {
                work: only.work.clone(),
                is_set_up: only.training.as_ref().is_some_and(|it| it.is_set_up),
            },
            _ => ProgramWork::default(),
        };
        let inputs = self.loader.load(options)?.with_work(work);
        let job = Job::resolve(inputs, self.site.as_ref(), self.allocation.as_ref())?;
        let refusing = programs
            .iter()
            .positions(|program| program.as_ref().is_some_and(|it| it.threads.refuses_variable));
        Ok(Job { own_thread_counts: refusing.collect(), ..job })
    }

    pub fn plan(&self, options: JobOptions) -> Result<Subject, PlanningError> {
        self.in_order(self.place_for(options, &self.programs)?)
    }

    /// In plain order, which is enough to try a fix.
    fn place_for(
        &self,
        options: JobOptions,
        programs: &Programs,
    ) -> Result<Subject, PlanningError> {
        let job = self.resolve_for(options, programs)?;
        let machines: Vec<_> =
            job.groups.iter().map(|group| self.machine(&group.options)).try_collect()?;
        Ok(Subject { programs: programs.clone(), ..self.place_on(job, machines)? })
    }

    /// `machines` has one for each of the job's node groups.
    pub fn plan_on(&self, job: Job, machines: Vec<Rc<Machine>>) -> Result<Subject, PlanningError> {
        self.in_order(self.place_on(job, machines)?)
    }

    /// With the ranks in the order that suits the job's traffic, if it has any.
    fn in_order(&self, mut subject: Subject) -> Result<Subject, PlanningError> {
        if let Some(traffic) = subject.job.traffic.clone() {
            self.add_traffic(&mut subject, &traffic)?;
            subject.put_in_order();
        }
        Ok(subject)
    }

    /// Gives a subject that has a plan its `traffic`, and leaves its order as it is.
    pub fn add_traffic(
        &self,
        subject: &mut Subject,
        traffic: &Rc<Traffic>,
    ) -> Result<(), traffic::Misfit> {
        let Some(ranks) = subject.plan().map(Plan::rank_count) else { return Ok(()) };
        let orderer = self.orderers.get(&(traffic.to_string(), ranks), || {
            traffic.fits(ranks).map(|()| Rc::new(Orderer::new(traffic.clone(), ranks)))
        })?;
        let switches = self.switches_of(&subject.hosts).unwrap_or_default();
        subject.traffic = Some(JobTraffic::new(orderer, switches));
        Ok(())
    }

    fn switches_of(&self, hosts: &[Host]) -> Option<Vec<u32>> {
        let is_slurms = match &self.allocation {
            Some(allocation) => allocation.scheduler == slurm::NAME,
            None => matches!(self.slurm_answer, SlurmAnswer::Heard { .. }),
        };
        // Between two nodes there is nothing to choose.
        let is_asked = is_slurms && !self.is_imagined && hosts.len() > 2;
        is_asked.then(|| slurm::switches_of(self.system, hosts))?
    }

    fn place_on(&self, job: Job, machines: Vec<Rc<Machine>>) -> Result<Subject, PlanningError> {
        let (placed, named) = match &job.options.rankfile {
            Some(path) => {
                let rankfile = self.rankfile(path, job.ranks)?;
                (
                    with_devices(rankfile.plan(&machines[0], job.groups[0].shape.unit), &job),
                    rankfile.hosts,
                )
            }
            None => match place(&job, &machines) {
                Ok((plan, hosts)) => (Ok(plan), hosts),
                Err(PlaceError::Misfit(misfit)) => (Err(misfit), Vec::new()),
                Err(PlaceError::Request(error)) => return Err(error.into()),
            },
        };
        self.subject(job, machines, placed, named)
    }

    /// The job with its machines, for a caller that places it in many ways.
    pub fn unplaced(&self, options: JobOptions) -> Result<Subject, PlanningError> {
        let job = self.resolve(options)?;
        let machines = job.groups.iter().map(|group| self.machine(&group.options)).try_collect()?;
        self.subject(job, machines, Err(Misfit::NotPlaced), Vec::new())
    }

    /// A plan that was made earlier, for the job that `options` describe now.
    pub fn adopt(&self, options: JobOptions, plan: Plan) -> Result<Subject, PlanningError> {
        self.adopt_for(options, plan, self.programs.clone())
    }

    /// The same, for other programs than the planner's own.
    pub fn adopt_for(
        &self,
        options: JobOptions,
        plan: Plan,
        programs: Programs,
    ) -> Result<Subject, PlanningError> {
        let job = self.resolve_for(options, &programs)?;
        Ok(Subject { programs, ..self.subject(job, plan.machines.clone(), Ok(plan), Vec::new())? })
    }

    /// The site's, and no findings with the `ignored` codes.
    pub fn severities(&self, ignored: &[Code]) -> Severities {
        self.site.as_ref().map(|site| site.severities.clone()).unwrap_or_default().ignoring(ignored)
    }

    /// Every finding about `subject`, with the nearest fixes that this planner has tried.
    pub fn findings(&self, subject: &Subject) -> Vec<Finding> {
        let mut findings = self.findings_with_every_fix(subject);
        findings.iter_mut().for_each(|finding| finding.fixes.truncate(Fix::MOST));
        findings
    }

    /// For a caller that can use only some of the fixes.
    pub fn findings_with_every_fix(&self, subject: &Subject) -> Vec<Finding> {
        let replan = |options| {
            let other = self.place_for(options, &subject.programs).ok();
            other.filter(|other| suits_traffic(other, subject))
        };
        let mut findings = rules::findings(subject, &replan);
        let machine = |options: &NodeOptions| self.machine(options).ok();
        site::point_to_gpus(self.site.as_ref(), machine, subject, &mut findings);
        findings
    }

    fn subject(
        &self,
        job: Job,
        machines: Vec<Rc<Machine>>,
        placed: Result<Plan, Misfit>,
        named: Vec<Host>,
    ) -> Result<Subject, PlanningError> {
        let hosts = match &placed {
            Ok(plan) if plan.copies > 1 && !named.is_empty() => named,
            Ok(plan) => bind_hosts(&job, plan, named)?,
            Err(_) => Vec::new(),
        };
        let carrier = if job.options.launch.preloads() { Carrier::Preload } else { Carrier::Mpi };
        let subject = Subject {
            known_mpi: if job.options.depends_on_mpi() { self.mpi_of(&job) } else { job.mpi },
            local_host: self.local_host(&machines),
            job,
            machines,
            placed,
            hosts,
            is_binding_unknown: false,
            world_ranks: None,
            programs: self.programs.clone(),
            threads: HashMap::new(),
            runs_here: false,
            carrier,
            traffic: None,
        };
        if let Some(split) = subject.job.options.work.split {
            predict::is_offered(split, subject.mpi())?;
        }
        Ok(subject)
    }
}

/// A fix may not change the number of ranks that a grid or a matrix is for.
fn suits_traffic(fixed: &Subject, original: &Subject) -> bool {
    let [ranks, before] = [fixed, original].map(|it| it.plan().map(Plan::rank_count));
    let both = ranks.zip(fixed.job.traffic.as_ref());
    ranks == before || both.is_none_or(|(ranks, traffic)| ranks == traffic.rank_count())
}

/// Copies choose among the hosts, and name those that they take.
fn place(job: &Job, machines: &[Rc<Machine>]) -> Result<(Plan, Vec<Host>), PlaceError> {
    match job.options.copy_count() {
        1 => Ok((place::place(job, machines)?, Vec::new())),
        _ => place::place_copies(job, machines),
    }
}

fn with_devices(plan: Result<Plan, Misfit>, job: &Job) -> Result<Plan, Misfit> {
    // Such a program may ask its launcher for the local rank.
    let keeps_numbers = job.picks_gpu_by_local_rank() || job.visible_gpus() == GpuVisibility::All;
    let mut plan = if keeps_numbers { plan? } else { plan?.with_shared_layouts() };
    for layout in &mut plan.layouts {
        place::attach_devices(&plan.machines[0].topology, &job.groups[0].shape, &mut layout.ranks)?;
    }
    Ok(plan)
}
