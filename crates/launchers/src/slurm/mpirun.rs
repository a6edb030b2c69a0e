//! What an MPI's own launcher needs inside a job of Slurm's.

use super::scheduler::NAME;
use crate::write::{CopyFiles, LaunchLine, Target};

/// For a launcher that starts no more ranks than the job, of `nodes` nodes, asked for tasks.
pub fn announce_slots(line: &mut LaunchLine, nodes: usize) {
    if let Some(slots) = line.slots_needed {
        line.set("SLURM_TASKS_PER_NODE", format!("{slots}(x{nodes})"));
    }
}

/// For a launcher that would go through ssh.
pub fn bootstrap(line: &mut LaunchLine, target: &Target) {
    let names_hosts = line.attachment.is_some()
        || !matches!(line.copy_files, CopyFiles::None)
        || target.hosts.names().is_some();
    if let Some(variable) = line.launcher.bootstrap_variable.filter(|_| names_hosts) {
        line.set(variable, "slurm");
    }
}

/// Without it, the steps of launches that run at once wait for each other's CPUs, memory and GPUs.
/// An mpirun starts its daemons with srun.
pub fn overlap(line: &mut LaunchLine) {
    match line.launcher.part_of() {
        Some(NAME) => line.push(["--overlap"]),
        _ if line.launcher.is_agent => {}
        _ => line.set("SLURM_OVERLAP", 1),
    }
}
