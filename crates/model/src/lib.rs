//! What all of rankplan speaks of: machines, jobs, plans and findings.
//!
//! Like every crate in `crates/`, this one reaches the outside only through [`system::System`].

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

pub mod choice;
pub mod cpuset;
pub mod files;
pub mod finding;
pub mod hostlist;
pub mod job;
pub mod level;
pub mod once;
pub mod plan;
pub mod prose;
pub mod quoting;
pub mod release;
#[cfg(feature = "schema")]
mod schema;
pub mod source;
pub mod system;
pub mod threads;
pub mod topology;
pub mod traffic;
pub mod units;
