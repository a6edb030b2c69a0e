//! From a job and its program to a launch on the nodes that are at hand.

use std::ffi::OsString;
use std::path::Path;

use rankplan_check::Takeover;
use rankplan_emit::{EmitError, PreloadLibrary, Renumbering};
use rankplan_launchers::ChosenLauncher;
use rankplan_launchers::write::{Hosts, Target};
use rankplan_model::finding::Finding;
use rankplan_model::hostlist::Host;
use rankplan_model::once::OncePer;
use rankplan_model::plan::Plan;
use rankplan_planner::{Planner, PlanningError, Subject};

use super::error::Error;
use super::job::{self, Request};
use super::judge::Judge;
use crate::run::library::{self, LibraryError};
use crate::run::{Fit, Fitted, Launch, OnMismatch, Payload, SeenGrants, Settled, copies, linked};
use crate::system::RealSystem;
use crate::workload::Workload;

/// Prepares any number of jobs. It looks for the launcher and asks the nodes only once.
#[derive(Default)]
pub struct Preparer {
    is_dry: bool,
    /// The program's input files are yet to be written, so what they say now is no finding.
    doubts_inputs: bool,
    /// By whether the program splits by hardware.
    launchers: OncePer<bool, ChosenLauncher>,
    grants: SeenGrants,
}

pub struct Prepared {
    pub subject: Subject,
    pub findings: Vec<Finding>,
    /// Nothing if the findings keep the job from starting.
    pub ready: Option<Ready>,
}

pub struct Ready {
    settled: Settled,
    chosen: ChosenLauncher,
    /// One for each copy.
    worlds: Vec<World>,
}

/// One MPI job.
struct World {
    plan: Plan,
    /// Empty if they are not known.
    hosts: Vec<Host>,
    payload: Payload,
    renumbering: Option<Renumbering>,
}

impl Preparer {
    pub fn new(is_dry: bool) -> Self {
        Self { is_dry, ..Self::default() }
    }

    pub fn doubting_inputs(self, doubts_inputs: bool) -> Self {
        Self { doubts_inputs, ..self }
    }

    /// With no `command`, the ranks run `rankplan-mpi`.
    pub fn prepare(
        &self,
        request: &mut Request,
        command: &[OsString],
        judge: &Judge,
    ) -> Result<Prepared, Error> {
        request.use_installed_mpi();
        let words = command.iter().map(|word| word.to_string_lossy().into_owned());
        let words: Vec<_> = words.collect();
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.to_str()?.into())));
        let takeover = request.read_programs(&words, Some(variables.collect()));
        if request.planner.allocation.is_none() {
            request.keep_copies_here();
            request.prefer_torchrun(&takeover);
        }
        let asked = request.planner.resolve(request.options.clone())?;
        let splits = asked.options.work.split.is_some() || command.is_empty();
        let allocation = request.planner.allocation.as_ref();
        let find = || ChosenLauncher::find(&RealSystem, &asked, allocation, splits);
        let chosen = self.launchers.get(&splits, find);
        if let Ok(chosen) = &chosen {
            chosen.record(&mut request.options.launch, asked.mpi);
        }

        if let Some(allocation) = allocation.filter(|_| request.saved.is_none()) {
            allocation.lend_gpu_counts(&mut request.options);
        }
        let fit = Fit {
            planner: &request.planner,
            options: &request.options,
            chosen: chosen.as_ref().ok(),
            seen: &self.grants,
            is_saved: request.saved.is_some(),
            is_dry: self.is_dry,
            starts_runtime: starts_runtime(command),
        };
        let whole = match request.plan() {
            // The machine may be a login node, which says nothing of the allocation's nodes.
            Err(Error::Planning(error @ PlanningError::Request(_))) if allocation.is_some() => {
                Err(error)
            }
            whole => Ok(whole?),
        };
        let Fitted { subject, settled, mut findings } = fit.apply(whole)?;
        findings.extend(takeover.findings(subject.plan()));
        findings.extend(job::cut_off(&takeover.command(&words), &subject));
        findings.retain(|it| !self.doubts_inputs || it.file().is_none());
        // An error in the job matters more than a missing launcher.
        let Some(settled) = settled.filter(|_| judge.passes(&findings)) else {
            return Ok(Prepared { subject, findings, ready: None });
        };
        let chosen = chosen?;
        findings.extend(chosen.notes(&asked));
        if settled.plan.ranks_per_copy() > 1 {
            findings.extend(linked::of_other_mpi(&chosen.path, command));
        }

        let preloads = subject.job.options.launch.preloads();
        let library = preloads.then(|| self.library(&chosen, command)).transpose()?;
        let world = |(number, (plan, hosts))| {
            let payload = self.payload(command, &subject, &plan, &chosen, &takeover)?;
            let mut payload = Payload { library: library.clone(), ..payload };
            if let Some(copies) = subject.job.options.copies {
                payload = payload.numbered(number, copies);
            }
            let renumbering = Renumbering::of(&plan, chosen.mpi, &subject.job);
            Ok(World { plan, hosts, payload, renumbering })
        };
        let worlds = (0..).zip(worlds(&settled.plan, &subject.hosts)).map(world);
        let worlds = worlds.collect::<Result<_, Error>>()?;
        let ready = Some(Ready { settled, chosen, worlds });
        Ok(Prepared { subject, findings, ready })
    }

    /// A dry run does not need it to be installed.
    fn library(
        &self,
        chosen: &ChosenLauncher,
        command: &[OsString],
    ) -> Result<PreloadLibrary, LibraryError> {
        match library::find(chosen.mpi, command) {
            Err(LibraryError::Missing { .. }) if self.is_dry => Ok(PreloadLibrary::placeholder()),
            found => found,
        }
    }

    fn payload(
        &self,
        command: &[OsString],
        subject: &Subject,
        plan: &Plan,
        chosen: &ChosenLauncher,
        takeover: &Takeover,
    ) -> Result<Payload, Error> {
        // The nodes may not see the framework's configuration, so what it said is written out.
        let work = subject.job.work.clone();
        let preload = subject.job.options.launch.preloads();
        let workload = Workload { plan: plan.clone(), launcher: chosen.launcher, preload, work };
        if command.is_empty() {
            return Ok(Payload::runtime(&workload, self.is_dry)?);
        }
        let variables = if starts_runtime(command) { workload.variables() } else { Vec::new() };
        let programs = job::programs(&takeover.command(command), plan)?;
        Ok(Payload { programs, variables, library: None, copy: None })
    }
}

