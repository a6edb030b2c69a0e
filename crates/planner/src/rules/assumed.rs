//! What the plan takes for granted: an MPI that was not measured, the order of the GPUs, or what
//! the description of a node lacks.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::{Level, Split};
use rankplan_model::plan::NodeKind;
use rankplan_model::release::{Library, Mpi};
use rankplan_model::topology::{CAPTURE_ADVICE, Gpu};

use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::Assumed, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    if subject.job.options.work.split.is_some() && !subject.mpi().is_measured() {
        let mpi = subject.mpi();
        let nearest =
            Mpi::newest(if mpi.is_open_mpi() { Library::OpenMpi } else { Library::Mpich });
        findings.push(Code::Assumed.note(format!(
            "the splits of {} were not measured; these are those of {}",
            mpi.title(),
            nearest.title()
        )));
    }
    let guessed = subject.kinds().into_iter().find(|kind| {
        let mut used = kind.ranks.iter().flat_map(|rank| &rank.gpus);
        used.any(|&id| kind.topology().gpu(id).is_some_and(|gpu| gpu.index_assumed))
    });
    findings.extend(guessed.map(|kind| {
        Code::Assumed.note(format!("{} has no vendor indexes for its GPUs, so they are numbered in PCI order", kind.machine.name))
            .advice("capture the topology with an lstopo that has the CUDA, NVML, RSMI or Level Zero backend")
    }));
    findings.extend(subject.kinds().iter().find_map(|kind| undescribed(subject, kind)));
    findings
}

fn undescribed(subject: &Subject, kind: &NodeKind) -> Option<Finding> {
    let (topology, options) = (kind.topology(), &subject.job.options);
    let split = match options.work.split {
        Some(Split::At(level)) => vec![level],
        Some(Split::Unguided) => Level::EDGES.into(),
        None => Vec::new(),
    };
    let mapped =
        subject.job.groups.iter().filter_map(|group| Some(group.shape.map.as_ref()?.level));
    // Only where the planner chooses the cores does it keep ranks within domains.
    let could_straddle = options.node.rank_cpus.is_none()
        && kind.ranks.len() > 1
        && kind
            .ranks
            .iter()
            .any(|rank| !topology.cores.iter().any(|core| rank.cpus.is_subset(core)));
    let edges = Level::EDGES.into_iter().filter(|_| could_straddle);
    let mut gpus = kind.ranks.iter().flat_map(|rank| &rank.gpus).filter_map(|&id| topology.gpu(id));

    let lacking = |levels: &mut dyn Iterator<Item = Level>| {
        let level = levels.filter(|&level| topology.lacks_level(level)).min()?;
        Some(format!("which cores share {}", level.one()))
    };
    let details = [
        lacking(&mut split.into_iter()).map(|what| format!("{what}, so the real split may differ")),
        lacking(&mut mapped.chain(edges))
            .map(|what| format!("{what}, so a rank may lie across two")),
        gpus.any(Gpu::is_counted).then(|| "which cores each GPU is near".to_owned()),
    ];
    let details: Vec<_> = details.into_iter().flatten().collect();
    let message =
        format!("the result depends on what the description of {} does not say", kind.machine.name);
    (!details.is_empty())
        .then(|| Finding { details, ..Code::Assumed.note(message).advice(CAPTURE_ADVICE) })
}
