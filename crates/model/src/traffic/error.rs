//! What can be wrong with a matrix, and why some traffic is not that of a job.

use super::grid::RankGrid;
use super::limit::MAX_ORDERED_RANKS;
use crate::files::ReadError;
use crate::prose::count;

#[derive(Debug, thiserror::Error)]
pub enum TrafficError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{place}: {cause}")]
    Line { place: String, cause: LineError },
    #[error("{0} names no ranks; it should have lines of from,to,bytes")]
    Empty(String),
    #[error("{0} is missing, though Open MPI wrote files for later ranks")]
    MissingFile(String),
    #[error("{0} is not what Open MPI's monitoring writes; the run may have been cut short")]
    NotMonitoring(String),
    #[error("{file} is from a run of {}, but there are files for {files}", count(ranks, "rank"))]
    OtherRun { file: String, ranks: usize, files: usize },
    #[error("{0} is a folder, and has none of Open MPI's monitoring files")]
    NoRun(String),
    #[error("{0} has the monitoring files of several runs; name a file or the prefix of one")]
    SeveralRuns(String),
}

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("a field is empty")]
    Blank,
    #[error("`{0}` is not a rank")]
    Rank(String),
    #[error("rank {0} is past the limit of {MAX_ORDERED_RANKS} ranks")]
    RankTooHigh(String),
    #[error("`{0}` is not a number of bytes")]
    Bytes(String),
    #[error("the number of bytes, {0}, is negative")]
    Negative(String),
    #[error("the line has {}, where {wanted} are expected: from,to,bytes", count(found, "field"))]
    Fields { found: usize, wanted: usize },
    #[error("the heading does not say which columns are `from`, `to` and `bytes`")]
    Heading,
    #[error("Open MPI's line is cut short")]
    CutShort,
    #[error(transparent)]
    Csv(#[from] csv::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("--grid {grid} has {}, but the job has {ranks}", count(grid.rank_count(), "rank"))]
    GridSize { grid: RankGrid, ranks: u32 },
    #[error("{place}: rank {rank} is outside the job, which has {}", count(ranks, "rank"))]
    RankOutside { place: String, rank: u32, ranks: u32 },
    #[error("at most {MAX_ORDERED_RANKS} ranks can be put in order, and the job has {0}")]
    TooManyRanks(u32),
}
