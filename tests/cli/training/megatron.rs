//! Megatron-LM and its forks.

use super::{CHECK, fixes, script, verdict};
use crate::support::Sandbox;

const TP: &str = "--tensor-model-parallel-size";
const PP: &str = "--pipeline-model-parallel-size";
const SHAPE: &str = "error[parallel-shape]";
const DOUBTED: &str = "warning[parallel-shape] note[not-modelled]";

fn pretrain(ranks: u32, flags: &str) -> Sandbox {
    script(ranks, "", &format!("python -u pretrain_gpt.py {flags}"))
}

#[test]
fn each_flag_is_read_and_the_last_value_wins() {
    let cases = [
        (format!("{TP} 2 {TP}=3"), format!("{TP}=3 {TP} 2"), SHAPE),
        (
            format!("{TP} 4 --num-attention-heads 6"),
            format!("{TP} 4 --num-attention-heads 8"),
            SHAPE,
        ),
        (
            format!("{PP} 4 --num-layers 30"),
            format!(
                "{PP} 4 --num-layers 30 --account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split"
            ),
            SHAPE,
        ),
        (
            format!("{TP} 2 --context-parallel-size 4 --seq-length 100"),
            format!("{TP} 2 --context-parallel-size 4 --seq-length 96"),
            SHAPE,
        ),
        (
            format!("{TP} 2 --num-query-groups 3 --group-query-attention"),
            format!("{TP} 2 --num-query-groups 3"),
            SHAPE,
        ),
        (
            format!("{PP} 2 --num-layers 8 --pipeline-model-parallel-layout 'Et*3|t*4L'"),
            format!("{PP} 2 --num-layers 7 --pipeline-model-parallel-layout 'Et*3|t*4L'"),
            SHAPE,
        ),
        (
            "--global-batch-size 24 --micro-batch-size 2".into(),
            "--global-batch-size 24 --micro-batch-size 2 --decrease-batch-size-if-needed".into(),
            "error[batch-indivisible]",
        ),
        (
            "--global-batch-size 4 --micro-batch-size 1".into(),
            format!("--global-batch-size 4 --micro-batch-size 1 {TP} 2"),
            "error[batch-too-small]",
        ),
    ];
    for (broken, sound, error) in cases {
        assert_eq!([&broken, &sound].map(|it| verdict(&pretrain(8, it))), [error, ""], "{broken}");
    }
}

#[test]
fn common_names_do_not_make_a_program_megatron() {
    let programs = [
        "python train.py --global-batch-size 10 --micro-batch-size 4".into(),
        "python pretrain_gpt.py --global-batch-size 10".into(),
        format!("python submit.py pretrain_gpt.py {TP} 3"),
        format!("echo python pretrain_gpt.py {TP} 3"),
    ];
    for program in programs {
        assert_eq!(verdict(&script(8, "", &program)), "", "{program}");
    }
    assert_eq!(verdict(&script(8, "", &format!("python3.12 -m own.train {TP} 3"))), SHAPE);
}

#[test]
fn the_users_own_flags_win() {
    let sandbox = pretrain(8, &format!("{TP} 3"));
    assert_eq!(sandbox.run(&format!("{CHECK} --tp 4")).status, 0);
    let finding =
        pretrain(8, &format!("{TP} 4")).finding(&format!("{CHECK} --tp 3"), "parallel-shape");
    assert_eq!(finding["fixes"][0]["summary"], "use --tp 2");
}

#[test]
fn a_fix_edits_the_flag_or_its_variable_or_adds_a_flag() {
    let first = |before: &str, flags: String| {
        fixes(&script(8, before, &format!("python pretrain_gpt.py {flags}")), "parallel-shape")
            .remove(0)
    };
    let line = |flags: String| format!("srun -n 8 -c 1 python pretrain_gpt.py {flags}");
    assert_eq!(first("", format!("{TP}=3")), (format!("use {TP} 2"), line(format!("{TP}=2"))));
    assert_eq!(first("TP=3", format!("{TP} $TP")).1, "TP=2");
    // Something else depends on this one.
    assert_eq!(first("TP=3\nexport GPUS=$TP", format!("{TP} $TP")).1, "");
    let experts = format!("--expert-model-parallel-size 8 {TP} 2");
    let added = line(format!("--expert-tensor-parallel-size 1 {experts}"));
    assert_eq!(first("", experts), ("use --expert-tensor-parallel-size 1".into(), added));
}

#[test]
fn what_is_unknown_makes_the_result_partial_and_hides_nothing_else() {
    let batch = "--global-batch-size 4 --micro-batch-size 1";
    assert_eq!(verdict(&pretrain(8, &format!("{TP} \"$TP\" {batch}"))), "note[not-modelled]");
    assert_eq!(verdict(&pretrain(8, &format!("{TP} 0 {batch}"))), "note[not-modelled]");
    assert_eq!(verdict(&pretrain(8, &format!("{TP} 3 --load $CHECKPOINT"))), SHAPE);
    let other = format!("{TP} \"$TP\" {PP} 4 --num-layers 30");
    assert_eq!(verdict(&pretrain(8, &other)), format!("{SHAPE} note[not-modelled]"));
    assert!(verdict(&pretrain(8, &format!("{TP} 3 $MORE_ARGS"))).starts_with(DOUBTED));
    let encoder = format!("{PP} 3 --encoder-pipeline-model-parallel-size 1");
    assert_eq!(verdict(&pretrain(8, &encoder)), "note[not-modelled]");
}

