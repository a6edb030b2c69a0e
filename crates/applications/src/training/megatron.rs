//! Megatron-LM and the forks that keep its flags. From `training/arguments.py`.

use rankplan_model::finding::Code;
use rankplan_model::job::WorkKey::{self, *};
use rankplan_model::job::{Precision, Sharding, Trainer};

use super::flags::{Flag, Flags, unknown_flags};
use super::megatron_deepspeed;
use super::numbers::{BATCH, Numbers, STAGES};
use super::python::Script;

const NUMBERS: [(WorkKey, &str); 17] = [
    (Pp, "--pipeline-model-parallel-size"),
    (Ep, "--expert-model-parallel-size"),
    (Tp, "--tensor-model-parallel-size"),
    (Cp, "--context-parallel-size"),
    (Etp, "--expert-tensor-parallel-size"),
    (BatchSize, "--global-batch-size"),
    (MicroBatch, "--micro-batch-size"),
    (Layers, "--num-layers"),
    (FirstStageLayers, "--decoder-first-pipeline-num-layers"),
    (LastStageLayers, "--decoder-last-pipeline-num-layers"),
    (PipelineLayout, "--pipeline-model-parallel-layout"),
    (LayersPerVirtualStage, "--num-layers-per-virtual-pipeline-stage"),
    (VirtualStages, "--num-virtual-stages-per-pipeline-rank"),
    (MicroBatchGroup, "--microbatch-group-size-per-virtual-pipeline-stage"),
    (Heads, "--num-attention-heads"),
    (Experts, "--num-experts"),
    (SequenceLength, "--seq-length"),
];

const COUNTS_EMBEDDING: &str = "--account-for-embedding-in-pipeline-split";
const COUNTS_LOSS: &str = "--account-for-loss-in-pipeline-split";

/// With these, the ranks are not simply tp x pp x cp x dp, or the sizes come from elsewhere.
const OTHER_SHAPES: [&str; 7] = [
    "--encoder-pipeline-model-parallel-size",
    "--encoder-tensor-model-parallel-size",
    "--pipeline-model-parallel-split-rank",
    "--tensor-parallel-num-weight-shards",
    "--expert-tensor-parallel-num-weight-shards",
    "--use-mp-args-from-checkpoint-args",
    "--yaml-cfg",
];

/// With these, the stages are not cut from `--num-layers`.
const OTHER_STAGES: [&str; 5] = [
    "--hybrid-layer-pattern",
    "--hybrid-override-pattern",
    "--standalone-embedding-stage",
    "--encoder-num-layers",
    "--decoder-num-layers",
];

/// With these, Megatron-LM picks the global batch itself.
const OTHER_BATCHES: [&str; 2] = ["--decrease-batch-size-if-needed", "--step-batch-size-schedule"];

/// Common flags that neither 0.8 nor Megatron-DeepSpeed has.
const SINCE_0_9: [&str; 17] = [
    "--ckpt-format",
    "--attention-backend",
    "--use-persistent-ckpt-worker",
    "--expert-tensor-parallel-size",
    "--decoder-first-pipeline-num-layers",
    "--decoder-last-pipeline-num-layers",
    "--pipeline-model-parallel-layout",
    "--num-virtual-stages-per-pipeline-rank",
    "--moe-ffn-hidden-size",
    "--moe-router-dtype",
    "--moe-layer-freq",
    "--moe-permute-fusion",
    "--multi-latent-attention",
    "--use-precision-aware-optimizer",
    "--use-rope-scaling",
    COUNTS_EMBEDDING,
    COUNTS_LOSS,
];

/// Anyone may name a file `pretrain_gpt.py`, or a flag `--global-batch-size`.
fn is_megatron(script: &Script) -> bool {
    let has = |name: &&str| script.flags.has(name);
    let sizes = ["--global-batch-size", "--micro-batch-size"];
    let model = ["--num-layers", "--num-attention-heads", "--seq-length"];
    NUMBERS[..3].iter().any(|(_, name)| has(name))
        || sizes.iter().all(has) && (script.is_pretraining() || model.iter().all(has))
}

