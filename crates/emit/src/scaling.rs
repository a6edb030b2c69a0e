//! What a script does in a job that has another number of nodes than its plan.

use itertools::Itertools;
use rankplan_applications::Ranks;
use rankplan_launchers::registry;
use rankplan_launchers::write::{Argument, Hosts, LaunchLine, Target};
use rankplan_model::finding::Severity;
use rankplan_model::job::{Options, WorkOptions};
use rankplan_model::plan::{Block, NodeRun, Plan, RankOrder};
use rankplan_model::prose::count;
use rankplan_model::source::Word;
use rankplan_planner::Subject;

use crate::start::Start;

/// Holds the job's number of nodes, in a script that follows it.
pub const NODES_VARIABLE: &str = "nodes";
/// An application's rules are tried on this many nodes at most.
const NODES_TRIED: u32 = 16;

/// Why a script needs its plan's number of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Tie {
    #[strum(to_string = "its hosts are named")]
    Hosts,
    #[strum(to_string = "its nodes differ")]
    Layouts,
    #[strum(to_string = "its program's settings depend on the number of ranks")]
    Program,
    #[strum(to_string = "its header counts the GPUs of the whole job")]
    Header,
    #[strum(to_string = "its launch line holds for no other number")]
    Line,
    #[strum(to_string = "its copies are placed on those")]
    Copies,
    #[strum(to_string = "its ranks were put in order for that many")]
    Order,
}

impl Tie {
    /// What the plan, its header and its programs say, whatever the launcher.
    pub fn of(subject: &Subject, start: &Start, programs: &[Vec<String>]) -> Option<Self> {
        let (target, plan) = (&start.target, start.target.plan);
        if target.hosts.names().is_some() {
            Some(Self::Hosts)
        } else if plan.copies > 1 {
            Some(Self::Copies)
        } else if subject.job.traffic.is_some() || start.renumbering.is_some() {
            Some(Self::Order)
        } else if !is_uniform(plan) {
            Some(Self::Layouts)
        } else if start.header.counts_whole_job(target) {
            Some(Self::Header)
        } else {
            let is_tied = plan.program_count() > 1
                || divides_work(&subject.job.work)
                || programs.iter().any(|words| starts_workers(words))
                || has_rule_on_ranks(subject, plan);
            is_tied.then_some(Self::Program)
        }
    }

    /// `count_of_job` is the shell's word for the job's number of nodes.
    pub(crate) fn guard(self, count_of_job: &str, plan: &Plan) -> String {
        let (planned, nodes) = (plan.node_count(), count(plan.node_count() as usize, "node"));
        format!(
            r#"if (({count_of_job} != {planned})); then
    echo "error: this script is for exactly {nodes}, since {self};" \
        "plan again with rankplan script for another number" >&2
    exit 1
fi
"#
        )
    }
}

/// Whether all its nodes are alike, and each holds one stretch of ranks.
pub fn is_uniform(plan: &Plan) -> bool {
    plan.nodes.len() == 1 && plan.order.is_sequential()
}

/// A batch, a model or a message that was found to suit these ranks may not suit others.
fn divides_work(work: &WorkOptions) -> bool {
    let (split, memory_per_rank, framework, precision) = Default::default();
    let rest = WorkOptions { split, memory_per_rank, framework, precision, ..work.clone() };
    !rest.given().is_empty()
}

/// The line of a torchrun or its like has its own count of nodes.
fn starts_workers(program: &[String]) -> bool {
    let words = program.iter().map(|word| Word::from(word.as_str())).collect_vec();
    (0..words.len()).any(|start| registry::starts_workers(&words[start..]))
}

fn has_rule_on_ranks(subject: &Subject, plan: &Plan) -> bool {
    let Some(Some(reading)) = subject.programs.first() else { return false };
    let errors_on = |nodes| {
        let plan = &on_nodes(plan, nodes);
        let (count, memory) = (plan.rank_count(), &[None]);
        let findings = reading.judge(&Ranks { plan, program: 0, count, knows_cpus: true, memory });
        findings.iter().filter(|it| it.severity > Severity::Note).count()
    };
    let own = errors_on(plan.node_count());
    (1..=NODES_TRIED).chain([plan.node_count() + 1]).any(|nodes| errors_on(nodes) > own)
}

/// A uniform plan, on `count` nodes.
fn on_nodes(plan: &Plan, count: u32) -> Plan {
    let run = NodeRun { count, ..plan.nodes[0] };
    let block = Block { first_node: 0, nodes: count, ranks_each: run.ranks, repeat: 1 };
    Plan { nodes: vec![run], order: RankOrder::from_blocks([block]), ..plan.clone() }
}

/// A number that grows with the job: so many for each node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Total {
    pub each: u32,
}

impl Total {
    /// In the shell's words, without quotes.
    pub fn spelt(self) -> String {
        match self.each {
            1 => format!("${NODES_VARIABLE}"),
            each => format!("$(({NODES_VARIABLE} * {each}))"),
        }
    }
}

/// A launch line for any number of nodes.
pub struct ScalingLine {
    pub line: LaunchLine,
    /// For each of the line's arguments that ends with a total, its start and that total.
    pub totals: Vec<Option<(String, Total)>>,
}

impl ScalingLine {
    /// Nothing unless the lines for two sizes of job differ only in their totals. One node is a
    /// special case for many launchers, so neither size is that.
    pub fn of(target: &Target, write: impl Fn(&Target) -> Option<LaunchLine>) -> Option<Self> {
        let (nodes, each) = (target.plan.node_count().max(2), target.fullest());
        let sizes = [nodes, nodes + 1];
        let [line, larger] = sizes.map(|count| {
            let plan = &on_nodes(target.plan, count);
            write(&Target { plan, hosts: Hosts::Pending, ..*target })
        });
        let (line, larger) = line.zip(larger)?;
        let loops =
            line.attachment.as_ref().is_none_or(|file| file.loop_over("", target).is_some());
        let is_alike = line.variables == larger.variables
            && line.arguments.len() == larger.arguments.len()
            && line.ranks_bind_themselves == larger.ranks_bind_themselves;
        (loops && is_alike).then_some(())?;

        let total = |(own, other): (&Argument, &Argument)| {
            if own == other {
                return Some(None);
            }
            let words = [own, other].map(|word| word.with_path(""));
            let start = words[0].trim_end_matches(|c: char| c.is_ascii_digit());
            let fits = |each: &u32| sizes.map(|count| format!("{start}{}", count * each)) == words;
            let each = [1, each].into_iter().find(fits)?;
            Some(Some((start.to_owned(), Total { each })))
        };
        let totals =
            line.arguments.iter().zip(&larger.arguments).map(total).collect::<Option<_>>()?;
        Some(Self { line, totals })
    }
}
