//! DeepSpeed's JSON configuration.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::MAX_RANKS;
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
    #[error("--framework-config is read for DeepSpeed only, and the framework is {0}")]
    OtherFramework(Trainer),
}

/// `work`, with what it leaves open taken from the configuration that it names.
pub fn complete(system: &dyn System, mut work: WorkOptions) -> Result<WorkOptions, ConfigError> {
    let Some(path) = work.framework_config.take() else { return Ok(work) };
    let framework =
        work.framework.get_or_insert(Framework { trainer: Trainer::DeepSpeed, version: None });
    if framework.trainer != Trainer::DeepSpeed {
        return Err(ConfigError::OtherFramework(framework.trainer));
    }
    let config: serde_json::Map<_, _> = serde_json::from_str(&files::read_settings(system, &path)?)
        .map_err(|cause| ConfigError::Syntax { path: path.clone(), cause })?;
    let config = Value::Object(config);
    let is_on = |section: &str| config[section]["enabled"] == true;
    if is_on("elasticity") {
        return Err(ConfigError::Elastic(path));
    }

    work.batch_size = work.batch_size.or(number(&config, "train_batch_size", &path)?);
    work.micro_batch =
        work.micro_batch.or(number(&config, "train_micro_batch_size_per_gpu", &path)?);
    work.accumulation_steps =
        work.accumulation_steps.or(number(&config, "gradient_accumulation_steps", &path)?);
    work.cp = work.cp.or(number(&config, "sequence_parallel_size", &path)?);
    let precision = [("bf16", Precision::Bf16), ("fp16", Precision::Fp16)]
        .into_iter()
        .find(|(section, _)| is_on(section));
    work.precision = work.precision.or(precision.map(|(_, precision)| precision));
    let is_sharded = config["zero_optimization"]["stage"].as_u64().is_some_and(|stage| stage > 0);
    work.sharding = work.sharding.or(is_sharded.then_some(Sharding::Global));
    Ok(work)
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
