//! What each command needs of its host, and what becomes of the script if the host lacks that.

use std::rc::Rc;

use rankplan_model::source::{Span, Text, Word};

use crate::changes::Changes;
use crate::interpreter::{Shell, Status};
use crate::state::State;
use crate::trace::{Need, Needed, OnFailure};

/// Each keeps the script's variables.
pub const MAX_NEEDS: usize = 4000;
/// With more commands than this that cannot be followed, it no longer matters which they are.
const MAX_UNKNOWN_SETUPS: usize = 16;
/// With any of these words after it, if there are any, a command sets up the shell that runs it.
const SETTERS: [(&str, &[&str]); 14] = [
    ("activate", &[]),
    ("alias", &[]),
    ("conda", &["activate", "deactivate"]),
    ("deactivate", &[]),
    ("hash", &["-p"]),
    ("mamba", &["activate", "deactivate"]),
    ("micromamba", &["activate", "deactivate"]),
    ("pyenv", &["activate", "shell"]),
    ("soft", &["add"]),
    ("spack", &["activate", "load", "unload"]),
    ("uenv", &["start", "view"]),
    ("use", &[]),
    ("vpkg_require", &[]),
    ("workon", &[]),
];
/// What people call a command that ends the script.
const ENDERS: [&str; 5] = ["abort", "die", "exit", "fail", "fatal"];

