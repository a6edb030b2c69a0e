//! Batches, parallel shapes, shards, messages and memory: each fault beside a job that works.

use crate::support::{Sandbox, as_on_windows, text};

/// A rank is a whole node, so nothing is idle, and only the work can be at fault.
fn job(ranks: u32, work: &str) -> String {
    format!("plan --topology 'core:1 pu:1' -n {ranks} {work}")
}

/// Four ranks fill a node, which has 256 GiB in four NUMA nodes.
fn nodes_of_4(nodes: u32, work: &str) -> String {
    format!("plan --topology perlmutter-gpu --gpus-per-rank 1 -N {nodes} {work}")
}

fn verdict(line: &str) -> String {
    Sandbox::new().verdict(line)
}

/// The message and details of a finding, a line each.
fn story(line: &str, code: &str) -> String {
    let finding = Sandbox::new().finding(line, code);
    let details = finding["details"].as_array().unwrap().iter();
    [&finding["message"]].into_iter().chain(details).map(text).collect::<Vec<_>>().join("\n")
}

#[test]
fn deepspeed_cannot_divide_256_among_7_ranks() {
    let work = "--framework deepspeed --batch-size 256 --micro-batch 2";
    assert_eq!([7, 8].map(|ranks| verdict(&job(ranks, work))), ["error[batch-indivisible]", ""]);
    assert!(
        story(&job(7, work), "batch-indivisible")
            .ends_with("micro-batch 2 x accumulation steps 18 x data-parallel 7 = 252")
    );
    assert_eq!(
        Sandbox::new().fixes(&job(7, work), "batch-indivisible"),
        ["lower the batch to 252", "raise the batch to 266", "use 8 ranks on 8 nodes"]
    );
}

#[test]
fn deepspeeds_configuration_is_read_however_it_was_saved_and_flags_win() {
    let config = "{\n\"train_batch_size\": 256,\n\"train_micro_batch_size_per_gpu\": 2,\n\"gradient_accumulation_steps\": \"auto\"\n}\n";
    for saved in [config.to_owned(), as_on_windows(config)] {
        let sandbox = Sandbox::new().file("ds config.json", saved);
        let verdict = |flags| {
            sandbox.verdict(&job(7, &format!("--framework-config 'ds config.json' {flags}")))
        };
        assert_eq!(["", "--batch-size 252"].map(verdict), ["error[batch-indivisible]", ""]);
    }
}

#[test]
fn a_framework_that_demands_equal_shares_is_not_helped_by_idle_ranks() {
    for framework in ["deepspeed", "megatron", "lbann@0.101"] {
        let line = job(8, &format!("--framework {framework} --batch-size 4 --allow-idle"));
        assert!(verdict(&line).starts_with("error[batch-"), "{framework}");
    }
}

#[test]
fn lbann_aborts_on_idle_ranks_before_0_102_and_not_since() {
    let work =
        |version| format!("--framework lbann@{version} --batch-size 256 --ranks-per-trainer 260");
    assert_eq!(
        ["0.101", "0.102"].map(|version| verdict(&nodes_of_4(65, &work(version)))),
        ["error[batch-too-small]", "warning[batch-too-small]"]
    );
    assert!(
        story(&nodes_of_4(65, &work("0.101")), "batch-too-small").contains("idle ranks: 256-259")
    );
    let whole = "--framework lbann@0.101 --batch-size 256";
    assert_eq!(
        Sandbox::new().fixes(&nodes_of_4(65, whole), "batch-too-small"),
        ["raise the batch to 260", "use trainers of 130 ranks", "use 256 ranks on 64 nodes"]
    );
    assert_eq!(verdict(&nodes_of_4(64, whole)), "");
}

