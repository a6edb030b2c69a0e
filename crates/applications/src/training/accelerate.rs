//! accelerate: a worker, with the variables that `accelerate launch` makes of its flags and its
//! configuration. From `utils/launch.py` and `parallelism_config.py`.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Trainer, WorkKey};
use rankplan_model::prose::count;

use super::numbers::{Numbers, Setting, not_understood};
use super::python::Script;
use super::{deepspeed, deepspeed_config, hugging_face};

/// Each variable, and its key in the configuration.
const MEGATRON: [(WorkKey, &str, &str); 5] = [
    (WorkKey::Tp, "MEGATRON_LM_TP_DEGREE", "megatron_lm_tp_degree"),
    (WorkKey::Pp, "MEGATRON_LM_PP_DEGREE", "megatron_lm_pp_degree"),
    (WorkKey::Cp, "MEGATRON_LM_CONTEXT_PARALLEL_SIZE", "megatron_lm_context_parallel_size"),
    (
        WorkKey::Ep,
        "MEGATRON_LM_EXPERT_MODEL_PARALLEL_SIZE",
        "megatron_lm_expert_model_parallel_size",
    ),
    (
        WorkKey::Etp,
        "MEGATRON_LM_EXPERT_TENSOR_PARALLEL_SIZE",
        "megatron_lm_expert_tensor_parallel_size",
    ),
];

const MESH: [&str; 5] = ["dp_replicate_size", "dp_shard_size", "tp_size", "cp_size", "sp_size"];

pub fn read(script: &Script) -> Option<Numbers> {
    let uses =
        |name| script.variable(name).is_some_and(|it| it.shown().eq_ignore_ascii_case("true"));
    if uses("ACCELERATE_USE_DEEPSPEED") {
        Some(on_deepspeed(script))
    } else if uses("ACCELERATE_USE_MEGATRON_LM") {
        Some(on_megatron(script))
    } else {
        uses("ACCELERATE_USE_PARALLELISM_CONFIG").then(|| on_mesh(script))
    }
}

fn setting(script: &Script, variable: &str) -> Option<Setting> {
    script.variable(variable).cloned().map(Setting::from)
}

/// Without a file, accelerate works the global batch out itself, so it always divides.
fn on_deepspeed(script: &Script) -> Numbers {
    let mut numbers = Numbers::new("DeepSpeed", Trainer::DeepSpeed);
    let file = script.variable("ACCELERATE_DEEPSPEED_CONFIG_FILE").filter(|file| **file != "none");
    let Some(config) =
        file.and_then(|file| deepspeed_config::load(&file.clone().into(), script, &mut numbers))
    else {
        return numbers;
    };
    deepspeed_config::take(&config, &mut numbers);
    if config.root["gradient_accumulation_steps"].is_null() && numbers.work().batch_size.is_some() {
        numbers.work().accumulation_steps = Some(1);
    }
    hugging_face::expect_strict_json("accelerate", &config, &mut numbers);
    if hugging_face::has_own_flags(&script.flags) {
        hugging_face::apply(script, &config, &mut numbers);
    }
    deepspeed::yield_to_own_groups(&script.flags, &config, &mut numbers);
    // With sequence parallelism it overwrites the global batch.
    if setting(script, "PARALLELISM_CONFIG_SP_SIZE").is_some_and(|size| size.number() != Some(1)) {
        numbers.forget(&[WorkKey::BatchSize, WorkKey::AccumulationSteps]);
    }
    numbers
}

fn on_megatron(script: &Script) -> Numbers {
    let mut numbers = Numbers::new("Megatron-LM", Trainer::Megatron);
    for (key, variable, name) in MEGATRON {
        numbers.take(key, name, setting(script, variable));
    }
    numbers.training.may_be_old_megatron = true;
    numbers
}

/// The sizes of the device mesh must multiply to the number of processes, unless all are 1.
fn on_mesh(script: &Script) -> Numbers {
    let mut numbers = Numbers::new("accelerate", Trainer::PyTorch);
    let given = |name: &'static str| {
        Some((name, setting(script, &format!("PARALLELISM_CONFIG_{}", name.to_uppercase()))?))
    };
    let sizes = MESH
        .into_iter()
        .filter_map(given)
        .filter(|(_, size)| size.number() != Some(1))
        .collect_vec();
    let Some(values) = sizes.iter().map(|(_, size)| size.number()).collect::<Option<Vec<_>>>()
    else {
        numbers.report(not_understood("a size of accelerate's parallelism_config"));
        return numbers;
    };
    // DeepSpeed makes the groups of sequence parallelism, and accelerate then checks nothing.
    if sizes.is_empty() || sizes.iter().any(|(name, _)| *name == "sp_size") {
        return numbers;
    }
    let total = values.iter().fold(1_u64, |total, &size| total.saturating_mul(size));
    let product =
        sizes.iter().zip(&values).map(|((name, _), size)| format!("{name} {size}")).join(" x ");
    let place = sizes[0].1.place.clone();
    let rest = sizes.iter().zip(&values).filter(|((name, _), _)| *name != "dp_shard_size");
    let rest = rest.fold(1_u64, |rest, (_, &size)| rest.saturating_mul(size));
    numbers.reading.rules = Some(Box::new(move |ranks| {
        let ranks = u64::from(ranks.count);
        let mismatch = || -> Finding {
            let message = format!(
                "accelerate's mesh of {product} needs {}, and there are {ranks}",
                count(total, "rank")
            );
            let finding = Code::ParallelShape.error(message).at(place.clone());
            match ranks.is_multiple_of(rest) {
                true => finding
                    .advice(format!("set parallelism_config_dp_shard_size to {}", ranks / rest)),
                false => finding.advice(format!("start {}", count(total, "rank"))),
            }
        };
        (ranks != total).then(mismatch).into_iter().collect()
    }));
    numbers
}
