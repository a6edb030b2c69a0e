//! The releases in which Slurm's behaviour changed.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::SlurmVersion;

pub const ALWAYS: SlurmVersion = SlurmVersion(0, 0);

/// The first release that was run. Before it, srun read SLURM_CPUS_PER_TASK.
pub const OLDEST_MODELLED: SlurmVersion = SlurmVersion(22, 5);

/// `--nodelist` may name more nodes than `--nodes` asks for.
pub const NODELIST_IS_A_CHOICE: SlurmVersion = SlurmVersion(23, 2);
/// `--nodes` takes a list of counts.
pub const LISTS_NODE_COUNTS: SlurmVersion = SlurmVersion(23, 2);
/// srun reads SLURM_NTASKS_PER_CORE, and binds to threads when it is above 1.
pub const INHERITS_TASKS_PER_CORE: SlurmVersion = SlurmVersion(23, 2);
/// `--cpus-per-gpu` gives a step's tasks their CPUs.
pub const STEPS_HAVE_CPUS_PER_GPU: SlurmVersion = SlurmVersion(23, 11);
/// A backslash keeps a space inside a directive's word.
pub const ESCAPED_SPACES: SlurmVersion = SlurmVersion(23, 2);

/// srun reads SLURM_CPUS_PER_TASK and SLURM_TRES_PER_TASK, and no longer SRUN_CPUS_PER_TASK.
pub const INHERITS_CPUS: SlurmVersion = SlurmVersion(23, 11);
/// A step's cores are counted for all its tasks together, so two tasks may split a core.
pub const POOLED_STEP_CORES: SlurmVersion = SlurmVersion(23, 11);
/// Per-task GPUs go by nearness and not by index.
pub const NEAREST_GPUS: SlurmVersion = SlurmVersion(23, 11);
/// `--nodes` beside `--distribution=arbitrary` is an error.
pub const ARBITRARY_COUNTS_NODES: SlurmVersion = SlurmVersion(23, 11);

/// Beside a task count, `--ntasks-per-node` is only a ceiling.
pub const TASKS_PER_NODE_IS_A_CEILING: SlurmVersion = SlurmVersion(24, 5);

/// What 24.11 does and 22.05 does not, in whichever release between it came.
pub const STRICTER: SlurmVersion = SlurmVersion(24, 11);
/// `--cpu-bind=rank` is ignored.
pub const NO_RANK_BINDING: SlurmVersion = SlurmVersion(24, 11);

/// A step that takes the whole node no longer picks the cores beside its GPUs twice.
pub const PICKS_CORES_ONCE: SlurmVersion = SlurmVersion(25, 5);

/// Later releases have options that the tables lack.
pub const NEWEST_MODELLED: SlurmVersion = SlurmVersion(24, 11);

/// Whether srun takes its count of CPUs from SLURM_CPUS_PER_TASK.
pub fn reads_job_cpus(version: SlurmVersion) -> bool {
    !(OLDEST_MODELLED..INHERITS_CPUS).contains(&version)
}

pub fn doubt(version: SlurmVersion) -> Option<Finding> {
    let nearest = version.clamp(OLDEST_MODELLED, NEWEST_MODELLED);
    (nearest != version).then(|| {
        Code::NotModelled
            .note(format!("Slurm {version} is not modelled; it is read much as {nearest}"))
    })
}