/// The plan and the hosts of each copy.
fn worlds(plan: &Plan, hosts: &[Host]) -> Vec<(Plan, Vec<Host>)> {
    if plan.copies == 1 {
        return vec![(plan.clone(), hosts.to_vec())];
    }
    let named =
        |nodes: &[u32]| nodes.iter().filter_map(|&it| hosts.get(it as usize).cloned()).collect();
    plan.each_copy().map(|copy| (copy.plan, named(&copy.nodes))).collect()
}

fn starts_runtime(command: &[OsString]) -> bool {
    command.first().is_none_or(|program| Path::new(program).ends_with(Workload::PROGRAM))
}

impl Prepared {
    /// The launch of a job without copies unless it is refused, and all the findings.
    pub fn launch<'a>(
        &'a self,
        planner: &'a Planner,
        on_mismatch: OnMismatch,
        judge: &Judge,
    ) -> (Option<Launch<'a>>, Vec<Finding>) {
        let (launches, findings) = self.launches(planner, on_mismatch, judge);
        (launches.into_iter().next(), findings)
    }

    /// A launch for each copy unless the job is refused, and all the findings.
    pub fn launches<'a>(
        &'a self,
        planner: &'a Planner,
        on_mismatch: OnMismatch,
        judge: &Judge,
    ) -> (Vec<Launch<'a>>, Vec<Finding>) {
        let Self { subject, findings, ready } = self;
        let launches = ready.as_ref().map(|ready| ready.launches(subject, planner, on_mismatch));
        match launches.unwrap_or(Ok(Vec::new())) {
            Ok(launches) => {
                // Copies are alike, so one that has warnings speaks for all.
                let warnings = launches.iter().map(|it| &it.warnings).find(|it| !it.is_empty());
                let findings = [findings.as_slice(), warnings.map_or(&[], Vec::as_slice)].concat();
                (if judge.passes(&findings) { launches } else { Vec::new() }, findings)
            }
            Err(limit) => (Vec::new(), [&[limit.into()], findings.as_slice()].concat()),
        }
    }
}

impl Ready {
    fn launches<'a>(
        &'a self,
        subject: &'a Subject,
        planner: &'a Planner,
        on_mismatch: OnMismatch,
    ) -> Result<Vec<Launch<'a>>, EmitError> {
        let Self { settled, chosen, worlds } = self;
        let hosts = match job::hosts(subject) {
            Hosts::Granted(hosts)
                if settled.pins_hosts && !chosen.writer().properties().reorders_hosts =>
            {
                Hosts::Listed(hosts)
            }
            hosts => hosts,
        };
        let whole = chosen.target(&RealSystem, &settled.plan, hosts, planner.site.as_ref());
        if worlds.len() > 1 {
            copies::vet(chosen.launcher, &whole, planner.allocation.as_ref())?;
        }
        let launch = |world: &'a World| {
            let hosts = match hosts {
                Hosts::Granted(_) => Hosts::Granted(&world.hosts),
                Hosts::Listed(_) => Hosts::Listed(&world.hosts),
                unnamed => unnamed,
            };
            let (renumbering, target) =
                (world.renumbering.as_ref(), Target { plan: &world.plan, hosts, ..whole });
            let launch = Launch::new(
                chosen.launcher,
                Renumbering::tasks_of(renumbering, target),
                &subject.job,
                planner,
                &settled.is_proven,
                world.payload.clone(),
                on_mismatch,
            );
            Ok(launch?.renumbered_by(renumbering))
        };
        worlds.iter().map(launch).collect()
    }
}
