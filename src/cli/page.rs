//! The launch lines of `plan --format html`.

use rankplan_emit::{Header, HeaderOptions, PreloadLibrary, Script, Start};
use rankplan_launchers::write::{Hosts, Target};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::job::Site;
use rankplan_model::quoting;
use rankplan_model::release::{Library, Mpi};
use rankplan_planner::Subject;
use rankplan_render::html::LaunchText;

use super::job;

pub fn launches(subject: &Subject, site: Option<&Site>) -> Vec<LaunchText> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let text = |(launcher, mpi): (NamedLauncher, Mpi)| {
        let is_local = plan.node_count() == 1 && launcher.scheduler().is_none();
        let hosts = match job::hosts(subject) {
            Hosts::Unknown if !is_local => Hosts::Pending,
            hosts => hosts,
        };
        let mpi_plugin = launcher.writer(Some(mpi)).mpi_plugin(subject.job.mpi, site, None);
        let executable = subject.job.options.launch.launcher_path.as_deref();
        let target = Target { plan, mpi, executable, hosts, mpi_plugin, can_wrap: true };
        LaunchText {
            launcher: launcher.other().map_or(mpi.title(), |_| launcher.to_string()),
            line: line(launcher, &target),
            script: script(launcher, target, subject, site).map_err(|cause| cause.to_string()),
        }
    };
    ways(subject, site).into_iter().map(text).collect()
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

fn line(launcher: NamedLauncher, target: &Target) -> Option<String> {
    let line = launcher.launch_line(target).ok()?;
    if line.ranks_bind_themselves || target.plan.program_count() > 1 {
        return None;
    }
    let file = line.placeholder();
    let variables =
        line.environment(&file).map(|(name, value)| format!("{name}={} ", quoting::quote(&value)));
    Some(format!("{}{} PROGRAM", variables.collect::<String>(), quoting::join(line.words(&file))))
}

fn script(
    launcher: NamedLauncher,
    mut target: Target,
    subject: &Subject,
    site: Option<&Site>,
) -> Result<String, Box<dyn std::error::Error>> {
    let programs: Vec<_> = match target.plan.program_count() {
        1 => vec![vec!["PROGRAM".to_owned()]],
        several => (0..several).map(|program| vec![format!("PROGRAM{program}")]).collect(),
    };
    let header = Header::new(HeaderOptions::default(), launcher, &target, &subject.job, site)?;
    header.vet(&target, &subject.job)?;
    if let Some(refusal) = header.findings.iter().find(|finding| finding.is_error()) {
        return Err(refusal.message.clone().into());
    }
    if header.scheduler.0.is_some() && matches!(target.hosts, Hosts::Unknown) {
        target.hosts = Hosts::Pending;
    }
    let mut text = Vec::new();
    let options = &subject.job.options.launch;
    let found = || crate::run::library::find(subject.known_mpi, &[""; 0]);
    let library = options.preloads().then(|| found().unwrap_or(PreloadLibrary::placeholder()));
    let (job, library) = (&subject.job, library.as_ref());
    let start = Start { launcher, target, header: &header, job, site, library };
    Script::new(start, subject, &programs, &[])?.write(&mut text)?;
    Ok(String::from_utf8(text)?)
}
