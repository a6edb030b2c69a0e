//! Goes through what a script needs, and weighs each lack by what becomes of the script.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Word;
use rankplan_shell::{Host, MAX_NEEDS, Need, Needed, State, Trace, is_small_tool};

use super::examiner::{AFTER_UNKNOWN_SETUP, Detour, Examiner, IN_CONTAINERS};
use super::launch::Launch;
use super::launch_line::line_in;
use super::names::named;
use super::sight::Sought;
use super::weighing::Stakes;
use crate::direct::is_direct;
use crate::input::Reader;
use crate::wrappers::binders;

/// Each costs what its launcher's model does.
const MAX_LAUNCHES: usize = 100;
const PAST_THE_LIMIT: &str = "the programs and files in the rest of this long script";

impl Examiner<'_> {
    pub fn review_script(&mut self, trace: &Trace) {
        if trace.needs.len() >= MAX_NEEDS {
            self.leave_out(PAST_THE_LIMIT);
        }
        let uses_modules = !trace.last_state.modules.is_empty();
        if uses_modules && self.pass.host().modules.is_none() {
            self.seems_for_elsewhere.set(true);
            self.leave_out("the modules (this shell has no module system)");
        }
        self.review(&trace.needs, None);
        self.doubt_survivors();
    }

    /// `of_rank` has the launch whose first rank has these needs, and that launch's stakes.
    fn review(&mut self, needs: &[Need], of_rank: Option<(&Launch, &Stakes)>) {
        let work = work_in(needs, of_rank.is_some());
        for (position, need) in needs.iter().enumerate() {
            if need.state.container.is_some() {
                self.leave_out(IN_CONTAINERS);
                continue;
            }
            let stops_work = work.iter().any(|at| (position..need.reach).contains(at));
            let outer = of_rank.map(|(_, stakes)| stakes);
            let stakes = Stakes::of(need, stops_work, outer);
            self.examine(need, needs.get(position + 1), &stakes, of_rank.map(|(it, _)| it));
        }
    }

    fn examine(
        &mut self,
        need: &Need,
        next: Option<&Need>,
        stakes: &Stakes,
        launch: Option<&Launch>,
    ) {
        let current = need.state.folders.current();
        let is_in = |it: &&Detour| {
            current.strip_prefix(&it.missing).is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
        let (state, detour) = match self.detours.iter().find(is_in) {
            Some(Detour { missing, stay: Some((folders, finding)) }) if missing == current => {
                (&State { folders: folders.clone(), ..need.state.clone() }, Some(*finding))
            }
            Some(_) => {
                let mut lost = need.state.clone();
                lost.folders.change("cd", &[]);
                (&{ lost }, None)
            }
            None => (&need.state, None),
        };
        let (subject, faults) = match &need.what {
            Needed::Tested(path) => return self.tested.push(path.base_name().to_owned()),
            Needed::Program(words) => {
                if ["which", "type", "hash"].contains(&words[0].shown()) {
                    self.tested.extend(words.iter().map(|word| word.base_name().to_owned()));
                }
                let mut faults = self.program(state, &words[0], launch);
                let is_lost = faults
                    .iter()
                    .any(|it| it.is_of_search && it.finding.code == Code::MissingProgram);
                if is_lost && line_in(words).is_some() {
                    self.seems_for_elsewhere.set(true);
                }
                if is_lost && self.reads_profile && launch.is_none() && !is_work(words) {
                    // Such a function most likely sets something up.
                    self.leave_out(AFTER_UNKNOWN_SETUP);
                    self.has_unknown_function = true;
                    return;
                }
                faults.extend(self.operands(state, words));
                let container = next.and_then(|next| next.state.container.as_ref());
                faults.extend(container.and_then(|it| self.image(state, it)));
                (&words[..], faults)
            }
            Needed::Sourced(path) => {
                (std::slice::from_ref(path), Vec::from_iter(self.sourced(state, path)))
            }
            Needed::Input(path) => {
                let fault = self.input(state, path, &named("input", path), Sought::Data);
                (std::slice::from_ref(path), Vec::from_iter(fault))
            }
            Needed::Output(path) => {
                (std::slice::from_ref(path), Vec::from_iter(self.output(state, path)))
            }
            Needed::Folder(path) if state.get("CDPATH").is_none() && *path != "-" => {
                (std::slice::from_ref(path), Vec::from_iter(self.folder(state, path)))
            }
            Needed::Folder(_) => return,
            Needed::Module(words, refusal) => (&words[..], self.module(state, words, refusal)),
        };
        if let (Needed::Folder(path), true) = (&need.what, faults.is_empty()) {
            let reached = state.folders.locate(path);
            self.detours.retain(|detour| Some(&detour.missing) != reached.as_ref());
        }
        for fault in faults {
            match (self.weigh(fault, need, subject, stakes, detour), &need.what) {
                (Some(position), _) => self.remember(need, state, position),
                (None, Needed::Folder(path)) => {
                    let missing = state.folders.locate(path);
                    self.detours.extend(missing.map(|missing| Detour { missing, stay: None }));
                }
                (None, _) => {}
            }
        }
        if let Needed::Program(words) = &need.what {
            self.follow_into(need, state, words, stakes, launch, detour);
        }
    }

    /// For a launch line, and for `numactl` and its like.
    fn follow_into(
        &mut self,
        need: &Need,
        state: &State,
        words: &[Word],
        stakes: &Stakes,
        outer: Option<&Launch>,
        detour: Option<usize>,
    ) {
        let (line, bound) = (line_in(words), binders::rebinding(words));
        if line.is_none() && bound.is_none() {
            return;
        }
        if self.launches == MAX_LAUNCHES {
            return self.leave_out(PAST_THE_LIMIT);
        }
        self.launches += 1;
        let (own, faults) = line.map(|line| self.launch(state, line)).unzip();
        for fault in faults.into_iter().flatten() {
            self.weigh(fault, need, words, stakes, detour);
        }
        let launch = own.as_ref().or(outer);
        let programs = match &own {
            Some(own) => own.programs.clone(),
            None => Vec::from_iter(bound.map(|(_, rest)| (rest.to_vec(), state.clone()))),
        };
        let (pass, system) = (self.pass, self.system);
        let disk = |path: &str| pass.input.read_beside(system, path, Reader::Shell);
        let host = Host { records_needs: true, ..pass.host() };
        let (plain, before) = (Launch::default(), self.findings.len());
        for (words, state) in programs {
            let mut needs = rankplan_shell::needs_of_command(host, words, state, &disk);
            needs.iter_mut().for_each(|own| own.defaults.extend_from_slice(&need.defaults));
            self.review(&needs, Some((launch.unwrap_or(&plain), stakes)));
        }
        let is_missing = |it: &Finding| it.is_error() && it.code == Code::MissingProgram;
        if self.findings[before..].iter().any(Finding::is_error) {
            detour.into_iter().for_each(|cause| self.blame(cause));
        }
        if self.findings[before..].iter().any(is_missing) && outer.is_none() && !need.is_foreign {
            self.dead.extend(need.command.span.clone());
        }
    }
}

/// The positions of the needs that are the job's work: its launches, or else its last program that is
/// no small tool. A rank's first command is its work too.
fn work_in(needs: &[Need], is_of_rank: bool) -> Vec<usize> {
    fn words(need: &Need) -> Option<&[Word]> {
        if let Needed::Program(words) = &need.what { Some(words) } else { None }
    }
    let launches = needs.iter().positions(|need| words(need).is_some_and(is_work)).collect_vec();
    let last = needs.iter().rposition(|need| words(need).is_some_and(|it| !is_small_tool(&it[0])));
    let last = last.filter(|_| launches.is_empty());
    launches.into_iter().chain(last).chain(is_of_rank.then_some(0)).collect()
}

fn is_work(words: &[Word]) -> bool {
    line_in(words).is_some() || is_direct(words)
}
