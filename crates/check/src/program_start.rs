//! Where a launcher's options end on a command line.

use itertools::Itertools;
use rankplan_launchers::{Call, Cluster, Nodes, Surroundings, registry, slurm};
use rankplan_model::job::NodeOptions;
use rankplan_model::release::{Library, Mpi};
use rankplan_model::source::{Environment, Word};
use rankplan_planner::Planner;

use crate::input::{Input, Reader};
use crate::{stand_in, wrappers};

/// The position of the program in `line`. It is 0 if that calls no launcher of ranks, and nothing
/// if the launcher's parser does not find just one program.
pub fn program_start(planner: &Planner, line: &[String]) -> Option<usize> {
    let words = line.iter().cloned().map(Word::from).collect_vec();
    let disk = &|path: &str| Input::without_text().read_beside(planner.system, path, Reader::Shell);
    let inner = wrappers::innermost(words.clone(), disk).map(|it| it.words);
    let inner = &inner.filter(|inner| words.ends_with(inner)).unwrap_or(words);
    let found = inner.first().and_then(|_| registry::recognise_words(inner));
    let Some(found) = found.filter(|it| !it.launcher.starts_workers()) else { return Some(0) };

    let any = NodeOptions { topology: Some(stand_in::SMALL.into()), ..NodeOptions::default() };
    let nodes = &Nodes { machine: planner.machine(&any).ok()?, granted: Vec::new() };
    let machine = &|_: &_| nodes.machine.clone();
    let cluster = Cluster::new(slurm::USUAL, planner.site.as_ref(), machine);
    let call = Call { words: inner, environment: &Environment::new(), read_file: &|_| None };
    let usual =
        [Library::OpenMpi, Library::Mpich, Library::Intel].into_iter().flat_map(Mpi::typical);
    let of_call = found.library().map(Mpi::newest);
    let mut mpis = of_call.into_iter().chain(planner.mpi_on_path()).chain(usual);
    let start = mpis.find_map(|mpi| {
        let around = Surroundings { cluster, nodes, grant: None, is_command_line: true, mpi };
        found.with_mpi(mpi.library).editor(&call, &around)?.only_program()
    });
    Some(line.len() - inner.len() + start?)
}
