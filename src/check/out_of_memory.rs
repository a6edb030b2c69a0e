use super::{Proposal, Rule, Subject, resize};
use crate::finding::{Code, Finding, Severity};
use crate::job::{MemoryPolicy, Sharding};
use crate::predict::memory::Load;
use crate::units::bytes;
use crate::words::count;

pub const RULE: Rule = Rule { code: &CODE, find, propose };

const CODE: Code = Code {
    name: "out-of-memory",
    summary: "The ranks need more memory than a node or a NUMA node has, or its size is unknown",
    explanation: "\
A rank needs --memory-per-rank, and the send and receive buffers of the largest --collective. Rank 0
is taken to be the root, and holds every rank's part of a gather or scatter. What MPI allocates for
itself is not counted. A node has what the topology shows, or the site's figure if that is less.

More than a node has is an error. More than a NUMA node has is a warning, since the rest comes from
remote memory, and an error under --mem-bind local.

With --parameters and no GPUs, weights, gradients and Adam's state are added as an estimate, without
activations. What fails only by that estimate is a warning. Where memory is unknown, this is a note.",
};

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
        let mut finding =
            CODE.finding(if is_fatal { Severity::Error } else { Severity::Warning }, message);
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
        CODE.note(format!(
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
    let numa_nodes = subject.machines[0].topology.domains(crate::level::Level::Numa).len() as u64;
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
    let of_programs = resize::programs_on_more_nodes(subject, likely);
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