pub fn read(script: &Script) -> Option<Numbers> {
    let flags = Some(&script.flags).filter(|_| is_megatron(script))?;
    let mut numbers = Numbers::new("Megatron-LM", Trainer::Megatron);
    let cuts_model = |flag: &Flag| {
        let is_size =
            ["parallel-size", "virtual", "layout"].iter().any(|it| flag.name.contains(it));
        is_size && flag.setting().number() != Some(1)
    };
    // The size of a model that is not cut decides nothing, so it need not be known.
    let is_whole = !flags.iter().any(cuts_model);
    for (key, name) in NUMBERS {
        let may_lack = is_whole && [Layers, Heads, Experts, SequenceLength].contains(&key);
        numbers.take(
            key,
            name,
            flags.setting(name).filter(|it| !may_lack || it.number().is_some()),
        );
    }
    take_switches(flags, &mut numbers);
    let mut given = NUMBERS.iter().filter_map(|(_, name)| flags.get(name));
    numbers.training.room_for_flags = given.find_map(Flag::room_before);
    numbers.training.may_be_old_megatron = flags.any_of(&SINCE_0_9).is_none();
    if megatron_deepspeed::is_fork(flags) {
        megatron_deepspeed::apply(script, &mut numbers);
    }
    leave_out_the_unmodelled(flags, &mut numbers);
    report_differences(flags, &mut numbers);
    if let Some(word) = unknown_flags(script.arguments) {
        let note = format!("{word} is not known, and may change Megatron-LM's numbers");
        numbers.report(
            Code::NotModelled
                .note(note)
                .advice("give a variable's value with --env NAME=VALUE")
                .at(word),
        );
    }
    Some(numbers)
}

fn take_switches(flags: &Flags, numbers: &mut Numbers) {
    numbers.spell(EmbeddingAsLayer, COUNTS_EMBEDDING);
    numbers.spell(LossAsLayer, COUNTS_LOSS);
    if flags.has("--group-query-attention") {
        numbers.take(QueryGroups, "--num-query-groups", flags.setting("--num-query-groups"));
    }
    let work = numbers.work();
    (work.embedding_as_layer, work.loss_as_layer) =
        (flags.has(COUNTS_EMBEDDING), flags.has(COUNTS_LOSS));
    let precisions = [("--bf16", Precision::Bf16), ("--fp16", Precision::Fp16)];
    work.precision = precisions.into_iter().find(|(name, _)| flags.has(name)).map(|(_, it)| it);
    work.sharding = flags.has("--use-distributed-optimizer").then_some(Sharding::Global);
}

fn leave_out_the_unmodelled(flags: &Flags, numbers: &mut Numbers) {
    let in_force = |name: &&str| flags.get(name).filter(|flag| flag.setting().number() != Some(0));
    if let Some(flag) = OTHER_SHAPES.iter().find_map(in_force) {
        let note = format!(
            "{} is not modelled, so Megatron-LM's shape and batch are not checked",
            flag.name
        );
        numbers.forget(&[Tp, Cp, Ep, Etp]);
        numbers.reading.rules = None;
        numbers.lack(Pp, Code::NotModelled.note(note).at(flag.place()));
    }
    if let Some(flag) = flags.any_of(&OTHER_STAGES) {
        numbers.forget(STAGES);
        if numbers.work().pp.is_some_and(|stages| stages > 1) {
            let note = format!(
                "{} is not modelled, so the layers of the stages are not checked",
                flag.name
            );
            numbers.report(Code::NotModelled.note(note).at(flag.place()));
        }
    }
    if flags.any_of(&OTHER_BATCHES).is_some() {
        numbers.forget(BATCH);
    }
    // The checkpoint's values replace these.
    if flags.has("--use-checkpoint-args") {
        numbers.forget(&[QueryGroups, Experts]);
    }
}

/// What only some releases, or only some schedules, refuse.
fn report_differences(flags: &Flags, numbers: &mut Numbers) {
    let work = numbers.work().clone();
    if let (Some(groups), Some(tp)) = (work.query_groups, work.tp)
        && groups < tp
        && tp.is_multiple_of(groups)
    {
        let note = format!(
            "{tp} tensor-parallel ranks share {groups} query groups, which needs Megatron-LM 0.16 or later"
        );
        numbers.report(
            Code::ParallelShape.note(note).at(flags.get("--num-query-groups").map(Flag::place)),
        );
    }
    if let Some(flag) = flags.get("--no-overlap-p2p-communication")
        && work.pp == Some(2)
        && work.is_interleaved()
    {
        let message = "an interleaved pipeline of 2 stages needs overlapped communication";
        let finding = Code::ParallelShape.error(message).advice(format!("leave out {}", flag.name));
        numbers.report(finding.at(flag.place()));
    }
}
