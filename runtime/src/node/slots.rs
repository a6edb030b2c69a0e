//! The slots and the cells for pairs, as they lie in shared memory.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::mail::Pigeonhole;
use super::rounds::Side;
use super::segment::Segment;
use crate::claim::Claim;
use crate::kernel::prefetch_to_read;
use crate::span::SpanMut;

/// A short message shares the pair of cache lines that has its flag, and arrives with it.
pub const INLINE: usize = 96;

/// Processors fetch lines in pairs, so a longer body keeps clear of the pair that is polled.
#[repr(C, align(128))]
struct Head {
    flag: AtomicU32,
    cell: u32,
    summary: Summary,
    inline: [u8; INLINE],
}

/// It follows a rank's slots, on lines of its own. After it come the rank's cells for pairs.
#[repr(C, align(128))]
struct Notice(AtomicU64);

/// What a rank says for itself and its children.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Summary {
    pub claim: Claim,
    /// A count that is summed on the way, which saves it a round of its own.
    pub tally: u64,
}

impl Summary {
    pub fn merge(self, other: Self) -> Self {
        Self { claim: self.claim.merge(other.claim), tally: self.tally.wrapping_add(other.tally) }
    }
}

pub struct Slots {
    /// The two slots of each local rank.
    heads: Vec<[*mut Head; 2]>,
    capacity: usize,
    _segment: Segment,
}

/// It may be written and read only when [`Rounds`](super::rounds::Rounds) says so.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub flag: &'a AtomicU32,
    bytes: SpanMut<'a>,
}

impl Slots {
    /// The region that a rank needs for slots of this capacity.
    pub fn region_len(capacity: usize) -> usize {
        2 * Self::slot_len(capacity) + size_of::<Notice>() + capacity
    }

    fn slot_len(capacity: usize) -> usize {
        (size_of::<Head>() + capacity).next_multiple_of(align_of::<Head>())
    }

    pub fn new(segment: Segment, ranks: usize, capacity: usize) -> Self {
        let heads_of = |local| {
            let region = segment.region(local);
            assert_eq!(region.len(), Self::region_len(capacity));
            [0, Self::slot_len(capacity)]
                .map(|at| segment.address().wrapping_add(region.start + at).cast())
        };
        Self { heads: (0..ranks).map(heads_of).collect(), capacity, _segment: segment }
    }

    pub fn notice(&self, local: usize) -> &AtomicU64 {
        let notice = self.heads[local][1].wrapping_byte_add(Self::slot_len(self.capacity));
        // SAFETY: it is aligned, lies in the segment, and is only used atomically.
        unsafe { &(*notice.cast::<Notice>()).0 }
    }

    /// One of the cells of `len` bytes, which only the rank that holds it may use.
    #[inline]
    pub fn cell(&self, Pigeonhole { owner, partner }: Pigeonhole, len: usize) -> SpanMut<'_> {
        let after_slot = Self::slot_len(self.capacity) + size_of::<Notice>();
        let first = self.heads[owner][1].wrapping_byte_add(after_slot).cast();
        // SAFETY: the cells lie in the segment, and swapping keeps their users apart.
        let cells = unsafe { SpanMut::from_raw(first, self.capacity) };
        cells.clip(partner * len..(partner + 1) * len)
    }

    #[inline]
    pub fn slot(&self, local: usize, side: Side) -> Slot<'_> {
        let head = self.heads[local][side.0];
        // SAFETY: the slot is aligned and lies in the segment, which `self` keeps mapped. The flag
        // is only used atomically, and the rounds keep readers and the writer of the rest apart.
        unsafe {
            let bytes = SpanMut::from_raw(head.cast(), size_of::<Head>() + self.capacity);
            Slot { flag: &(*head).flag, bytes }
        }
    }
}

impl<'a> Slot<'a> {
    fn from(self, offset: usize) -> SpanMut<'a> {
        self.bytes.clip(offset..usize::MAX)
    }

    pub fn summary(self) -> Summary {
        self.from(offset_of!(Head, summary)).read()
    }

    /// The size of the cells into which the owner has divided the body, or 0 if it has none.
    pub fn cell(self) -> usize {
        self.from(offset_of!(Head, cell)).read::<u32>() as usize
    }

    #[inline(always)]
    pub fn post(self, summary: Summary, cell: usize) {
        let words = self.from(offset_of!(Head, summary)).address().cast::<u64>();
        for (at, word) in bytemuck::cast::<_, [u64; 3]>(summary).into_iter().enumerate() {
            // SAFETY: the summary is aligned. Single words need no detour over the stack.
            unsafe { words.add(at).write_volatile(word) };
        }
        self.from(offset_of!(Head, cell)).write(cell as u32);
    }

    /// Asks for the rest of a short message while the flag is on its way.
    #[inline]
    pub fn expect(self) {
        prefetch_to_read(self.from(size_of::<Head>() / 2).address());
    }

    /// Where a body of this length is.
    pub fn body(self, len: usize) -> SpanMut<'a> {
        let start = if len <= INLINE { offset_of!(Head, inline) } else { size_of::<Head>() };
        self.bytes.clip(start..start + len)
    }
}
