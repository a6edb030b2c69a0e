//! The bytes that ranks send each other.

use super::error::{LineError, TrafficError};
use super::limit::MAX_ORDERED_RANKS;
use super::number::{DecimalMark, number};

/// No sum of so many can overflow.
const MAX_BYTES: f64 = 1e30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flow {
    pub from: u32,
    pub to: u32,
    pub bytes: f64,
}

#[derive(Debug)]
pub struct Matrix {
    /// As the user gave it.
    pub name: String,
    /// Between different ranks. A pair may come many times.
    pub flows: Vec<Flow>,
    files: Vec<String>,
    /// Each rank that was higher than all before it. One of those is the first outside any job.
    records: Vec<Mention>,
}

#[derive(Debug)]
struct Mention {
    rank: u32,
    file: usize,
    line: u64,
}

impl Matrix {
    pub(super) fn named(name: String) -> Self {
        Self { name, flows: Vec::new(), files: Vec::new(), records: Vec::new() }
    }

    pub(super) fn begin_file(&mut self, name: String) {
        self.files.push(name);
    }

    /// `line` is in the latest file.
    pub(super) fn add(
        &mut self,
        line: u64,
        fields: [&str; 3],
        mark: DecimalMark,
    ) -> Result<(), TrafficError> {
        let flow = flow(fields, mark).map_err(|cause| self.error_at(line, cause))?;
        self.mention(line, flow.from.max(flow.to));
        if flow.from != flow.to && flow.bytes > 0.0 {
            self.flows.push(flow);
        }
        Ok(())
    }

    fn mention(&mut self, line: u64, rank: u32) {
        if rank >= self.rank_count() {
            self.records.push(Mention { rank, file: self.files.len() - 1, line });
        }
    }

    pub(super) fn error_at(&self, line: u64, cause: LineError) -> TrafficError {
        TrafficError::Line { place: self.place(self.files.len() - 1, line), cause }
    }

    fn place(&self, file: usize, line: u64) -> String {
        format!("{}:{line}", self.files[file])
    }

    pub(super) fn finished(mut self) -> Result<Self, TrafficError> {
        // Open MPI writes a file even for a rank that is silent.
        if self.files.len() > 1 {
            self.mention(1, self.files.len() as u32 - 1);
        }
        if self.records.is_empty() { Err(TrafficError::Empty(self.name)) } else { Ok(self) }
    }

    pub fn rank_count(&self) -> u32 {
        self.records.last().map_or(0, |highest| highest.rank + 1)
    }

    /// The first rank that a job of so many does not have, and where it stands.
    pub(super) fn first_outside(&self, ranks: u32) -> Option<(u32, String)> {
        let first = self.records.iter().find(|mention| mention.rank >= ranks)?;
        Some((first.rank, self.place(first.file, first.line)))
    }
}

fn flow([from, to, bytes]: [&str; 3], mark: DecimalMark) -> Result<Flow, LineError> {
    if [from, to, bytes].contains(&"") {
        return Err(LineError::Blank);
    }
    let rank = |text: &str| match number(text, mark).filter(|it| *it >= 0.0 && it.fract() == 0.0) {
        Some(rank) if rank < f64::from(MAX_ORDERED_RANKS) => Ok(rank as u32),
        Some(_) => Err(LineError::RankTooHigh(excerpt(text))),
        None => Err(LineError::Rank(excerpt(text))),
    };
    let (from, to) = (rank(from)?, rank(to)?);
    match number(bytes, mark).filter(|&amount| amount <= MAX_BYTES) {
        Some(amount) if amount < 0.0 => Err(LineError::Negative(excerpt(bytes))),
        Some(bytes) => Ok(Flow { from, to, bytes }),
        None => Err(LineError::Bytes(excerpt(bytes))),
    }
}

/// A field of the wrong file may be long, and hold anything.
fn excerpt(field: &str) -> String {
    field.chars().take(40).flat_map(char::escape_debug).collect()
}
