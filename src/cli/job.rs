//! The `JOB` of every command: flags, a job file or a saved plan.

use std::path::PathBuf;

use itertools::Itertools;
use rankplan_check::Takeover;
use rankplan_launchers::write::{Hosts, Tie};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::finding::Finding;
use rankplan_model::job::{Flags, JobOptions, NodeOptions, Options, Site, read_job_file};
use rankplan_model::plan::{Plan, SavedPlan};
use rankplan_model::release::{Library, Mpi};
use rankplan_model::source::{Environment, Word};
use rankplan_model::system::System;
use rankplan_planner::{Planner, PlanningError, Subject};

use super::error::Error;
use super::output;
use super::saved::Origin;
use crate::flags::AsFlags;
use crate::system::RealSystem;

#[derive(clap::Args, Clone, Debug)]
pub struct JobArgs {
    /// A TOML file whose keys are the long flags; flags win
    #[arg(long, value_name = "FILE", help_heading = "Job")]
    job: Option<PathBuf>,

    /// A plan kept with `plan --save`
    #[arg(long, value_name = "FILE", help_heading = "Job")]
    plan: Option<PathBuf>,

    #[command(flatten)]
    options: AsFlags<JobOptions>,
}

/// A job that has been read, and not planned yet.
pub struct Request {
    pub planner: Planner<'static>,
    pub options: JobOptions,
    pub saved: Option<Plan>,
    origin: Option<Origin>,
    /// The call itself gives a saved plan a grid or a matrix.
    orders_anew: bool,
}

impl JobArgs {
    /// For a job to come, whose nodes Slurm may know.
    pub fn read(&self) -> Result<Request, Error> {
        let mut request = self.read_files()?;
        if request.saved.is_none() {
            ask_slurm(&mut request.planner, &request.options)?;
        }
        if NamedLauncher::of(&request.options.launch).is_some_and(NamedLauncher::is_mpirun) {
            request.use_installed_mpi();
        }
        Ok(request)
    }

    /// Without asking Slurm.
    pub fn read_files(&self) -> Result<Request, Error> {
        let (mut options, launchers) = (self.options.0.clone(), NamedLauncher::choices());
        // The flag may have been given an alias.
        options.launch.launcher = NamedLauncher::of(&options.launch).map(Into::into);
        if let Some(path) = &self.job {
            options = options.or(read_job_file(&RealSystem, path, &launchers)?);
        }
        let Some(path) = &self.plan else {
            let planner = planner(&options)?;
            return Ok(Request { planner, options, saved: None, origin: None, orders_anew: false });
        };
        if let Some(key) = placement_options(&options).given().first() {
            return Err(Error::ChangesSavedPlan(key.flag()));
        }
        let saved = SavedPlan::read(&RealSystem, path)?;
        let (given, orders_anew) = (options.node.clone(), !options.talk.given().is_empty());
        let then = saved
            .options()
            .and_then(|mut job| job.launch.check_launcher(&launchers).map(|()| job))
            .map_err(|cause| Error::SavedJob { path: path.clone(), cause })?;
        options = options.or(then.clone());
        let mut planner = planner(&options)?;
        let origin = Origin::restore(&saved, then, path, &given, &mut planner)?;
        // Fixes plan again, and the file that the machine was read from may be gone. Hosts of
        // several kinds need the site to tell them apart.
        if saved.plan.machines.len() == 1
            || !options.node_group.is_empty()
            || planner.site.is_none()
        {
            let source = options.node.topology.insert(path.to_string_lossy().into_owned());
            if let Some(machine) = saved.plan.machines.first() {
                planner.remember_machine(source, machine.topology.clone());
            }
        }
        origin.settle_partition(&given, &mut options, &planner)?;
        Ok(Request { planner, options, saved: Some(saved.plan), origin: Some(origin), orders_anew })
    }

    /// The flags of the command line itself, where `more` does not displace them.
    pub fn words_with(&self, more: JobOptions) -> Vec<String> {
        let files = [("--job", &self.job), ("--plan", &self.plan)].into_iter();
        let files =
            files.filter_map(|(flag, path)| Some(format!("{flag}={}", path.as_ref()?.display())));
        files.chain(more.or(self.options.0.clone()).to_words()).collect()
    }

    /// The `--launcher` of the command line itself.
    pub fn launcher(&self) -> Option<NamedLauncher> {
        NamedLauncher::of(&self.options.0.launch)
    }

    /// The `-p` of the command line itself.
    pub fn partition(&self) -> Option<&str> {
        self.options.0.node.partition.as_deref()
    }
}

pub fn ask_slurm(planner: &mut Planner, options: &JobOptions) -> Result<(), Error> {
    planner.ask_slurm(options)?;
    Ok(output::findings_aside(planner.slurm_answer.note().as_slice())?)
}

/// Also protects the launcher, which is an input that is never read.
fn planner(options: &JobOptions) -> Result<Planner<'static>, Error> {
    options.launch.launcher_path.iter().for_each(|launcher| RealSystem.protect(launcher));
    Ok(Planner::new(&RealSystem, options)?)
}

/// The options that decide the binding.
fn placement_options(options: &JobOptions) -> JobOptions {
    let node =
        NodeOptions { partition: None, nodelist: None, hostfile: None, ..options.node.clone() };
    let JobOptions { ranks, copies, rankfile, program, node_group, .. } = options.clone();
    JobOptions { node, ranks, copies, rankfile, program, node_group, ..JobOptions::default() }
}

