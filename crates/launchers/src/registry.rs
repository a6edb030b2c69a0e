//! All launchers and schedulers, and which of them a command or a script is for.

use itertools::Itertools;
use rankplan_model::job::{Allocation, HostsError};
use rankplan_model::release::Library;
use rankplan_model::source::{Environment, Source, Word};
use rankplan_model::system::System;

use crate::allocator::{Allocator, JobVariables};
use crate::call::Call;
use crate::header::HeaderWriter;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher};
use crate::scheduler::Scheduler;
use crate::surroundings::Surroundings;
use crate::writer::Writer;

pub const LAUNCHERS: &[&dyn Launcher] = include!(concat!(env!("OUT_DIR"), "/launchers.rs"));
pub const WRITERS: &[&dyn Writer] = include!(concat!(env!("OUT_DIR"), "/writers.rs"));
pub const SCHEDULERS: &[&dyn Scheduler] = include!(concat!(env!("OUT_DIR"), "/schedulers.rs"));
pub const HEADERS: &[&dyn HeaderWriter] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));
pub const ALLOCATORS: &[&dyn Allocator] = include!(concat!(env!("OUT_DIR"), "/allocators.rs"));

#[derive(Clone, Copy)]
pub struct Recognised {
    pub launcher: &'static dyn Launcher,
    pub evidence: Evidence,
}

/// The launcher that `call` looks most like.
pub fn recognise(call: &Call) -> Option<Recognised> {
    let each = LAUNCHERS
        .iter()
        .filter_map(|&launcher| Some(Recognised { launcher, evidence: launcher.recognise(call)? }));
    each.max_by_key(|found| found.evidence)
}

/// The same, by the words alone.
pub fn recognise_words(words: &[Word]) -> Option<Recognised> {
    recognise(&Call { words, environment: &Environment::new(), read_file: &|_| None })
}

/// The same among another command's arguments, where a name may be just that.
pub fn recognise_inside(words: &[Word]) -> Option<Recognised> {
    recognise_words(words).filter(|found| !found.launcher.is_only_named(words))
}

/// Whether `words`, which may be among another command's arguments, call a launcher that is modelled.
pub fn has_model(words: &[Word]) -> bool {
    let found = recognise_inside(words);
    found.is_some_and(|it| it.launcher.name().is_some() || it.launcher.starts_workers())
}

/// Whether `words` call torchrun or its like.
pub fn starts_workers(words: &[Word]) -> bool {
    recognise_words(words).is_some_and(|found| found.launcher.starts_workers())
}

impl Recognised {
    /// The MPI that the call gives away.
    pub fn library(self) -> Option<Library> {
        self.launcher.library().filter(|_| self.evidence > Evidence::SharedName)
    }

    /// An MPI's own launcher is that of the MPI in use, whatever the call looks like.
    pub fn with_mpi(self, library: Library) -> &'static dyn Launcher {
        let of_library = LAUNCHERS.iter().copied().find(|it| it.library() == Some(library));
        self.launcher.library().and(of_library).unwrap_or(self.launcher)
    }
}

/// What `launcher` would do, followed into a launcher that is its program.
pub fn simulate(launcher: &dyn Launcher, call: &Call, surroundings: &Surroundings) -> Launched {
    follow(launcher.simulate(call, surroundings), call, surroundings)
}

fn follow(outer: Launched, outer_call: &Call, surroundings: &Surroundings) -> Launched {
    let (Some(_), [program]) = (&outer.plan, outer.programs.as_slice()) else { return outer };
    let (words, mut environment) = (program.clone(), outer_call.environment.clone());
    environment.extend(outer.variables.iter().flatten().map(|(k, v)| (k.clone(), v.clone())));
    let call = Call { words: &words, environment: &environment, ..*outer_call };
    let Some(inner) = recognise(&call) else { return outer };
    let launcher = inner.with_mpi(surroundings.mpi.library);
    let launched = launcher.simulate_under(outer, outer_call, &call, surroundings);
    match launched.programs.first() {
        Some(program) if program.len() < words.len() => follow(launched, &call, surroundings),
        _ => launched,
    }
}

pub fn scheduler_of(script: &Source) -> Option<&'static dyn Scheduler> {
    let each = SCHEDULERS.iter().filter_map(|&it| Some((it, it.recognise(script)?)));
    each.max_by_key(|&(_, evidence)| evidence).map(|(scheduler, _)| scheduler)
}

/// The scheduler that `words` submit a script to, and the position of the script's name.
pub fn submission_in(words: &[Word]) -> Option<(&'static dyn Scheduler, usize)> {
    SCHEDULERS.iter().find_map(|&it| Some((it, it.submitted_script(words)?)))
}

/// The innermost job that this process is in.
pub fn current_allocation(system: &dyn System) -> Result<Option<Allocation>, HostsError> {
    let mut inner_first = ALLOCATORS.iter().sorted_by_key(|allocator| !allocator.nests());
    inner_first.find_map(|allocator| allocator.current(system).transpose()).transpose()
}

pub fn allocator_of(allocation: &Allocation) -> Option<&'static dyn Allocator> {
    ALLOCATORS.iter().copied().find(|allocator| allocator.name() == allocation.scheduler)
}

/// Every scheduler's variables of one kind.
pub fn job_variables(
    kind: fn(&JobVariables) -> &'static [&'static str],
) -> impl DoubleEndedIterator<Item = &'static str> + Clone {
    ALLOCATORS.iter().flat_map(move |allocator| kind(allocator.variables())).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_folders_have_one_name_or_one_mpi() {
        let launchers = LAUNCHERS.iter().filter_map(|launcher| launcher.name());
        let names = launchers.filter(|&name| name != crate::launcher::MPIRUN).map(|it| it.name);
        assert_eq!(names.duplicates().next(), None);
        assert_eq!(SCHEDULERS.iter().map(|it| it.name()).duplicates().next(), None);
        let libraries = LAUNCHERS.iter().filter_map(|launcher| launcher.library());
        assert_eq!(libraries.map(|it| it.to_string()).duplicates().next(), None);
    }

    #[test]
    fn every_writer_can_be_named_and_tells_its_ranks_their_numbers() {
        for writer in WRITERS {
            let command = writer.properties().command;
            assert!(writer.name().is_some() && !writer.rank_variables().is_empty(), "{command}");
        }
    }
}
