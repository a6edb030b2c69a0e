//! Every command that a finding offers is run, on random jobs.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Sandbox, list, text};

fn placements() -> impl Strategy<Value = String> {
    let machine = select(
        &["genoa-2x24", "frontier", "'pack:2 l3:2 core:5 pu:2'", "lassen", "'core:3 pu:1'"][..],
    );
    let count = prop_oneof![
        (1..70_u32).prop_map(|ranks| format!("-ppn {ranks}")),
        (1..150_u32).prop_map(|ranks| format!("-n {ranks}")),
        (1..150_u32, 1..4_u32).prop_map(|(ranks, nodes)| format!("-n {ranks} -N {nodes}")),
        (1..6_u32, 0..6_u32).prop_map(|(a, b)| format!("--map l3:{a}/{b}")),
        Just("--rank-cpus 1-2:2-9".to_owned()),
    ];
    let size = select(&["", "-c 1", "-c 3", "-c 5", "-c 12", "-c fill", "--cpus-per-task 3"][..]);
    let more = [
        "--split l3",
        "--batch-size 20",
        "--gpus-per-rank 1",
        "--reserve package:1",
        "--mpi mpich",
        "--threads-per-core 1",
    ];
    (machine, count, size, subsequence(more.to_vec(), 0..4)).prop_map(
        |(machine, count, size, more)| {
            format!("--topology {machine} {count} {size} {}", more.join(" "))
        },
    )
}

/// Jobs whose work flags take values from `sizes`, and whose messages take them from `bytes`.
fn workloads(
    sizes: &'static [u64],
    bytes: &'static [&'static str],
) -> impl Strategy<Value = String> {
    let numeric = [
        "batch-size",
        "micro-batch",
        "accumulation-steps",
        "samples",
        "ranks-per-trainer",
        "tp",
        "pp",
        "cp",
        "ep",
        "etp",
        "layers",
        "first-stage-layers",
        "last-stage-layers",
        "virtual-stages",
        "micro-batch-group",
        "devices-per-rank",
        "layers-per-virtual-stage",
        "heads",
        "query-groups",
        "experts",
        "sequence-length",
        "parameters",
    ];
    let numbers = (subsequence(numeric.to_vec(), 0..6), prop::collection::vec(select(sizes), 6))
        .prop_map(|(flags, values)| {
            flags
                .iter()
                .zip(values)
                .map(|(flag, value)| format!("--{flag} {value} "))
                .collect::<String>()
        });
    let framework = prop::option::of(select(
        &["lbann", "lbann@0.101", "deepspeed", "megatron", "pytorch", "horovod", "marian"][..],
    ));
    let calls = [
        "gather:{}",
        "gather:{}:serialized",
        "allgatherv:{}:f32",
        "scatter:{}",
        "alltoallv:{}",
        "allreduce:{}",
        "bcast:{}:mixed-types",
        "ibcast:{}:mixed-types",
        "reduce-scatter:{}:large-count",
    ];
    let call = (select(calls.to_vec()), select(bytes))
        .prop_map(|(call, size)| format!("--collective {} ", call.replace("{}", size)));
    let more = ["--drop-last", "--sharding local", "--precision bf16", "--memory-per-rank 70GiB"];
    (
        select(&[1, 2, 3, 7, 8, 12, 16, 20, 260, 2048][..]),
        select(&["openmpi@4.1.4", "openmpi@5", "mpich@4.0.2", "mpich@5"][..]),
        numbers,
        framework,
        prop::collection::vec(call, 0..3),
        subsequence(more.to_vec(), 0..3),
    )
        .prop_map(|(ranks, mpi, numbers, framework, calls, more)| {
            let framework = framework.map(|name| format!("--framework {name}")).unwrap_or_default();
            let (calls, more) = (calls.concat(), more.join(" "));
            format!(
                "--topology polaris -c 8 -n {ranks} --mpi {mpi} {numbers}{calls}{framework} {more}"
            )
        })
}

const USUAL_SIZES: &[u64] = &[1, 2, 3, 4, 8, 10, 80, 256, 1001, 50_000];
const USUAL_BYTES: &[&str] = &["20KiB", "4MB", "540MB", "1GiB", "5GiB"];
/// The bounds of the flags' ranges, and of the integers behind them.
const EXTREME_SIZES: &[u64] = &[1, 1 << 16, 1 << 24, 1 << 26, (1 << 32) - 1, 1 << 63, u64::MAX];
const EXTREME_BYTES: &[&str] = &["0", "1", "2147483647", "8191PiB", "18446744073709551615"];

fn assert_fixes_work(job: &str) -> Result<(), TestCaseError> {
    let (sandbox, line) = (Sandbox::new(), format!("plan {job}"));
    let output = sandbox.run(&line);
    assert!(output.status <= 2, "{line}: {}", output.stderr);
    prop_assume!(output.status != 2);
    let (report, before) = (sandbox.json(&line), sandbox.verdict(&line));
    assert_eq!(output.status == 1, before.contains("error["));
    for finding in list(&report["findings"]) {
        assert!(list(&finding["fixes"]).len() <= 3, "{line}: {finding}");
        for command in list(&finding["fixes"]).iter().filter_map(|fix| fix["command"].as_str()) {
            let after = sandbox.verdict(command.strip_prefix("rankplan ").unwrap());
            let severity = if finding["severity"] == "error" { "error" } else { "" };
            assert!(
                !after.contains(&format!("{severity}[{}]", text(&finding["code"]))),
                "{command}: {after}"
            );
            assert!(
                after.split(' ').all(|new| !new.starts_with("error") || before.contains(new)),
                "{command}: {after}"
            );
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config { cases: 120, rng_seed: RngSeed::Fixed(332), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_fix_of_the_placement_removes_its_finding_and_adds_no_error(job in placements()) {
        assert_fixes_work(&job)?;
    }

    #[test]
    fn a_fix_of_the_work_removes_its_finding_and_adds_no_error(job in workloads(USUAL_SIZES, USUAL_BYTES)) {
        assert_fixes_work(&job)?;
    }

    /// Tests are built with overflow checks, so an overflow is a panic.
    #[test]
    fn no_size_overflows_the_arithmetic(job in workloads(EXTREME_SIZES, EXTREME_BYTES)) {
        assert_fixes_work(&job)?;
    }
}
