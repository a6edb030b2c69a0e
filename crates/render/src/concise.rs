//! A line for each finding, in the form that editors and `grep` read.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::finding::Finding;

use crate::findings::title;
use crate::text::one_line;

/// Stands for the file's name where there is none.
const COMMAND_LINE: &str = "<command>";

/// In the order of their places. The stream removes the colours where they are not wanted.
pub fn write(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    findings.iter().sorted_by_key(|finding| place(finding)).try_for_each(|finding| {
        let (file, line, column) = place(finding);
        writeln!(out, "{}:{line}:{column}: {}", one_line(file), title(finding))
    })
}

/// A finding about a whole file is at its start.
fn place(finding: &Finding) -> (&str, usize, usize) {
    let span = finding.place.span.as_ref();
    let (line, column) = span.map_or((1, 1), |span| (span.line(), span.column()));
    (finding.file().unwrap_or(COMMAND_LINE), line, column)
}
