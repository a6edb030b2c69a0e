//! Ranks that need more memory than they can get.

use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{MemoryPolicy, Sharding};
use rankplan_model::prose::count;
use rankplan_model::units::bytes;

use super::proposal::Proposal;
use super::rule::Rule;
use super::shapes;
use crate::predict::memory::Load;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::OutOfMemory, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let Some((needs, loads)) = subject.memory() else { return Vec::new() };
    let is_bound = subject.job.options.launch.mem_bind == Some(MemoryPolicy::Local);
    let judge = |load: &Load| {
        let capacity = load.capacity.filter(|&capacity| load.estimated > capacity)?;
        let is_fatal = load.stated > capacity && (load.numa.is_none() || is_bound);
        let place = load.numa.map_or(String::new(), |numa| format!("NUMA node {numa} of "))
            + &format!("node {}", load.node);
        let message = format!(
            "{} on {place} would need {}, and it has {}",
            count(load.ranks, "rank"),
            bytes(load.estimated),
            bytes(capacity)
        );
        let mut finding = Code::OutOfMemory
            .finding(if is_fatal { Severity::Error } else { Severity::Warning }, message);
        let parts = [
            (needs.per_rank, "each rank needs"),
            (needs.root, "the root needs"),
            (needs.model, "the model adds, by estimate,"),
        ];
        let parts = parts
            .into_iter()
            .enumerate()
            .filter(|&(at, (size, _))| size > 0 && (at != 1 || size != needs.per_rank));
        finding.details =
            parts.map(|(_, (size, what))| format!("{what} {}", bytes(size))).collect();
        Some(finding)
    };
    let worst =
        loads.iter().filter_map(judge).min_by_key(|finding| std::cmp::Reverse(finding.severity));
    let unknown = loads
        .iter()
        .find(|load| load.numa.is_none() && load.capacity.is_none())
        .filter(|_| subject.job.work.memory_per_rank.is_some());
    let unknown = unknown.map(|load| {
        Code::OutOfMemory
            .note(format!(
                "node {} would need {}, and its memory is unknown",
                load.node,
                bytes(load.estimated)
            ))
            .advice("give `memory` in the site profile, or use a captured topology")
    });
    worst.or(unknown).into_iter().collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let (Some(plan), Some((needs, loads))) = (subject.plan(), subject.memory()) else {
        return Vec::new();
    };
    let each = needs.per_rank.saturating_add(needs.model).max(1);
    let room =
        |load: &Load| Some(load.capacity?.saturating_sub(needs.root - needs.per_rank) / each);
    let on_node = loads.iter().filter(|load| load.numa.is_none()).filter_map(room).min();
    let numa_nodes =
        subject.machines[0].topology.domains(rankplan_model::level::Level::Numa).len() as u64;
    let in_numa_nodes = loads
        .iter()
        .filter(|load| load.numa.is_some())
        .filter_map(room)
        .min()
        .map(|ranks| ranks.saturating_mul(numa_nodes));

    let fitting = [in_numa_nodes.min(on_node), on_node]
        .into_iter()
        .flatten()
        .filter_map(|ranks| u32::try_from(ranks).ok());
    let fitting = fitting.filter(|&ranks| ranks > 0);
    let likely = fitting.clone().next().map(|per_node| plan.rank_count().div_ceil(per_node));
    let of_programs = shapes::programs_on_more_nodes(subject, likely);
    let spread = fitting.filter(|_| subject.job.options.program.is_empty()).map(|per_node| {
        Proposal::new(subject, |options| {
            let node = &mut options.node;
            (node.ranks_per_node, node.map, node.rank_cpus, options.rankfile) =
                (None, None, None, None);
            (options.ranks, node.nodes) =
                (Some(plan.rank_count()), Some(plan.rank_count().div_ceil(per_node)));
        })
    });
    let sharded = Proposal::new(subject, |options| options.work.sharding = Some(Sharding::Global));
    spread
        .chain(of_programs)
        .chain([sharded.saying("shard the optimizer's state over all ranks")])
        .collect()
}
