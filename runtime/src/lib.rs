//! Collectives over shared memory inside a node, and the site's MPI between nodes.
//!
//! A [`Communicator`] comes from an MPI communicator (`Communicator::from_mpi`, with the feature
//! `mpi`), or from [`threads::run`], which needs nothing but Rust:
//!
//! ```
//! use rankplan_runtime::{Op, Target, threads};
//!
//! threads::run(3, |ranks| {
//!     let mut totals = [ranks.rank() as f32, 1.0];
//!     ranks.allreduce_in_place(&mut totals, Op::Sum).unwrap();
//!     assert_eq!(totals, [3.0, 3.0]);
//!
//!     // Rank 0 gives nothing, rank 1 one value, and rank 2 two.
//!     let (part, mut whole) = (vec![ranks.rank() as u16; ranks.rank()], [0_u16; 3]);
//!     ranks.allgather(&part, Target::from(&mut whole).in_parts(&[0, 1, 2])).unwrap();
//!     assert_eq!(whole, [1, 2, 2]);
//! })?;
//! # Ok::<(), rankplan_runtime::Error>(())
//! ```
//!
//! - Messages have any size, and are cut by bytes: see [`Source`] and [`Target`].
//! - Ranks that disagree about a call all get an [`Error`].
//! - Reductions give every rank the same bits, run after run.
//! - A [`SharedBuffer`] saves the copies into and out of shared memory.
//! - A [`ShardedOptimizer`] does a whole step of data-parallel training in one call.

#![warn(missing_docs)]

mod buffer;
mod claim;
mod cluster;
mod collective;
mod communicator;
mod element;
mod error;
mod host;
mod kernel;
mod lanes;
mod network;
mod node;
mod options;
mod scratch;
mod shared;
mod span;
mod table;
mod training;
mod transport;

pub use bytemuck::Pod;
pub use half::{bf16, f16};
#[cfg(feature = "mpi")]
pub use mpi;

pub use self::buffer::{Source, Target};
pub use self::communicator::Communicator;
pub use self::element::Element;
pub use self::error::{Error, Result};
pub use self::kernel::Op;
pub use self::lanes::{Lane, LaneSeat, Operands};
pub use self::options::{Domain, Options};
pub use self::shared::SharedBuffer;
pub use self::table::Collective;
pub use self::training::{Gradient, Optimizer, Rule, ShardedOptimizer, Sharding};
#[cfg(feature = "mpi")]
pub use self::transport::mpi::{Address, Link};
#[cfg(feature = "mpi")]
#[doc(hidden)]
pub use self::transport::mpi::{end_job, never_copy};
pub use self::transport::threads;
