//! The variables through which a job limits its steps, and so must not reach those of a plan.

/// Any CPU count per task shrinks the step, and masks outside the step are refused. Which of
/// these srun inherits from the job depends on the release.
pub const CPU_COUNTS: [&str; 3] =
    ["SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SRUN_CPUS_PER_TASK"];

/// With any of these, a step may get fewer GPUs on a node than its job has there.
pub const GPU_COUNTS: [&str; 7] = [
    "SLURM_GPUS",
    "SLURM_GPUS_PER_TASK",
    "SLURM_NTASKS_PER_GPU",
    "SLURM_CPUS_PER_GPU",
    "SLURM_TRES_PER_TASK",
    "SLURM_GPU_BIND",
    "SLURM_TRES_BIND",
];

/// srun complains where a step's tasks are not a multiple of it.
pub const TASKS_PER_NODE: &str = "SLURM_NTASKS_PER_NODE";

/// The user's wishes for the job's own steps, which would mislead a survey.
pub const STEP_HABITS: [&str; 5] =
    ["SLURM_HOSTFILE", "SLURM_EXACT", "SLURM_EXCLUSIVE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE"];
