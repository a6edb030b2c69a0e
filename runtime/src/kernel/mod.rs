//! The loops that touch every byte, compiled for several instruction sets and chosen at run time.

mod arithmetic;
mod fold;
mod store;
mod vectors;

pub use arithmetic::Op;
pub use fold::{Fold, Reduction};
pub use store::{Store, copy, copy_lines};
pub use vectors::prefetch_to_read;
