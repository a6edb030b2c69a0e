//! The memory to ask a scheduler for. A whole node does not bring its memory along.

use itertools::Itertools;
use rankplan_launchers::policy;
use rankplan_launchers::write::{BatchRequest, Memory, Unaskable};
use rankplan_model::finding::Finding;
use rankplan_model::job::{Job, Partition};
use rankplan_model::plan::Plan;
use rankplan_model::topology::Topology;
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

/// Names an amount where the site's default for a whole node, or all of a node's memory, is more
/// than a job may have. `first` is the partition of the first machine.
pub fn keep_within(
    first: &Partition,
    job: &Job,
    plan: &Plan,
    request: &mut BatchRequest,
) -> Option<Finding> {
    let others = job.groups.iter().skip(1).map(|group| group.partition.as_ref().unwrap_or(first));
    let nodes = [first].into_iter().chain(others).zip(&plan.machines);
    let nodes = nodes.map(|(kind, machine)| Ration::of(kind, &machine.topology)).collect_vec();
    match request.memory.iter().all_equal_value() {
        Ok(&Memory::Exactly(size)) => {
            let finding = policy::too_much_memory(first, size)?;
            return Some(finding.advice("put fewer ranks on each node, or give another -p"));
        }
        Err(None) if nodes.iter().all(Ration::fits) => return None,
        _ => {}
    }
    let allowed = nodes.iter().filter_map(Ration::allowed_part).min();
    let smallest = nodes.iter().filter_map(|node| node.installed).min();
    let figure = allowed.map(|size| Mebibytes(size.min(smallest.unwrap_or(size))));
    request.memory = vec![figure.map_or(Memory::All(None), Memory::Exactly); plan.machines.len()];
    None
}

/// In MiB, for a job that has a whole node.
struct Ration {
    /// The most that the site's defaults can come to. With none, a job gets all there is.
    default: Option<u64>,
    allowed: Option<u64>,
    installed: Option<u64>,
}

impl Ration {
    fn of(kind: &Partition, topology: &Topology) -> Self {
        let times = |size: Option<Mebibytes>, count: usize| {
            size.map(|size| size.0.saturating_mul(count as u64)).filter(|&all| all > 0)
        };
        let gpus = topology.job_gpus().map(|gpu| gpu.indexes.len()).sum();
        let defaults = [
            times(kind.default_memory_per_cpu, topology.pus.len() + topology.disallowed.len()),
            times(kind.default_memory_per_gpu, gpus),
            times(kind.default_memory_per_node, 1),
        ];
        Self {
            default: defaults.into_iter().flatten().max().or(times(kind.memory, 1)),
            allowed: times(kind.max_memory_per_node, 1),
            installed: times(kind.memory, 1),
        }
    }

    fn fits(&self) -> bool {
        [self.allowed, self.installed].into_iter().flatten().all(|most| self.default <= Some(most))
    }

    /// Nothing if a job may have all.
    fn allowed_part(&self) -> Option<u64> {
        self.allowed.filter(|&allowed| self.installed.is_none_or(|all| allowed < all))
    }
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
