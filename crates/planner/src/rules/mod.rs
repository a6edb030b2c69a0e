//! Findings about a plan. Each has a file that finds it and proposes its fixes.

mod assumed;
mod batch_indivisible;
mod batch_too_small;
mod copies;
mod count_overflow;
mod does_not_fit;
mod gpu_far;
mod idle_cores;
mod idle_gpus;
mod login_node;
mod mixed_type_bcast;
mod nearness;
mod nic_far;
mod out_of_memory;
mod parallel_shape;
mod piled_threads;
mod pools;
mod program_refuses;
mod proposal;
mod read_numbers;
mod repeats;
mod resize;
mod rule;
mod shapes;
mod shared_cores;
mod shared_files;
mod split_degenerate;
mod split_overlap;
mod straddle;
mod thread_setting;
mod threads_share_cores;
mod too_few_threads;
mod too_many_threads;
mod traffic_mismatch;
mod uneven_epoch;
mod uneven_ranks;
mod uneven_shards;

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_model::finding::Finding;

use self::nearness::Size;
pub use self::proposal::Replan;
use self::rule::Rule;
pub use self::traffic_mismatch::of_smaller_job;
use crate::subject::Subject;

/// What these find depends on how the ranks lie on each node, and not on how many such nodes there are.
const LAYOUT_RULES: &[Rule] = &[
    split_overlap::RULE,
    split_degenerate::RULE,
    straddle::RULE,
    shared_cores::RULE,
    too_many_threads::RULE,
    piled_threads::RULE,
    threads_share_cores::RULE,
    too_few_threads::RULE,
    thread_setting::RULE,
    gpu_far::RULE,
    nic_far::RULE,
    idle_gpus::RULE,
    uneven_ranks::RULE,
    login_node::RULE,
    assumed::RULE,
];

const SIZE_RULES: &[Rule] = &[
    does_not_fit::RULE,
    program_refuses::RULE,
    parallel_shape::RULE,
    batch_too_small::RULE,
    batch_indivisible::RULE,
    uneven_epoch::RULE,
    uneven_shards::RULE,
    count_overflow::RULE,
    mixed_type_bcast::RULE,
    out_of_memory::RULE,
    shared_files::RULE,
    traffic_mismatch::RULE,
];

fn rules() -> impl Iterator<Item = &'static Rule> {
    SIZE_RULES.iter().chain(LAYOUT_RULES).chain([&idle_cores::RULE])
}

/// Every finding, errors first, without the fixes that take planning.
pub fn findings_without_fixes(subject: &Subject) -> Vec<Finding> {
    let mut found = copies::find(rules(), subject);
    repeats::remove(subject, &mut found);
    found.sort_by_key(|finding| Reverse(finding.severity));
    found
}

/// For comparing node counts: the findings that a change in their number leaves as they are.
pub fn layout_findings(subject: &Subject) -> Vec<Finding> {
    copies::find(LAYOUT_RULES.iter(), subject)
}

/// The others, but for idle cores.
pub fn size_findings(subject: &Subject) -> Vec<Finding> {
    copies::find(SIZE_RULES.iter(), subject)
}

/// Every finding, errors first, with the fixes that were planned and found to help, the
/// nearest first.
pub fn findings(subject: &Subject, replan: Replan) -> Vec<Finding> {
    let before = findings_without_fixes(subject);
    let mut findings = before.clone();
    for finding in &mut findings {
        let proposals = rules()
            .filter(|rule| rule.code == finding.code)
            .flat_map(|rule| copies::propose(rule, subject));
        let (now, mut too_large) = (Size::of(subject), None);
        let is_better = |other: &Subject| helps(finding, &before, &findings_without_fixes(other));
        let tried = proposals.filter_map(|proposal| {
            let (fix, other) = proposal.try_out(replan, is_better)?;
            let size = Size::of(&other);
            if size.outgrows(now) {
                too_large = too_large.into_iter().chain([size.nodes]).min();
                return None;
            }
            Some((size.distance_from(now, proposal.remedy), fix))
        });
        let nearest = tried.sorted_by_key(|(distance, _)| *distance).map(|(_, fix)| fix);
        let fixes = nearest.unique_by(|fix| fix.summary.clone()).collect_vec();
        let needed = too_large.filter(|_| fixes.is_empty() && finding.is_error());
        finding
            .details
            .extend(needed.map(|nodes| format!("as it is, the job needs {nodes} nodes")));
        finding.fixes.splice(..0, fixes);
    }
    findings
}

/// Whether a job with the findings `after` is a fix for `finding`, which is one of those `before`.
fn helps(finding: &Finding, before: &[Finding], after: &[Finding]) -> bool {
    let remains =
        |other: &Finding| other.code == finding.code && (other.is_error() || !finding.is_error());
    // A fix for an error may leave the others. A fix for less must not stop at a job that cannot run.
    let was_there =
        |other: &Finding| before.iter().any(|old| old.is_error() && old.code == other.code);
    let is_in_the_way =
        |other: &Finding| other.is_error() && !(finding.is_error() && was_there(other));
    !after.iter().any(|other| remains(other) || is_in_the_way(other))
}
