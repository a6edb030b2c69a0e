//! Sends a signal to the launcher, through whatever stands in front of it.

use std::fs;
use std::process::Child;

use libc::{c_int, pid_t};

/// These wait for the real launcher and pass it no signal. Intel's mpirun is a shell script, and
/// so is many a site's.
const FRONTS: [&str; 6] = ["salloc", "sh", "bash", "dash", "ksh", "zsh"];

/// `launcher` must not have been reaped, so that its id is still its own.
pub fn send(launcher: &Child, signal: c_int) {
    for process in recipients(launcher.id() as pid_t) {
        // SAFETY: kill touches no memory.
        unsafe { libc::kill(process, signal) };
    }
}

/// `leader` must have a process group of its own, and not have been reaped.
pub fn send_to_group(leader: &Child, signal: c_int) {
    // SAFETY: killpg touches no memory.
    unsafe { libc::killpg(leader.id() as pid_t, signal) };
}

fn recipients(process: pid_t) -> Vec<pid_t> {
    let is_front = fs::read_link(format!("/proc/{process}/exe"))
        .is_ok_and(|program| FRONTS.iter().any(|front| program.ends_with(front)));
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children"));
    match children {
        Ok(list) if is_front && !list.is_empty() => {
            list.split_whitespace().flat_map(str::parse).flat_map(recipients).collect()
        }
        _ => vec![process],
    }
}
