//! The flags of `script`.

use std::path::PathBuf;

use rankplan_launchers::NamedHeader;
use rankplan_launchers::write::DirectiveText;
use rankplan_model::units::TimeLimit;

use crate::cli::job::JobArgs;
use crate::cli::judge::Strictness;
use crate::flags::registered;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    pub(super) job: JobArgs,

    /// The scheduler's directives at the top [default: the launcher's scheduler's if srun, a site, -p or another of these flags calls for one]
    #[arg(long, ignore_case = true, help_heading = "Header")]
    #[arg(value_parser = registered::<NamedHeader>(NamedHeader::choices()))]
    pub(super) header: Option<NamedHeader>,

    /// The time limit, as Slurm writes it
    #[arg(short, long, help_heading = "Header")]
    pub(super) time: Option<TimeLimit>,

    /// The account to charge
    #[arg(short = 'A', long, value_name = "NAME", help_heading = "Header")]
    pub(super) account: Option<DirectiveText>,

    /// The job's name in the queue
    #[arg(short = 'J', long, value_name = "NAME", help_heading = "Header")]
    pub(super) job_name: Option<DirectiveText>,

    /// The quality of service, for Slurm [default: the site's]
    #[arg(long, value_name = "NAME", help_heading = "Header")]
    pub(super) qos: Option<DirectiveText>,

    /// Another line for the header, such as '-l filesystems=home'; it displaces one for the same option
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, help_heading = "Header")]
    pub(super) directive: Vec<DirectiveText>,

    /// A line of shell for before the launch, such as 'module load gromacs'; repeat for each
    #[arg(long, value_name = "LINE", allow_hyphen_values = true, help_heading = "Header")]
    pub(super) setup: Vec<String>,

    /// Give this script the plan, in place or with -o; its launcher, modules, comments and program stay
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    #[arg(conflicts_with_all = ["header", "job_name", "setup"])]
    pub(super) into: Option<PathBuf>,

    /// The launch that is to get the plan, in a script that has several
    #[arg(long, value_name = "N", requires = "into", help_heading = "Output")]
    pub(super) line: Option<usize>,

    /// Write to this file, whole or not at all, and make it executable; - is standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub(super) output: Option<PathBuf>,

    #[command(flatten)]
    pub(super) strictness: Strictness,

    /// The program and its arguments; several programs are parted by `:` [default: the script's own arguments]
    #[arg(last = true, value_name = "PROGRAM")]
    pub(super) command: Vec<String>,
}
