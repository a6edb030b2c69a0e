//! Output for people and for programs: tables, pictures, pages, JSON, SARIF and CSV.

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

pub mod concise;
mod copies;
pub mod document;
mod edits;
pub mod findings;
pub mod html;
pub mod inspection;
pub mod launch;
mod picture;
pub mod plan;
mod plot;
pub mod rows;
pub mod sarif;
pub mod splits;
pub mod svg;
mod table;
mod text;
pub mod topology;
pub mod traffic;
pub mod tuning;
pub mod verdict;
pub mod work;

pub use table::{Table, table};
pub use text::{lines, one_line, printable};

/// Plans with more kinds of node show only the first ones in a table.
const KINDS_SHOWN: usize = 8;
