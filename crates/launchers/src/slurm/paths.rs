//! The files and folders that sbatch's and srun's options name.

use rankplan_model::source::{Text, Word};

use super::options::Opt;
use super::release::Release;
use super::sbatch_call::SbatchCall;
use super::settings::Settings;
use super::srun_call::Context;
use crate::call::Call;
use crate::scheduler::Submission;
use crate::surroundings::Cluster;

#[derive(Default)]
pub struct Paths {
    pub folder: Option<Text>,
    pub input: Option<Text>,
    /// With their patterns, such as `%j`.
    pub output: Option<Text>,
    pub error: Option<Text>,
    /// Slurm creates the folders of those two.
    pub makes_folders: bool,
    /// All the caller's variables are handed on.
    pub exports_all: bool,
    /// It waits for another job.
    pub follows_job: bool,
}

pub struct StepPaths {
    pub paths: Paths,
    /// The value of `--mpi`, or of the variable that stands for it.
    pub mpi_plugin: Option<Text>,
    /// The words after the options. None if those cannot be read, or name a file of programs.
    pub program: Vec<Word>,
}

impl Paths {
    fn of(settings: &Settings, cluster: &Cluster) -> Self {
        let value = |name| settings.passed_over(name).cloned();
        // These words stand for tasks, or for no file.
        let is_file = |path: &Text| {
            !["all", "none"].contains(&path.shown().to_lowercase().as_str())
                && path.shown().parse::<u32>().is_err()
        };
        let file = |name| value(name).filter(is_file);
        let has_all =
            |list: &Text| list.shown().split(',').any(|it| it.eq_ignore_ascii_case("all"));
        Self {
            folder: value("chdir"),
            input: file("input"),
            output: file("output"),
            error: file("error"),
            makes_folders: Release::of(cluster.version).makes_output_folders,
            follows_job: settings.value(Opt::Dependency).is_some_and(|it| *it != "singleton"),
            exports_all: settings.value(Opt::Export).is_none_or(has_all),
        }
    }

    /// Of a job's first component. Nothing if its options cannot be read.
    pub fn of_job(
        Submission { script, options, environment, cluster, .. }: &Submission,
    ) -> Option<Self> {
        let call = SbatchCall { script, options, environment, cluster, skipped: &[] };
        Some(Self::of(call.components().ok()?.first()?, cluster))
    }
}

impl StepPaths {
    pub fn of(call: &Call, cluster: &Cluster) -> Self {
        let (settings, program) = Context { job: None, cluster }.settings(call);
        let plugin = settings.value(Opt::Mpi).or(call.environment.get("SLURM_MPI_TYPE"));
        let program = program.ok().filter(|_| !settings.has(Opt::MultiProg));
        Self {
            paths: Paths::of(&settings, cluster),
            mpi_plugin: plugin.cloned(),
            program: program.unwrap_or_default().to_vec(),
        }
    }
}
