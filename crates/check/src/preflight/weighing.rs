//! Whether a lack is an error, a warning or worth no word, by what becomes of the script.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::source::{Span, Word};
use rankplan_shell::{Need, Needed, OnFailure, State};

use super::examiner::{Detour, Examiner};
use super::fault::Fault;

const GOES_ON: &str = "the script goes on without it";

/// How much it matters that a need is not met.
pub struct Stakes {
    /// The job's work is not done.
    is_fatal: bool,
    /// The script is ready for it, so it is worth no word unless it stops a launch.
    is_foreseen: bool,
    is_conditional: bool,
    command: Option<Span>,
}

impl Stakes {
    /// `outer` are those of the launch whose rank has the need.
    pub fn of(need: &Need, stops_work: bool, outer: Option<&Self>) -> Self {
        Self {
            is_fatal: outer.is_none_or(|outer| outer.is_fatal)
                && need.on_failure != OnFailure::Handled
                && (stops_work || need.on_failure == OnFailure::Ends),
            is_foreseen: !stops_work
                && (need.on_failure == OnFailure::Handled
                    || need.is_conditional
                    || need.on_failure != OnFailure::Ends && (need.is_silenced || need.is_foreign)),
            is_conditional: need.is_conditional || outer.is_some_and(|it| it.is_conditional),
            command: outer.map_or(&need.command.span, |it| &it.command).clone(),
        }
    }
}

impl Examiner<'_> {
    /// Reports the fault if it is worth that, and gives the position of a finding that is sure.
    /// `words` are the need's.
    pub fn weigh(
        &mut self,
        mut fault: Fault,
        need: &Need,
        words: &[Word],
        stakes: &Stakes,
        detour: Option<usize>,
    ) -> Option<usize> {
        let span = fault.finding.place.span.clone();
        let is_blamed =
            |word: &&Word| word.written.as_ref().or(word.place().span.as_ref()) == span.as_ref();
        let blamed = words.iter().find(is_blamed).or(words.first())?;
        let is_tested = self.tested.iter().any(|name| name == blamed.base_name());
        let has_default =
            need.defaults.iter().any(|it| span.as_ref().is_some_and(|span| span.touches(it)));
        let is_survived = !stakes.is_fatal && (is_tested || fault.doubt.is_some() || has_default);
        if stakes.is_foreseen || is_survived || is_tested && stakes.is_conditional {
            return None;
        }
        let doubts = [
            (has_default, "an argument or a variable replaces the default"),
            (stakes.is_conditional || is_tested, "the line does not run"),
            (
                fault.is_of_search && !self.inherits_variables,
                "the job's variables differ from this shell's",
            ),
        ];
        fault = fault.unless(doubts.iter().find(|(holds, _)| *holds).map(|(_, it)| it.to_string()));
        if !stakes.is_fatal && fault.finding.is_error() {
            fault.finding.severity = Severity::Warning;
            fault.finding.details.push(GOES_ON.into());
            fault.doubt = None;
        }
        let (is_of_search, is_sure) = (fault.is_of_search, fault.doubt.is_none());
        let position = self.report(fault, stakes.command.clone());
        if self.findings[position].is_error() {
            let setups = self.failed_setups.iter().copied().filter(|_| is_of_search);
            setups.chain(detour).collect_vec().into_iter().for_each(|cause| self.blame(cause));
        }
        is_sure.then_some(position)
    }

    /// A failure that the script survives is an error after all, if a later one follows from it.
    pub fn blame(&mut self, cause: usize) {
        let finding = &mut self.findings[cause];
        if let Some(detail) = finding.details.iter_mut().find(|it| *it == GOES_ON) {
            *detail += ", and then fails";
            finding.severity = Severity::Error;
        }
    }

    /// A job that goes on in the wrong folder, or without its modules, is no all-clear.
    pub fn doubt_survivors(&mut self) {
        let detours = self.detours.iter().filter_map(|it| Some(it.stay.as_ref()?.1));
        let failures = self.failed_setups.iter().copied().chain(detours).sorted();
        let survived = failures.map(|it| &self.findings[it]).filter(|it| !it.is_error());
        let notes = survived.filter_map(Finding::line).dedup().map(|line| {
            Code::NotModelled
                .note(format!("line {line} fails, and the job may need what it would set up"))
        });
        self.findings.extend(notes.collect_vec());
    }

    /// What follows from the finding at `position` for the commands after `need`.
    pub fn remember(&mut self, need: &Need, state: &State, position: usize) {
        match &need.what {
            Needed::Folder(path) => {
                self.detours.extend(state.folders.locate(path).map(|missing| Detour {
                    missing,
                    stay: Some((state.folders.clone(), position)),
                }))
            }
            Needed::Module(..) => self.failed_setups.push(position),
            Needed::Sourced(_) | Needed::Program(_) => {
                self.failed_setups
                    .extend(matches!(need.what, Needed::Sourced(_)).then_some(position));
                let does_nothing =
                    self.findings[position].code != Code::WrongMpi && !need.is_foreign;
                self.dead.extend(need.command.span.clone().filter(|_| does_nothing));
            }
            _ => {}
        }
    }

    /// Gives the finding's position. `command` is the script's own that leads to it.
    pub fn report(
        &mut self,
        Fault { mut finding, doubt, .. }: Fault,
        command: Option<Span>,
    ) -> usize {
        finding.settle_in(&self.pass.input.source, command);
        if let Some(doubt) = doubt.filter(|_| finding.is_error()) {
            finding.severity = Severity::Warning;
            finding.details.push(format!("this is an error unless {doubt}"));
            self.findings.push(Code::NotModelled.note(format!("whether {doubt} is not known")));
        }
        self.findings.push(finding);
        self.findings.len() - 1
    }
}
