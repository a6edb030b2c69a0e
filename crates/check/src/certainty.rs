//! An error is certain. One that goes away when an assumption is made otherwise becomes a warning.

use itertools::Itertools;
use rankplan_launchers::{ModelledRelease, OtherPolicy, slurm};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::Partition;
use rankplan_model::prose::listed;
use rankplan_model::release::{Library, Mpi};
use rankplan_planner::PlanningError;

use crate::checked::{Checked, CheckedLine, Known};
use crate::checker::Checker;
use crate::input::Input;
use crate::scenario::{Alternative, Scenario};
use crate::script;

/// More assumptions than these would all have to be wrong at once.
const MAX_ALTERNATIVES_AT_ONCE: usize = 3;
/// Each scenario costs what the first did, so a script of many launches gets fewer.
const MAX_LAUNCHES_OF_ALL_SCENARIOS: usize = 2000;
const MAX_RANKS_OF_ALL_SCENARIOS: usize = 1 << 23;
/// No policy and no release cures these.
const OF_THE_TEXT: [Code; 2] = [Code::ScriptError, Code::Placeholder];

pub fn check(
    checker: &Checker,
    input: &Input,
    scenario: &Scenario,
) -> Result<Checked, PlanningError> {
    let mut checked = script::check(checker, input, scenario, false)?;
    let judge = Judge { checker, input, scenario };
    judge.try_other_kinds(&mut checked)?;
    judge.keep_certain_errors(&mut checked)?;
    Ok(checked)
}

struct Judge<'a> {
    checker: &'a Checker<'a>,
    input: &'a Input,
    scenario: &'a Scenario,
}

impl Judge<'_> {
    fn keep_certain_errors(&self, checked: &mut Checked) -> Result<(), PlanningError> {
        if !has_open_error(checked) {
            return Ok(());
        }
        let (kind, alternatives) =
            (checked.kind.clone().unwrap_or_default(), self.alternatives(checked));
        let ranks: usize = checked
            .launches
            .iter()
            .filter_map(|it| Some(it.subject.as_ref()?.plan()?.rank_count() as usize))
            .sum();
        let affordable = (MAX_LAUNCHES_OF_ALL_SCENARIOS / checked.launches.len().max(1))
            .min(MAX_RANKS_OF_ALL_SCENARIOS / ranks.max(1))
            .max(alternatives.len());
        for set in
            Alternative::combinations(&alternatives, MAX_ALTERNATIVES_AT_ONCE).take(affordable)
        {
            let other = script::check(self.checker, self.input, &self.scenario.with(&set), false)?;
            Witness { set: &set, kind: &kind, has_site: self.checker.planner.site.is_some() }
                .clear(checked, other);
            if !has_open_error(checked) {
                break;
            }
        }
        Ok(())
    }

    /// A job that may get other nodes than it is shown on must run on those too.
    fn try_other_kinds(&self, checked: &mut Checked) -> Result<(), PlanningError> {
        let site = self.checker.planner.site.as_ref();
        if has_open_error(checked) || site.is_some_and(|site| site.named_by.is_some()) {
            return Ok(());
        }
        for alternative in self.other_kinds(checked) {
            let other = script::check(
                self.checker,
                self.input,
                &self.scenario.with(&[alternative]),
                false,
            )?;
            let nodes = other.kind.as_ref().map(nodes_of).unwrap_or_default();
            for (ours, theirs) in checked.launches.iter_mut().zip(other.launches) {
                let Some(error) = theirs.findings.into_iter().find(Finding::is_error) else {
                    continue;
                };
                if !ours.findings.iter().any(|own| own.message == error.message) {
                    let doubt = Code::NotModelled
                        .note("which kind of the partition's nodes the job gets is not known");
                    ours.findings.push(doubt.advice("choose one with --constraint"));
                    let warning = Finding { severity: Severity::Warning, ..error };
                    ours.findings
                        .push(warning.detail(format!("this is an error if the job gets {nodes}")));
                }
            }
        }
        Ok(())
    }

    fn other_kinds(&self, checked: &Checked) -> impl Iterator<Item = Alternative> + use<> {
        let site = self.checker.planner.site.as_ref().filter(|_| !self.checker.overrules_site());
        let partition = site
            .zip(checked.kind.as_ref())
            .and_then(|(site, kind)| site.partitions.get(&kind.name));
        (1..partition.map_or(0, |it| it.kinds.len())).map(Alternative::Kind)
    }

    fn alternatives(&self, checked: &Checked) -> Vec<Alternative> {
        let (checker, kind) = (self.checker, checked.kind.clone().unwrap_or_default());
        let uses_slurm = checked.uses_slurm(self.input);
        let is_batch = self.input.is_batch() || uses_slurm;
        let applies = |other: &OtherPolicy| {
            let is_slurms = matches!(other, OtherPolicy::Threads | OtherPolicy::Socket(_));
            is_batch && (uses_slurm || !is_slurms) && !other.keys(&kind).is_empty()
        };
        let policies = OtherPolicy::ALL.into_iter().filter(applies).map(Alternative::Policy);
        let is_open = uses_slurm && checker.slurms.is_empty() && !checker.site_knows_slurm();
        let slurms =
            slurm::TURNING_POINTS.into_iter().filter(|&it| is_open && it != self.scenario.slurm);
        let least_known =
            checked.launches.iter().filter(|it| it.findings.iter().any(Finding::is_error));
        let is_guessed = least_known.into_iter().any(|launch| launch.known_mpi != Known::Release);
        let libraries = [Library::OpenMpi, Library::Mpich, Library::Intel];
        let mpis = libraries.into_iter().flat_map(Mpi::typical).filter(|_| is_guessed);
        let named = checker.planner.site.as_ref().is_some_and(|site| site.named_by.is_some());
        let kinds = self.other_kinds(checked).filter(|_| !named);
        policies
            .chain(kinds)
            .chain(slurms.map(Alternative::Slurm))
            .chain(mpis.map(Alternative::Mpi))
            .collect()
    }
}

