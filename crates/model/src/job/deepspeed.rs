//! DeepSpeed's configuration, which is Hjson: JSON that may have comments and spare commas.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::limits::MAX_RANKS;
use super::work::{Framework, Precision, Sharding, Trainer, WorkOptions};
use super::work_key::WorkKey;
use crate::files::{self, ReadError};
use crate::system::System;

/// The parser recurses without a limit. Real configurations have a few dozen.
const MAX_BRACKETS: usize = 500;

/// Where the configuration has each number.
pub const NUMBERS: [(WorkKey, &[&str]); 6] = [
    (WorkKey::BatchSize, &["train_batch_size"]),
    (WorkKey::MicroBatch, &["train_micro_batch_size_per_gpu"]),
    (WorkKey::AccumulationSteps, &["gradient_accumulation_steps"]),
    (WorkKey::Cp, &["sequence_parallel_size"]),
    (WorkKey::Tp, &["tensor_parallel", "autotp_size"]),
    (WorkKey::ZeroStage, &["zero_optimization", "stage"]),
];

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("its syntax fails at line {line} column {column}")]
    At { line: usize, column: usize },
    #[error("it is not one object of keys and values")]
    NoObject,
    #[error("it has more than {MAX_BRACKETS} objects and arrays")]
    TooComplex,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} is not a DeepSpeed configuration: {cause}", path.display())]
    Syntax { path: PathBuf, cause: SyntaxError },
    #[error("{}: {key} is {value}; expected a whole number from 1 to {MAX_RANKS}, or \"auto\"", path.display())]
    Number { path: PathBuf, key: String, value: Value },
    #[error("{} turns elasticity on, so DeepSpeed chooses the batch size itself; give the sizes as flags instead", .0.display())]
    Elastic(PathBuf),
}

pub fn parse(text: &str) -> Result<Value, SyntaxError> {
    if text.matches(['{', '[']).count() > MAX_BRACKETS {
        return Err(SyntaxError::TooComplex);
    }
    // The parser panics at some faults beside other characters, which nothing that is read has.
    let ascii = text.replace(|c: char| !c.is_ascii(), "?");
    let config = deser_hjson::from_str::<Map<_, _>>(&ascii).map_err(|error| match error {
        deser_hjson::Error::Syntax { line, col, .. } => SyntaxError::At { line, column: col },
        _ => SyntaxError::NoObject,
    })?;
    // Python takes 256.0 for 256.
    let whole = |(key, value): (String, Value)| match value.as_f64() {
        Some(number) if value.is_f64() && number == number as u64 as f64 => {
            (key, (number as u64).into())
        }
        _ => (key, value),
    };
    Ok(config.into_iter().map(whole).collect())
}

/// DeepSpeed then chooses the batch sizes itself.
pub fn is_elastic(config: &Value) -> bool {
    config["elasticity"]["enabled"] == true
}

/// Whether the value of one of [`NUMBERS`] says nothing. Hugging Face's libraries fill in `"auto"`.
pub fn is_open(key: WorkKey, value: &Value) -> bool {
    let is_off = matches!(key, WorkKey::Tp | WorkKey::ZeroStage) && value == 0;
    value.is_null() || value == "auto" || is_off
}

/// The options that the configuration stands for, but for its numbers.
pub fn choices(config: &Value) -> WorkOptions {
    let precisions = [("bf16", Precision::Bf16), ("fp16", Precision::Fp16)];
    let precision = precisions.into_iter().find(|(name, _)| config[name]["enabled"] == true);
    let is_sharded = config["zero_optimization"]["stage"].as_u64().is_some_and(|stage| stage > 0);
    WorkOptions {
        framework: Some(Framework { trainer: Trainer::DeepSpeed, version: None }),
        precision: precision.map(|(_, it)| it),
        sharding: is_sharded.then_some(Sharding::Global),
        ..WorkOptions::default()
    }
}

/// The options that the configuration at `path` stands for.
pub(super) fn read(system: &dyn System, path: &Path) -> Result<WorkOptions, ConfigError> {
    let config = parse(&files::read_settings(system, path)?)
        .map_err(|cause| ConfigError::Syntax { path: path.into(), cause })?;
    if is_elastic(&config) {
        return Err(ConfigError::Elastic(path.into()));
    }
    let mut work = choices(&config);
    for (key, names) in NUMBERS {
        let value = names.iter().fold(&config, |value, name| &value[name]);
        if !is_open(key, value) && work.set(key, Some(&value.to_string())).is_err() {
            let (key, value) = (names.join("."), value.clone());
            return Err(ConfigError::Number { path: path.into(), key, value });
        }
    }
    Ok(work)
}
