//! DeepSpeed's configuration, alone and under Hugging Face's Trainer and accelerate.

use super::{CHECK, fixes, origin, script, verdict, verdict_of};
use crate::support::{Sandbox, as_on_windows};

const ERROR: &str = "error[batch-indivisible]";
const PROGRAM: &str = "python train.py --deepspeed --deepspeed_config ds.json";
const HJSON: &str = "{
  // \"train_batch_size\": 512,
  old: {train_batch_size: 8}
  \"train_batch_size\": 256, # of all ranks
  \"train_micro_batch_size_per_gpu\": 2,
  \"token\": \"hunter2\", \"lr\": 1e-4,
}
";

#[test]
fn hjson_is_read_however_it_was_saved_and_its_line_is_blamed() {
    for saved in [HJSON.to_owned(), as_on_windows(HJSON)] {
        let job = |ranks| script(ranks, "", PROGRAM).file("ds.json", &saved);
        assert_eq!([7, 8].map(|ranks| verdict(&job(ranks))), [ERROR, ""]);
        assert_eq!(origin(&job(7), "batch-indivisible"), "ds.json:4");
        assert_eq!(fixes(&job(7), "batch-indivisible")[0].0, "set train_batch_size to 252");
        assert!(!job(7).run(CHECK).stdout.contains("hunter2"));
        let named = "plan --topology 'core:1 pu:1' -n 7 --framework-config ds.json";
        assert_eq!(verdict_of(&job(7), named), ERROR);
    }
}

#[test]
fn a_configuration_that_the_script_writes_is_read_around_what_is_unknown() {
    let job = |batch: &str| {
        let before = format!(
            "{batch}\ncat > ds.json <<END\n{{\"lr\": $LR, \"train_batch_size\": $BATCH, \"log\": \"$SCRATCH/x\"}}\nEND"
        );
        script(8, &before, PROGRAM)
    };
    assert_eq!(
        ["BATCH=20", "BATCH=24", ""].map(|it| verdict(&job(it))),
        [ERROR, "", "note[not-modelled]"]
    );
    assert_eq!(fixes(&job("BATCH=20"), "batch-indivisible")[0].1, "BATCH=16");
}

#[test]
fn a_configuration_that_is_missing_damaged_or_overruled_is_no_error() {
    assert_eq!(verdict(&script(7, "", PROGRAM)), "");
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    let elastic = "{\"train_batch_size\": 8, \"elasticity\": {\"enabled\": true}}";
    for config in
        ["{\"train_batch_size\": ", "{\"train_batch_size\": [8]}", "{\"a\"é: 1}", &deep, elastic]
    {
        let sandbox = script(7, "", PROGRAM).file("ds.json", config);
        assert_eq!(verdict(&sandbox), "note[not-modelled]", "{config:.40}");
    }
    let piped = script(7, "", &format!("{PROGRAM} --pipeline-parallel-size 7"));
    assert_eq!(verdict(&piped.file("ds.json", HJSON)), "note[not-modelled]");
    let rewritten = script(7, "python prepare.py", PROGRAM).file("ds.json", HJSON);
    assert_eq!(verdict(&rewritten), "warning[batch-indivisible] note[not-modelled]");
}

fn config([global, micro, steps]: [&str; 3]) -> String {
    let sizes =
        format!("\"train_batch_size\": {global}, \"train_micro_batch_size_per_gpu\": {micro}");
    format!("{{{sizes}, \"gradient_accumulation_steps\": {steps}}}").replace("auto", "\"auto\"")
}

