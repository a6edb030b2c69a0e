//! The CPUs of threads, and this process's memory policy.
//!
//! Affinity goes through libc and not `/proc`, so that a test double can stand in for the kernel.

use std::io;

use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::MemoryPolicy;

pub use system::{affinity_of, set_affinity, set_memory_policy};

/// Of the calling thread.
pub fn affinity() -> io::Result<CpuSet> {
    affinity_of(0)
}

#[cfg(target_os = "linux")]
mod system {
    use libc::c_ulong;

    use super::*;
    use rankplan_model::cpuset::Cpu;

    /// A plain `cpu_set_t` ends at 1,024 CPUs; the kernel's largest configuration has 8,192.
    const MASK_BITS: u32 = 8192;
    type Mask = [c_ulong; (MASK_BITS / c_ulong::BITS) as usize];

    fn mask(indexes: impl Iterator<Item = u32>) -> io::Result<Mask> {
        let mut mask: Mask = [0; _];
        for index in indexes {
            let word = mask
                .get_mut((index / c_ulong::BITS) as usize)
                .ok_or(io::ErrorKind::InvalidInput)?;
            *word |= 1 << (index % c_ulong::BITS);
        }
        Ok(mask)
    }

    fn checked(status: i64) -> io::Result<()> {
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    pub fn affinity_of(thread: i32) -> io::Result<CpuSet> {
        let mut mask: Mask = [0; _];
        // SAFETY: the call writes at most the given number of bytes, which is the size of `mask`.
        let status =
            unsafe { libc::sched_getaffinity(thread, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
        checked(status.into())?;
        let is_set =
            |cpu: &u32| mask[(cpu / c_ulong::BITS) as usize] >> (cpu % c_ulong::BITS) & 1 == 1;
        Ok((0..MASK_BITS).filter(is_set).map(Cpu).collect())
    }

    pub fn set_affinity(cpus: &CpuSet) -> io::Result<()> {
        let mask = mask(cpus.iter().map(|cpu| cpu.0))?;
        // SAFETY: the call reads the given number of bytes, which is the size of `mask`.
        let status = unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) };
        checked(status.into())
    }

    /// `nodes` are OS indexes of NUMA nodes. The policy survives exec.
    pub fn set_memory_policy(policy: MemoryPolicy, nodes: &[u32]) -> io::Result<()> {
        let mode = match policy {
            MemoryPolicy::Local => libc::MPOL_BIND,
            MemoryPolicy::Preferred => libc::MPOL_PREFERRED,
            MemoryPolicy::Interleave => libc::MPOL_INTERLEAVE,
        };
        let mask = mask(nodes.iter().copied())?;
        // SAFETY: the kernel reads at most the given number of bits, which `mask` has.
        checked(unsafe {
            libc::syscall(libc::SYS_set_mempolicy, mode, mask.as_ptr(), c_ulong::from(MASK_BITS))
        })
    }
}

/// Planning works anywhere, but ranks are bound only on Linux.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    pub fn affinity_of(_: i32) -> io::Result<CpuSet> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn set_affinity(_: &CpuSet) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn set_memory_policy(_: MemoryPolicy, _: &[u32]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
