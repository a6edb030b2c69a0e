//! What `check` finds.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use rankplan_launchers::{Launcher, ModelledRelease};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Partition;
use rankplan_model::plan::Plan;
use rankplan_model::release::Mpi;
use rankplan_model::source::{Environment, Span, Word};
use rankplan_model::topology::GpuId;
use rankplan_planner::Subject;

use crate::cost::Cost;
use crate::input::Input;
use crate::scenario::Alternative;

#[derive(Default)]
pub struct Checked {
    /// About the input as a whole.
    pub findings: Vec<Finding>,
    pub(crate) silenced: Vec<Finding>,
    pub launches: Vec<CheckedLine>,
    /// What was not looked at, and could still stop the job. Each is a noun phrase.
    pub unexamined: Vec<String>,
    /// The kind of node that the job was last tried on.
    pub(crate) kind: Option<Partition>,
    pub(crate) is_on_stand_in: bool,
    pub(crate) errors_of_defaults: Vec<ErrorOfDefault>,
    /// Of each of the job's nodes.
    pub(crate) slots: Vec<u32>,
    /// Nothing if the job gets no nodes, or is no batch job.
    pub(crate) cost: Option<Cost>,
    /// The assumptions under which errors went away. An edited copy tries them first.
    pub(crate) witnesses: Vec<Vec<Alternative>>,
    /// A hash of the commands that are no launches.
    pub(crate) other_commands: u64,
}

/// The launches of one way through the script.
#[derive(Default)]
pub(crate) struct Lines {
    pub launches: Vec<CheckedLine>,
    /// About those that run at the same time, with their positions.
    pub joint: Vec<(Range<usize>, Finding)>,
}

/// An error that an argument or a variable from outside may cure.
pub(crate) struct ErrorOfDefault {
    /// The position of its first launch.
    pub launch: usize,
    pub message: String,
    /// Of variables, or the numbers of arguments. At least one.
    pub names: Vec<String>,
}

/// How much of a line's MPI is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Known {
    #[default]
    Release,
    Library,
    /// Only that this host has it, and the job may run elsewhere.
    Installed,
    Nothing,
}

/// What a torchrun or its like and its workers take of their host.
#[derive(Default)]
pub(crate) struct Holding {
    pub port: Option<String>,
    pub gpus: Vec<GpuId>,
}

/// One launch line on one release.
#[derive(Default)]
pub struct CheckedLine {
    pub line: Option<usize>,
    /// As the input has it, with nothing expanded.
    pub command: String,
    pub release: Option<ModelledRelease>,
    pub subject: Option<Subject>,
    /// The subject's plan tells only each rank's node.
    pub is_binding_unknown: bool,
    /// The plan's numbers of ranks and nodes rest on a guess.
    pub(crate) is_size_guessed: bool,
    /// It is one process, with no launcher.
    pub(crate) is_direct: bool,
    /// It only prepares or tidies.
    pub(crate) is_housekeeping: bool,
    pub findings: Vec<Finding>,
    pub(crate) silenced: Vec<Finding>,
    pub(crate) unexamined: Vec<String>,
    /// Of the whole call, expanded.
    pub(crate) words: Vec<Word>,
    pub(crate) environment: Environment,
    /// The input's own command that is the call, or that leads to it.
    pub(crate) whole_span: Option<Span>,
    /// The words of each program, as far as the launcher's model found them.
    pub(crate) programs: Vec<Vec<Word>>,
    /// The launcher and its options in the input, or else the command that leads to them.
    pub(crate) span: Option<Span>,
    /// Of the plan's nodes, with those whose names stand in for unknown ones.
    pub(crate) hosts: Vec<Host>,
    /// Of the script's own host.
    pub(crate) holding: Holding,
    pub(crate) launcher: Option<&'static dyn Launcher>,
    pub(crate) known_mpi: Known,
    /// It is shown under another policy than was assumed at first.
    pub(crate) is_reassumed: bool,
    /// What the scenario in which it is shown makes otherwise than the first.
    pub(crate) alternatives: Vec<Alternative>,
    /// Lines with the same number run at the same time.
    pub(crate) turn: usize,
    /// The background jobs that it is part of, the outermost first.
    pub(crate) jobs: Vec<usize>,
}