impl Shell<'_> {
    /// The position of the next need.
    pub(crate) fn need_count(&self) -> usize {
        self.trace.needs.len()
    }

    pub(crate) fn records_needs(&self) -> bool {
        self.host.records_needs && self.need_count() < MAX_NEEDS
    }

    pub(crate) fn need(&mut self, what: impl FnOnce() -> Needed) {
        if self.records_needs() && self.spend(self.state.size()) {
            let ends = self.state.exits_on_error;
            self.trace.needs.push(Need {
                what: what(),
                command: Rc::clone(&self.command),
                state: self.state.clone(),
                is_conditional: self.is_conditional,
                is_foreign: self.context.is_foreign && !self.context.is_assembled,
                is_silenced: false,
                defaults: self.defaults.spans.clone(),
                on_failure: if ends { OnFailure::Ends } else { OnFailure::GoesOn },
                reach: self.need_count() + 1,
            });
        }
    }

    /// Whatever `body` needs is not reached unless the needs from `first` on are met.
    pub(crate) fn resting_on(
        &mut self,
        first: usize,
        body: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let own = first..self.need_count();
        let status = body(self);
        let end = self.need_count();
        self.trace.needs[own].iter_mut().for_each(|need| need.reach = end);
        status
    }

    /// The same for the last command since `first`, whose status decides whether `body` runs.
    pub(crate) fn resting_on_last(
        &mut self,
        first: usize,
        body: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let before = self.need_count();
        let status = body(self);
        let end = self.need_count();
        let last = self.trace.needs[first..before].iter_mut().filter(|need| need.reach == before);
        last.for_each(|need| need.reach = end);
        status
    }

    /// `set -e` does not heed the failures since `first`.
    pub(crate) fn pass_over(&mut self, first: usize) {
        let ending = self.trace.needs[first..].iter_mut().filter(|it| it.state.exits_on_error);
        ending.for_each(|need| need.on_failure = need.on_failure.unless_ending());
    }

    /// For a condition, whose failure the script is ready for.
    pub(crate) fn handled(&mut self, body: impl FnOnce(&mut Self) -> Status) -> Status {
        let first = self.need_count();
        let status = body(self);
        self.handle(first);
        status
    }

    /// The complaints since `first` go to /dev/null.
    pub(crate) fn silence(&mut self, first: usize) {
        self.trace.needs[first..].iter_mut().for_each(|need| need.is_silenced = true);
    }

    pub(crate) fn handle(&mut self, first: usize) {
        self.trace.needs[first..].iter_mut().for_each(|it| it.on_failure = OnFailure::Handled);
    }

    /// What would end the script since `first` ends only another process.
    pub(crate) fn survive(&mut self, first: usize) {
        let end = self.need_count();
        for need in
            self.trace.needs[first..].iter_mut().filter(|it| it.on_failure == OnFailure::Ends)
        {
            (need.on_failure, need.reach) = (OnFailure::GoesOn, end);
        }
    }

    /// For the needs from `first` on, which `|| fallback` follows. Says whether the script goes on.
    pub(crate) fn fall_back(&mut self, first: usize, fallback: &str) -> bool {
        let mut words = fallback.split(|c: char| !c.is_alphabetic() && c != '"' && c != '\'');
        let ends = words.any(|word| ENDERS.contains(&word)) && !fallback.contains("exit 0");
        if !ends {
            self.handle(first);
            return true;
        }
        let end = self.need_count();
        let last = self.trace.needs[first..].iter_mut().filter(|need| need.reach == end);
        last.filter(|it| it.on_failure == OnFailure::GoesOn)
            .for_each(|need| need.on_failure = OnFailure::Ends);
        false
    }

    /// For a fallback, as in `ls app || make`. What it would bring counts, and what it needs does not.
    pub(crate) fn allow_for(&mut self, fallback: impl Fn(&mut Self) -> Status) {
        let (count, possible_jump) = (self.need_count(), self.possible_jump);
        self.capture(|shell| shell.branch(None, fallback, Status::Presumed));
        self.trace.needs.truncate(count);
        self.possible_jump = possible_jump;
    }

    /// A `tee` at `position` opens its files as its pipeline starts, and so after only these `changes`.
    pub(crate) fn start_tee_at(&mut self, position: usize, changes: &Changes) {
        let is_tee = |need: &&mut Need| matches!(&need.what, Needed::Program(it) if it[0] == "tee");
        if let Some(need) = self.trace.needs.get_mut(position).filter(is_tee) {
            need.state.changes = changes.clone();
        }
    }

    /// For `[ -f path ]` and its like.
    pub(crate) fn note_tested(&mut self, words: &[Text]) {
        let asks =
            |word: &Text| ["-d", "-e", "-f", "-r", "-s", "-w", "-x", "-L"].contains(&word.shown());
        for pair in words.windows(2).filter(|pair| asks(&pair[0])) {
            self.need(|| Needed::Tested(pair[1].clone()));
        }
    }

    pub(crate) fn note_setup(&mut self, words: &[Word]) {
        let Some((name, arguments)) = words.split_first() else { return };
        let sets_up = |(own, verbs): &(&str, &[&str])| {
            *name == *own
                && (verbs.is_empty() || arguments.iter().any(|it| verbs.contains(&it.shown())))
        };
        let is_unknown = !name.is_known() && !name.shown().contains('/');
        if is_unknown || SETTERS.iter().any(sets_up) {
            self.lose_setup();
        }
    }

    /// The command under way may set variables and functions in a way that is not followed.
    pub(crate) fn lose_setup(&mut self) {
        let command = self.command.span.clone().filter(|_| !self.context.is_foreign);
        self.state.add_unknown_setup(command);
    }

    /// `set -e`, `set -euo pipefail` and `set +e`.
    pub(crate) fn set_options(&mut self, words: &[Text]) {
        let mut is_on = true;
        for word in words.iter().map(Text::shown) {
            let letters = word.strip_prefix(['-', '+']).filter(|it| !it.starts_with('-'));
            if letters.is_some() {
                is_on = word.starts_with('-');
            }
            match word {
                "pipefail" => self.state.pipes_fail = is_on,
                _ if word == "errexit" || letters.is_some_and(|it| it.contains('e')) => {
                    self.state.exits_on_error = is_on
                }
                _ => {}
            }
        }
    }
}

impl OnFailure {
    fn unless_ending(self) -> Self {
        if self == Self::Ends { Self::GoesOn } else { self }
    }
}

impl State {
    pub fn add_unknown_setup(&mut self, command: Option<Span>) {
        let command = command.filter(|_| self.unknown_setups.len() < MAX_UNKNOWN_SETUPS);
        if !self.unknown_setups.contains(&command) {
            Rc::make_mut(&mut self.unknown_setups).push(command);
        }
    }
}
