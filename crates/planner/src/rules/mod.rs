//! Findings about a plan. Each has a file with its explanation, its test and its fixes.

mod assumed;
mod batch_indivisible;
mod batch_too_small;
mod count_overflow;
mod does_not_fit;
mod gpu_far;
mod idle_cores;
mod idle_gpus;
mod login_node;
mod mixed_type_bcast;
mod out_of_memory;
mod parallel_shape;
mod resize;
mod shapes;
mod shared_cores;
mod split_degenerate;
mod split_overlap;
mod straddle;
mod too_many_threads;
mod uneven_epoch;
mod uneven_ranks;
mod uneven_shards;

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Fix};
use rankplan_model::job::{Flags, JobOptions};
use rankplan_model::quoting;

use crate::subject::Subject;

/// What these find depends on how the ranks lie on each node, and not on how many such nodes there are.
const LAYOUT_RULES: &[Rule] = &[
    split_overlap::RULE,
    split_degenerate::RULE,
    straddle::RULE,
    shared_cores::RULE,
    too_many_threads::RULE,
    gpu_far::RULE,
    idle_gpus::RULE,
    uneven_ranks::RULE,
    login_node::RULE,
    assumed::RULE,
];

const SIZE_RULES: &[Rule] = &[
    does_not_fit::RULE,
    parallel_shape::RULE,
    batch_too_small::RULE,
    batch_indivisible::RULE,
    uneven_epoch::RULE,
    uneven_shards::RULE,
    count_overflow::RULE,
    mixed_type_bcast::RULE,
    out_of_memory::RULE,
];

fn rules() -> impl Iterator<Item = &'static Rule> {
    SIZE_RULES.iter().chain(LAYOUT_RULES).chain([&idle_cores::RULE])
}

struct Rule {
    code: Code,
    find: fn(&Subject) -> Vec<Finding>,
    /// Other jobs that may be free of the finding, best first. Each is tried before it is shown.
    propose: fn(&Subject) -> Vec<Proposal>,
}

struct Proposal {
    /// Without one, the plan that results describes itself.
    summary: Option<String>,
    options: JobOptions,
    /// Node counts to try in turn, until one helps. Without any, the job keeps its own.
    node_counts: Vec<u32>,
}

impl Proposal {
    fn new(subject: &Subject, change: impl FnOnce(&mut JobOptions)) -> Self {
        let mut options = subject.job.options.clone();
        change(&mut options);
        Self { summary: None, options, node_counts: Vec::new() }
    }

    fn saying(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// The same job with the preload library, which does what `remedy` says.
    fn preloading(subject: &Subject, remedy: &str) -> Self {
        Self::new(subject, |options| options.launch.preload = true)
            .saying(format!("run the program unchanged with --preload, which {remedy}"))
    }

    fn variants(self) -> impl Iterator<Item = Self> {
        let counts = self.node_counts.into_iter().map(Some).pad_using(1, |_| None);
        counts.map(move |nodes| {
            let mut options = self.options.clone();
            options.node.nodes = nodes.or(options.node.nodes);
            Self { summary: self.summary.clone(), options, node_counts: Vec::new() }
        })
    }

    fn none(_: &Subject) -> Vec<Self> {
        Vec::new()
    }
}

/// Plans other options in the same surroundings.
pub type Replan<'a> = &'a dyn Fn(JobOptions) -> Option<Subject>;

/// Every finding, errors first, without the fixes that take planning.
pub fn findings_without_fixes(subject: &Subject) -> Vec<Finding> {
    let found = rules().flat_map(|rule| (rule.find)(subject));
    found.sorted_by_key(|finding| Reverse(finding.severity)).collect()
}

/// For comparing node counts: the findings that a change in their number leaves as they are.
pub fn layout_findings(subject: &Subject) -> Vec<Finding> {
    LAYOUT_RULES.iter().flat_map(|rule| (rule.find)(subject)).collect()
}

/// The others, but for idle cores.
pub fn size_findings(subject: &Subject) -> Vec<Finding> {
    SIZE_RULES.iter().flat_map(|rule| (rule.find)(subject)).collect()
}

/// Every finding, errors first, with the fixes that were planned and found to help.
pub fn findings(subject: &Subject, replan: Replan) -> Vec<Finding> {
    let before = findings_without_fixes(subject);
    let mut findings = before.clone();
    for finding in &mut findings {
        let proposals = rules()
            .filter(|rule| rule.code == finding.code)
            .flat_map(|rule| (rule.propose)(subject));
        let tried = proposals.filter_map(|proposal| {
            proposal.variants().find_map(|variant| try_out(variant, finding, &before, replan))
        });
        let fixes = tried.unique_by(|fix| fix.summary.clone()).collect_vec();
        finding.fixes.splice(..0, fixes);
    }
    findings
}

fn try_out(
    proposal: Proposal,
    finding: &Finding,
    before: &[Finding],
    replan: Replan,
) -> Option<Fix> {
    // Going through words tests the very command that is shown.
    let words = proposal.options.to_words();
    let subject = replan(JobOptions::from_words(&words).ok()?)?;
    let after = findings_without_fixes(&subject);

    let remains =
        |other: &Finding| other.code == finding.code && (other.is_error() || !finding.is_error());
    // A fix for an error may leave the others. A fix for less must not stop at a job that cannot run.
    let was_there =
        |other: &Finding| before.iter().any(|old| old.is_error() && old.code == other.code);
    let is_in_the_way =
        |other: &Finding| other.is_error() && !(finding.is_error() && was_there(other));
    if after.iter().any(|other| remains(other) || is_in_the_way(other)) {
        return None;
    }
    let summary = match proposal.summary {
        Some(summary) => summary,
        None => subject.plan()?.summary(),
    };
    Some(Fix {
        summary,
        command: Some(format!("rankplan plan {}", quoting::join(words))),
        ..Fix::default()
    })
}
