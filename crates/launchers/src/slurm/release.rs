//! All that differs between Slurm's releases. No other file of the model compares versions.
//!
//! To add a release: raise [`NEWEST`], list its new options in [`ADDED_OPTIONS`], and give each
//! behaviour that changed a flag in [`Release`].

use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::SlurmVersion;

/// The first and the last release that the model knows.
const OLDEST: SlurmVersion = SlurmVersion(22, 5);
pub const NEWEST: SlurmVersion = SlurmVersion(26, 5);
/// What a site of unknown release is taken to run: the newest that the model was compared with.
pub const USUAL: SlurmVersion = SlurmVersion(24, 11);
/// A line that all of these refuse is refused by every release between them.
pub const TURNING_POINTS: [SlurmVersion; 4] = [OLDEST, SlurmVersion(23, 11), USUAL, NEWEST];

/// Options that the model passes over, in the notation of `options`: the release that brought
/// them, those of both tools, those of srun alone, and those of sbatch alone.
const ADDED_OPTIONS: [(SlurmVersion, &str, &str, &str); 7] = [
    (SlurmVersion(23, 2), "autocomplete= container-id= extra=", "pty?", ""),
    (SlurmVersion(23, 11), "", "external-launcher? treewidth=", ""),
    (SlurmVersion(24, 5), "resv-ports? segment= stepmgr", "", ""),
    (SlurmVersion(24, 11), "oom-kill-step?", "", ""),
    (SlurmVersion(25, 5), "", "wait-for-children", "external"),
    (SlurmVersion(25, 11), "consolidate-segments resources= spread-segments", "", "requeue?"),
    (SlurmVersion(26, 5), "container-type= mem-update=", "async ignore-signals= parsable", ""),
];

