//! The launch lines that `plan` shows: those that `script` would write.

use std::error::Error;

use itertools::Itertools;
use rankplan_emit::{Header, HeaderOptions, Launch, PreloadLibrary, Renumbering, Script, Start};
use rankplan_launchers::write::{Hosts, Target};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::finding::Finding;
use rankplan_model::job::Site;
use rankplan_model::quoting::{self, quote};
use rankplan_model::release::{Library, Mpi};
use rankplan_planner::Subject;
use rankplan_render::html::LaunchText;
use rankplan_render::launch::LaunchSummary;

use super::job;

const THREAD_COUNT: &str = "OMP_NUM_THREADS";

/// For the job's launcher, else its site's, else mpirun. Nothing if no script could be written.
pub fn summary(subject: &Subject, site: Option<&Site>) -> Option<LaunchSummary> {
    with_start(usual_launcher(subject, site), subject.mpi(), subject, site, summarise).ok()
}

/// What that launch would cost the job.
pub fn drawback(subject: &Subject, site: Option<&Site>) -> Option<Finding> {
    subject.plan().filter(|plan| !plan.order.fills_nodes_in_turn())?;
    let launcher = usual_launcher(subject, site);
    with_start(launcher, subject.mpi(), subject, site, |start| Ok(start.drawback())).ok()?
}

fn usual_launcher(subject: &Subject, site: Option<&Site>) -> NamedLauncher {
    let options = &subject.job.options;
    let of_site = || job::site_launcher(options, site, None).ok().flatten();
    NamedLauncher::of(&options.launch).or_else(of_site).unwrap_or_default()
}

pub fn for_page(subject: &Subject, site: Option<&Site>) -> Vec<LaunchText> {
    let text = |(launcher, mpi): (NamedLauncher, Mpi)| {
        let both = |start: Start| Ok((summarise(start)?, script(start, subject)?));
        let (summary, script) = match with_start(launcher, mpi, subject, site, both) {
            Ok((summary, script)) => (Some(summary), Ok(script)),
            Err(cause) => (None, Err(cause.to_string())),
        };
        LaunchText {
            launcher: launcher.other().map_or(mpi.title(), |_| launcher.to_string()),
            line: summary.and_then(|summary| summary.lines()).map(|lines| lines.join("\n")),
            script,
        }
    };
    ways(subject, site).into_iter().filter(|_| subject.plan().is_some()).map(text).collect()
}

/// The launcher and the MPI that the job or its centre names, else the common ones.
fn ways(subject: &Subject, site: Option<&Site>) -> Vec<(NamedLauncher, Mpi)> {
    let (job, mpirun) = (&subject.job, |mpi| (NamedLauncher::Mpirun, mpi));
    let of_scheduler = |mpi| Some((NamedHeader::usual().launcher()?, mpi));
    let centre = site.filter(|site| site.launcher.is_some());
    let of_centre = || job::site_launcher(&job.options, centre, None).ok().flatten();
    match NamedLauncher::of(&job.options.launch).or_else(of_centre) {
        Some(launcher) => vec![(launcher, subject.mpi())],
        // The splits were predicted for mpirun, and differ under other launchers.
        None if job.options.work.split.is_some() || job.options.launch.launcher_path.is_some() => {
            vec![mpirun(subject.mpi())]
        }
        None if job.mpi.is_some() => {
            [mpirun(subject.mpi())].into_iter().chain(of_scheduler(subject.mpi())).collect()
        }
        None => Mpi::typical(Library::OpenMpi)
            .chain([Mpi::newest(Library::Mpich)])
            .map(mpirun)
            .chain(of_scheduler(Mpi::newest(Library::OpenMpi)))
            .collect(),
    }
}

fn with_start<T>(
    launcher: NamedLauncher,
    mpi: Mpi,
    subject: &Subject,
    site: Option<&Site>,
    write: impl FnOnce(Start) -> Result<T, Box<dyn Error>>,
) -> Result<T, Box<dyn Error>> {
    let (job, plan) = (&subject.job, subject.plan().ok_or("the job does not fit")?);
    let (options, writer) = (&job.options.launch, launcher.writer(Some(mpi)));
    let hosts = match job::hosts(subject) {
        Hosts::Granted(_) => Hosts::Pending,
        Hosts::Unknown if plan.node_count() > 1 || launcher.scheduler().is_some() => Hosts::Pending,
        hosts => hosts,
    };
    // A centre's MPI may have no mpirun.
    let mpi = writer.library().filter(|&own| own != mpi.library).map_or(mpi, Mpi::newest);
    let (mpi_plugin, executable) =
        (writer.mpi_plugin(job.mpi, site, None), options.launcher_path.as_deref());
    let renumbering = Renumbering::of(plan, Some(mpi), job);
    let renumbering = renumbering.as_ref();
    let target = Target { plan, mpi, executable, hosts, mpi_plugin, can_wrap: true };
    let mut target = Renumbering::tasks_of(renumbering, target);

    let header = &Header::new(HeaderOptions::default(), launcher, &target, job, site)?;
    header.vet(&target, job)?;
    if let Some(refusal) = header.findings.iter().find(|finding| finding.is_error()) {
        return Err(refusal.message.clone().into());
    }
    if header.scheduler.0.is_some() && matches!(target.hosts, Hosts::Unknown) {
        target.hosts = Hosts::Pending;
    }
    let found = || crate::run::library::find(subject.known_mpi, &[""; 0]);
    let library = options.preloads().then(|| found().unwrap_or(PreloadLibrary::placeholder()));
    write(Start { launcher, target, header, job, site, library: library.as_ref(), renumbering })
}

fn summarise(start: Start) -> Result<LaunchSummary, Box<dyn Error>> {
    let (target, launch) = (&start.target, Launch::new(start, &[])?);
    let (line, file) = (&launch.line, launch.line.placeholder());
    let threads = launch.wrapper.variables().into_iter().find(|(name, _)| name == THREAD_COUNT);
    let forwarding = launch.forwarding(threads.iter().map(|(name, _)| name.clone()).collect());
    let own =
        line.environment(&file).map(|(name, value)| (name.into(), quote(&value).into_owned()));
    let variables = threads
        .into_iter()
        .chain(rankplan_emit::safety_variables(target))
        .chain(own)
        .map(|(name, value)| format!("{name}={value}"));
    let words = quoting::join(line.words(&file).chain(forwarding).chain(["PROGRAM".into()]));
    let is_whole = start.renumbering.is_none()
        && !line.ranks_bind_themselves
        && target.plan.program_count() == 1
        && target.plan.copies == 1;
    Ok(LaunchSummary {
        launcher: match start.launcher.other() {
            Some(_) => start.launcher.to_string(),
            None if line.is_plain => target.mpi.library.to_string(),
            None => target.mpi.title(),
        },
        directives: start.header.lines(target)?,
        command: is_whole.then(|| variables.chain([words]).join(" ")),
        plain: line.is_plain,
        complete: is_whole
            && line.attachment.is_none()
            && launch.wrapper.is_optional()
            && (line.binds_gpus || !target.has_gpus()),
    })
}

fn script(start: Start, subject: &Subject) -> Result<String, Box<dyn Error>> {
    let programs: Vec<_> = match start.target.plan.program_count() {
        1 => vec![vec!["PROGRAM".to_owned()]],
        several => (0..several).map(|program| vec![format!("PROGRAM{program}")]).collect(),
    };
    let mut text = Vec::new();
    Script::new(start, subject, &programs, &[])?.write(&mut text)?;
    Ok(String::from_utf8(text)?)
}
