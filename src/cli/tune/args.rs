//! The flags of `tune`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ValueEnum;
use rankplan_model::units::Seconds;
use rankplan_tuning::{Goal, Metric};

use crate::cli::header::HeaderArgs;
use crate::cli::job::JobArgs;
use crate::cli::judge::Strictness;
use crate::tune::own_line::OwnLine;

pub const RESULTS: &str = "rankplan-tune";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Html,
}

#[derive(clap::Args, Debug)]
#[command(mut_group("HeaderArgs", |header| header.requires("script")))]
#[command(mut_arg("header", |it| it.help("The scheduler's directives in --script [default: the site's, else Slurm's]")))]
#[command(mut_arg("setup", |it| it.help("A line of shell for the start of --script, such as 'module load gromacs'; repeat for each")))]
pub struct Args {
    /// Show the layouts, and run nothing
    #[arg(long, help_heading = "Tuning")]
    pub list: bool,

    /// The most time that this call may take, as Slurm writes it: 30 is minutes, and 0:30 seconds
    #[arg(long, value_name = "TIME", help_heading = "Tuning")]
    pub budget: Option<Seconds>,

    /// Compare a number in the output, and not the wall time: the first group in the last line that matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Tuning")]
    pub metric: Option<Metric>,

    /// A higher metric is better
    #[arg(long, requires = "metric", help_heading = "Tuning")]
    pub maximize: bool,

    /// Your own launcher and its options, such as 'srun -n 64', as the baseline [default: the job as given]
    #[arg(long, value_name = "LINE", help_heading = "Tuning")]
    pub baseline: Option<OwnLine>,

    /// Shell code for before each run, to reset the program's files; it is not timed
    #[arg(long, value_name = "COMMAND", help_heading = "Tuning")]
    pub prepare: Option<String>,

    /// Stop a run after this time, written as for --budget [default: three times the best run's]
    #[arg(long, value_name = "TIME", help_heading = "Tuning")]
    pub timeout: Option<Seconds>,

    /// Start anew, even if this tuning was left unfinished
    #[arg(long, conflicts_with = "script", help_heading = "Tuning")]
    pub fresh: bool,

    #[command(flatten)]
    pub job: JobArgs,

    #[command(flatten)]
    pub header: HeaderArgs,

    /// Write a batch script that runs this tuning, and run nothing; - is standard output
    #[arg(long, value_name = "FILE", conflicts_with = "list", help_heading = "Output")]
    pub script: Option<PathBuf>,

    /// Keep the winner in this file as a saved plan, for --plan
    #[arg(long, value_name = "FILE", conflicts_with = "list", help_heading = "Output")]
    pub save: Option<PathBuf>,

    /// Where each tuning gets a folder for its logs, results and reports
    #[arg(long, value_name = "FOLDER", default_value = RESULTS, help_heading = "Output")]
    pub results: PathBuf,

    /// How to write the result
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    pub strictness: Strictness,

    /// The program and its arguments, in which {ranks} and {threads} are replaced; a launcher before them is the baseline
    #[arg(last = true, value_name = "PROGRAM", required_unless_present = "list")]
    pub command: Vec<OsString>,
}

impl Args {
    pub fn goal(&self) -> Goal {
        match (&self.metric, self.maximize) {
            (None, _) => Goal::WallTime,
            (Some(_), false) => Goal::LowMetric,
            (Some(_), true) => Goal::HighMetric,
        }
    }
}