/// Declares each flag once, with the versions in which it holds.
macro_rules! behaviours {
    ($($(#[$doc:meta])* $flag:ident: $versions:expr,)*) => {
        /// How one release behaves.
        #[derive(Clone, Copy, Debug)]
        pub struct Release {
            pub version: SlurmVersion,
            $($(#[$doc])* pub $flag: bool,)*
        }

        impl Release {
            pub fn of(version: SlurmVersion) -> Self {
                Self { version, $($flag: $versions.contains(&version),)* }
            }
        }
    };
}

behaviours! {
    /// srun reads SRUN_CPUS_PER_TASK, and not the job's SLURM_CPUS_PER_TASK.
    ignores_job_cpus: SlurmVersion(22, 5)..SlurmVersion(23, 11),

    has_tres_per_task: SlurmVersion(23, 2)..,
    /// `--nodelist` may name more nodes than `--nodes` asks for.
    nodelist_is_a_choice: SlurmVersion(23, 2)..,
    /// `--nodes` takes a list of counts.
    lists_node_counts: SlurmVersion(23, 2)..,
    /// srun reads SLURM_NTASKS_PER_CORE.
    inherits_tasks_per_core: SlurmVersion(23, 2)..,
    /// `--ntasks-per-core` above 1 binds to threads.
    shared_cores_bind_threads: SlurmVersion(23, 2)..,
    /// The missing folders of `--output` and `--error` are created.
    makes_output_folders: SlurmVersion(23, 2)..,
    /// A backslash keeps a space inside a directive's word.
    escapes_spaces: SlurmVersion(23, 2)..,

    has_tres_bind: SlurmVersion(23, 11)..,
    /// A batch script is given SLURM_TRES_PER_TASK.
    sets_tres_per_task: SlurmVersion(23, 11)..,
    /// `--cpus-per-gpu` gives a step's tasks their CPUs.
    steps_have_cpus_per_gpu: SlurmVersion(23, 11)..,
    /// A step's cores are counted for all its tasks together, so two tasks may split a core.
    pools_step_cores: SlurmVersion(23, 11)..,
    /// A step that takes the whole node picks the cores beside its GPUs twice.
    picks_cores_twice: SlurmVersion(23, 11)..SlurmVersion(25, 5),
    /// Per-task GPUs go by nearness and not by index.
    gives_nearest_gpus: SlurmVersion(23, 11)..,
    /// `--nodes` beside `--distribution=arbitrary` is an error.
    refuses_nodes_beside_arbitrary: SlurmVersion(23, 11)..,

    /// Beside a task count, `--ntasks-per-node` is only a ceiling.
    tasks_per_node_is_a_ceiling: SlurmVersion(24, 5)..,

    /// `--cpu-bind=rank` is ignored.
    ignores_rank_binding: SlurmVersion(24, 11)..,

    /// A job with `--ntasks-per-gpu` and `--cpus-per-task` gets too few CPUs, or pends.
    miscounts_cpus_of_gpu_tasks: ..SlurmVersion(25, 5),
    /// A hint is ignored beside `--cores-per-socket` or `--sockets-per-node`.
    shape_displaces_hint: SlurmVersion(25, 11)..,
    /// A task that is alone on its node is bound to GPUs like any other.
    binds_gpus_of_a_lone_task: SlurmVersion(25, 11)..,
    /// `srun --exclusive=allocation`: whole nodes, and a step that is not cut down.
    exclusive_takes_allocation: SlurmVersion(26, 5)..,
    refuses_gres_beside_gpus_per_node: SlurmVersion(26, 5)..,

    // The rest were seen in 24.11 and not in 22.05. They may have come in a release between.
    /// A job with more nodes or CPUs than its partition is refused, and does not pend.
    refuses_oversized_jobs: SlurmVersion(24, 11)..,
    refuses_exclusive_beside_oversubscribe: SlurmVersion(24, 11)..,
    /// srun refuses a count of threads beside what `--hint=multithread` leaves in its variables.
    refuses_threads_beside_multithread: SlurmVersion(24, 11)..,
    /// `--ntasks-per-core` may not be above `--threads-per-core`.
    refuses_more_tasks_than_threads: SlurmVersion(24, 11)..,
    /// A mask may not be wider than glibc's `cpu_set_t`.
    refuses_wide_masks: SlurmVersion(24, 11)..,
    /// A step fails if one task wants more CPUs than the job has on one of its nodes.
    refuses_tasks_wider_than_a_share: SlurmVersion(24, 11)..,
    /// Some jobs with `--overcommit` and `--cpus-per-task` are refused.
    may_refuse_overcommit_with_cpus: SlurmVersion(24, 11)..,
    /// `--exclusive=topo`.
    exclusive_takes_topo: SlurmVersion(24, 11)..,
    /// `--gres=gpu=1`.
    gres_takes_equals_sign: SlurmVersion(24, 11)..,
    /// srun's `--gpus` displaces the job's SLURM_GPUS_PER_NODE.
    gpus_displace_inherited_count: SlurmVersion(24, 11)..,
    /// An inherited count of threads that a hint displaces no longer implies binding to threads.
    hint_undoes_thread_binding: SlurmVersion(24, 11)..,
    cpus_per_gpu_needs_gpus: SlurmVersion(24, 11)..,
    /// For sbatch's `--gpus-per-task`, `--ntasks-per-node` without `--nodes` is no task count.
    gpus_per_task_needs_ntasks: SlurmVersion(24, 11)..,
    /// For sbatch's plane distribution, `--ntasks-per-node` is no task count.
    planes_need_ntasks: SlurmVersion(24, 11)..,
    /// `--ntasks-per-socket` is not rounded up to whole cores.
    tasks_per_socket_is_exact: SlurmVersion(24, 11)..,
    /// With `-c` and no `-n`, a step has the tasks that fit its own nodes, not all the job's.
    fills_only_step_nodes: SlurmVersion(24, 11)..,
    /// On a shared node, `--gpus-per-task` spreads a job's cores evenly beside its GPUs.
    spreads_cores_for_task_gpus: SlurmVersion(24, 11)..,
    /// On a shared node, a job chooses only among the first cores.
    offers_only_first_cores: SlurmVersion(24, 11)..,
}

/// The modelled release to compare with, which differs in whether srun inherits CPUs per task.
pub fn contrasting(version: SlurmVersion) -> SlurmVersion {
    if version < OLDEST || Release::of(version).ignores_job_cpus { USUAL } else { OLDEST }
}

impl Release {
    /// The options of srun or of sbatch that were added up to this release, newest first.
    pub fn added_options(self, is_srun: bool) -> impl Iterator<Item = &'static str> {
        let added = ADDED_OPTIONS.into_iter().filter(move |&(since, ..)| self.version >= since);
        added
            .rev()
            .flat_map(move |(_, both, srun, sbatch)| [both, if is_srun { srun } else { sbatch }])
    }

    /// Whether an option that the tables lack is sure not to exist.
    pub fn has_only_listed_options(self) -> bool {
        self.version <= NEWEST
    }

    pub fn doubt(self) -> Option<Finding> {
        let (version, nearest) = (self.version, self.version.clamp(OLDEST, NEWEST));
        (nearest != version).then(|| {
            Code::NotModelled
                .note(format!("Slurm {version} is not modelled; it is read much as {nearest}"))
        })
    }
}
