//! The launch lines of `plan --format html`.

use rankplan_emit::{Header, HeaderKind, Hosts, Script, Submission, Target};
use rankplan_model::quoting;
use rankplan_model::release::{Launcher, Library, Mpi};
use rankplan_planner::Subject;
use rankplan_render::html::LaunchText;

use super::job;
use crate::run::srun_plugin;

/// For the launcher and the MPI that the job names, else for the common ones.
pub fn launches(subject: &Subject, site_plugin: Option<&str>) -> Vec<LaunchText> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let options = &subject.job.options.launch;
    let ways = match options.launcher {
        Some(launcher) => vec![(launcher, subject.mpi())],
        // The splits were predicted for mpirun, and differ under srun.
        None if subject.job.options.work.split.is_some() || options.launcher_path.is_some() => {
            vec![(Launcher::Mpirun, subject.mpi())]
        }
        None if subject.job.mpi.is_some() => {
            vec![(Launcher::Mpirun, subject.mpi()), (Launcher::Srun, subject.mpi())]
        }
        None => Mpi::typical(Library::OpenMpi)
            .chain([Mpi::newest(Library::Mpich)])
            .map(|mpi| (Launcher::Mpirun, mpi))
            .chain([(Launcher::Srun, Mpi::newest(Library::OpenMpi))])
            .collect(),
    };
    let target = |(launcher, mpi)| {
        let is_local =
            plan.node_count() == 1 && matches!(launcher, Launcher::Mpirun | Launcher::Intel);
        let hosts = match job::hosts(subject) {
            Hosts::Unknown if !is_local => Hosts::Pending,
            hosts => hosts,
        };
        let srun_mpi = site_plugin.or_else(|| srun_plugin(subject.job.mpi?, None));
        let executable = options.launcher_path.as_deref();
        Target { plan, launcher, mpi, executable, hosts, srun_mpi, can_wrap: true }
    };
    let text = |target: Target| LaunchText {
        launcher: match target.launcher {
            Launcher::Mpirun => target.mpi.title(),
            other => other.to_string(),
        },
        line: line(&target),
        script: script(target, subject).map_err(|cause| cause.to_string()),
    };
    ways.into_iter().map(target).map(text).collect()
}

fn line(target: &Target) -> Option<String> {
    let line = target.launch_line().ok()?;
    if line.ranks_bind_themselves || target.plan.program_count() > 1 {
        return None;
    }
    let file = line.attachment.as_ref().map(|file| file.name().to_uppercase()).unwrap_or_default();
    let variables = line
        .variables
        .iter()
        .map(|(name, value)| format!("{name}={} ", quoting::quote(&value.with_path(&file))));
    let words = quoting::join(line.words.iter().map(|word| word.with_path(&file)));
    Some(format!("{}{words} PROGRAM", variables.collect::<String>()))
}

fn script(mut target: Target, subject: &Subject) -> Result<String, Box<dyn std::error::Error>> {
    let programs: Vec<_> = match target.plan.program_count() {
        1 => vec![vec!["PROGRAM".to_owned()]],
        several => (0..several).map(|program| vec![format!("PROGRAM{program}")]).collect(),
    };
    let header = Header::new(
        Submission::default(),
        &subject.job,
        target.plan,
        &subject.hosts,
        target.launcher,
        false,
    )?;
    if let Some(refusal) = header.refusal() {
        return Err(refusal.message.into());
    }
    if header.kind != HeaderKind::None && matches!(target.hosts, Hosts::Unknown) {
        target.hosts = Hosts::Pending;
    }
    let mut text = Vec::new();
    let options = &subject.job.options.launch;
    let library =
        options.preloads().then(|| crate::run::library::find(subject.known_mpi, &[""; 0]).ok());
    Script::new(target, &header, &subject.job, &programs)?
        .loading(library.flatten())
        .write(&mut text)?;
    Ok(String::from_utf8(text)?)
}
