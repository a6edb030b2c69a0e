//! The commonest slip: a command line that is not set off by `--`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use rankplan_launchers::registry::{SCHEDULERS, WRITERS};

#[derive(Debug, thiserror::Error)]
#[error("a command line goes after `--`, as in `rankplan {command} ... -- {word} ...`")]
pub struct MissingDashes {
    command: String,
    word: String,
}

/// Replaces clap's error, which would suggest some flag of ours for the other program's.
pub fn explain(error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let stray = match words.get(1).map(AsRef::as_ref) {
        _ if error.kind() != ErrorKind::UnknownArgument => None,
        _ if words.iter().any(|word| word == "--") => None,
        Some("check") => words.iter().find(|word| starts_jobs(word)).map(ToString::to_string),
        Some("run" | "script" | "tune") => {
            error.get(ContextKind::InvalidArg).map(ToString::to_string)
        }
        _ => None,
    };
    match stray.filter(|word| !word.starts_with('-')) {
        Some(word) => {
            let missing = MissingDashes { command: words[1].to_string(), word };
            clap::Error::raw(ErrorKind::UnknownArgument, format!("{missing}\n"))
        }
        None => error,
    }
}

/// To clap, `check mpirun ./app` names two files.
pub fn refuse_command_among(files: &[PathBuf]) -> Result<(), MissingDashes> {
    let mut missing = files.iter().filter(|path| !path.exists()).filter_map(|path| path.to_str());
    match missing.find(|word| starts_jobs(word)) {
        Some(word) => Err(MissingDashes { command: "check".into(), word: word.into() }),
        None => Ok(()),
    }
}

fn starts_jobs(word: &str) -> bool {
    WRITERS.iter().any(|launcher| launcher.properties().command == word)
        || SCHEDULERS.iter().any(|scheduler| scheduler.submit_command() == Some(word))
}
