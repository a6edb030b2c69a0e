//! Memory that the ranks of a node share, with a region for each.

use std::fs::File;
use std::io;
use std::ops::Range;

use memmap2::{MmapMut, MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::process::{Resource, getrlimit};

use super::backing::{Backing, all_or_none};
use crate::transport::Transport;

/// Regions start at multiples of the largest usual page size, so no page has two owners.
const PAGE: usize = 64 << 10;

pub struct Segment {
    memory: MmapRaw,
    /// By local rank.
    regions: Vec<Range<usize>>,
}

impl Segment {
    /// Zeroed memory of a node that has only this rank.
    pub fn private(bytes: usize) -> io::Result<Self> {
        let memory = MmapMut::map_anon(bytes)?.into();
        Ok(Self { memory, regions: std::iter::once(0..bytes).collect() })
    }

    /// Zeroed memory, of which `bytes` are this rank's. All of `members` call this, and all succeed
    /// or all fail.
    pub fn shared(
        transport: &dyn Transport,
        members: &[usize],
        backing: &Backing,
        bytes: usize,
    ) -> io::Result<Self> {
        if members.len() == 1 {
            return Self::private(bytes);
        }
        let local = members.partition_point(|&member| member < transport.rank());
        let regions = regions(transport.collect(members, bytes).into_iter())?;
        let file = backing.open(transport, members)?;
        let memory = all_or_none(transport, members, map(&file, &regions, local))?;
        Ok(Self { memory, regions })
    }

    pub fn address(&self) -> *mut u8 {
        self.memory.as_mut_ptr()
    }

    pub fn region(&self, local: usize) -> Range<usize> {
        self.regions[local].clone()
    }

    /// Gives the pages of a region back to the system.
    ///
    /// # Safety
    ///
    /// Nothing may refer to its contents.
    pub unsafe fn release(&self, local: usize) {
        #[cfg(target_os = "linux")]
        {
            use memmap2::UncheckedAdvice::{DontNeed, Remove};
            let advice = if self.regions.len() == 1 { DontNeed } else { Remove };
            let region = self.region(local);
            // SAFETY: the caller vouches for it. On failure the pages go when all have unmapped them.
            _ = unsafe { self.memory.unchecked_advise_range(advice, region.start, region.len()) };
        }
    }
}

fn regions(sizes: impl Iterator<Item = usize>) -> io::Result<Vec<Range<usize>>> {
    let mut end = 0_usize;
    let place = |bytes: usize| {
        let start = end.checked_next_multiple_of(PAGE)?;
        end = start.checked_add(bytes.max(1))?;
        Some(start..end)
    };
    sizes.map(place).collect::<Option<_>>().ok_or(io::ErrorKind::OutOfMemory.into())
}

/// Each rank reserves its own pages. That puts them on its NUMA node, and makes a full file system
/// an error here and not a `SIGBUS` later.
fn map(file: &File, regions: &[Range<usize>], local: usize) -> io::Result<MmapRaw> {
    let Range { start, end } = regions[local];
    let (offset, len) = (start as u64, (end - start) as u64);
    // Passing the limit would raise `SIGXFSZ`, which ends the process.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < end as u64) {
        return Err(rustix::io::Errno::FBIG.into());
    }
    rustix::io::retry_on_intr(|| fallocate(file, FallocateFlags::empty(), offset, len))?;
    MmapOptions::new().len(regions[regions.len() - 1].end).map_raw(file)
}