fn is_open(finding: &Finding) -> bool {
    finding.is_error() && !OF_THE_TEXT.contains(&finding.code)
}

fn has_open_error(checked: &Checked) -> bool {
    checked.each_finding().any(is_open)
}

fn nodes_of(kind: &Partition) -> String {
    match kind.hosts.first() {
        Some(host) => format!("nodes like {host}"),
        None => format!("nodes like {}", kind.topology.as_deref().unwrap_or("the others")),
    }
}

/// A scenario that may show errors to be uncertain.
struct Witness<'a> {
    set: &'a [Alternative],
    /// As it was assumed at first.
    kind: &'a Partition,
    has_site: bool,
}

impl Witness<'_> {
    fn clear(&self, checked: &mut Checked, other: Checked) {
        if other.findings.iter().any(is_open) {
            return;
        }
        let other_kind = other.kind.unwrap_or_default();
        self.doubt(&mut checked.findings, &other_kind);
        // A job that got no nodes had no launch to check.
        if checked.launches.is_empty() {
            checked.launches = other.launches;
            return;
        }
        let changes_policy =
            self.set.iter().all(|it| matches!(it, Alternative::Policy(_) | Alternative::Kind(_)));
        for (ours, theirs) in checked.launches.iter_mut().zip(other.launches) {
            // The other models do not know all options, and so refuse none.
            let knows_options = match theirs.release {
                Some(ModelledRelease::Mpi(mpi)) => mpi.is_measured(),
                release => matches!(release, Some(ModelledRelease::Slurm(_))),
            };
            let runs = theirs.subject.is_some() || knows_options;
            let errors = ours.findings.iter().filter(|it| is_open(it)).cloned().collect_vec();
            let remains = |it: &Finding| {
                is_open(it)
                    || it.severity == Severity::Warning
                        && errors.iter().any(|own| own.code == it.code && own.place == it.place)
            };
            if ours.line != theirs.line || !runs || theirs.findings.iter().any(remains) {
                continue;
            }
            if changes_policy && ours.subject.is_none() && !errors.is_empty() {
                // A script that somebody means to run fits its site, so this is the likelier binding.
                *ours = CheckedLine {
                    findings: [errors, theirs.findings].concat(),
                    is_reassumed: true,
                    ..theirs
                };
            }
            self.doubt(&mut ours.findings, &other_kind);
        }
        if checked.launches.iter().any(|launch| launch.is_reassumed) {
            checked
                .findings
                .retain(|own| own.code != Code::PartialNode || other.findings.contains(own));
        }
    }

    fn doubt(&self, findings: &mut Vec<Finding>, other_kind: &Partition) {
        if !findings.iter().any(is_open) {
            return;
        }
        let told = self.set.iter().map(|&it| self.describe(it, other_kind)).collect_vec();
        let unless = listed(told.iter().map(|it| &it.case), MAX_ALTERNATIVES_AT_ONCE);
        for error in findings.iter_mut().filter(|it| is_open(it)) {
            error.severity = Severity::Warning;
            error.details.push(format!("this is an error unless {unless}"));
        }
        findings.extend(told.into_iter().map(|Assumption { open, remedy, .. }| {
            Code::NotModelled.note(format!("{open} is not known")).advice(remedy)
        }));
    }

    fn describe(&self, alternative: Alternative, other_kind: &Partition) -> Assumption {
        let of = |case: &str, open: &str, remedy: &str| Assumption {
            case: case.into(),
            open: open.into(),
            remedy: remedy.into(),
        };
        let settle = |key: &str| match self.has_site {
            true => format!("give the site profile a `{key}` that is not inferred"),
            false => "name the centre with --site, or check on its login node".to_owned(),
        };
        match alternative {
            Alternative::Policy(OtherPolicy::Sharing) => {
                let case = if self.kind.exclusive {
                    "the partition shares its nodes"
                } else {
                    "the partition grants whole nodes"
                };
                of(
                    case,
                    "whether the partition shares its nodes",
                    &format!("ask for whole nodes with --exclusive; or {}", settle("exclusive")),
                )
            }
            Alternative::Policy(OtherPolicy::Threads) => {
                let threads =
                    if self.kind.threads_per_core.is_some() { "all threads" } else { "one thread" };
                let remedy =
                    format!("give the job --threads-per-core; or {}", settle("threads-per-core"));
                of(
                    &format!("the site gives jobs {threads} of each core"),
                    "how many threads of a core the site gives",
                    &remedy,
                )
            }
            Alternative::Policy(OtherPolicy::Socket(level)) => of(
                &format!("Slurm takes {} for a socket", level.one()),
                "what Slurm takes for a socket",
                &settle("socket"),
            ),
            Alternative::Policy(OtherPolicy::Unrestricted) => {
                let keys = OtherPolicy::Unrestricted.keys(self.kind).into_iter().unique();
                let keys = listed(keys.map(|key| format!("`{key}`")), 4);
                of(
                    "the site is less strict than was inferred",
                    &format!("the site's {keys}"),
                    "ask the centre, and put the answer in the site profile",
                )
            }
            Alternative::Kind(_) => {
                let open = "which kind of the partition's nodes the job gets";
                of(
                    &format!("the job gets {}", nodes_of(other_kind)),
                    open,
                    "choose one with --constraint",
                )
            }
            Alternative::Slurm(version) => of(
                &format!("the site runs Slurm {version} or one like it"),
                "Slurm's release",
                "name it with --slurm",
            ),
            Alternative::Mpi(mpi) => of(
                &format!("the MPI is {} or one like it", mpi.title()),
                "the release of the job's MPI",
                "name it with --mpi",
            ),
        }
    }
}

/// An alternative in words.
struct Assumption {
    /// What holds under it.
    case: String,
    /// What is not known.
    open: String,
    remedy: String,
}
