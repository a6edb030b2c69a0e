//! A plan with its launcher and its header: all that a script is written from.

use rankplan_emit::{Header, PreloadLibrary, Renumbering, Start};
use rankplan_launchers::write::{Hosts, Target};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::job::Site;
use rankplan_model::plan::Plan;
use rankplan_planner::Subject;

use crate::cli::error::Error;
use crate::cli::header::HeaderArgs;
use crate::cli::job;
use crate::run::library;

pub struct Planned<'a> {
    target: Target<'a>,
    renumbering: Option<Renumbering>,
    pub header: Header,
    launcher: NamedLauncher,
    subject: &'a Subject,
    site: Option<&'a Site>,
    library: Option<PreloadLibrary>,
}

impl<'a> Planned<'a> {
    /// `plan` is the subject's, and `scheduler` that of the header if it is settled.
    pub fn new(
        asked: &HeaderArgs,
        command: &[String],
        subject: &'a Subject,
        plan: &'a Plan,
        site: Option<&'a Site>,
        launcher: NamedLauncher,
        scheduler: Option<NamedHeader>,
    ) -> Result<Self, Error> {
        let (options, mpi) = (&subject.job.options.launch, subject.known_mpi);
        let mut target = Target {
            plan,
            mpi: subject.mpi(),
            executable: options.launcher_path.as_deref(),
            hosts: job::hosts(subject),
            mpi_plugin: launcher.writer(mpi).mpi_plugin(mpi, site, None),
            can_wrap: true,
        };
        let renumbering = Renumbering::of(plan, mpi, &subject.job);
        let tasks = Renumbering::tasks_of(renumbering.as_ref(), target);
        let header = Header::new(asked.options(scheduler), launcher, &tasks, &subject.job, site)?;
        let is_scheduled = header.scheduler.0.is_some() || launcher.scheduler().is_some();
        if matches!(target.hosts, Hosts::Unknown) && (is_scheduled || plan.node_count() > 1) {
            target.hosts = Hosts::Pending;
        }
        let library = options.preloads().then(|| library::find(mpi, command)).transpose()?;
        Ok(Self { target, renumbering, header, launcher, subject, site, library })
    }

    /// Whether the script needs an allocation that neither it nor its launcher asks for.
    pub fn lacks_nodes(&self) -> bool {
        matches!(self.target.hosts, Hosts::Pending)
            && self.header.scheduler.0.is_none()
            && self.launcher.scheduler().is_none()
    }

    pub fn start(&self) -> Start<'_> {
        let Self { target, launcher, site, .. } = *self;
        let (header, job, library) = (&self.header, &self.subject.job, self.library.as_ref());
        let renumbering = self.renumbering.as_ref();
        let target = Renumbering::tasks_of(renumbering, target);
        Start { launcher, target, header, job, site, library, renumbering }
    }
}
