use std::process::ExitCode;

use rankplan_model::finding::Code;

use super::error::Error;
use super::output;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The code of a finding, such as split-overlap [default: list them all]
    code: Option<String>,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    match args.code.as_deref().map(str::parse::<Code>).transpose()? {
        Some(code) => output::data(|out| {
            writeln!(out, "{}: {}\n\n{}", code.name(), code.summary(), code.explanation())
        })?,
        None => output::data(|out| {
            Code::ALL
                .iter()
                .try_for_each(|code| writeln!(out, "{:20}{}", code.name(), code.summary()))
        })?,
    }
    Ok(ExitCode::SUCCESS)
}
