//! Standard output, standard error and the exit status.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anstream::AutoStream;
use clap::ValueEnum;
use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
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

/// The closing line. An all-clear names what it leaves open, and what it did not look at.
pub fn verdict(findings: &[Finding], unexamined: &[String]) -> String {
    let outcome = outcome(findings);
    match unexamined.is_empty() || findings.iter().any(Finding::is_error) {
        true => outcome,
        false => format!("{outcome} Not looked at: {}.", unexamined.join("; ")),
    }
}

fn outcome(findings: &[Finding]) -> String {
    let lacks_directive =
        |it: &Finding| (it.code, it.severity) == (Code::JobRefused, Severity::Warning);
    let gaps = findings.iter().filter(|finding| finding.code == Code::NotModelled);
    let mut gaps = gaps.map(|finding| &finding.message).unique();
    match (findings.iter().any(Finding::is_error), gaps.next()) {
        (true, _) => "The job would not run as it is.".into(),
        (false, None) if findings.iter().any(lacks_directive) => {
            "The job can run only if the command that submits it gives what its header lacks."
                .into()
        }
        (false, None) => "The job can run.".into(),
        (false, Some(first)) => {
            let more = Some(gaps.count())
                .filter(|&more| more > 0)
                .map(|more| format!(" (and {more} more)"));
            format!(
                "No error was found, but the check is partial. Left open: {first}{}.",
                more.unwrap_or_default()
            )
        }
    }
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

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Strictness {
    /// Make warnings fail like errors
    #[arg(long, help_heading = "Output")]
    strict: bool,
}

impl Strictness {
    pub fn is_strict(self) -> bool {
        self.strict
    }

    pub fn passes(self, findings: &[Finding]) -> bool {
        let failing = if self.strict { Severity::Warning } else { Severity::Error };
        findings.iter().all(|finding| finding.severity < failing)
    }

    pub fn status(self, findings: &[Finding]) -> ExitCode {
        if self.passes(findings) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
