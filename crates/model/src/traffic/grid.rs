//! The value of `--grid`.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::limit::MAX_ORDERED_RANKS;
use crate::prose::{UnknownName, pick};

const MAX_WEIGHT: f64 = 1e18;

#[derive(Debug, thiserror::Error)]
pub enum GridError {
    #[error("`{0}` is not a length from 1; a grid is written as in 16x16x8")]
    Length(String),
    #[error("the grid has more than the limit of {MAX_ORDERED_RANKS} ranks")]
    TooLarge,
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error(
        "`{option}` needs one value for each of the grid's {directions} directions, between commas"
    )]
    ValueCount { option: &'static str, directions: usize },
    #[error("`{0}` takes no value")]
    NeedlessValue(String),
    #[error("`{0}` is neither 0 nor 1")]
    Period(String),
    #[error("`{0}` is not a weight from 0 to 1e18")]
    Weight(String),
}

/// Ranks in a Cartesian grid, each of which talks to its neighbours.
#[derive(Clone, Debug, PartialEq)]
pub struct RankGrid {
    /// As the user wrote them.
    directions: Vec<Direction>,
    /// The first direction changes fastest. `MPI_Cart_create` numbers the last fastest, in every language.
    is_fortran_order: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Direction {
    pub length: u32,
    pub periodic: bool,
    /// The traffic between two neighbours along it.
    pub weight: f64,
}

#[derive(Clone, Copy)]
enum Modifier {
    Periodic,
    Weights,
    Order { is_fortran: bool },
}

impl RankGrid {
    pub fn rank_count(&self) -> u32 {
        self.directions.iter().map(|direction| direction.length).product()
    }

    /// The last is the one along which neighbours have consecutive numbers.
    pub fn slowest_first(&self) -> Vec<Direction> {
        let mut directions = self.directions.clone();
        if self.is_fortran_order {
            directions.reverse();
        }
        directions
    }

    pub fn is_weighted(&self) -> bool {
        self.directions.iter().any(|direction| direction.weight != 1.0)
    }

    fn modify(&mut self, text: &str) -> Result<(), GridError> {
        let (name, values) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        let modifiers = [
            ("periodic", Modifier::Periodic),
            ("weights", Modifier::Weights),
            ("fortran", Modifier::Order { is_fortran: true }),
            ("c", Modifier::Order { is_fortran: false }),
        ];
        match (pick("option of a grid", name.trim(), modifiers)?, values) {
            (Modifier::Periodic, None) => {
                self.directions.iter_mut().for_each(|direction| direction.periodic = true)
            }
            (Modifier::Periodic, Some(values)) => {
                for (direction, value) in self.each_with("periodic", values)? {
                    direction.periodic = match value {
                        "0" | "1" => value == "1",
                        _ => return Err(GridError::Period(value.into())),
                    };
                }
            }
            (Modifier::Weights, values) => {
                for (direction, value) in self.each_with("weights", values.unwrap_or_default())? {
                    let weight = value.parse().ok().filter(|it| (0.0..=MAX_WEIGHT).contains(it));
                    direction.weight = weight.ok_or_else(|| GridError::Weight(value.into()))?;
                }
            }
            (Modifier::Order { is_fortran }, None) => self.is_fortran_order = is_fortran,
            (Modifier::Order { .. }, Some(_)) => return Err(GridError::NeedlessValue(name.into())),
        }
        Ok(())
    }

    fn each_with<'a>(
        &mut self,
        option: &'static str,
        values: &'a str,
    ) -> Result<impl Iterator<Item = (&mut Direction, &'a str)>, GridError> {
        let (values, directions) = (values.split_terminator(','), self.directions.len());
        if values.clone().count() != directions {
            return Err(GridError::ValueCount { option, directions });
        }
        Ok(self.directions.iter_mut().zip(values.map(str::trim)))
    }
}

impl FromStr for RankGrid {
    type Err = GridError;

    fn from_str(text: &str) -> Result<Self, GridError> {
        let mut parts = text.split(':');
        let direction = |length: &str| match length.trim().parse::<u64>() {
            Ok(0) | Err(_) => Err(GridError::Length(length.into())),
            Ok(length) => {
                let length = length.try_into().map_err(|_| GridError::TooLarge)?;
                Ok(Direction { length, periodic: false, weight: 1.0 })
            }
        };
        let lengths = parts.next().unwrap_or_default().split(['x', 'X', '×']);
        let directions: Vec<Direction> = lengths.map(direction).try_collect()?;
        (directions.iter().try_fold(1, |ranks, it| it.length.checked_mul(ranks)))
            .filter(|&ranks| ranks <= MAX_ORDERED_RANKS)
            .ok_or(GridError::TooLarge)?;
        let mut grid = Self { directions, is_fortran_order: false };
        parts.try_for_each(|modifier| grid.modify(modifier))?;
        Ok(grid)
    }
}

impl fmt::Display for RankGrid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = || self.directions.iter();
        write!(f, "{}", each().map(|it| it.length).format("x"))?;
        match each().map(|it| it.periodic).all_equal_value() {
            Ok(false) => {}
            Ok(true) => f.write_str(":periodic")?,
            Err(_) => {
                write!(f, ":periodic={}", each().map(|it| u8::from(it.periodic)).format(","))?
            }
        }
        if self.is_fortran_order {
            f.write_str(":fortran")?;
        }
        if self.is_weighted() {
            write!(f, ":weights={}", each().map(|it| it.weight).format(","))?;
        }
        Ok(())
    }
}
