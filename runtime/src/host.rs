//! What Linux says about this process and its neighbours. Elsewhere, nothing is known.

use std::fs;
use std::os::unix::fs::MetadataExt;

use bytemuck::{Pod, Zeroable};
use rustix::process::{Pid, test_kill_process};

use crate::options::Domain;

/// The CPUs on which this thread may run, in order.
#[cfg(target_os = "linux")]
pub fn allowed_cpus() -> Vec<u32> {
    // A plain `cpu_set_t` ends at 1,024 CPUs.
    let mut mask = [0_u64; 128];
    // SAFETY: the call writes no more than the size that it is given.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let cpus = 0..mask.len() as u32 * 64;
    cpus.filter(|cpu| mask[*cpu as usize / 64] >> (cpu % 64) & 1 == 1).collect()
}

#[cfg(not(target_os = "linux"))]
pub fn allowed_cpus() -> Vec<u32> {
    Vec::new()
}

pub fn domain_of(cpu: u32) -> Domain {
    let directory = format!("/sys/devices/system/cpu/cpu{cpu}");
    let numa = fs::read_dir(&directory)
        .into_iter()
        .flatten()
        .find_map(|entry| entry.ok()?.file_name().to_str()?.strip_prefix("node")?.parse().ok());
    let sharers = fs::read_to_string(format!("{directory}/cache/index3/shared_cpu_list"));
    let l3 = sharers.ok().and_then(|list| list.split(['-', ',', '\n']).next()?.parse().ok());
    Domain { numa: numa.unwrap_or(0), l3: l3.unwrap_or(0) }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Process {
    id: u64,
    /// Which `/proc` the id is from: ranks in separate containers cannot see each other.
    view: u64,
}

impl Process {
    pub fn this() -> Self {
        let id = fs::read_link("/proc/self").ok().and_then(|id| id.to_str()?.parse().ok());
        let view = fs::metadata("/proc/self").map(|proc| proc.dev()).ok();
        id.zip(view).map_or(Self::zeroed(), |(id, view)| Self { id, view })
    }

    /// False if there is no telling. A process that its launcher has not yet waited for is dead too.
    pub fn is_dead(self) -> bool {
        if self.id == 0 || self.view != Self::this().view {
            return false;
        }
        match fs::read_to_string(format!("/proc/{}/stat", self.id)) {
            Ok(stat) => has_ended(&stat),
            // A `/proc` with `hidepid` also hides some processes that live.
            Err(error) => error.kind() == std::io::ErrorKind::NotFound && self.is_unknown(),
        }
    }

    fn is_unknown(self) -> bool {
        let id = Pid::from_raw(self.id as i32);
        id.is_some_and(|id| test_kill_process(id) == Err(rustix::io::Errno::SRCH))
    }
}

/// The state is that of the first thread, which may end long before the others.
fn has_ended(stat: &str) -> bool {
    const FIELDS_BETWEEN_STATE_AND_THREADS: usize = 16;
    let mut fields = stat.rsplit_once(") ").map_or("", |(_, rest)| rest).split(' ');
    fields.next() == Some("Z")
        && matches!(fields.nth(FIELDS_BETWEEN_STATE_AND_THREADS), Some("0" | "1"))
}
