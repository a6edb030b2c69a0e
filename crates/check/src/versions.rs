//! The same input on several releases.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_planner::PlanningError;

use super::input::{Input, Kind};
use super::{Launch, Releases, Review, Reviewer, pass};

const SLURMS: [SlurmVersion; 2] = [SlurmVersion(24, 11), SlurmVersion(22, 5)];

/// Reviews the input on each release that was named, and compares it with the other series.
pub fn compare(reviewer: &Reviewer, input: &Input) -> Result<Review, PlanningError> {
    let of_site = reviewer.planner.site.as_ref().and_then(|site| site.slurm);
    let slurm = reviewer.slurms.first().copied().or(of_site).unwrap_or(SLURMS[0]);
    let first = Releases { mpi: reviewer.mpis.first().copied(), slurm };
    let mut review = pass::run(reviewer, input, first)?;

    let uses_slurm = matches!(input.kind, Kind::Sbatch(_))
        || review.launches.iter().any(|launch| launch.release.starts_with("Slurm"));
    let mpis = others(reviewer.mpis, || {
        let used = review.launches.iter().find_map(|launch| launch.mpi);
        used.into_iter()
            .flat_map(|used| {
                Mpi::typical(used.library).filter(move |other| other.version.0 != used.version.0)
            })
            .collect()
    });
    let inherits = |version: SlurmVersion| version >= SlurmVersion(23, 11);
    let slurms = others(reviewer.slurms, || {
        SLURMS
            .into_iter()
            .filter(|&other| uses_slurm && inherits(other) != inherits(slurm))
            .collect()
    });
    let mpis = mpis
        .into_iter()
        .map(|(mpi, is_named)| (Releases { mpi: Some(mpi), ..first }, mpi.title(), is_named));
    let slurms = slurms
        .into_iter()
        .map(|(slurm, is_named)| (Releases { slurm, ..first }, format!("Slurm {slurm}"), is_named));

    let lines = review.launches.len();
    let compares_named = reviewer.mpis.len() > 1 || reviewer.slurms.len() > 1;
    for (releases, title, is_named) in mpis.chain(slurms) {
        let other = pass::run(reviewer, input, releases)?;
        let severity = if is_named { Severity::Warning } else { Severity::Note };
        for (ours, theirs) in review.launches[..lines].iter_mut().zip(&other.launches) {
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
            .filter(|finding| !review.findings.contains(finding))
            .collect_vec();
        if is_named {
            review
                .findings
                .extend(new.into_iter().map(|finding| finding.detail(format!("on {title}"))));
            let is_new = |launch: &Launch| {
                releases.mpi == first.mpi && launch.release == title || releases.mpi != first.mpi
            };
            review.launches.extend(other.launches.into_iter().filter(is_new));
        } else if !review.findings.iter().any(Finding::is_error) {
            let refusals = new.into_iter().filter(Finding::is_error);
            let note = |error: Finding| Finding {
                line: error.line,
                ..Code::VersionDependent.note(format!("on {title}, {}", error.message))
            };
            review.findings.extend(refusals.map(note));
        }
    }
    if compares_named {
        name_releases(&mut review.launches);
    }
    Ok(review)
}

/// Says which release a finding holds on, unless it holds on all that its line was checked against.
fn name_releases(launches: &mut [Launch]) {
    let releases = launches.iter().map(|launch| (launch.line, launch.release.clone())).unique();
    let releases = releases.counts_by(|(line, _)| line);
    let each = launches.iter().flat_map(|launch| {
        launch.findings.iter().map(|found| ((launch.line, found.message.clone()), &launch.release))
    });
    let holds_on = each.unique().counts_by(|(finding, _)| finding);
    for launch in launches {
        for finding in &mut launch.findings {
            if holds_on[&(launch.line, finding.message.clone())] < releases[&launch.line]
                && finding.code != Code::VersionDependent
                && !finding.message.contains(&launch.release)
            {
                finding.details.push(format!("on {}", launch.release));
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

fn difference(ours: &Launch, theirs: &Launch) -> Option<String> {
    let is_unsure = |launch: &Launch| {
        launch.subject.is_none()
            && launch.findings.iter().any(|finding| finding.code == Code::NotModelled)
    };
    if is_unsure(ours) || is_unsure(theirs) {
        return None;
    }
    let [here, there] =
        [ours, theirs].map(|launch| launch.subject.as_ref().and_then(|subject| subject.plan()));
    let (here, there) = match (here, there) {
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
    let place = |seat: rankplan_model::plan::Seat| {
        (seat.node, seat.binding.cpus.clone(), seat.binding.gpus.clone())
    };
    let (here, there) = here.seats().zip(there.seats()).find(|&(a, b)| place(a) != place(b))?;
    let describe = |seat: rankplan_model::plan::Seat| {
        let gpus = if seat.binding.gpus.is_empty() {
            String::new()
        } else {
            format!(" and GPU {}", seat.binding.gpus.iter().format(","))
        };
        format!("CPUs {}{gpus} of node {}", seat.binding.cpus, seat.node)
    };
    Some(format!("there, rank {} gets {}, and not {}", here.rank, describe(there), describe(here)))
}
