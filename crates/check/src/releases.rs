//! The same input on several releases.

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_launchers::{ModelledRelease, slurm};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::Seat;
use rankplan_model::release::Mpi;
use rankplan_planner::PlanningError;

use crate::checked::{Checked, CheckedLine};
use crate::checker::Checker;
use crate::input::Input;
use crate::scenario::Scenario;
use crate::script;
use crate::{certainty, premises, silencing, stand_in, unknown_nodes};

/// `earlier` is the check of the input that this one is an edited copy of.
pub fn check(
    checker: &Checker,
    input: &Input,
    earlier: Option<&Checked>,
) -> Result<Checked, PlanningError> {
    let mut checked = compare(checker, input, earlier)?;
    checker.preflight.finish(input, &mut checked);
    checked.findings.extend(silencing::faults_in_comments(&input.source));
    let unheard = checker.planner.slurm_answer.note();
    checked.findings.extend(unheard.map(|note| Finding { code: Code::NotModelled, ..note }));
    let own = checked.launches.iter_mut().map(|launch| (launch.span.clone(), &mut launch.findings));
    for (span, findings) in own.chain([(None, &mut checked.findings)]) {
        findings.iter_mut().for_each(|finding| finding.settle_in(&input.source, span.clone()));
        findings.sort_by_key(|finding| Reverse(finding.severity));
    }
    Ok(checked)
}

pub fn likeliest(checker: &Checker) -> Scenario {
    let of_site = checker.planner.site.as_ref().and_then(|site| site.slurm);
    let slurm = checker.slurms.first().copied().or(of_site).unwrap_or(slurm::USUAL);
    Scenario::new(checker.mpis.first().copied(), slurm)
}

/// Checks the input on each release that was named, and compares it with the other series.
fn compare(
    checker: &Checker,
    input: &Input,
    earlier: Option<&Checked>,
) -> Result<Checked, PlanningError> {
    let first = likeliest(checker);
    let slurm = first.slurm;
    let mut checked = certainty::check(checker, input, &first, earlier)?;
    if checked.is_on_stand_in {
        let on = |stand_in| {
            certainty::check(checker, input, &Scenario { stand_in, ..first.clone() }, earlier)
        };
        let (large, small) = (on(stand_in::LARGE[1])?, on(stand_in::SMALL)?);
        unknown_nodes::keep_what_agrees(&mut checked, &large, &small);
        return Ok(checked);
    }

    // What the site is known to run leaves no other release to think of.
    let is_settled = checker.slurms.is_empty() && checker.site_knows_slurm();
    let uses_slurm = checked.uses_slurm(input) && !is_settled;
    let mpis = others(checker.mpis, || {
        let used = checked.launches.iter().find_map(CheckedLine::mpi);
        used.into_iter()
            .flat_map(|used| {
                Mpi::typical(used.library).filter(move |other| other.version.0 != used.version.0)
            })
            .collect()
    });
    let slurms =
        others(checker.slurms, || Vec::from_iter(uses_slurm.then(|| slurm::contrasting(slurm))));
    let mpis = mpis.into_iter().map(|(mpi, is_named)| {
        (Scenario { mpi: Some(mpi), ..first.clone() }, ModelledRelease::Mpi(mpi), is_named)
    });
    let slurms = slurms.into_iter().map(|(slurm, is_named)| {
        (Scenario { slurm, ..first.clone() }, ModelledRelease::Slurm(slurm), is_named)
    });

    let lines = checked.launches.len();
    let compares_named = checker.mpis.len() > 1 || checker.slurms.len() > 1;
    for (releases, title, is_named) in mpis.chain(slurms) {
        let mut other = script::check(checker, input, &releases, !is_named)?;
        premises::doubt_errors_of_defaults(&mut other);
        let severity = if is_named { Severity::Warning } else { Severity::Note };
        for (ours, theirs) in checked.launches[..lines].iter_mut().zip(&other.launches) {
            let differs = |how| {
                Code::VersionDependent
                    .finding(severity, format!("this line means something else on {title}"))
                    .detail(how)
            };
            ours.findings.extend(difference(ours, theirs).map(differs));
        }
        let new = other
            .findings
            .into_iter()
            .filter(|finding| !checked.findings.contains(finding))
            .collect_vec();
        if is_named {
            checked
                .findings
                .extend(new.into_iter().map(|finding| finding.detail(format!("on {title}"))));
            let is_new =
                |launch: &CheckedLine| releases.mpi != first.mpi || launch.release == Some(title);
            checked.launches.extend(other.launches.into_iter().filter(is_new));
        } else if !checked.findings.iter().any(Finding::is_error) {
            let refusals = new.into_iter().filter(Finding::is_error);
            let note = |error: Finding| Finding {
                place: error.place,
                ..Code::VersionDependent.note(format!("on {title}, {}", error.message))
            };
            checked.findings.extend(refusals.map(note));
        }
    }
    if compares_named {
        name_releases(&mut checked.launches);
    }
    Ok(checked)
}