impl Request {
    /// Has the planner apply the rules of the applications among the words after `--`, and takes the
    /// ranks of a torchrun line from it. `variables` are given if the job is to start from here.
    pub fn read_programs(&mut self, words: &[String], variables: Option<Environment>) -> Takeover {
        let (line, is_here) =
            (words.iter().cloned().map(Word::from).collect_vec(), variables.is_some());
        let variables = variables.unwrap_or_default();
        let mut takeover = Takeover::of(&RealSystem, &self.options, &line, variables, is_here);
        takeover.keep_if_needed(&self.options, &self.planner, self.saved.as_ref());
        let words = takeover.command(words);
        let has_several = self.options.program.len() > 1;
        let parts = words.split(|word| has_several && word == ":").filter(|part| !part.is_empty());
        let programs: Vec<_> = parts.map(<[String]>::to_vec).collect();
        self.planner.programs =
            rankplan_check::read_programs(&RealSystem, &programs, &self.options);
        takeover.complete(&mut self.options, &self.planner, self.saved.is_some());
        takeover
    }

    /// For a `command` that is about one MPI job.
    pub fn refuse_copies(&self, command: &'static str) -> Result<(), Error> {
        if self.options.copy_count() > 1 { Err(Error::OneCopyOnly(command)) } else { Ok(()) }
    }

    /// Outside an allocation, copies that name no nodes have only this host to share.
    pub fn keep_copies_here(&mut self) {
        let options = &mut self.options;
        let names_nodes = options.node.lists_hosts() || !options.node_group.is_empty();
        if options.copy_count() > 1 && !names_nodes && self.saved.is_none() {
            options.node.nodes.get_or_insert(1);
        }
    }

    /// For a job that no scheduler gives a launcher.
    pub fn prefer_torchrun(&mut self, takeover: &Takeover) {
        if takeover.is_of_torchrun() {
            let subject = self.plan().ok();
            takeover.choose_launcher(&mut self.options, subject.as_ref().and_then(Subject::plan));
        }
    }

    /// A centre's MPI goes with the centre's launcher, and need not be on this host at all.
    pub fn use_installed_mpi(&mut self) {
        if let Some(centre) = self.planner.site.as_mut().filter(|site| site.is_published()) {
            (centre.mpi, centre.srun_mpi) = (None, None);
        }
    }

    /// For a command that writes a launch line, and so needs the MPI even if no finding does.
    pub fn plan_for_launch(&self) -> Result<Subject, Error> {
        let subject = self.plan()?;
        Ok(Subject { known_mpi: self.planner.mpi_of(&subject.job), ..subject })
    }

    pub fn plan(&self) -> Result<Subject, Error> {
        let Some((plan, origin)) = self.saved.as_ref().zip(self.origin.as_ref()) else {
            return Ok(self.planner.plan(self.options.clone())?);
        };
        let mut subject = self.planner.adopt(self.options.clone(), plan.clone())?;
        origin.admit(&subject, &self.planner)?;
        if let Some(traffic) = subject.job.traffic.clone() {
            self.planner.add_traffic(&mut subject, &traffic).map_err(PlanningError::from)?;
        }
        if self.orders_anew {
            subject.put_in_order();
        }
        Ok(subject)
    }
}

/// For a program, `words`, that starts in a clean environment.
pub fn cut_off(words: &[String], subject: &Subject) -> Option<Finding> {
    rankplan_check::cut_off_program(
        &RealSystem,
        words,
        subject.plan().filter(|_| !words.is_empty())?,
    )
}

/// The launcher of a script whose job names none, if its site has one that will do.
pub fn site_launcher(
    options: &JobOptions,
    site: Option<&Site>,
    header: Option<NamedHeader>,
) -> Result<Option<NamedLauncher>, Error> {
    let Some(site) = site else { return Ok(None) };
    let suits_header = header.and_then(|it| it.0).is_none_or(|it| site.runs(it.name()));
    let launcher = match &site.launcher {
        _ if !suits_header || options.launch.launcher_path.is_some() && site.is_published() => None,
        Some(name) => Some(name.parse().map_err(|_| Error::NoWriter(name.clone()))?),
        None => NamedHeader::at(Some(site)).launcher(),
    };
    let mpi = options.launch.mpi.or(site.mpi);
    let will_do = |launcher: &NamedLauncher| {
        let is_schedulers = matches!(launcher.scheduler(), Some(Tie::PartOf(_)));
        let has_mpirun = mpi.is_none_or(|mpi| mpi.library != Library::Cray);
        // Some MPIs split by hardware only under their own launcher.
        let is_misled = options.wants_order() && mpi.is_some_and(Mpi::orders_best_itself);
        let needs_mpirun =
            is_schedulers && (options.work.split.is_some() || is_misled) && has_mpirun;
        let is_other_mpi = options.launch.mpi.is_some_and(|own| {
            site.mpi.is_some_and(|usual| usual.library != own.library) && !is_schedulers
        });
        !needs_mpirun && !is_other_mpi
    };
    Ok(launcher.filter(will_do))
}

pub fn hosts(subject: &Subject) -> Hosts<'_> {
    match subject.hosts.as_slice() {
        [] => Hosts::Unknown,
        hosts
            if subject.job.hosts_are_allocated
                && subject.job.hosts().take(hosts.len()).eq(hosts) =>
        {
            Hosts::Granted(hosts)
        }
        hosts => Hosts::Listed(hosts),
    }
}

/// The words after `--`. In a job of several programs, `:` parts them.
pub fn programs<T: Clone + PartialEq<str>>(words: &[T], plan: &Plan) -> Result<Vec<Vec<T>>, Error> {
    let wanted = plan.program_count();
    let parts = words.split(|word| wanted > 1 && word == ":").filter(|part| !part.is_empty());
    let programs: Vec<_> = parts.map(<[T]>::to_vec).collect();
    if programs.len() == wanted {
        Ok(programs)
    } else {
        Err(Error::ProgramCount { wanted, given: programs.len() })
    }
}