impl CheckedLine {
    /// Whether it may still run when a `later` line of its turn starts. A job waits for its own commands.
    pub(crate) fn overlaps(&self, later: &Self) -> bool {
        !later.jobs.starts_with(&self.jobs)
    }

    /// Nothing if no rank starts, or if that is not known.
    pub fn plan(&self) -> Option<&Plan> {
        self.subject.as_ref()?.plan()
    }

    /// The MPI whose launcher it is.
    pub(crate) fn mpi(&self) -> Option<Mpi> {
        match self.release? {
            ModelledRelease::Mpi(mpi) => Some(mpi),
            _ => None,
        }
    }

    /// The script itself starts torchrun or its like.
    pub(crate) fn is_agent(&self) -> bool {
        self.launcher.is_some_and(|it| it.starts_workers())
    }

    pub(crate) fn is_srun(&self) -> bool {
        matches!(self.release, Some(ModelledRelease::Slurm(_)))
    }

    /// Empty for a launcher that has no model.
    pub fn release_name(&self) -> String {
        self.release.iter().join("")
    }
}

impl Checked {
    /// Errors first. A line in a loop says each thing once.
    pub fn all_findings(&self) -> Vec<Finding> {
        self.distinct_findings().cloned().collect()
    }

    pub(crate) fn distinct_findings(&self) -> impl Iterator<Item = &Finding> {
        let distinct = self.each_finding().unique_by(|it| identity(it));
        distinct.sorted_by_key(|finding| Reverse(finding.severity))
    }

    /// What was not looked at, of the launches and of the input as a whole.
    pub fn all_unexamined(&self) -> Vec<String> {
        let lines = self.launches.iter().filter(|launch| !launch.is_housekeeping);
        let all = lines.flat_map(|launch| &launch.unexamined).chain(&self.unexamined);
        all.unique().cloned().collect()
    }

    /// By a comment, by `--ignore` or by the site.
    pub fn all_silenced(&self) -> Vec<Finding> {
        self.each_silenced().unique_by(|it| identity(it)).cloned().collect()
    }

    fn each_silenced(&self) -> impl Iterator<Item = &Finding> {
        self.silenced.iter().chain(self.launches.iter().flat_map(|launch| &launch.silenced))
    }

    pub fn is_partial(&self) -> bool {
        self.each_finding().chain(self.each_silenced()).any(|it| it.code == Code::NotModelled)
    }

    pub(crate) fn uses_slurm(&self, input: &Input) -> bool {
        input.is_judged_by_scheduler() || self.launches.iter().any(CheckedLine::is_srun)
    }

    pub(crate) fn each_finding(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(self.launches.iter().flat_map(|launch| &launch.findings))
    }

    pub(crate) fn each_finding_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        let of_launches = self.launches.iter_mut().flat_map(|launch| &mut launch.findings);
        self.findings.iter_mut().chain(of_launches)
    }

    /// Of all launches.
    pub(crate) fn rank_count(&self) -> usize {
        self.launches.iter().filter_map(CheckedLine::plan).map(|it| it.rank_count() as usize).sum()
    }

    /// Whether it is an error, or a warning that has kept its launch or the whole job from starting.
    pub(crate) fn is_stopped_by(&self, finding: &Finding) -> bool {
        let has_it = |all: &[Finding]| all.iter().any(|it| identity(it) == identity(finding));
        let mut stopped = self.launches.iter().filter(|it| it.plan().is_none() || it.is_reassumed);
        finding.is_error()
            || finding.severity == Severity::Warning
                && (self.launches.is_empty() || stopped.any(|launch| has_it(&launch.findings)))
    }

    /// Whether any launch that `is_at` a place has started its ranks.
    pub(crate) fn has_started(&self, is_at: impl Fn(&Span) -> bool) -> bool {
        self.launches.iter().any(|it| it.plan().is_some() && it.span.as_ref().is_some_and(&is_at))
    }
}

/// The same for what a line in a loop says at each turn. Commands that share a line share their
/// notes, but each has its own faults, to be fixed one by one.
pub(crate) fn identity(finding: &Finding) -> (Code, String, Option<String>, [Option<usize>; 2]) {
    let fault = finding.place.span.as_ref().filter(|_| finding.severity > Severity::Note);
    let position = [finding.line(), fault.map(|span| span.range().start)];
    (finding.code, finding.message.clone(), finding.file().map(str::to_owned), position)
}
