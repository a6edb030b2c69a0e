//! The commands that are given a training program after `--`.

use super::verdict_of;
use crate::support::Sandbox;

const JOB: &str = "--topology perlmutter-gpu --gpus-per-rank 1";
const PROGRAM: &str = "python pretrain_gpt.py --ckpt-format torch --tensor-model-parallel-size";

#[test]
fn plan_script_and_scale_apply_the_programs_numbers() {
    let sandbox = Sandbox::new();
    for command in ["plan", "script"] {
        let status = |tp| sandbox.run(&format!("{command} {JOB} -N 2 -- {PROGRAM} {tp}")).status;
        assert_eq!([3, 4].map(status), [1, 0], "{command}");
    }
    let scale = format!("scale {JOB} -N 1-3 -- {PROGRAM} 4 --pipeline-model-parallel-size 2");
    assert_eq!(sandbox.column(&scale, "verdict"), "error ok error");
}

#[test]
fn a_recognised_framework_gets_its_variables_unless_the_user_has_arranged_things() {
    let sets_ranks = |flags: &str, wrapper: &str| {
        let output =
            Sandbox::new().run(&format!("script {JOB} -N 2 {flags} -- {wrapper} {PROGRAM} 4"));
        assert_eq!(output.status, 0, "{}", output.stderr);
        output.stdout.contains("WORLD_SIZE")
    };
    assert!(sets_ranks("", ""));
    assert!(!sets_ranks("--visible-gpus own", ""));
    assert!(!sets_ranks("", "env LOCAL_RANK=0"));
}

#[test]
fn a_saved_plan_does_not_keep_the_numbers_of_a_program() {
    let saved = Sandbox::new().run(&format!("plan --save - {JOB} -N 2 -- {PROGRAM} 4")).stdout;
    let sandbox = Sandbox::new().file("saved.json", saved);
    let again = format!("plan --plan saved.json -- {PROGRAM} 3");
    assert_eq!(verdict_of(&sandbox, &again), "error[parallel-shape]");
}
