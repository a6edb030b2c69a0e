//! The file of `--config_file`, whose keys stand in for options that the line lacks.

use std::collections::BTreeMap;

use rankplan_model::source::Text;
use serde_json::Value;

use crate::agent::arguments::Arguments;
use crate::call::Call;
use crate::mpiexec::{Outcome, not_modelled, refused};

/// The other keys at the top, such as `rdzv_backend`, lose to the defaults of their options.
const KEYS: [&str; 6] = [
    "num_processes",
    "num_machines",
    "machine_rank",
    "gpu_ids",
    "main_process_ip",
    "main_process_port",
];
/// Each makes the file's `distributed_type` count for nothing.
const MODES: [&str; 5] = ["multi_gpu", "tpu", "use_deepspeed", "use_fsdp", "use_megatron_lm"];

/// Adds what the file says, if the line names one.
pub fn apply(arguments: &mut Arguments, call: &Call) -> Outcome<()> {
    let Some(path) = arguments.get("config_file").cloned() else { return Ok(()) };
    let doubt = |what| {
        let doubt = format!("the configuration {what}, so the workers are not checked");
        not_modelled(doubt, path.place.clone())
    };
    let text = (call.read_file)(path.value.shown()).ok_or_else(|| doubt("cannot be read"))?;
    let keys: BTreeMap<String, Value> =
        serde_saphyr::from_str(text.shown()).map_err(|_| doubt("is not understood"))?;
    let value_of = |key: &str, value: &Value| {
        let shown = match value {
            Value::String(shown) => shown.clone(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return None,
        };
        // A script that writes the file may leave in it what is not known.
        let is_open = text.stretches().any(|it| !it.is_known && shown.contains(it.text));
        Some(if is_open { Text::unknown(&shown) } else { as_written(&text, key, &shown) })
    };
    if keys.get("compute_environment").is_some_and(|it| it != "LOCAL_MACHINE") {
        return Err(doubt("is for another service"));
    }
    let mode = match keys.get("distributed_type") {
        None if text.is_known() => {
            return Err(refused("the configuration has no distributed_type", path.place));
        }
        // YAML reads a bare NO as false.
        Some(Value::Bool(false)) => None,
        kind => match kind.and_then(Value::as_str) {
            Some("NO" | "MULTI_CPU") => None,
            Some("DEEPSPEED") => Some("use_deepspeed"),
            Some("FSDP") => Some("use_fsdp"),
            Some("MEGATRON_LM") => Some("use_megatron_lm"),
            Some("MULTI_GPU" | "MULTI_XPU") => Some("multi_gpu"),
            _ => return Err(doubt("is for other devices")),
        },
    };
    let lacks_count = keys.get("num_processes").is_none_or(Value::is_null);
    if mode.is_some() && lacks_count && !arguments.has("num_processes") {
        return Err(refused(
            "neither the line nor the configuration has num_processes",
            path.place,
        ));
    }
    let has_mesh = keys.get("parallelism_config").is_some_and(Value::is_object);
    let modes = [mode, has_mesh.then_some("use_parallelism_config")].into_iter().flatten();
    let is_overruled = MODES.iter().any(|mode| arguments.has(mode));
    let on_cpus = keys.get("use_cpu").filter(|it| **it == true).map(|_| "use_cpu");
    let flags = modes.filter(|_| !is_overruled).chain(on_cpus).map(|flag| (flag, Text::default()));
    let top =
        keys.iter().filter(|(key, _)| KEYS.contains(&key.as_str()) || *key == "mixed_precision");
    let nested = keys.values().filter_map(Value::as_object).flatten();
    let values = top.chain(nested).filter_map(|(key, it)| Some((key.as_str(), value_of(key, it)?)));
    for (name, value) in values.chain(flags).chain([("machine_rank", "0".into())]) {
        arguments.add_default(name, value, path.place.clone());
    }
    Ok(())
}

/// `value`, with its place in the file if it follows `key` on one line.
fn as_written(text: &Text, key: &str, value: &str) -> Text {
    let written = text.shown().lines().find_map(|line| {
        let rest = line.trim_start().strip_prefix(key)?.strip_prefix(':')?;
        rest.trim_start().get(..value.len()).filter(|written| *written == value)
    });
    written.map_or_else(|| value.into(), |written| text.piece(written))
}
