//! The memory to ask a scheduler for. A whole node does not bring its memory along.

use rankplan_launchers::write::{Memory, Unaskable};
use rankplan_model::job::Job;
use rankplan_model::plan::Plan;
use rankplan_model::units::Mebibytes;
use rankplan_planner::predict::memory::Needs;

/// No process that has loaded an MPI is smaller. As a bare number in Slurm, it would be 4 TiB.
const MIN_BYTES_PER_RANK: u64 = 4 << 20;

/// For each of the plan's machines. Empty if the job says nothing of memory.
pub fn to_ask(job: &Job, plan: &Plan) -> Vec<Memory> {
    let (needs, kinds) = (Needs::of(&job.work, plan), plan.kinds());
    if needs.is_nothing() {
        return Vec::new();
    }
    let of_machine = |machine: usize| {
        let limit = job.groups.get(machine).and_then(|group| group.partition.as_ref()?.memory);
        let own = kinds.iter().filter(|kind| kind.layout.machine == machine);
        let loads = own.flat_map(|kind| needs.loads(kind, plan.order.root_node(), limit));
        // Buffers are not all that a rank needs, and the model's state is a lower bound.
        let is_stated = job.work.memory_per_rank.is_some() && needs.model == 0;
        let most = loads.map(|load| load.estimated).max().filter(|&bytes| bytes > 0);
        match most.map(|bytes| Mebibytes(bytes.div_ceil(1 << 20))) {
            Some(size) if is_stated => Memory::Exactly(size),
            known => Memory::All(limit.or(known.filter(|_| job.work.memory_per_rank.is_some()))),
        }
    };
    (0..plan.machines.len()).map(of_machine).collect()
}

/// Refuses a figure that would become a limit which no process can live in.
pub fn vet(job: &Job, plan: &Plan) -> Result<(), Unaskable> {
    match job.work.memory_per_rank.filter(|size| size.0 < MIN_BYTES_PER_RANK) {
        Some(size) if !Needs::of(&job.work, plan).is_nothing() => {
            Err(Unaskable::TooLittleMemory(size.0))
        }
        _ => Ok(()),
    }
}