#[test]
fn the_trainer_fills_in_auto_and_must_agree_with_the_rest() {
    let job = |config: &str, flags: &str| {
        verdict(
            &script(8, "", &format!("python run.py --deepspeed ds.json {flags}"))
                .file("ds.json", config),
        )
    };
    let both = "--per_device_train_batch_size 4 --gradient-accumulation-steps=2";
    let cases = [
        (["auto", "auto", "auto"], both, ""),
        (["auto", "auto", "2"], "", ""),
        (["64", "auto", "auto"], both, ""),
        (["128", "auto", "auto"], both, ERROR),
        (["64", "auto", "auto"], "--per_device_train_batch_size 4", ERROR),
        (["auto", "2", "auto"], both, ERROR),
        (
            ["auto", "2", "auto"],
            "--output_dir out",
            "warning[batch-indivisible] note[not-modelled]",
        ),
    ];
    for (sizes, flags, right) in cases {
        assert_eq!(job(&config(sizes), flags), right, "{sizes:?} {flags}");
    }
    assert_eq!(job("{\"gradient_accumulation_steps\": \"auto\"}", both), ERROR);
    assert_eq!(job("{\"train_batch_size\": 64.0, \"clip\": Infinity\n}", both), "");
    assert_eq!(job("{\"train_batch_size\": \"auto\",}", both), "error[program-refuses]");
}

#[test]
fn accelerates_workers_are_judged_by_their_variables() {
    let job = |variables: &str| -> Sandbox {
        script(8, &format!("export {variables}"), "python train.py")
            .file("ds.json", config(["64", "4", "1"]))
    };
    let mesh = "ACCELERATE_USE_PARALLELISM_CONFIG=true PARALLELISM_CONFIG_TP_SIZE=2 PARALLELISM_CONFIG_DP_SHARD_SIZE";
    let cases = [
        ("ACCELERATE_USE_DEEPSPEED=true ACCELERATE_DEEPSPEED_CONFIG_FILE=ds.json", ERROR),
        ("ACCELERATE_USE_DEEPSPEED=true ACCELERATE_GRADIENT_ACCUMULATION_STEPS=3", ""),
        ("ACCELERATE_USE_MEGATRON_LM=true MEGATRON_LM_TP_DEGREE=3", "error[parallel-shape]"),
        (&format!("{mesh}=2"), "error[parallel-shape]"),
        (&format!("{mesh}=4"), ""),
    ];
    for (variables, right) in cases {
        assert_eq!(verdict(&job(variables)), right, "{variables}");
    }
}

#[test]
fn accelerates_configuration_reaches_its_workers_however_it_was_saved() {
    let line = "check --topology perlmutter-gpu job.sh";
    let job = |yaml: &str, flags: &str| {
        let header = "#!/bin/bash\n#SBATCH -N 1\n#SBATCH --exclusive\n#SBATCH --gpus-per-node=4";
        let script = format!("{header}\naccelerate launch --config_file a.yaml {flags} train.py\n");
        let sandbox = Sandbox::new().file("job.sh", script).file("a.yaml", yaml);
        sandbox.file("ds.json", config(["64", "4", "1"]))
    };
    let mesh = "distributed_type: FSDP\nnum_processes: 4\nparallelism_config:\n  parallelism_config_dp_shard_size: 8\n";
    for saved in [mesh.to_owned(), as_on_windows(mesh)] {
        assert_eq!(job(&saved, "").finding(line, "parallel-shape")["origin"]["line"], 4);
        assert_eq!(verdict_of(&job(&saved, "--parallelism_config_dp_shard_size 4"), line), "");
        // A mode on the line sets the file's mesh aside.
        assert_eq!(verdict_of(&job(&saved, "--multi_gpu"), line), "");
    }
    let deepspeed = "distributed_type: DEEPSPEED\nnum_processes: 4\ndeepspeed_config:\n  deepspeed_config_file: ds.json\n";
    assert_eq!(verdict_of(&job(deepspeed, ""), line), ERROR);
}

#[test]
fn under_accelerate_only_the_trainers_own_flags_show_that_it_trains() {
    let job = |config: &str, flags: &str| {
        let before =
            "export ACCELERATE_USE_DEEPSPEED=true ACCELERATE_DEEPSPEED_CONFIG_FILE=ds.json";
        verdict(&script(8, before, &format!("python run.py {flags}")).file("ds.json", config))
    };
    let (fixed, usual) =
        (config(["auto", "2", "1"]), "--output_dir out --per_device_train_batch_size 4");
    assert_eq!(job(&fixed, "--output_dir out"), "");
    assert_eq!(job(&fixed, usual), "");
    assert_eq!(job(&fixed, &format!("{usual} --do_train")), ERROR);
    assert_eq!(job("{\"train_batch_size\": \"auto\",}", ""), "error[program-refuses]");
}
