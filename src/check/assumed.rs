use super::{Proposal, Rule, Subject};
use crate::finding::{Code, Finding};
use crate::release::{Library, Mpi};

pub const RULE: Rule = Rule { code: &CODE, find, propose: Proposal::none };

pub const CODE: Code = Code {
    name: "assumed",
    summary: "A prediction rests on something that rankplan could not know",
    explanation: "\
The rules for communicator splits were checked against Open MPI 4.1 and 5.0 and MPICH 4 and 5. For
another release, or a library derived from MPICH, rankplan applies the nearest rule and says so.
`rankplan run` with no program prints the real splits beside the predicted ones.

A GPU's index comes from the vendor's library, through hwloc. A topology captured without that
library has none, and rankplan numbers the GPUs in PCI order. NVIDIA's and Intel's libraries are
told to count in that order. ROCm cannot be, so each rank looks up its own index on the node: it gets
the planned GPU, perhaps under another number than the plan shows.",
};

fn find(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    if subject.job.options.work.split.is_some() && !subject.mpi().is_measured() {
        let mpi = subject.mpi();
        let nearest =
            Mpi::newest(if mpi.is_open_mpi() { Library::OpenMpi } else { Library::Mpich });
        findings.push(CODE.note(format!(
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
        CODE.note(format!("{} has no vendor indexes for its GPUs, so they are numbered in PCI order", kind.machine.name))
            .advice("capture the topology with an lstopo that has the CUDA, NVML, RSMI or Level Zero backend")
    }));
    findings
}
