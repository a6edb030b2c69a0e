//! The few variables of a process that say which rank it is, and what it was given.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use itertools::Itertools;
use rankplan_emit::{Hierarchy, OWN_GPUS, VISIBILITY_VARIABLES};
use rankplan_launchers::registry::{LAUNCHERS, job_variables};
use rankplan_launchers::slurm::running::ListedTask;
use rankplan_model::cpuset::CpuSet;
use serde::{Deserialize, Serialize};

/// Where `run` leaves the CPUs of a rank.
pub const PLANNED_CPUS: &str = "RANKPLAN_CPUS";

pub(crate) const JOB: &str = "SLURM_JOB_ID";
const TASK_PID: &str = "SLURM_TASK_PID";
pub(crate) const NODE_NAME: &str = "SLURMD_NODENAME";
const STEP: &str = "SLURM_STEP_ID";
const COPY: &str = "RANKPLAN_COPY";
const NAMESPACE: &str = "PMIX_NAMESPACE";
const SLURM_RANK: &str = "SLURM_PROCID";
const WORKER_RANK: &str = "RANK";

/// The variable with the size of the world, for each with a rank.
const SIZES: [(&str, &str); 6] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    (SLURM_RANK, "SLURM_STEP_NUM_TASKS"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"),
    (WORKER_RANK, "WORLD_SIZE"),
];

/// Slurm numbers its batch, extern and interactive steps from here on.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// How one kind of launcher numbers its processes.
struct Scheme {
    rank: &'static str,
    local_ranks: Vec<&'static str>,
    size: Option<&'static str>,
}

/// A worker's comes late, since scripts copy the launcher's number into it, and srun's last.
static SCHEMES: LazyLock<Vec<Scheme>> = LazyLock::new(|| {
    let pairs = LAUNCHERS.iter().flat_map(|launcher| launcher.rank_variables());
    let by_rank = pairs.map(|&[rank, local]| (rank, local)).unique().into_group_map();
    let schemes = by_rank.into_iter().map(|(rank, local_ranks)| {
        let size = SIZES.iter().find(|(name, _)| *name == rank).map(|&(_, size)| size);
        Scheme { rank, local_ranks, size }
    });
    schemes.sorted_by_key(|it| (it.rank == SLURM_RANK, it.rank == WORKER_RANK, it.rank)).collect()
});

static KEPT: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let gpus = VISIBILITY_VARIABLES.into_iter().chain(job_variables(|it| it.global_gpu_lists));
    let own = [PLANNED_CPUS, OWN_GPUS, Hierarchy::VARIABLE, COPY];
    let names = SCHEMES.iter().flat_map(Scheme::names).chain(gpus).chain(own);
    names.chain([JOB, TASK_PID, NODE_NAME, STEP, NAMESPACE]).collect()
});

impl Scheme {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.local_ranks.iter().copied().chain([self.rank]).chain(self.size)
    }
}

/// It holds no other variable, and cannot be serialised.
#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<&'static str, String>);

impl<Name: AsRef<str>, Value: Into<String>> FromIterator<(Name, Value)> for Variables {
    fn from_iter<All: IntoIterator<Item = (Name, Value)>>(all: All) -> Self {
        let kept = |(name, value): (Name, Value)| Some((*KEPT.get(name.as_ref())?, value.into()));
        Self(all.into_iter().filter_map(kept).collect())
    }
}

/// A rank's number, and what the ranks of its world have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub number: u32,
    pub world: WorldKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WorldKey {
    scheme: usize,
    /// A digest of the world's name, where its launcher gives it one.
    pub name: Option<u64>,
    pub size: Option<u32>,
    pub copy: Option<u32>,
}

impl WorldKey {
    /// What all ranks of a world have, even those that have lost their variables.
    pub(crate) fn essence(self) -> Self {
        if self.name.is_some() { Self { size: None, copy: None, ..self } } else { self }
    }

    pub(crate) fn completed_by(self, other: Self) -> Self {
        Self { size: self.size.or(other.size), copy: self.copy.or(other.copy), ..self }
    }
}

impl Identity {
    pub(crate) fn is_workers(self) -> bool {
        SCHEMES.get(self.world.scheme).is_some_and(|scheme| scheme.rank == WORKER_RANK)
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those that Slurm gave to a task of `job`.
    pub(crate) fn restore(&mut self, job: &str, task: &ListedTask) {
        let own = [(JOB, job.to_owned()), (TASK_PID, task.pid.to_string())];
        let in_step = task.step.map(|step| [(STEP, step), (SLURM_RANK, task.rank)]);
        let in_step = in_step.into_iter().flatten().map(|(name, it)| (name, it.to_string()));
        self.0.extend(own.into_iter().chain(in_step));
    }

    fn number(&self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok()
    }

    pub(crate) fn step(&self) -> Option<u32> {
        self.number(STEP).filter(|&step| step < FIRST_SPECIAL_STEP)
    }

    pub(crate) fn planned_cpus(&self) -> Option<CpuSet> {
        self.get(PLANNED_CPUS)?.parse().ok().filter(|cpus: &CpuSet| !cpus.is_empty())
    }

    /// Whether these are the variables of a process that Slurm itself started.
    pub(crate) fn are_of_task(&self, pid: i32) -> bool {
        self.get(TASK_PID).is_some_and(|it| it.parse() == Ok(pid))
    }

    /// The rank that a launcher made of the process `pid`. A number that it only inherits from its
    /// `ancestors`, the nearest first, makes it none.
    pub(crate) fn identity(&self, pid: i32, ancestors: &[&Self]) -> Option<Identity> {
        // srun sets other launchers' variables too, and only its own name the step.
        let is_task = self.are_of_task(pid);
        let schemes =
            SCHEMES.iter().enumerate().filter(|(_, it)| !is_task || it.rank == SLURM_RANK);
        schemes.into_iter().find_map(|(position, scheme)| {
            let number = self.number(scheme.rank)?;
            let giver = ancestors.iter().find(|other| other.get(scheme.rank).is_some());
            let is_inherited =
                giver.is_some_and(|other| scheme.names().all(|it| other.get(it) == self.get(it)));
            let is_meant = match scheme.rank {
                // A batch script has this variable too, and Hydra hands that to its ranks.
                SLURM_RANK => self.step().is_some() && giver.is_none(),
                // So common a name may be anything by itself.
                WORKER_RANK => scheme.names().filter(|name| self.get(name).is_some()).count() > 1,
                _ => true,
            };
            let name = match scheme.rank {
                SLURM_RANK => self.get(STEP),
                rank if rank.starts_with("OMPI_") => self.get(NAMESPACE),
                _ => None,
            };
            let size = scheme.size.and_then(|name| self.number(name)).filter(|&it| it > number);
            let world = WorldKey {
                scheme: position,
                name: name.map(digest),
                size,
                copy: self.number(COPY),
            };
            (is_meant && !is_inherited).then_some(Identity { number, world })
        })
    }
}

fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
