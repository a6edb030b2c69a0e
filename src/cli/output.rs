//! Standard output and standard error.

use std::io::{self, BufWriter, Write};

use anstream::AutoStream;
use clap::ValueEnum;
use rankplan_model::finding::Finding;
use rankplan_render::{self as render, document::Part};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// The formats of a report that has pictures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Table,
    Json,
    Csv,
    Svg,
    Html,
}

/// Writes data to standard output. A reader that has gone, as `head` does, is no error.
pub fn data(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    quiet_if_closed(write(&mut out).and_then(|()| out.flush()))
}

/// A report on standard output, in colour if that is a terminal.
pub fn report(parts: &[Part]) -> io::Result<()> {
    coloured(|out| render::document::write(parts, out))
}

/// Lines of a report, which may quote anything.
pub fn lines(lines: Vec<String>) -> io::Result<()> {
    data(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", render::one_line(line))))
}

/// Text on standard output, which keeps its colours only if that is a terminal.
pub fn coloured(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Straight to standard output, each stretch between two colours would be a system call.
    let mut text = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    write(&mut text)?;
    data(|out| out.write_all(&text.into_inner()))
}

/// Findings as part of a report on standard output.
pub fn findings_as_data(findings: &[Finding]) -> io::Result<()> {
    quiet_if_closed(render::findings::write(findings, &mut anstream::stdout().lock()))
}

/// Findings beside other data, on standard error.
pub fn findings_aside(findings: &[Finding]) -> io::Result<()> {
    quiet_if_closed(render::findings::write(findings, &mut anstream::stderr().lock()))
}

pub fn aside(line: &str) -> io::Result<()> {
    quiet_if_closed(writeln!(io::stderr(), "{line}"))
}

fn quiet_if_closed(result: io::Result<()>) -> io::Result<()> {
    result.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}
