//! The flags of `script`.

use std::path::PathBuf;

use crate::cli::header::HeaderArgs;
use crate::cli::job::JobArgs;
use crate::cli::judge::Strictness;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    pub(super) job: JobArgs,

    #[command(flatten)]
    pub(super) top: HeaderArgs,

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
