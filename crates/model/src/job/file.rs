//! Job files: TOML whose keys are the long flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value as Data;
use toml::{Spanned, Value};

use super::keys::{self, IsPath, OptionError, Options};
use super::options::JobOptions;
use crate::choice::Choice;
use crate::files::{self, ReadError};
use crate::system::System;

#[derive(Debug, thiserror::Error)]
pub enum JobFileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} is not a job file: {cause}", path.display())]
    Syntax { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("{}:{line}: {cause}", path.display())]
    Key { path: PathBuf, line: usize, cause: OptionError },
}

/// `launchers` are those that it may name.
pub fn read_job_file(
    system: &dyn System,
    path: &Path,
    launchers: &[Choice],
) -> Result<JobOptions, JobFileError> {
    let text = files::read_settings(system, path)?;
    let entries: BTreeMap<Spanned<String>, Value> = toml::from_str(&text)
        .map_err(|cause| JobFileError::Syntax { path: path.into(), cause: Box::new(cause) })?;
    let folder = Folder { system, path: path.parent().unwrap_or(path) };
    let mut options = JobOptions::default();
    for (name, value) in entries.iter().sorted_by_key(|(name, _)| name.span().start) {
        let set = folder.set(&mut options, name.get_ref(), value);
        set.and_then(|()| options.launch.check_launcher(launchers)).map_err(|cause| {
            let line = text[..name.span().start].matches('\n').count() + 1;
            JobFileError::Key { path: path.into(), line, cause }
        })?;
    }
    Ok(options)
}

/// Where a job file lies, since its paths are relative to it.
struct Folder<'a> {
    system: &'a dyn System,
    path: &'a Path,
}

impl Folder<'_> {
    fn set(&self, options: &mut JobOptions, name: &str, value: &Value) -> Result<(), OptionError> {
        let (key, field) = options.field(name)?;
        keys::set(key, field, &self.data(value, key.is_path))?;
        options.check_conflicts()
    }

    /// `value`, with its paths as they read from the working directory.
    fn data(&self, value: &Value, is_path: IsPath) -> Data {
        let entry = |(name, value): (&String, &Value)| {
            let is_path = JobOptions::default().field(name).map(|(key, _)| key.is_path);
            (name.clone(), self.data(value, is_path.unwrap_or(IsPath::Never)))
        };
        match value {
            Value::String(text) => self.located(text, is_path).into(),
            &Value::Boolean(is_on) => is_on.into(),
            Value::Array(items) => items.iter().map(|item| self.data(item, is_path)).collect(),
            Value::Table(table) => table.iter().map(entry).collect(),
            other => other.to_string().into(),
        }
    }

    fn located(&self, text: &str, is_path: IsPath) -> String {
        let beside = self.path.join(text);
        let is_path = match is_path {
            IsPath::Never => false,
            IsPath::Always => true,
            IsPath::IfTheFileExists => self.system.is_file(&beside),
            IsPath::UnlessItIsAName => text.contains(['.', '/']) || self.system.is_file(&beside),
            IsPath::IfItHasASlash => text.contains('/'),
        };
        if is_path { beside.to_string_lossy().into_owned() } else { text.to_owned() }
    }
}
