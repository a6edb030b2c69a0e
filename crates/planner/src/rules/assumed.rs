//! What the plan takes for granted: an MPI that was not measured, or the order of the GPUs.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Library, Mpi};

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
    findings
}
