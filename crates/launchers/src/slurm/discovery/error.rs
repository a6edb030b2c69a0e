//! Why Slurm's word could not be had.

use std::io;

pub const SINFO_COLUMNS: &str = "%N|%P|%c|%X|%Y|%Z|%m|%G|%l";

#[derive(Debug, thiserror::Error)]
pub enum DiscoveryError {
    #[error(
        "cannot run {program}: {cause}; run this on the cluster, or give saved output with --sinfo"
    )]
    Start { program: &'static str, cause: io::Error },
    #[error("`{command}` gave no answer within {seconds} s")]
    Silent { command: String, seconds: u64 },
    #[error("{0}, less than a minute ago")]
    Earlier(String),
    #[error("`{command}` failed: {complaint}")]
    Failed { command: String, complaint: String },
    #[error("the output of `{0}` is not Slurm's")]
    Unreadable(&'static str),
    #[error("Slurm lists no partition with nodes")]
    NoPartition,
    #[error("line {0} is not output of `sinfo -Nh -o '{SINFO_COLUMNS}'`")]
    Line(usize),
    #[error("sinfo lists no nodes")]
    Empty,
}
