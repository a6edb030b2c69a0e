//! Edits of the user's script for the findings about binding.
//!
//! A finding gives ideas, such as "8 cores for each rank". The launcher has options that may bring
//! each about, and those are tried on its model, in the script's own job. This runs once, after all
//! scenarios, and `fixing` then tries the edits on the whole script.

mod bench;
mod candidate;
mod counting;
mod ensemble;
mod ideas;
mod layouts;
mod line;
mod offer;
mod ranks;
mod search;
mod spelling;
mod thread_count;

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Fix, Safety, Severity};
use rankplan_model::plan::Plan;
use rankplan_planner::{PlanningError, Subject};

use self::bench::{Bench, Budget};
use self::offer::Offer;
pub use self::spelling::CPUS_PER_TASK;
use crate::checked::{Checked, CheckedLine, identity};
use crate::checker::Checker;
use crate::input::Input;
use crate::scenario::Alternative;
use crate::{concurrent, reach, releases};

const ABOUT_BINDING: [Code; 17] = [
    Code::GpuFar,
    Code::GpuIsolation,
    Code::IdleCores,
    Code::IdleGpus,
    Code::IdleNodes,
    Code::ListWraps,
    Code::MaskOutsideStep,
    Code::PiledThreads,
    Code::SharedCores,
    Code::SplitDegenerate,
    Code::SplitOverlap,
    Code::Straddle,
    Code::ThreadSetting,
    Code::ThreadsShareCores,
    Code::TooFewThreads,
    Code::TooManyThreads,
    Code::UnevenRanks,
];

/// One finding, which a line in a loop has at many turns.
struct Case {
    finding: Finding,
    /// The positions of the launches that have it.
    launches: Vec<usize>,
    offers: Vec<Offer>,
}

pub fn offer_edits(
    checker: &Checker,
    input: &Input,
    checked: &mut Checked,
) -> Result<(), PlanningError> {
    let mut scenarios = Vec::new();
    for launch in checked.launches.iter().filter(|launch| launch.findings.iter().any(is_due)) {
        if !scenarios.contains(&launch.alternatives) {
            scenarios.push(launch.alternatives.clone());
        }
    }
    let budget = Budget::default();
    scenarios.iter().try_for_each(|alternatives| {
        let scenario = releases::likeliest(checker).with(alternatives);
        Bench::with(checker, input, &scenario, &budget, |bench| {
            // Those of further releases follow.
            if let Some(launches) = checked.launches.get_mut(..bench.invocations.len()) {
                offer_in(bench, launches, alternatives);
            }
        })
    })
}

fn is_due(finding: &Finding) -> bool {
    ABOUT_BINDING.contains(&finding.code)
}

/// For those `launches` that are shown under these `alternatives`.
fn offer_in(bench: &Bench, launches: &mut [CheckedLine], alternatives: &[Alternative]) {
    let mut cases = cases(launches, alternatives);
    for case in &mut cases {
        case.offers = offers(bench, launches, case);
    }
    let all = cases.iter_mut().flat_map(|case| &mut case.offers);
    let fixes = all.map(|Offer { fix, launches, .. }| (launches.clone(), fix));
    reach::limit_safety_of(&bench.invocations, fixes);
    for case in cases.iter_mut().filter(|case| !case.offers.is_empty()) {
        // Of the spellings of one idea, the first that works is shown.
        let spellings = case.offers.chunk_by_mut(|a, b| a.fix.summary == b.fix.summary);
        spellings.for_each(|all| all.sort_by_key(|offer| offer.fix.safety));
        for &position in &case.launches {
            let CheckedLine { findings, subject, .. } = &mut launches[position];
            let plan = subject.as_ref().and_then(Subject::plan);
            let alike = findings.iter_mut().filter(|it| identity(it) == identity(&case.finding));
            alike.for_each(|finding| add(&case.offers, finding, plan));
        }
    }
}

/// The gravest first, since they get the trials first.
fn cases(launches: &[CheckedLine], alternatives: &[Alternative]) -> Vec<Case> {
    let own = launches.iter().enumerate().filter(|(_, launch)| launch.alternatives == alternatives);
    let each = own.flat_map(|(at, launch)| launch.findings.iter().map(move |it| (at, it)));
    let alike = each.filter(|(_, it)| is_due(it)).enumerate();
    let alike = alike.into_group_map_by(|(_, (_, finding))| identity(finding)).into_values();
    let in_order = alike.sorted_by_key(|all| (Reverse(all[0].1.1.severity), all[0].0));
    let case = |all: Vec<(usize, (usize, &Finding))>| Case {
        finding: all[0].1.1.clone(),
        launches: all.iter().map(|&(_, (position, _))| position).collect(),
        offers: Vec::new(),
    };
    in_order.map(case).collect()
}

fn offers(bench: &Bench, launches: &[CheckedLine], case: &Case) -> Vec<Offer> {
    let (finding, position) = (&case.finding, case.launches[0]);
    let turn = bench.turn_of(position);
    let may_collide = finding.code == Code::SharedCores && finding.severity > Severity::Note;
    let collision = may_collide.then(|| concurrent::first_collision(&launches[turn.clone()]));
    if let Some(collision) =
        collision.flatten().filter(|it| it.finding().message == finding.message)
    {
        let members = collision.members.iter().map(|member| turn.start + member).collect_vec();
        return ensemble::offers(bench, &members);
    }
    let mut offers = search::offers(bench, position, finding);
    for offer in &mut offers {
        // A variable gives each turn of a loop what that turn needs.
        let follows_turns = offer.fix.edits.iter().any(|edit| edit.text.contains('$'));
        offer.launches = match follows_turns {
            true => bench.calls_of_line(position).collect(),
            false => case.launches.clone(),
        };
    }
    offers
}

/// What the job lacks is asked for before it is made smaller.
fn add(offers: &[Offer], finding: &mut Finding, plan: Option<&Plan>) {
    // The planner's other layouts have become edits, as far as they can.
    let is_kept = |fix: &Fix| {
        let other = fix.plan.as_deref().filter(|_| fix.edits.is_empty()).zip(plan);
        other.is_none_or(|(other, plan)| layouts::is_same(other, plan))
    };
    let old = std::mem::take(&mut finding.fixes).into_iter().filter(is_kept).map(|fix| {
        let place = match fix.safety {
            _ if fix.edits.is_empty() => 4,
            Safety::Safe => 0,
            Safety::Unsafe => 2,
        };
        (place, fix)
    });
    let new = offers.iter().map(|it| (if it.shrinks_job { 3 } else { 1 }, it.fix.clone()));
    finding.fixes = old.chain(new).sorted_by_key(|it| it.0).map(|(_, fix)| fix).collect();
}
