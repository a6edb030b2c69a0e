//! How far a script is followed.

use rankplan_model::source::{Span, Text};

/// brush-parser takes up to 200 bytes of memory for each byte.
pub const MAX_SCRIPT_BYTES: usize = 2 << 20;
pub const MAX_TOKENS: usize = 500_000;
/// Of commands inside each other: as written, and through functions, `eval`, `source` and `$(...)`.
pub const MAX_DEPTH: usize = 100;
/// A step is a simple command, a word, or `BYTES_PER_STEP` of text that is kept.
pub const MAX_STEPS: usize = 4_000_000;
pub const BYTES_PER_STEP: usize = 32;
/// Text that is only read or compared costs time, and no memory.
pub const BYTES_SCANNED_PER_STEP: usize = 512;
pub const MAX_INVOCATIONS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("it passes the limit of {} MiB or {MAX_TOKENS} words", MAX_SCRIPT_BYTES >> 20)]
    Size,
    #[error("it is nested too deeply")]
    Depth,
    #[error("it passes the limit of {MAX_STEPS} steps")]
    Steps,
    #[error("it passes the limit of {MAX_INVOCATIONS} launches")]
    Invocations,
}

/// Where and why following stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the script is followed no further, since {limit}")]
pub struct GaveUp {
    pub span: Option<Span>,
    pub limit: Limit,
}

pub fn steps_to_copy<'a>(texts: impl IntoIterator<Item = &'a Text>) -> usize {
    texts.into_iter().map(|text| text.part_count().max(1) + text.len() / BYTES_PER_STEP).sum()
}
