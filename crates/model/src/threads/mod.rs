//! What a rank's variables say of its threads, and where the OpenMP runtimes pin them.

mod counts;
mod gnu;
mod kmp;
mod llvm;
mod pinning;
mod places;
mod request;
mod variable;
#[cfg(test)]
mod tests;

pub use counts::{Counts, OPEN_MP_COUNT};
pub use pinning::{Pinned, Pinning, Runtime};
pub use variable::{Lookup, Origin, Variable};

#[derive(Clone, Debug, Default)]
pub struct ThreadSettings {
    pub counts: Counts,
    pub pinning: Pinning,
}

impl ThreadSettings {
    pub fn read(lookup: Lookup) -> Self {
        Self { counts: Counts::read(lookup), pinning: Pinning::read(lookup) }
    }
}
