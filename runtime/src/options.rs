//! What a caller can tell a communicator.

use std::path::PathBuf;

use crate::node::Backing;

/// Settings for a [`Communicator`](crate::Communicator). The default suits most programs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) domain: Option<Domain>,
    pub(crate) chunk_limit: Option<usize>,
    directory: Option<PathBuf>,
    is_guest: bool,
}

/// Where a rank is in its node. Ranks with equal numbers form a group, so groups never overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Domain {
    /// Any number that names the NUMA node of the rank's first core.
    pub numa: u32,
    /// Any number that names the L3 cache of that core.
    pub l3: u32,
}

impl Options {
    /// Takes this rank's place from a plan, and not from its CPU affinity.
    #[must_use]
    pub fn domain(self, domain: Domain) -> Self {
        Self { domain: Some(domain), ..self }
    }

    /// Cuts messages into chunks of at most about this many bytes, which lowers the memory used.
    /// The smallest limit of any rank holds for all.
    #[must_use]
    pub fn chunk_limit(self, bytes: usize) -> Self {
        Self { chunk_limit: Some(bytes), ..self }
    }

    /// The file system from which shared memory is taken. The default is the one that
    /// `RANKPLAN_SHM_DIR` names, or else `/dev/shm`.
    #[must_use]
    pub fn shared_memory_directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    /// For a library inside a program that did not ask for the runtime. Shared memory then counts
    /// against no file system where that is possible, and else comes only from a directory with
    /// 64 MiB free for each rank. A shortage brings no warning.
    #[must_use]
    pub fn as_guest(self) -> Self {
        Self { is_guest: true, ..self }
    }

    pub(crate) fn backing(&self) -> Backing {
        let named = || std::env::var_os("RANKPLAN_SHM_DIR").map(PathBuf::from);
        Backing { named: self.directory.clone().or_else(named), is_guest: self.is_guest }
    }
}
