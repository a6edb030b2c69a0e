//! What a script says of its job before it is given a plan.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::registry::HEADERS;
use rankplan_launchers::{Launcher, NamedHeader, NamedLauncher, Wanted};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist;
use rankplan_model::job::JobOptions;
use rankplan_model::source::Word;

use super::draft::Draft;
use super::error::IntoError;
use crate::checked::{Checked, CheckedLine};
use crate::checker::Checker;
use crate::fixing::Faults;
use crate::input::{Input, Kind};
use crate::releases;

pub struct Existing {
    pub(super) draft: Draft,
    pub(super) checked: Checked,
    /// Those that the script has as it is.
    pub(super) faults: Faults,
    /// Of the launch.
    pub(super) line: usize,
    pub launcher: NamedLauncher,
}

impl Existing {
    /// `line` picks one of several launches.
    pub fn read(checker: &Checker, input: Input, line: Option<usize>) -> Result<Self, IntoError> {
        let (mut input, mut checked) = (input, None);
        let as_it_is = releases::check(checker, &input, None)?;
        let (faults, lines) = (Faults::of(&as_it_is), input.source.lines().count());
        if let Some(small) = with_small_header(&input).filter(|_| as_it_is.launches.is_empty()) {
            checked = Some(releases::check(checker, &small, None)?);
            input = small;
        }
        let checked = checked.unwrap_or(as_it_is);
        let added = input.source.lines().count() as isize - lines as isize;
        let chosen = choose(&checked, line, added)?;
        let command = chosen.whole_span.clone().ok_or(IntoError::NoLaunch)?;
        let line = command.line().saturating_add_signed(-added);
        let draft = Draft::new(Rc::new(input), &command);
        if checked.is_on_stand_in {
            return Err(IntoError::UnknownNodes);
        }
        vet_turns(&draft, &checked, line)?;
        let name = chosen.launcher.and_then(Launcher::name);
        let launcher = NamedLauncher::all().find(|it| Some(it.choice()) == name);
        let launcher = launcher.ok_or_else(|| IntoError::NoWriter {
            line,
            command: chosen.command.split_whitespace().next().unwrap_or_default().to_owned(),
        })?;
        Ok(Self { draft, checked, faults, line, launcher })
    }

    /// Refuses a launcher that the user names, unless it is the script's.
    pub fn vet_launcher(&self, named: NamedLauncher) -> Result<(), IntoError> {
        let is_same = named == self.launcher || named.is_mpirun() && self.launcher.is_mpirun();
        is_same.then_some(()).ok_or(IntoError::OtherLauncher(self.line))
    }

    pub fn header(&self) -> NamedHeader {
        let Kind::Batch { scheduler, .. } = self.draft.input.kind else { return NamedHeader(None) };
        NamedHeader(HEADERS.iter().copied().find(|header| header.name() == scheduler.name()))
    }

    fn is_batch(&self) -> bool {
        self.draft.input.is_batch()
    }

    /// Gives `options` the script's launcher, and its MPI, partition and nodes where they name none.
    /// A saved plan has its nodes already.
    pub fn complete(&self, checker: &Checker, options: &mut JobOptions, is_saved: bool) {
        let launch = self.draft.turns(&self.checked).next();
        options.launch.launcher = Some(self.launcher.into());
        options.launch.mpi = launch.and_then(CheckedLine::mpi).or(options.launch.mpi);

        let site = checker.planner.site.as_ref();
        let kind = self.checked.kind.as_ref().filter(|_| self.is_batch());
        let kind =
            kind.filter(|kind| site.is_some_and(|it| it.partitions.contains_key(&kind.name)));
        if let Some(kind) = kind.filter(|_| options.node.partition.is_none() && !is_saved) {
            options.node.partition = Some(kind.name.clone());
            if !checker.overrules_site() {
                options.node.topology.clone_from(&kind.topology);
            }
        }

        let node = &mut options.node;
        let is_placed = is_saved || !options.node_group.is_empty() || options.rankfile.is_some();
        if is_placed || node.lists_hosts() {
            return;
        }
        let hosts = launch.and_then(|it| it.subject.as_ref()).map_or(&[][..], |it| &it.hosts);
        let is_sized =
            node.nodes.is_some() || options.ranks.is_some() || !options.program.is_empty();
        let is_enough = node.nodes.map_or(!is_sized, |nodes| nodes as usize <= hosts.len());
        if !self.is_batch() && hosts.len() > 1 && is_enough {
            node.nodelist = Some(hostlist::compress(hosts));
        } else if !is_sized && !self.checked.slots.is_empty() {
            node.nodes = Some(self.checked.slots.len() as u32);
        }
    }
}

/// A header that asks for more than its nodes have hides the launches, and the plan will mend it.
fn with_small_header(input: &Input) -> Option<Input> {
    let Kind::Batch { scheduler, .. } = input.kind else { return None };
    let small = Wanted { tasks_per_node: Some(1), cpus_per_task: Some(1), ..Wanted::default() };
    Some(input.edited(&scheduler.ask_for(&input.source, &[], &small)?))
}

/// The one launch that does the job's work. `added` lines of the header are not the user's.
fn choose(checked: &Checked, line: Option<usize>, added: isize) -> Result<&CheckedLine, IntoError> {
    let launches = checked.launches.iter().filter(|launch| !launch.is_direct);
    let distinct = launches.unique_by(|it| it.whole_span.as_ref().map(|span| span.range()));
    let mut all = distinct.collect_vec();
    if let Some(line) = line.map(|line| line.saturating_add_signed(added)) {
        let lines = |it: &CheckedLine| {
            let span = it.whole_span.as_ref()?;
            Some(span.line()..=span.end().line())
        };
        all.retain(|launch| lines(launch).is_some_and(|lines| lines.contains(&line)));
    }
    if all.iter().any(|launch| !launch.is_housekeeping) {
        all.retain(|launch| !launch.is_housekeeping);
    }
    let is_obstacle = |it: &&Finding| it.is_error() && it.code != Code::Placeholder;
    match (all.as_slice(), line, checked.findings.iter().find(is_obstacle)) {
        ([only], ..) => Ok(only),
        ([], _, Some(obstacle)) if checked.launches.is_empty() => {
            Err(IntoError::Unreached(obstacle.message.clone()))
        }
        ([], Some(line), _) => Err(IntoError::NoLaunchAt(line)),
        ([], None, _) => Err(IntoError::NoLaunch),
        _ => {
            let lines = all.iter().filter_map(|it| it.line?.checked_add_signed(-added));
            Err(IntoError::SeveralLaunches(lines.sorted().collect()))
        }
    }
}

/// A launch in a loop or a function takes a plan if only its program's words vary.
fn vet_turns(draft: &Draft, checked: &Checked, line: usize) -> Result<(), IntoError> {
    fn shape(launch: &CheckedLine) -> (&[Word], Option<u32>) {
        let program = launch.programs.last().map_or(0, Vec::len);
        let threads = launch.subject.as_ref().and_then(|subject| subject.most_threads());
        (&launch.words[..launch.words.len().saturating_sub(program)], threads)
    }
    if !draft.turns(checked).map(|launch| launch.turn).all_unique() {
        return Err(IntoError::Concurrent(line));
    }
    draft.turns(checked).map(shape).all_equal().then_some(()).ok_or(IntoError::Varying(line))
}
