//! An error is certain. One that goes away when an assumption is made otherwise becomes a warning.

use itertools::Itertools;
use rankplan_launchers::{OtherPolicy, slurm};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::release::{Library, Mpi};
use rankplan_planner::PlanningError;

use crate::checked::{Checked, CheckedLine, Known};
use crate::checker::Checker;
use crate::input::Input;
use crate::scenario::{Alternative, Scenario};
use crate::witness::{Witness, is_open, nodes_of};
use crate::{premises, script};

/// More assumptions than these would all have to be wrong at once.
const MAX_ALTERNATIVES_AT_ONCE: usize = 3;
/// Each scenario costs what the first did, so a script of many launches gets fewer.
const MAX_LAUNCHES_OF_ALL_SCENARIOS: usize = 2000;
const MAX_RANKS_OF_ALL_SCENARIOS: usize = 1 << 23;
const MAX_BYTES_OF_ALL_SCENARIOS: usize = 1 << 20;

pub fn check(
    checker: &Checker,
    input: &Input,
    scenario: &Scenario,
    earlier: Option<&Checked>,
) -> Result<Checked, PlanningError> {
    let mut checked = script::check(checker, input, scenario, false)?;
    let judge = Judge { checker, input, scenario, earlier };
    judge.try_other_kinds(&mut checked)?;
    judge.keep_certain_errors(&mut checked)?;
    premises::doubt_errors_of_defaults(&mut checked);
    Ok(checked)
}

/// `scenario`, which gave `checked`, with each one of its assumptions made otherwise.
pub fn other_scenarios(
    checker: &Checker,
    input: &Input,
    scenario: &Scenario,
    checked: &Checked,
) -> Vec<Scenario> {
    let alternatives =
        Judge { checker, input, scenario, earlier: None }.alternatives(checked, |_| true);
    alternatives.into_iter().map(|alternative| scenario.with(&[alternative])).collect()
}

struct Judge<'a> {
    checker: &'a Checker<'a>,
    input: &'a Input,
    scenario: &'a Scenario,
    /// Of the input before an edit. Its errors need not be doubted again.
    earlier: Option<&'a Checked>,
}

impl Judge<'_> {
    fn keep_certain_errors(&self, checked: &mut Checked) -> Result<(), PlanningError> {
        if self.is_settled(checked) {
            return Ok(());
        }
        let has_error = |launch: &CheckedLine| launch.findings.iter().any(Finding::is_error);
        let (kind, alternatives) =
            (checked.kind.clone().unwrap_or_default(), self.alternatives(checked, has_error));
        let affordable = (MAX_LAUNCHES_OF_ALL_SCENARIOS / checked.launches.len().max(1))
            .min(MAX_RANKS_OF_ALL_SCENARIOS / checked.rank_count().max(1))
            .min(MAX_BYTES_OF_ALL_SCENARIOS / self.input.source.text().len().max(1))
            .max(alternatives.len());
        let sets = Alternative::combinations(&alternatives, MAX_ALTERNATIVES_AT_ONCE);
        let has_served = |set: &Vec<_>| self.earlier.is_some_and(|it| it.witnesses.contains(set));
        for set in sets.take(affordable).sorted_by_key(|set| !has_served(set)) {
            let errors = open_errors(checked).count();
            let other = script::check(self.checker, self.input, &self.scenario.with(&set), false)?;
            Witness { set: &set, kind: &kind, has_site: self.checker.planner.site.is_some() }
                .clear(checked, other);
            if open_errors(checked).count() != errors {
                checked.witnesses.push(set);
            }
            if self.is_settled(checked) {
                break;
            }
        }
        Ok(())
    }

    fn is_settled(&self, checked: &Checked) -> bool {
        let certain = self.earlier.into_iter().flat_map(open_errors).collect_vec();
        open_errors(checked).all(|error| certain.iter().any(|it| it.message == error.message))
    }

    /// A job that may get other nodes than it is shown on must run on those too.
    fn try_other_kinds(&self, checked: &mut Checked) -> Result<(), PlanningError> {
        let site = self.checker.planner.site.as_ref();
        if open_errors(checked).next().is_some() || site.is_some_and(|site| site.named_by.is_some())
        {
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

    /// The MPI is in doubt only for the launches that `matter`.
    fn alternatives(
        &self,
        checked: &Checked,
        matter: fn(&CheckedLine) -> bool,
    ) -> Vec<Alternative> {
        let (checker, kind) = (self.checker, checked.kind.clone().unwrap_or_default());
        let uses_slurm = checked.uses_slurm(self.input);
        let is_batch = self.input.is_batch() || uses_slurm;
        let applies = |other: &OtherPolicy| {
            let is_slurms = matches!(other, OtherPolicy::Threads | OtherPolicy::Socket(_));
            match other {
                OtherPolicy::Nodes => uses_slurm && checker.planner.site.is_some(),
                OtherPolicy::Size => self.input.is_judged_by_scheduler(),
                _ => is_batch && (uses_slurm || !is_slurms) && !other.keys(&kind).is_empty(),
            }
        };
        let policies = OtherPolicy::ALL.into_iter().filter(applies).map(Alternative::Policy);
        let is_open = uses_slurm && checker.slurms.is_empty() && !checker.site_knows_slurm();
        let slurms =
            slurm::TURNING_POINTS.into_iter().filter(|&it| is_open && it != self.scenario.slurm);
        let is_guessed =
            checked.launches.iter().any(|it| matter(it) && it.known_mpi != Known::Release);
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

fn open_errors(checked: &Checked) -> impl Iterator<Item = &Finding> {
    checked.each_finding().filter(|it| is_open(it))
}