/// Says which release a finding holds on, unless it holds on all that its line was checked against.
fn name_releases(launches: &mut [CheckedLine]) {
    let releases = launches.iter().map(|launch| (launch.line, launch.release)).unique();
    let releases = releases.counts_by(|(line, _)| line);
    let each = launches.iter().flat_map(|launch| {
        launch.findings.iter().map(|found| ((launch.line, found.message.clone()), &launch.release))
    });
    let holds_on = each.unique().counts_by(|(finding, _)| finding);
    for launch in launches {
        let release = launch.release_name();
        for finding in &mut launch.findings {
            if holds_on[&(launch.line, finding.message.clone())] < releases[&launch.line]
                && finding.code != Code::VersionDependent
                && !finding.message.contains(&release)
            {
                finding.details.push(format!("on {release}"));
            }
        }
    }
}

/// The named releases after the first; failing those, the `unnamed` ones. Each says which it is.
fn others<T: Copy>(named: &[T], unnamed: impl FnOnce() -> Vec<T>) -> Vec<(T, bool)> {
    match named {
        [_, rest @ ..] if !rest.is_empty() => rest.iter().map(|&release| (release, true)).collect(),
        _ => unnamed().into_iter().map(|release| (release, false)).collect(),
    }
}

fn difference(ours: &CheckedLine, theirs: &CheckedLine) -> Option<String> {
    let is_unsure = |launch: &CheckedLine| {
        (launch.subject.is_none() || launch.is_binding_unknown)
            && launch.findings.iter().any(|finding| finding.code == Code::NotModelled)
    };
    if ours.is_reassumed || is_unsure(ours) || is_unsure(theirs) {
        return None;
    }
    let [here, there] =
        [ours, theirs].map(|launch| launch.subject.as_ref().and_then(|subject| subject.plan()));
    let (here, there) = match (here, there) {
        (Some(here), Some(there)) if here == there => return None,
        (Some(here), Some(there)) => (here, there),
        (Some(_), None) => {
            return Some(format!(
                "there, nothing starts: {}",
                theirs.findings.iter().max_by_key(|f| f.severity)?.message
            ));
        }
        (None, Some(there)) => return Some(format!("there, it runs: {}", there.shape())),
        (None, None) => return None,
    };
    if here.rank_count() != there.rank_count() {
        return Some(format!(
            "there, it starts {} ranks and not {}",
            there.rank_count(),
            here.rank_count()
        ));
    }
    let differ = |(a, b): &(Seat, Seat)| {
        (a.node, &a.binding.cpus, &a.binding.gpus) != (b.node, &b.binding.cpus, &b.binding.gpus)
    };
    let (here, there) = here.seats().zip(there.seats()).find(differ)?;
    let describe = |seat: Seat| {
        let gpus = if seat.binding.gpus.is_empty() {
            String::new()
        } else {
            format!(" and GPU {}", seat.binding.gpus.iter().format(","))
        };
        format!("CPUs {}{gpus} of node {}", seat.binding.cpus, seat.node)
    };
    Some(format!("there, rank {} gets {}, and not {}", here.rank, describe(there), describe(here)))
}
