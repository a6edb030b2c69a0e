//! Pipelines and expert groups, given as rankplan's own flags.

use crate::support::{Sandbox, text};

fn message(ranks: u32, work: &str) -> String {
    let report = Sandbox::new().json(&format!("plan --topology 'core:8 pu:1' -n {ranks} {work}"));
    report["findings"].get(0).map_or("", |finding| text(&finding["message"])).into()
}

#[test]
fn the_largest_recipes_are_accepted() {
    let recipes = [
        "--tp 2 --pp 16 --ep 64 --etp 1 --experts 256 --layers 61 --pipeline-layout 'Et*3|(tt|)*29,m|L'",
        "--tp 8 --pp 8 --cp 2 --layers 126 --embedding-as-layer --loss-as-layer --layers-per-virtual-stage 8",
        "--tp 8 --pp 8 --layers 126 --first-stage-layers 15 --last-stage-layers 15",
    ];
    for recipe in recipes {
        assert_eq!(message(1024, &format!("--framework megatron {recipe}")), "", "{recipe}");
    }
}

#[test]
fn each_way_to_cut_the_stages_has_its_own_rules() {
    let batch = "--batch-size 24 --micro-batch 1 --pp 4 --virtual-stages 2";
    let cases = [
        (
            "--pp 4 --layers 30 --first-stage-layers 7",
            "the first and last stages leave 23 layers for 3 other stages",
        ),
        (
            "--pp 2 --layers 30 --first-stage-layers 20 --last-stage-layers 20",
            "the first and last stages take 40 of 30 layers",
        ),
        (
            "--pp 4 --layers 30 --first-stage-layers 8 --last-stage-layers 8 --virtual-stages 2",
            "7 layers per middle stage are not a multiple of virtual stages 2",
        ),
        (
            "--pp 4 --layers 30 --loss-as-layer",
            "31 layers, with the loss, are not a multiple of pp 4",
        ),
        (
            "--pp 4 --layers 30 --loss-as-layer --last-stage-layers 6",
            "counting the embedding or the loss as a layer cannot be combined with the size of the first or last stage",
        ),
        ("--pp 2 --pipeline-layout 'Et|t|tL'", "3 stages of the layout are not a multiple of pp 2"),
        (
            "--layers 8 --layers-per-virtual-stage 2",
            "an interleaved pipeline needs more than 1 stage",
        ),
        ("--layers 8 --layers-per-virtual-stage 8", ""),
        (&format!("{batch} --micro-batch-group 8"), ""),
        (
            &format!("{batch} --micro-batch-group 5"),
            "an interleaved pipeline of 4 stages cannot take 12 micro-batches in a step, in groups of 5",
        ),
    ];
    for (work, right) in cases {
        assert_eq!(message(8, &format!("--framework megatron {work}")), right);
    }
}

#[test]
fn deepspeed_has_its_own_rules_for_sequences_and_pipelines() {
    let cases = [
        ("--cp 4 --sequence-length 100", ""),
        ("--cp 4 --heads 6", "6 heads are not a multiple of sequence-parallel size 4"),
        ("--pp 2 --zero-stage 1", ""),
        ("--pp 2 --zero-stage 3", "ZeRO stage 3 cannot run a pipeline, and pp is 2"),
    ];
    for (work, right) in cases {
        assert_eq!(message(8, &format!("--framework deepspeed {work}")), right);
    }
}
