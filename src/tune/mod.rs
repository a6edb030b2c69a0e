//! Carries out the runs that `rankplan_tuning` asks for, and keeps their results.

mod error;
mod input;
mod journal;
pub mod own_line;
mod runner;
mod stamp;

pub use error::TuneError;
pub use input::Input;
pub use journal::Journal;
pub use runner::{Contender, Limits, Runner, Start};
