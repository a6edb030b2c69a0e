//! Job files: TOML whose keys are the long flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ArgAction;
use itertools::Itertools;
use toml::{Spanned, Value};

use super::flags::{FlagError, Flags};
use super::options::JobOptions;
use crate::files::{self, ReadError};
use crate::prose::{UnknownName, pick};
use crate::quoting;
use crate::system::System;

#[derive(Debug, thiserror::Error)]
pub enum JobFileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} is not a job file: {cause}", path.display())]
    Syntax { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("{}:{line}: {cause}", path.display())]
    Key { path: PathBuf, line: usize, cause: KeyError },
    #[error("{}: {cause}", path.display())]
    Conflict { path: PathBuf, cause: FlagError },
}

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error(transparent)]
    Value(#[from] FlagError),
    #[error("`{0}` is a switch: write true or false, without quotes")]
    NotASwitch(String),
}

pub fn read_job_file(system: &dyn System, path: &Path) -> Result<JobOptions, JobFileError> {
    let text = files::read_settings(system, path)?;
    let entries: BTreeMap<Spanned<String>, Value> = toml::from_str(&text)
        .map_err(|cause| JobFileError::Syntax { path: path.into(), cause: Box::new(cause) })?;
    let reader =
        Reader { system, flags: JobOptions::command(), folder: path.parent().unwrap_or(path) };
    let mut words = Vec::new();
    for (key, value) in entries.iter().sorted_by_key(|(key, _)| key.span().start) {
        // Parsing each key alone gives a bad value its line number.
        let checked = reader.words(key.get_ref(), value).and_then(|own| {
            JobOptions::from_words(&own)?;
            Ok(own)
        });
        words.extend(checked.map_err(|cause| {
            let line = text[..key.span().start].matches('\n').count() + 1;
            JobFileError::Key { path: path.into(), line, cause }
        })?);
    }
    JobOptions::from_words(words)
        .map_err(|cause| JobFileError::Conflict { path: path.into(), cause })
}

struct Reader<'a> {
    system: &'a dyn System,
    flags: clap::Command,
    folder: &'a Path,
}

impl Reader<'_> {
    fn words(&self, key: &str, value: &Value) -> Result<Vec<String>, KeyError> {
        let spellings = self.flags.get_arguments().flat_map(|arg| {
            let names = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
            names.map(move |name| (name, arg))
        });
        let arg = pick("key", &key.replace('_', "-"), spellings)?;
        let flag = arg.get_long().unwrap_or(key);
        let values = match (arg.get_action(), value) {
            (ArgAction::SetTrue, &Value::Boolean(on)) => {
                return Ok(on.then(|| format!("--{flag}")).into_iter().collect());
            }
            (ArgAction::SetTrue, _) => return Err(KeyError::NotASwitch(key.to_owned())),
            (ArgAction::Append, Value::Array(values)) => values.iter().collect(),
            _ => vec![value],
        };
        values
            .into_iter()
            .map(|value| Ok(format!("--{flag}={}", self.text(flag, value)?)))
            .collect()
    }

    fn text(&self, flag: &str, value: &Value) -> Result<String, KeyError> {
        Ok(match value {
            Value::String(text) => self.located(flag, text),
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.text(flag, item)).try_collect()?;
                items.join(if flag == "rank-cpus" { ":" } else { "," })
            }
            Value::Table(table) => {
                let words: Vec<_> = table.iter().map(|(k, v)| self.words(k, v)).try_collect()?;
                quoting::join(words.concat())
            }
            other => other.to_string(),
        })
    }

    /// A path in a job file is relative to that file.
    fn located(&self, flag: &str, text: &str) -> String {
        let beside = self.folder.join(text);
        let is_path = match flag {
            "rankfile" | "hostfile" | "site" | "framework-config" => true,
            "topology" => self.system.is_file(&beside),
            "launcher-path" => text.contains('/'),
            _ => false,
        };
        if is_path { beside.to_string_lossy().into_owned() } else { text.to_owned() }
    }
}
