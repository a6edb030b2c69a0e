//! The MCA parameters that choose Open MPI's collectives.

use itertools::Itertools;
use rankplan_model::job::Mca;
use rankplan_model::source::Word;

use crate::call::Call;

/// From the environment, and then from the line, which wins. Any launcher passes the former on.
pub fn collective_parameters(call: &Call) -> Vec<Mca> {
    let exported = call.environment.iter();
    let exported =
        exported.filter_map(|(name, value)| Some((name.strip_prefix(Mca::PREFIX)?, value)));
    let is_option = |word: &Word| {
        let name = word.shown().strip_prefix('-').map(|name| name.trim_start_matches('-'));
        name.is_some_and(|name| ["mca", "gmca", "omca"].contains(&name))
    };
    let given = call.words.iter().tuple_windows().filter(|(option, _, _)| is_option(option));
    let given = given.filter_map(|(_, name, value)| Some((name.known().ok()?, &value.value)));
    exported
        .chain(given)
        .filter(|(name, _)| name.starts_with("coll"))
        .filter_map(|(name, value)| Mca::new(name, value.known().ok()?).ok())
        .collect()
}
