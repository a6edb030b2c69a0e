//! The memory to ask a scheduler for. A whole node does not bring its memory along.

use itertools::Itertools;

use crate::job::Job;
use crate::plan::Plan;
use crate::predict::memory::Needs;
use crate::units::Mebibytes;

/// What to ask of each node of one kind. A request is also a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Exactly(Mebibytes),
    /// Only part of the need is known. With the site's figure for all, if it has one.
    All(Option<Mebibytes>),
}

impl Memory {
    /// For each of the plan's machines. Empty if the job says nothing of memory.
    pub fn of(job: &Job, plan: &Plan) -> Vec<Self> {
        let (needs, kinds) = (Needs::of(&job.work, plan), plan.kinds());
        let Some(root) = plan.order.first().filter(|_| !needs.is_nothing()) else {
            return Vec::new();
        };
        let of_machine = |machine: usize| {
            let limit = job.groups.get(machine).and_then(|group| group.partition.as_ref()?.memory);
            let own = kinds.iter().filter(|kind| kind.layout.machine == machine);
            let loads = own.flat_map(|kind| needs.loads(kind, root.first_node, limit));
            // Buffers are not all that a rank needs, and the model's state is a lower bound.
            let is_stated = job.work.memory_per_rank.is_some() && needs.model == 0;
            match loads.map(|load| load.stated).max() {
                Some(bytes @ 1..) if is_stated => Self::Exactly(Mebibytes(bytes.div_ceil(1 << 20))),
                _ => Self::All(limit),
            }
        };
        (0..plan.machines.len()).map(of_machine).collect()
    }

    pub fn size(self) -> Option<Mebibytes> {
        match self {
            Self::Exactly(size) => Some(size),
            Self::All(size) => size,
        }
    }

    /// Slurm has one figure for all nodes, and 0 for all that each has.
    pub fn slurm_option(each: &[Self]) -> Option<String> {
        match each.iter().all_equal_value() {
            Ok(Self::Exactly(size)) => Some(format!("--mem={size}")),
            _ => (!each.is_empty()).then(|| "--mem=0".to_owned()),
        }
    }
}
