//! Which of a wrapper's commands is the one that it wraps.

use std::iter::successors;
use std::rc::Rc;

use rankplan_launchers::registry;
use rankplan_model::source::{Text, Word};
use rankplan_shell::{Disk, Invocation, State, follow_command};

use super::binders::{BINDERS, rebinding};
use crate::housekeeping;

/// A wrapper may start itself again.
const MAX_BINDERS: usize = 8;
/// They take the program's output.
const FILTERS: [&str; 10] =
    ["awk", "cut", "grep", "head", "sed", "sort", "tail", "tee", "tr", "ts"];

/// The last of those that are most like a job's program, as `app` is in `app | tee log; cp log ~`.
pub fn of(commands: Vec<Invocation>) -> Option<Invocation> {
    let has_choice = commands.len() > 1;
    commands.into_iter().max_by_key(|Invocation { words, .. }| {
        let name = words[0].base_name();
        let is_chore = FILTERS.contains(&name) || housekeeping::is_all(std::slice::from_ref(words));
        let only_asks = words[1..].iter().all(|word| word.shown().starts_with('-'));
        let starts_more = BINDERS.contains(&name) || registry::recognise_words(words).is_some();
        let is_application = has_choice && rankplan_applications::is_known(words);
        (!is_chore, starts_more && !only_asks, is_application)
    })
}

/// The program behind all of a command's wrappers.
pub fn innermost(words: Vec<Word>, disk: Disk) -> Option<Invocation> {
    let input = &Rc::new(Text::unknown("standard input"));
    let follow =
        |words, state| of(follow_command(words, state, input, disk, &|_| true).invocations);
    let behind_binder =
        |it: &Invocation| follow(rebinding(&it.words)?.1.to_vec(), it.state.clone());
    successors(follow(words, State::default()), behind_binder).take(MAX_BINDERS).last()
}
