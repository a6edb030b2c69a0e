//! A job that asks for more than its nodes, hosts or partition have.

use rankplan_model::cpuset::Cpu;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{RankSize, Unit};
use rankplan_model::plan::Misfit;
use rankplan_model::prose::count;
use rankplan_model::topology::Topology;

use super::nearness::Remedy;
use super::proposal::Proposal;
use super::rule::Rule;
use super::shapes;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::DoesNotFit, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let Err(misfit) = &subject.placed else { return too_few_nodes(subject) };
    let (finding, topology) =
        (Code::DoesNotFit.error(misfit.to_string()), &subject.machines[0].topology);
    let sized_by = subject.job.traffic.as_ref().filter(|traffic| {
        subject.job.options.ranks.is_none() && subject.job.ranks == Some(traffic.rank_count())
    });
    let finding = sized_by.iter().fold(finding, |finding, traffic| {
        finding.detail(format!("{traffic} has {}", count(traffic.rank_count(), "rank")))
    });
    vec![match *misfit {
        Misfit::Slot { slot, unit: Unit::Core, package: None, .. } => match core_of(topology, Cpu(slot)) {
            Some((core, thread)) => finding
                .detail(format!("OS CPU {slot} is hardware thread {thread} of logical core {core}"))
                .advice(format!("if OS CPU {slot} was meant, write slot={core}, or give OS CPUs with --rank-cpus")),
            None => finding,
        },
        Misfit::Gpus { available: 0, .. } => finding
            .advice("capture the topology on a GPU node, with I/O devices: lstopo --of xml, without --no-io"),
        Misfit::Copies { fitting, .. } => {
            finding.detail(format!("there is room for {fitting}, and no copy waits for another"))
        }
        Misfit::HostSlots { .. } => finding.advice("raise each host's slots; max_slots does not count"),
        Misfit::Cpus { .. } => finding.detail(format!("the node grants CPUs {}", topology.cpus())),
        _ => finding,
    }]
}

fn core_of(topology: &Topology, cpu: Cpu) -> Option<(usize, usize)> {
    let mut cores = topology.threads_by_core().into_iter().enumerate();
    cores.find_map(|(core, threads)| Some((core, threads.iter().position(|&other| other == cpu)?)))
}

fn too_few_nodes(subject: &Subject) -> Vec<Finding> {
    let kinds = subject.kinds();
    let groups = subject.job.groups.iter().enumerate().filter_map(|(machine, group)| {
        let partition = group.partition.as_ref().filter(|partition| !partition.hosts.is_empty())?;
        let nodes: usize =
            kinds.iter().filter(|kind| kind.layout.machine == machine).map(|k| k.nodes.len()).sum();
        let (name, has) = (&partition.name, partition.hosts.len());
        (nodes > has).then(|| {
            Code::DoesNotFit
                .error(format!(
                    "{} asked of partition {name}, which has {has}",
                    count(nodes, "node")
                ))
                .advice(format!("use at most {}, or another partition", count(has, "node")))
        })
    });
    groups.collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let node = &subject.job.options.node;
    let mut proposals = Vec::new();
    if let Some(RankSize::Exactly(threads)) = node.cores_per_rank.filter(|_| !node.use_hwthreads) {
        let as_threads = Proposal::new(subject, |options| {
            (options.node.cores_per_rank, options.node.cpus_per_task) = (None, Some(threads));
        });
        proposals.push(
            as_threads.saying(format!(
                "count {threads} hardware threads for each rank, as Slurm's -c does"
            )),
        );
    }
    proposals.extend(shapes::cleaner(subject));

    let has_more_ranks_than_places = match subject.placed {
        Err(Misfit::Units { ranks, available, .. }) => ranks > available,
        Err(Misfit::HostSlots { .. }) => true,
        _ => false,
    };
    if has_more_ranks_than_places {
        proposals.push(
            Proposal::new(subject, |options| options.node.use_hwthreads = true)
                .being(Remedy::Workaround),
        );
        let shared = Proposal::new(subject, |options| options.node.oversubscribe = true);
        proposals.push(shared.saying("ask for oversubscription").being(Remedy::Endurance));
    }
    if let Err(Misfit::Gpus { asked, available }) = subject.placed {
        proposals.push(
            Proposal::new(subject, |options| options.node.gpu_tiles = true)
                .saying("count each tile as a GPU"),
        );
        let sharers = asked.div_ceil(available.max(1)) as u32 * node.ranks_per_gpu.unwrap_or(1);
        let shared = Proposal::new(subject, |options| {
            (options.node.gpus_per_rank, options.node.ranks_per_gpu) = (None, Some(sharers));
        });
        if node.gpus_per_rank.is_none_or(|gpus| gpus == 1) {
            proposals.push(
                shared
                    .saying(format!("let {sharers} ranks share each GPU"))
                    .being(Remedy::Workaround),
            );
        }
    }
    proposals
}