#[test]
fn sizes_that_older_releases_lower_are_an_error_once_the_release_is_known() {
    let flags = format!("{TP} 4 {PP} 4");
    assert_eq!(verdict(&pretrain(8, &flags)), DOUBTED);
    assert_eq!(verdict(&pretrain(8, &format!("{flags} --ckpt-format torch_dist"))), SHAPE);
    assert_eq!(pretrain(8, &flags).run(&format!("{CHECK} --framework megatron")).status, 1);
}

#[test]
fn a_process_that_may_have_fellows_is_not_refused() {
    let by_hand = script(
        1,
        "export WORLD_SIZE=6 RANK=0",
        &format!("python pretrain_gpt.py {TP} 2 --ckpt-format torch"),
    );
    assert_eq!(verdict(&by_hand), DOUBTED);
    let spawning = script(
        1,
        "#SBATCH --gpus-per-node=4",
        &format!("python own.py {TP} 2 --ckpt-format torch"),
    );
    assert_eq!(super::verdict_of(&spawning, "check --topology perlmutter-gpu job.sh"), DOUBTED);
}

#[test]
fn megatron_deepspeed_has_the_rules_of_both() {
    let job = |config: &str, flags: &str| {
        let sandbox = pretrain(
            8,
            &format!(
                "--micro-batch-size 2 --global-batch-size 16 --deepspeed --deepspeed_config ds.json {flags}"
            ),
        );
        verdict(
            &sandbox
                .file("ds.json", format!("{{\"train_micro_batch_size_per_gpu\": 2, {config}}}")),
        )
    };
    let zero = |stage| format!("\"zero_optimization\": {{\"stage\": {stage}}}");
    let by_embedding =
        format!("{PP} 4 --num-layers 70 --pp-partition-method 'type:transformer|embedding'");
    let cases = [
        (zero(1), format!("{PP} 2"), ""),
        (zero(3), format!("{PP} 2"), SHAPE),
        (zero(2), String::new(), "warning[parallel-shape]"),
        (zero(2), "--no-pipeline-parallel".into(), ""),
        (zero(0), by_embedding, ""),
        (zero(0), format!("{PP} 4 --num-layers 70"), "warning[parallel-shape]"),
        (
            zero(0),
            "--ds-sequence-parallel-size 4 --seq-length 100 --num-attention-heads 8".into(),
            "",
        ),
        (zero(0), "--ds-sequence-parallel-size 4 --num-attention-heads 6".into(), SHAPE),
        (zero(0), format!("--ds-sequence-parallel-size 4 {TP} 2"), SHAPE),
        (zero(0), format!("{TP} 2 --num-experts 8 --moe-expert-parallel-size 8"), ""),
        (zero(0), format!("{TP} 2 --num-key-value-heads 1"), SHAPE),
        ("\"train_batch_size\": 32".into(), String::new(), "warning[batch-indivisible]"),
        (
            "\"train_batch_size\": 16, \"gradient_accumulation_steps\": 2".into(),
            String::new(),
            "error[batch-indivisible]",
        ),
    ];
    for (config, flags, right) in cases {
        assert_eq!(job(&config, &flags), right, "{config} {flags}");
    }
    assert_eq!(job(&zero(0), &format!("{TP} 4 {PP} 4")), "warning[parallel-shape]");
}

#[test]
fn sizes_that_only_one_of_the_two_programs_uses_are_not_mixed() {
    let job = |flags: &str, config: &str| {
        let flags = format!("{TP} 1 {flags} --deepspeed --deepspeed_config ds.json");
        verdict(&pretrain(8, &flags).file("ds.json", config))
    };
    let derived = "{train_batch_size: 64, gradient_accumulation_steps: 1}";
    assert_eq!(job("--global-batch-size 64 --micro-batch-size 1", derived), "");
    let dummies = "{train_batch_size: 8, train_micro_batch_size_per_gpu: 1}";
    assert_eq!(job("--micro-batch-size 6 --num-layers -1", dummies), "");
}

#[test]
fn flags_are_known_after_an_unknown_path_in_a_long_variable() {
    let others: String =
        (0..60).map(|number| format!(" --option-{number} $(({number} + 1))")).collect();
    let before = format!("TP=3\nCMD=\"$REPO/pretrain_gpt.py{others} {TP} $TP\"");
    let sandbox = script(8, &before, "python $CMD");
    assert_eq!(verdict(&sandbox), SHAPE);
    assert_eq!(fixes(&sandbox, "parallel-shape")[0].1, "TP=2");
}
