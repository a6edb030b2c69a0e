//! The part of the preload library that is built for one family of MPI.
//!
//! `librankplan_preload.so` gives it a program's calls. Each is *taken* by the runtime, *corrected* with
//! MPI's other functions, or *passed* on as it came. All ranks must go the same way, so the choice
//! rests on what the standard makes equal on all of them, or on what they have told each other.
//!
//! The handles and buffers of a call are trusted as MPI itself trusts them: the entry points are
//! unsafe, and everything that they build from their arguments is taken to be live.

#![cfg(feature = "mpi")]

mod abi;
mod argument;
mod backoff;
mod broadcast;
mod budget;
mod buffered;
mod call;
mod channel;
mod datatype;
mod devices;
mod direct;
mod entry;
mod faster;
mod fault;
mod freeing;
mod group;
mod init;
mod intercept;
mod lanes;
mod library;
mod members;
mod operands;
mod registry;
mod report;
mod runtimes;
mod settings;
mod split;
mod tag;
mod take;
mod take_across;
mod traffic;
mod way;
mod world;

/// `rankplan` and the library that loads this one both look for this text.
#[unsafe(no_mangle)]
static RANKPLAN_BUILT_FOR: &str =
    concat!("rankplan-preload is built for ", env!("RANKPLAN_MPI_FAMILY"), ";");
