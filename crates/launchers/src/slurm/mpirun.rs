//! What an MPI's own launcher needs inside a job of Slurm's.

use crate::write::{LaunchLine, Target};

/// For a launcher that starts no more ranks than the job, of `nodes` nodes, asked for tasks.
pub fn announce_slots(line: &mut LaunchLine, nodes: usize) {
    if let Some(slots) = line.slots_needed {
        line.set("SLURM_TASKS_PER_NODE", format!("{slots}(x{nodes})"));
    }
}

/// For a launcher that would go through ssh.
pub fn bootstrap(line: &mut LaunchLine, target: &Target) {
    let names_hosts = line.attachment.is_some() || target.hosts.names().is_some();
    if let Some(variable) = line.launcher.bootstrap_variable.filter(|_| names_hosts) {
        line.set(variable, "slurm");
    }
}
