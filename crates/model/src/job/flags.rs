//! Options as command-line words, in both directions.
//!
//! clap is the only parser: job files, saved plans and fixes all pass through words.

use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;

use clap::error::{ContextKind, ErrorKind};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use serde_with::SerializeDisplay;

use crate::quoting;

/// Flags that answer one question in different ways. Giving one overrides them all.
const ALTERNATIVES: [&[&str]; 7] = [
    &["ranks-per-node", "map", "rank-cpus", "rankfile", "program"],
    &["cores-per-rank", "cpus-per-task", "rank-cpus", "rankfile", "program"],
    &["ranks", "program"],
    &["gpus-per-rank", "ranks-per-gpu", "program"],
    &["nodelist", "hostfile"],
    &["nodes", "node-group"],
    &["node-group", "program", "rankfile"],
];

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FlagError(String);

impl From<clap::Error> for FlagError {
    /// Keeps clap's statement and drops its usage text, which describes another command.
    fn from(mut error: clap::Error) -> Self {
        error.remove(ContextKind::Usage);
        let text = error.render().to_string();
        let lines = text.trim_start_matches("error: ").lines().map(str::trim);
        let stated = lines.take_while(|line| !line.starts_with("For more information"));
        Self(stated.filter(|line| !line.is_empty()).join(" "))
    }
}

/// A set of options that reads from words and writes back to them.
pub trait Flags: clap::Args + Serialize + Sized {
    fn command() -> clap::Command {
        let command = clap::Command::new("").no_binary_name(true).disable_help_flag(true);
        Self::augment_args(command.args_override_self(true))
    }

    fn from_words(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self, FlagError> {
        let words = normalise_spellings(words.into_iter().map(Into::into));
        Ok(Self::from_arg_matches(&Self::command().try_get_matches_from(words)?)?)
    }

    fn to_words(&self) -> Vec<String> {
        given(self).into_iter().flat_map(|(flag, value)| words(&flag, value)).collect()
    }

    /// These options, with `defaults` answering what they leave open.
    fn or(&self, defaults: &Self) -> Result<Self, FlagError> {
        let own = given(self);
        let overrides = |flag: &str| {
            own.iter().any(|(own, _)| {
                let rivals = |set: &&[&str]| set.contains(&flag) && set.contains(&own.as_str());
                own == flag || ALTERNATIVES.iter().any(rivals)
            })
        };
        let kept = given(defaults).into_iter().filter(|(flag, _)| !overrides(flag)).collect_vec();
        Self::from_words(kept.into_iter().chain(own).flat_map(|(flag, value)| words(&flag, value)))
    }
}

impl<T: clap::Args + Serialize> Flags for T {}

/// Each flag that is set, once for each value; a switch has no value.
fn given(options: &impl Serialize) -> Vec<(String, Option<String>)> {
    let Ok(Value::Object(fields)) = serde_json::to_value(options) else { return Vec::new() };
    let mut flags = Vec::new();
    for (flag, value) in fields {
        let values = if let Value::Array(values) = value { values } else { vec![value] };
        flags.extend(values.into_iter().filter_map(|value| match value {
            Value::Null | Value::Bool(false) => None,
            Value::Bool(true) => Some((flag.clone(), None)),
            Value::String(text) => Some((flag.clone(), Some(text))),
            number => Some((flag.clone(), Some(number.to_string()))),
        }));
    }
    flags
}

fn words(flag: &str, value: Option<String>) -> Vec<String> {
    let spelt = match flag {
        "nodes" => "-N".to_owned(),
        "ranks" => "-n".to_owned(),
        "cores-per-rank" => "-c".to_owned(),
        long => format!("--{long}"),
    };
    match value {
        Some(value) if value.len() > 1 && value.starts_with('-') => {
            vec![format!("{spelt}={value}")]
        }
        value => [spelt].into_iter().chain(value).collect(),
    }
}

/// Respells mpirun's `-np` and `-ppn`, which clap would read as `-n p` and `-p pn`.
pub fn normalise_spellings(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut in_program = false;
    let respell = |word: OsString| {
        in_program |= word == "--";
        match word.to_str() {
            Some(flag) if !in_program && matches!(flag.split('=').next(), Some("-np" | "-ppn")) => {
                format!("-{flag}").into()
            }
            _ => word,
        }
    };
    words.into_iter().map(respell).collect()
}

/// Options given as the value of one flag, as in `--program '-n 588 -c 8'`.
#[derive(Clone, Debug, PartialEq, SerializeDisplay)]
pub struct Nested<T: Flags>(pub T);

impl<T: Flags> FromStr for Nested<T> {
    type Err = FlagError;

    fn from_str(text: &str) -> Result<Self, FlagError> {
        let unclosed = || clap::Error::raw(ErrorKind::InvalidValue, "a quote is never closed");
        T::from_words(shlex::split(text).ok_or_else(unclosed)?).map(Self)
    }
}

impl<T: Flags> fmt::Display for Nested<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoting::join(self.0.to_words()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::JobOptions;

    fn read(line: &str) -> JobOptions {
        JobOptions::from_words(shlex::split(line).unwrap()).unwrap()
    }

    #[test]
    fn options_survive_the_trip_through_words() {
        let options = read(
            "-np 8 -ppn 4 --reserve l3:1 --reserve 5 --use-hwthreads --mpi mpich --order gpu \
             --node-group \"--topology 'pack:2 pu:4' -N 2\" --partition=-odd",
        );
        assert_eq!((options.ranks, options.node.ranks_per_node), (Some(8), Some(4)));
        assert_eq!(JobOptions::from_words(options.to_words()).unwrap(), options);
    }

    #[test]
    fn a_flag_overrides_its_alternatives_and_nothing_else() {
        let merged = read("--ranks-per-node 12").or(&read("--map l3:3/3/2 -c 2")).unwrap();
        assert_eq!(merged, read("--ranks-per-node 12 -c 2"));
    }
}
