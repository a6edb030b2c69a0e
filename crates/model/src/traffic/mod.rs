//! Which ranks talk to each other, and how much: a grid, or a matrix from a file.

mod error;
mod grid;
mod limit;
mod matrix;
mod monitoring;
mod number;
mod sheet;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;

pub use error::{Misfit, TrafficError};
pub use grid::{Direction, GridError, RankGrid};
pub use limit::MAX_ORDERED_RANKS;
pub use matrix::{Flow, Matrix};

use crate::files;
use crate::system::System;

#[derive(Debug)]
pub enum Traffic {
    Grid(RankGrid),
    Matrix(Matrix),
}

impl Traffic {
    /// `path` is a CSV file, or names the files of Open MPI's monitoring.
    pub fn read(system: &dyn System, path: &Path) -> Result<Self, TrafficError> {
        let paths = monitoring::files_named_by(system, path)?;
        let mut matrix = Matrix::named(path.display().to_string());
        for path in paths.as_deref().unwrap_or(&[path.to_owned()]) {
            let text = files::read_table(system, path)?;
            if let Some(all) = &paths {
                monitoring::check_one_of(all.len(), &text, path)?;
            }
            matrix.begin_file(path.display().to_string());
            match monitoring::is_monitoring(&text) {
                true => monitoring::read(&text, &mut matrix)?,
                false => sheet::read(&text, &mut matrix)?,
            }
        }
        matrix.finished().map(Self::Matrix)
    }

    /// A matrix has those up to the highest that it names.
    pub fn rank_count(&self) -> u32 {
        match self {
            Self::Grid(grid) => grid.rank_count(),
            Self::Matrix(matrix) => matrix.rank_count(),
        }
    }

    /// Whether it can be the traffic of so many ranks. The last ranks of a job may be silent.
    pub fn fits(&self, ranks: u32) -> Result<(), Misfit> {
        match self {
            Self::Grid(grid) if grid.rank_count() != ranks => {
                Err(Misfit::GridSize { grid: grid.clone(), ranks })
            }
            Self::Grid(_) => Ok(()),
            Self::Matrix(_) if ranks > MAX_ORDERED_RANKS => Err(Misfit::TooManyRanks(ranks)),
            Self::Matrix(matrix) => match matrix.first_outside(ranks) {
                Some((rank, place)) => Err(Misfit::RankOutside { place, rank, ranks }),
                None => Ok(()),
            },
        }
    }
}

/// `the grid 4x4x2`, or `the traffic in run.csv`.
impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grid(grid) => write!(f, "the grid {grid}"),
            Self::Matrix(matrix) => write!(f, "the traffic in {}", matrix.name),
        }
    }
}
