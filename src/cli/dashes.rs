//! The commonest slip: a command line that is not set off by `--`.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use rankplan_launchers::registry::{SCHEDULERS, WRITERS};

/// Replaces clap's error, which would suggest some flag of ours for the other program's.
pub fn explain(error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let stray = match words.get(1).map(AsRef::as_ref) {
        _ if error.kind() != ErrorKind::UnknownArgument => None,
        _ if words.iter().any(|word| word == "--") => None,
        Some("check") => words.iter().find(|word| starts_jobs(word)).map(ToString::to_string),
        Some("run" | "script") => error.get(ContextKind::InvalidArg).map(ToString::to_string),
        _ => None,
    };
    match stray.filter(|word| !word.starts_with('-')) {
        Some(word) => {
            let command = &words[1];
            let message = format!(
                "a command line goes after `--`, as in `rankplan {command} ... -- {word} ...`\n"
            );
            clap::Error::raw(ErrorKind::UnknownArgument, message)
        }
        None => error,
    }
}

fn starts_jobs(word: &str) -> bool {
    WRITERS.iter().any(|launcher| launcher.properties().command == word)
        || SCHEDULERS.iter().any(|scheduler| scheduler.submit_command() == Some(word))
}