#[test]
fn pytorchs_sampler_repeats_or_drops_what_does_not_divide() {
    let work = "--framework pytorch --samples 50000";
    assert_eq!([3, 4].map(|ranks| verdict(&job(ranks, work))), ["warning[uneven-epoch]", ""]);
    assert_eq!(
        story(&job(3, work), "uneven-epoch"),
        "each of 3 ranks gets 16667 samples, with 1 duplicated\ndrop_last would give each 16666 and lose 2"
    );
    assert_eq!(
        verdict(&job(3, "--framework pytorch --samples 2 --drop-last")),
        "error[uneven-epoch]"
    );
}

#[test]
fn horovod_stalls_when_one_rank_needs_a_step_more() {
    let verdict = |samples| {
        verdict(&job(4, &format!("--framework horovod --batch-size 40 --samples {samples}")))
    };
    assert_eq!([401, 400].map(verdict), ["error[uneven-epoch]", ""]);
}

#[test]
fn an_interleaved_pipeline_must_divide_the_layers() {
    let line = |pp| {
        job(16, &format!("--framework megatron --layers 80 --pp {pp} --layers-per-virtual-stage 2"))
    };
    assert_eq!([16, 8].map(|pp| verdict(&line(pp))), ["error[parallel-shape]", ""]);
    assert!(
        story(&line(16), "parallel-shape").starts_with("5 layers per stage are not a multiple")
    );
    assert_eq!(
        Sandbox::new().fixes(&line(16), "parallel-shape")[..2],
        ["use --pp 8", "use --layers-per-virtual-stage 1"]
    );
}

#[test]
fn each_size_must_divide_the_ranks_and_the_model() {
    let cases = [
        (
            "--tp 2 --pp 3 --cp 2",
            "--tp 2 --pp 4 --cp 2",
            "16 ranks are not a multiple of tp 2 x pp 3 x cp 2 = 12",
        ),
        ("--tp 4 --heads 18", "--tp 4 --heads 20", "18 heads are not a multiple of tp 4"),
        ("--ep 4 --experts 6", "--ep 4 --experts 8", "6 experts are not a multiple of ep 4"),
        ("--tp 8", "--tp 4", "the tensor-parallel group of ranks 0-7 crosses nodes"),
    ];
    for (broken, working, message) in cases {
        assert_eq!(story(&nodes_of_4(4, broken), "parallel-shape"), message);
        assert_eq!(verdict(&nodes_of_4(4, working)), "");
    }
}

#[test]
fn marian_needs_equal_shards() {
    let line =
        |mode| nodes_of_4(3, &format!("--framework marian --parameters 1000003 --sharding {mode}"));
    assert_eq!(["global", "local"].map(|mode| verdict(&line(mode))), ["error[uneven-shards]", ""]);
    assert!(story(&line("global"), "uneven-shards").ends_with("1000064 = 12 x 83338 + 8"));
}

#[test]
fn serialized_sizes_overflow_in_their_sum() {
    let line = |size| job(2, &format!("--collective gather:{size}:serialized"));
    assert_eq!(["1GiB", "1000MiB"].map(|size| verdict(&line(size))), ["error[count-overflow]", ""]);
    let story = story(&line("1GiB"), "count-overflow");
    assert!(
        story.contains("2 x 1073741824 = 2147483648 > 2147483647")
            && story.contains("the root needs")
    );
    assert_eq!(
        Sandbox::new().fixes(&line("1GiB"), "count-overflow")[0],
        "call it in rounds of at most 512MiB per rank"
    );
}

