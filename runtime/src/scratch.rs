//! Private working memory.

use std::cell::OnceCell;
use std::ptr::NonNull;

use bytemuck::Pod;

use crate::span::SpanMut;

/// It has a fixed size, and is allocated when it is first needed. Pages that are never used cost nothing.
pub struct Scratch {
    len: usize,
    words: OnceCell<NonNull<[u64]>>,
}

impl Scratch {
    pub fn new(len: usize) -> Self {
        Self { len, words: OnceCell::new() }
    }

    pub fn first(&self, len: usize) -> SpanMut<'_> {
        assert!(len <= self.len);
        let allocate = || Box::leak(vec![0; self.len.div_ceil(8)].into_boxed_slice()).into();
        // SAFETY: the words stay until `self` is dropped, and only this thread has them.
        unsafe { SpanMut::from_raw(self.words.get_or_init(allocate).as_ptr().cast(), len) }
    }

    /// The first `len` bytes, once they are copies of `value`.
    pub fn fill<T: Pod>(&self, len: usize, value: T) -> SpanMut<'_> {
        // SAFETY: filling uses nothing else.
        unsafe { self.lend(len, |values| values.fill(value)) };
        self.first(len)
    }

    /// # Safety
    ///
    /// `work` must use this memory in no other way.
    pub unsafe fn lend<T: Pod, R>(&self, len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
        // SAFETY: the view has that many bytes, and the caller vouches that they have no other user.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.first(len).address(), len) };
        work(bytemuck::cast_slice_mut(bytes))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: `first` made the pointer from a box, and no view outlives `self`.
        drop(self.words.take().map(|words| unsafe { Box::from_raw(words.as_ptr()) }));
    }
}
