//! `rankplan check`: finds the inputs, checks each, and reports.

mod args;
mod files;
mod fixing;
mod json;
mod launches;
mod report;
mod session;
mod several;
mod tally;
mod text;

use std::process::ExitCode;

use rankplan_check::Input;

pub use self::args::{Args, Format, FormatArgs};
use self::session::Session;
#[cfg(test)]
pub use self::{json::Report, several::FilesReport};
use super::dashes;
use super::error::Error;
use crate::system::RealSystem;

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    dashes::refuse_command_among(&args.files)?;
    if args.is_for_several() {
        return several::run(args);
    }
    let input = match args.files.first() {
        Some(path) => Input::file(&RealSystem, path)?,
        None => Input::command(&RealSystem, &args.command)?,
    };
    let outcome = Session::new(args)?.process(input)?;
    report::write(args, &outcome)?;
    Ok(args.strictness.status(&outcome.findings))
}
