//! A site profile from what Slurm says of itself.
//!
//! `ask` runs Slurm's commands. Their answers give the `kinds` of node, each partition's `policy`
//! and its `accounting`, which a `draft` writes as TOML. `sinfo` drafts from saved output instead.

mod accounting;
mod ask;
mod draft;
mod error;
mod keys;
mod kinds;
mod policy;
mod sinfo;

pub use ask::{Audience, Profile, Reuse, cached_profile};
pub use draft::{Capture, SiteDraft, Specimen};
pub use error::DiscoveryError;
