//! Megatron-DeepSpeed, of DeepSpeed's makers and of BigScience: an old Megatron-LM whose model
//! DeepSpeed runs.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::WorkKey::*;
use rankplan_model::job::{Framework, Trainer};

use super::deepspeed::CONFIG_FLAGS;
use super::deepspeed_config;
use super::document::Document;
use super::flags::{Flag, Flags};
use super::numbers::{BATCH, Numbers, STAGES};
use super::python::Script;

const SEQUENCE_PARALLEL: &str = "--ds-sequence-parallel-size";
const EXPERT_PARALLEL: &str = "--moe-expert-parallel-size";
const NO_PIPELINE: &str = "--no-pipeline-parallel";

pub fn is_fork(flags: &Flags) -> bool {
    flags.has("--deepspeed")
}

pub fn apply(script: &Script, numbers: &mut Numbers) {
    let flags = &script.flags;
    numbers.reading.name = "Megatron-DeepSpeed";
    numbers.work().framework = Some(Framework { trainer: Trainer::DeepSpeed, version: None });
    numbers.take(Cp, SEQUENCE_PARALLEL, flags.setting(SEQUENCE_PARALLEL));
    numbers.take(QueryGroups, "--num-key-value-heads", flags.setting("--num-key-value-heads"));
    numbers.forget(&[Etp]);
    // Layers may differ in their experts, and one expert is a dense layer.
    match flags.get("--num-experts").map(|flag| flag.values.as_slice()) {
        Some([only]) if *only != "1" => {
            numbers.take(Ep, EXPERT_PARALLEL, flags.setting(EXPERT_PARALLEL))
        }
        _ => numbers.forget(&[Experts]),
    }
    match flags.setting("--pp-partition-method").map(|method| method.value) {
        Some(method) if method == "type:transformer|embedding" => {
            (numbers.work().embedding_as_layer, numbers.work().loss_as_layer) = (true, true);
        }
        Some(method) if method != "type:transformer" => numbers.forget(STAGES),
        _ => {}
    }
    refuse_combinations(flags, numbers);

    let source = flags.any_of(&CONFIG_FLAGS).and_then(|flag| flag.values.first());
    let Some(config) = source.and_then(|source| deepspeed_config::load(source, script, numbers))
    else {
        return;
    };
    take_batch(&config, numbers);
    if let Some((name, stage)) = deepspeed_config::number(&config, ZeroStage) {
        let is_piped = script.name.starts_with("pretrain_gpt") && !flags.has(NO_PIPELINE);
        if let Some(number @ 2..) = stage.number()
            && is_piped
            && numbers.work().pp.is_none_or(|stages| stages == 1)
        {
            let message = format!(
                "ZeRO stage {number} cannot run a pipeline, and Megatron-DeepSpeed makes one even of 1 stage"
            );
            let finding = Code::ParallelShape
                .warning(message)
                .advice(format!("add {NO_PIPELINE}, if your fork has it"));
            numbers.report(finding.advice(format!("set {name} to 1")).at(stage.place.clone()));
        }
        numbers.take(ZeroStage, name, Some(stage));
    }
}

fn refuse_combinations(flags: &Flags, numbers: &mut Numbers) {
    let work = numbers.work().clone();
    let [tp, pp, parts] = [work.tp, work.pp, work.cp].map(|size| size.unwrap_or(1));
    let refusals = [
        (
            parts > 1 && tp * pp > 1,
            SEQUENCE_PARALLEL,
            "DeepSpeed's sequence parallelism needs tp 1 and pp 1".into(),
        ),
        (
            pp > 1 && flags.has(NO_PIPELINE),
            NO_PIPELINE,
            format!("the pipeline is turned off, and pp is {pp}"),
        ),
        (
            pp == 2 && work.layers_per_virtual_stage.is_some(),
            "--num-layers-per-virtual-pipeline-stage",
            "Megatron-DeepSpeed interleaves only pipelines of more than 2 stages".into(),
        ),
        (
            work.query_groups.is_some_and(|groups| groups < tp && tp.is_multiple_of(groups)),
            "--num-key-value-heads",
            format!(
                "Megatron-DeepSpeed needs a key-value head for each of {tp} tensor-parallel ranks"
            ),
        ),
    ];
    for (_, name, message) in refusals.into_iter().filter(|(holds, ..)| *holds) {
        numbers.report(Code::ParallelShape.error(message).at(flags.get(name).map(Flag::place)));
    }
    if work.query_groups.is_some_and(|groups| tp.is_multiple_of(groups)) {
        numbers.forget(&[QueryGroups]);
    }
}

/// The flags and the configuration each give the batch. DeepSpeed trains by the configuration.
fn take_batch(config: &Document, numbers: &mut Numbers) {
    // A program that only evaluates has no global batch, and a configuration of dummies.
    let trains = numbers.work().batch_size.is_some();
    for &key in BATCH {
        let Some((name, setting)) = deepspeed_config::number(config, key) else { continue };
        let work = numbers.work();
        let of_flag = match key {
            BatchSize => work.batch_size,
            MicroBatch => work.micro_batch,
            _ => None,
        };
        match (of_flag, setting.number()) {
            (Some(of_flag), Some(own)) if of_flag == own => numbers.repeat(key, setting),
            (Some(of_flag), Some(own)) if trains => {
                numbers.report(disagreement(name, own, of_flag).at(setting.place.clone()));
                numbers.take(key, name, Some(setting));
            }
            (Some(_), None) => {}
            _ => numbers.take(key, name, Some(setting)),
        }
    }
    // DeepSpeed works out a size that its configuration lacks, and never takes it from the flags.
    if [BatchSize, MicroBatch].iter().any(|&key| deepspeed_config::number(config, key).is_none()) {
        numbers.forget(&[AccumulationSteps]);
    }
}

fn disagreement(name: &str, own: u64, of_flag: u64) -> Finding {
    Code::BatchIndivisible
        .warning(format!("DeepSpeed's {name} is {own}, but Megatron's flag says {of_flag}"))
        .detail("DeepSpeed sizes the steps by its number, and Megatron counts samples by its own")
        .advice("make them agree")
}
