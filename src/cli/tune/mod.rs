mod args;
mod field;
mod list;
mod measure;
mod program;
mod report;
mod script;

use std::process::ExitCode;
use std::time::Instant;

pub use self::args::Args;
#[cfg(test)]
pub use self::{list::Listing, report::Report};
use super::error::Error;

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    match &args.script {
        Some(path) => script::write(args, path),
        None if args.list => list::show(args),
        None => measure::tune(args, Instant::now()),
    }
}
