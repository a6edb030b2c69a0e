//! All applications, and which of them a command starts.

use rankplan_model::source::{Environment, Word};

use crate::files::NoFiles;
use crate::program::Program;
use crate::reading::Reading;
use crate::simulation::{espresso, gromacs, hpl, lammps, openfoam, wrf};
use crate::training;

/// Each gives nothing for another's program.
const READERS: &[fn(&Program) -> Option<Reading>] = &[
    espresso::read,
    gromacs::read,
    hpl::read,
    lammps::read,
    openfoam::read,
    training::read,
    wrf::read,
];

pub fn read(program: &Program) -> Option<Reading> {
    READERS.iter().find_map(|read| read(program))
}

/// By the words alone.
pub fn is_known(words: &[Word]) -> bool {
    read(&Program::new(words, &Environment::new(), &NoFiles)).is_some()
}