#[test]
fn counts_overflow_by_library_and_release() {
    let cases = [
        (2, "openmpi@4.1.4", "gather:540MB:u8", true),
        (2, "openmpi@5", "gather:530MB:u8", false),
        (2, "openmpi@5", "gather:540MB:u64", false),
        (2, "mpich@5", "gather:540MB:u8", false),
        (1, "mpich@4.0.2", "scatter:540MB:u64", true),
        (1, "mpich@4.0.2", "scatter:530MB", false),
        (1, "mpich@5", "scatter:1100MB", false),
        (1, "mpich@5", "bcast:2049MiB", true),
        (1, "mpich@5", "bcast:2049MiB:large-count", false),
        (1, "openmpi@5", "bcast:2049MiB:large-count", true),
        (1, "openmpi@5", "gatherv:800MB", true),
        (1, "openmpi@5", "gatherv:700MB", false),
    ];
    for (nodes, mpi, call, overflows) in cases {
        let expected = if overflows { "error[count-overflow]" } else { "" };
        assert_eq!(
            verdict(&nodes_of_4(nodes, &format!("--mpi {mpi} --collective {call}"))),
            expected,
            "{mpi} {call}"
        );
    }
}

#[test]
fn a_mixed_broadcast_is_an_error_only_where_it_is_known_to_break() {
    let (error, warning) = ("error[mixed-type-bcast]", "warning[mixed-type-bcast]");
    let cases = [
        (1, "openmpi@4.1.4", "bcast:4MB:int:mixed-types", warning),
        (1, "openmpi@4.1.4", "bcast:4MB:int", ""),
        (4, "openmpi@4.1.4", "bcast:1048600:mixed-types", error),
        (4, "openmpi@4.1.4", "bcast:1048560:mixed-types", warning),
        (8, "openmpi@4.1.4", "bcast:1048600:mixed-types", warning),
        (4, "openmpi@4.1.4", "ibcast:1048600:mixed-types", warning),
        (2, "openmpi@5", "bcast:65560:mixed-types", error),
        (2, "openmpi@4.1.4", "bcast:65560:mixed-types", warning),
        (4, "mpich@5", "bcast:1048600:mixed-types", warning),
        (
            4,
            "openmpi@4.1.4",
            "bcast:4MB:mixed-types --mca coll_tuned_bcast_algorithm_segmentsize=0",
            error,
        ),
        (4, "openmpi@4.1.4", "bcast:4MB:mixed-types --mca coll_tuned_bcast_algorithm=6", error),
        (4, "openmpi@5", "bcast:4MB:mixed-types --mca coll=^tuned,han", ""),
    ];
    for (nodes, mpi, call, expected) in cases {
        assert_eq!(
            verdict(&nodes_of_4(nodes, &format!("--mpi {mpi} --collective {call}"))),
            expected,
            "{mpi} {call}"
        );
    }
}

#[test]
fn memory_is_judged_by_node_and_by_numa_node() {
    let verdict = |flags| verdict(&nodes_of_4(1, flags));
    assert_eq!(
        ["--memory-per-rank 65GiB", "--memory-per-rank 50GiB"].map(verdict),
        ["error[out-of-memory]", ""]
    );
    assert_eq!(
        verdict("--memory-per-rank 50GiB --collective gather:4GiB:u64"),
        "warning[out-of-memory]"
    );
}

#[test]
fn unknown_memory_is_said_to_be_unknown() {
    assert!(story(&job(1, "--memory-per-rank 1TiB"), "out-of-memory").contains("unknown"));
}

#[test]
fn script_and_run_start_nothing_that_is_infeasible() {
    for command in ["script", "run --dry-run"] {
        let output = Sandbox::new()
            .run(&format!("{command} --topology genoa-2x24 -n 8 --batch-size 4 -- app"));
        assert_eq!((output.status, output.stdout.as_str()), (1, ""));
        assert!(output.stderr.contains("error[batch-too-small]"));
    }
}

#[test]
fn the_runtime_is_not_held_to_the_limits_of_the_mpi_under_it() {
    let sandbox = Sandbox::new()
        .launcher("mpirun", "mpirun (Open MPI) 4.1.4")
        .variable("HWLOC_SYNTHETIC", "core:2 pu:1");
    let status = |program| {
        sandbox
            .run(&format!("run --dry-run -n 2 --collective gather:1GiB:serialized {program}"))
            .status
    };
    assert_eq!(["-- app", ""].map(status), [1, 0]);
}
