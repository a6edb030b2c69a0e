//! What `check` is told.

use std::path::PathBuf;

use clap::ValueEnum;
use rankplan_launchers::{NamedLauncher, slurm};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{
    JobOptions, LaunchOptions, MAX_NODES, NodeOptions, TrafficOptions, WorkOptions,
};
use rankplan_model::release::{Mpi, SlurmVersion};

use super::fixing::Fixing;
use crate::cli::judge::Strictness;
use crate::flags::{AsFlags, registered};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Job scripts, Open MPI rankfiles, folders to search for job scripts, or -
    #[arg(value_name = "FILE", required_unless_present = "command", conflicts_with = "command")]
    pub files: Vec<PathBuf>,

    /// A launcher's command line, or sbatch with its script
    #[arg(last = true)]
    pub command: Vec<String>,

    /// Pass over each FILE that is no job script, as in a folder
    #[arg(long, conflicts_with = "command")]
    pub only_jobs: bool,

    /// An hwloc XML file, a built-in machine or an hwloc synthetic string [default: the site's, else this host]
    #[arg(long, value_name = "SOURCE", help_heading = "Surroundings")]
    topology: Option<String>,

    /// A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]
    #[arg(long, value_name = "SITE", help_heading = "Surroundings")]
    site: Option<PathBuf>,

    /// The partition, where the input names none
    #[arg(short, long, value_name = "NAME", help_heading = "Surroundings")]
    partition: Option<String>,

    /// The only OS CPUs that a cgroup grants
    #[arg(long, value_name = "LIST", help_heading = "Surroundings")]
    allowed_cpus: Option<CpuSet>,

    /// The nodes of the allocation, for input that has no header
    #[arg(short = 'N', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_NODES)))]
    #[arg(help_heading = "Surroundings")]
    nodes: Option<u32>,

    /// The hosts of that allocation, such as n[1-2] or a:4,b:4
    #[arg(
        short = 'w',
        long,
        value_name = "LIST",
        conflicts_with = "hostfile",
        help_heading = "Surroundings"
    )]
    nodelist: Option<String>,

    /// The same, from a file
    #[arg(long, value_name = "FILE", help_heading = "Surroundings")]
    hostfile: Option<PathBuf>,

    /// The MPI; twice to compare [default: the script's module, else the site's, else the one on PATH]
    #[arg(long, value_name = "NAME[@VERSION]", help_heading = "Surroundings")]
    pub mpi: Vec<Mpi>,

    #[arg(long, value_name = "VERSION", help_heading = "Surroundings")]
    #[arg(help = format!("Slurm's release; twice to compare [default: the site's, else {}]", slurm::USUAL))]
    pub slurm: Vec<SlurmVersion>,

    /// Whose mpiexec it is, where the line does not tell
    #[arg(long, ignore_case = true, value_parser = registered::<NamedLauncher>(NamedLauncher::choices()))]
    #[arg(help_heading = "Surroundings")]
    launcher: Option<NamedLauncher>,

    /// A variable that is set outside the input; repeat for each
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, help_heading = "Surroundings")]
    pub env: Vec<(String, String)>,

    /// Look for the programs, libraries, modules and files on this host [default: if the site is the one at hand]
    #[arg(long, overrides_with = "no_preflight", help_heading = "Surroundings")]
    preflight: bool,

    /// Do not look for them
    #[arg(long, overrides_with = "preflight", help_heading = "Surroundings")]
    no_preflight: bool,

    #[command(flatten)]
    work: AsFlags<WorkOptions>,

    #[command(flatten)]
    pub talk: AsFlags<TrafficOptions>,

    #[command(flatten)]
    pub fixing: Fixing,

    /// Report only the launch on this line
    #[arg(long, value_name = "N", help_heading = "Output")]
    pub line: Option<usize>,

    #[command(flatten)]
    format: FormatArgs,

    /// Also show each launch's picture and tables, and the notes in full
    #[arg(short, long, conflicts_with = "quiet", help_heading = "Output")]
    pub verbose: bool,

    #[command(flatten)]
    pub strictness: Strictness,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("expected NAME=VALUE")
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    #[default]
    Table,
    Concise,
    Json,
    Sarif,
    Csv,
    Svg,
    Html,
}

#[derive(clap::Args, Debug)]
pub struct FormatArgs {
    /// How to write the result
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    format: Format,

    /// One file:line:column line for each finding, and nothing else: --format concise
    #[arg(short, long, conflicts_with = "format", help_heading = "Output")]
    quiet: bool,
}

impl FormatArgs {
    pub fn chosen(&self) -> Format {
        if self.quiet { Format::Concise } else { self.format }
    }
}

impl Args {
    pub fn format(&self) -> Format {
        self.format.chosen()
    }

    /// The call decides the form of the report, however many scripts are then found.
    pub fn is_for_several(&self) -> bool {
        self.only_jobs || self.files.len() > 1 || self.files.iter().any(|path| path.is_dir())
    }

    /// Nothing if the site is to decide.
    pub fn wants_preflight(&self) -> Option<bool> {
        (self.preflight || self.no_preflight).then_some(self.preflight)
    }

    pub fn options(&self) -> JobOptions {
        let node = NodeOptions {
            topology: self.topology.clone(),
            partition: self.partition.clone(),
            allowed_cpus: self.allowed_cpus.clone(),
            nodes: self.nodes,
            nodelist: self.nodelist.clone(),
            hostfile: self.hostfile.clone(),
            ..NodeOptions::default()
        };
        let launch =
            LaunchOptions { launcher: self.launcher.map(Into::into), ..LaunchOptions::default() };
        JobOptions {
            node,
            launch,
            site: self.site.clone(),
            work: self.work.0.clone(),
            ..JobOptions::default()
        }
    }
}
