//! Buffers in shared memory, which collectives use without copying.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::{fmt, slice};

use bytemuck::Pod;

use crate::claim::{Call, Claim};
use crate::communicator::{Communicator, warn_of_shortage};
use crate::error::{Error, Result};
use crate::kernel::Op;
use crate::node::Segment;

/// A slice that the other ranks of the node can reach, from [`Communicator::allocate`].
///
/// It is used like any other: the collectives of that communicator recognise it, and any part of
/// it, by its address. Other ranks touch it only during a call to which it is passed.
pub struct SharedBuffer<T> {
    segment: Arc<Segment>,
    region: usize,
    len: usize,
    /// Tells the communicator that this rank may still lend from the segment.
    _in_use: Arc<()>,
    values: PhantomData<[T]>,
}

impl Communicator {
    /// Gives each rank `len` zeroed values in shared memory. All ranks call it, with any lengths.
    ///
    /// Where shared memory is too small, the buffers are ordinary ones, and one warning says so.
    pub fn allocate<T: Pod>(&mut self, len: usize) -> Result<SharedBuffer<T>> {
        const { assert!(align_of::<T>() <= 4096, "buffers are aligned to pages") };
        let claim = Claim::new(Call::Allocate);
        self.agree(claim)?;
        let (transport, members) = (self.network.transport.clone(), self.cluster.neighbours());

        // Segments that every rank has dropped need no longer be mapped.
        let in_use = self.node.pool.in_use().into_iter();
        let in_use = in_use.map(|own| u8::from(transport.collect(members, own).contains(&1)));
        self.node.pool.keep(&in_use.collect::<Vec<_>>());

        let bytes = len.saturating_mul(size_of::<T>()).max(1);
        let shared = Segment::shared(&*transport, members, &self.backing, bytes);
        let mut first_to_fail = [if shared.is_err() { self.rank() as u64 } else { u64::MAX }];
        self.allreduce_in_place(&mut first_to_fail, Op::Min)?;

        let (in_use, is_shared) = (Arc::new(()), shared.is_ok());
        let segment = shared.or_else(|cause| {
            let private = Segment::private(bytes)?;
            if first_to_fail == [self.rank() as u64] {
                warn_of_shortage(&self.backing, &cause, "buffers are ordinary ones instead");
            }
            Ok::<_, std::io::Error>(private)
        });
        let segment = segment.map(Arc::new).map_err(|it| Error::Resources(it.to_string()));
        let segment = self.accept(claim, segment)?;
        self.agree(claim)?;
        if is_shared {
            self.node.pool.add(segment.clone(), Arc::downgrade(&in_use));
        }
        let region = if is_shared { self.node.local() } else { 0 };
        Ok(SharedBuffer { segment, region, len, _in_use: in_use, values: PhantomData })
    }
}

impl<T> SharedBuffer<T> {
    fn address(&self) -> *mut T {
        self.segment.address().wrapping_add(self.segment.region(self.region).start).cast()
    }
}

impl<T: Pod> Deref for SharedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the region is mapped, aligned to a page and holds `len` values, and any bytes are
        // a `T`. Other ranks write it only during a call that has borrowed it mutably.
        unsafe { slice::from_raw_parts(self.address(), self.len) }
    }
}

impl<T: Pod> DerefMut for SharedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`. Other ranks read it only during a call that has borrowed it.
        unsafe { slice::from_raw_parts_mut(self.address(), self.len) }
    }
}

impl<T> Drop for SharedBuffer<T> {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the buffer, so no rank uses it.
        unsafe { self.segment.release(self.region) };
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for SharedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}
