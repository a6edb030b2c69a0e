//! The variables through which `accelerate launch` tells the program its options.

use rankplan_model::source::{Environment, Text};

use crate::agent::arguments::Arguments;

/// For each mode, its options and the variables that get their values.
const OF_MODES: [(&str, &[(&str, &str)]); 3] = [
    (
        "use_deepspeed",
        &[
            ("deepspeed_config_file", "ACCELERATE_DEEPSPEED_CONFIG_FILE"),
            ("gradient_accumulation_steps", "ACCELERATE_GRADIENT_ACCUMULATION_STEPS"),
            ("zero_stage", "ACCELERATE_DEEPSPEED_ZERO_STAGE"),
        ],
    ),
    ("use_fsdp", &[]),
    (
        "use_megatron_lm",
        &[
            ("megatron_lm_tp_degree", "MEGATRON_LM_TP_DEGREE"),
            ("megatron_lm_pp_degree", "MEGATRON_LM_PP_DEGREE"),
            ("megatron_lm_context_parallel_size", "MEGATRON_LM_CONTEXT_PARALLEL_SIZE"),
            ("megatron_lm_expert_model_parallel_size", "MEGATRON_LM_EXPERT_MODEL_PARALLEL_SIZE"),
            ("megatron_lm_expert_tensor_parallel_size", "MEGATRON_LM_EXPERT_TENSOR_PARALLEL_SIZE"),
            ("megatron_lm_num_micro_batches", "MEGATRON_LM_NUM_MICRO_BATCHES"),
        ],
    ),
];

pub fn of(arguments: &Arguments, own: &Environment) -> Environment {
    let mut variables = Environment::new();
    for (mode, options) in OF_MODES.into_iter().filter(|(mode, _)| arguments.has(mode)) {
        variables.insert(format!("ACCELERATE_{}", mode.to_uppercase()), "true".into());
        let given = |&(option, name): &(&str, &str)| Some((name.into(), arguments.text(option)?));
        variables.extend(options.iter().filter_map(given));
    }
    let sizes =
        arguments.options.iter().filter(|(name, _)| name.starts_with("parallelism_config_"));
    for (name, setting) in sizes.filter(|_| arguments.has("use_parallelism_config")) {
        variables.insert("ACCELERATE_USE_PARALLELISM_CONFIG".into(), "true".into());
        variables.insert(name.to_uppercase(), setting.value.clone());
    }
    let precision = arguments.text("mixed_precision").filter(|it| *it != "false");
    variables.insert("ACCELERATE_MIXED_PRECISION".into(), precision.unwrap_or("no".into()));
    // On CPUs it divides the node's cores by a count that it asks the MPI for.
    let on_cpus = arguments.has("cpu") || arguments.has("use_cpu");
    let usual = if on_cpus { Text::unknown("$OMP_NUM_THREADS") } else { "1".into() };
    let threads = arguments.text("num_cpu_threads_per_process");
    let threads = threads.or(own.get("OMP_NUM_THREADS").cloned()).unwrap_or(usual);
    variables.insert("OMP_NUM_THREADS".into(), threads);
    variables
}
