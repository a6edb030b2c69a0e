//! DeepSpeed's JSON configuration.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::limits::MAX_RANKS;
use super::work::{Framework, Precision, Sharding, Trainer, WorkOptions};
use crate::files::{self, ReadError};
use crate::system::System;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} is not a DeepSpeed configuration: {cause}", path.display())]
    Syntax { path: PathBuf, cause: serde_json::Error },
    #[error("{}: {key} is {value}; expected a whole number from 1 to {MAX_RANKS}, or \"auto\"", path.display())]
    Number { path: PathBuf, key: &'static str, value: Value },
    #[error("{} turns elasticity on, so DeepSpeed chooses the batch size itself; give the sizes as flags instead", .0.display())]
    Elastic(PathBuf),
}

/// The options that the configuration at `path` stands for.
pub fn read(system: &dyn System, path: &Path) -> Result<WorkOptions, ConfigError> {
    let config: serde_json::Map<_, _> = serde_json::from_str(&files::read_settings(system, path)?)
        .map_err(|cause| ConfigError::Syntax { path: path.into(), cause })?;
    let config = Value::Object(config);
    let is_on = |section: &str| config[section]["enabled"] == true;
    if is_on("elasticity") {
        return Err(ConfigError::Elastic(path.into()));
    }
    let precisions = [("bf16", Precision::Bf16), ("fp16", Precision::Fp16)];
    let is_sharded = config["zero_optimization"]["stage"].as_u64().is_some_and(|stage| stage > 0);
    Ok(WorkOptions {
        framework: Some(Framework { trainer: Trainer::DeepSpeed, version: None }),
        batch_size: number(&config, "train_batch_size", path)?,
        micro_batch: number(&config, "train_micro_batch_size_per_gpu", path)?,
        accumulation_steps: number(&config, "gradient_accumulation_steps", path)?,
        cp: number(&config, "sequence_parallel_size", path)?,
        precision: precisions.into_iter().find(|(name, _)| is_on(name)).map(|(_, it)| it),
        sharding: is_sharded.then_some(Sharding::Global),
        ..WorkOptions::default()
    })
}

/// Hugging Face's trainer fills in what is `"auto"`.
fn number(config: &Value, key: &'static str, path: &Path) -> Result<Option<u64>, ConfigError> {
    match &config[key] {
        Value::Null => Ok(None),
        value if value == "auto" => Ok(None),
        value => {
            let number = value.as_u64().filter(|number| (1..=MAX_RANKS.into()).contains(number));
            number.map(Some).ok_or_else(|| ConfigError::Number {
                path: path.into(),
                key,
                value: value.clone(),
            })
        }
    }
}
