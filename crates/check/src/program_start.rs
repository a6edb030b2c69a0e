//! Where a launcher's options end on a command line.

use itertools::Itertools;
use rankplan_launchers::registry;
use rankplan_model::job::JobOptions;
use rankplan_model::source::Word;
use rankplan_planner::Planner;

use crate::checker::Checker;
use crate::input::{Input, Reader};
use crate::preflight::Preflight;
use crate::{releases, wrappers};

/// The position of the program in `line`. It is 0 if that calls no launcher of ranks, and nothing
/// if the launcher's model does not find just one program.
pub fn program_start(planner: &Planner, line: &[String]) -> Option<usize> {
    let (system, words) = (planner.system, line.iter().cloned().map(Word::from).collect_vec());
    let disk = &|path: &str| Input::without_text().read_beside(system, path, Reader::Shell);
    let inner = wrappers::innermost(words.clone(), disk).map(|it| it.words);
    let inner = inner.filter(|inner| words.ends_with(inner)).unwrap_or(words);
    if inner.is_empty()
        || registry::recognise_words(&inner).is_none_or(|it| it.launcher.starts_workers())
    {
        return Some(0);
    }
    let checker = Checker {
        planner: &planner.inside(None, Vec::new()),
        options: &JobOptions::default(),
        mpis: &[],
        slurms: &[],
        environment: &Default::default(),
        preflight: &Preflight::new(system, Some(false)),
        ignored: &[],
        is_strict: false,
    };
    let input = Input::command(system, &line[line.len() - inner.len()..]).ok()?;
    let checked = releases::check(&checker, &input, None).ok()?;
    let [program] = checked.launches.first()?.programs.as_slice() else { return None };
    let start = line.len().checked_sub(program.len())?;
    (!program.is_empty() && program.iter().map(|it| it.shown()).eq(&line[start..])).then_some(start)
}
