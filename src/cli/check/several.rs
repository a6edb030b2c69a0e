//! A call for a folder or several files.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use itertools::Itertools;
use rankplan_render::{one_line, rows, sarif};
use serde::Serialize;

use super::args::{Args, Format};
use super::files::{self, Found};
use super::json::Report;
use super::report;
use super::session::{Outcome, Session};
use super::tally::Tally;
use crate::cli::error::{Error, Failure, complain};
use crate::cli::output;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FilesReport<'a> {
    files: Vec<FileReport<'a>>,
    summary: &'a Tally,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FileReport<'a> {
    file: &'a str,
    #[serde(flatten)]
    result: FileResult<'a>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum FileResult<'a> {
    Checked(Report<'a>),
    NotChecked(Failure),
}

/// A file's name, and what became of it.
type Entry = (String, Result<Outcome, Error>);

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let format = args.format();
    if matches!(format, Format::Csv | Format::Svg | Format::Html) {
        return Err(Error::OnlyForOneScript(format!("--format {format}")));
    }
    if args.line.is_some() {
        return Err(Error::OnlyForOneScript("--line".into()));
    }
    let (mut session, mut tally, mut kept) = (Session::new(args)?, Tally::default(), Vec::new());
    for Found { path, input } in files::find(args) {
        let result = input.and_then(|input| session.process(input).map_err(naming(&path)));
        tally.add(&result, &args.strictness);
        let name = path.display().to_string();
        match (&result, format) {
            (Err(error), _) => complain(one_line(&error.to_string())),
            (Ok(outcome), Format::Table | Format::Concise) => report::write(args, outcome)?,
            (Ok(_), _) => {}
        }
        if matches!(format, Format::Json | Format::Sarif) {
            kept.push((name, result));
        }
    }
    match format {
        Format::Table if args.fixing.diff => output::aside(&tally.closing_lines().join("\n"))?,
        Format::Table => output::lines(tally.closing_lines())?,
        Format::Json => write_json(&kept, &tally)?,
        Format::Sarif => write_sarif(&kept)?,
        _ => {}
    }
    Ok(tally.status())
}

fn naming(path: &Path) -> impl FnOnce(Error) -> Error {
    |cause| Error::InScript { path: path.to_owned(), cause: Box::new(cause) }
}

fn write_json(entries: &[Entry], summary: &Tally) -> io::Result<()> {
    let files = entries.iter().map(|(file, result)| {
        let result = match result {
            Ok(outcome) => FileResult::Checked(Report::of(outcome)),
            Err(error) => FileResult::NotChecked(Failure::new(error)),
        };
        FileReport { file, result }
    });
    output::data(|out| rows::write_json(&FilesReport { files: files.collect(), summary }, out))
}

fn write_sarif(entries: &[Entry]) -> io::Result<()> {
    let outcomes = entries.iter().filter_map(|(_, result)| result.as_ref().ok());
    let findings = outcomes.flat_map(|outcome| &outcome.findings).collect_vec();
    let failures = entries.iter().filter_map(|(file, result)| {
        Some(sarif::Unchecked { file, cause: result.as_ref().err()?.to_string() })
    });
    output::data(|out| sarif::write(&findings, &failures.collect_vec(), out))
}
