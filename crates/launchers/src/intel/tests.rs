use itertools::iproduct;
use rankplan_testing::rigs;

use crate::Launched;
use crate::testing::{
    Reasons, SMT, Scene, Tally, blame, compare_with_launcher, first_fixed, summary,
};

const FILE: &str = "node1:2\nnode2:3\nnode1\n";

/// Lines without their program, which a real launcher can run too.
#[rustfmt::skip]
const CASES: [(&str, &str); 16] = [
    ("mpirun -n 4", "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15"),
    ("OMP_NUM_THREADS=3 I_MPI_PIN_DOMAIN=omp mpirun -n 2", "0-1,8 4-5,12"),
    ("I_MPI_PIN_DOMAIN=core mpirun -n 4", "0,8 1,9 4,12 5,13"),
    ("I_MPI_PIN_DOMAIN=socket mpirun -n 3", "0-3,8-11 4-7,12-15 0-3,8-11"),
    ("I_MPI_PIN_DOMAIN=1 mpirun -n 4", "0 8 4 12"),
    ("I_MPI_PIN_DOMAIN=12 mpirun -n 1", "0-3,8-11"),
    ("I_MPI_PIN=off mpirun -n 2", "* *"),
    ("I_MPI_PIN_DOMAIN=[0x30,0x101] mpirun -n 2", "4-5 0,8"),
    ("mpirun -genv I_MPI_PIN_DOMAIN [0x3] -n 1", "0-1"),
    ("I_MPI_PIN_DOMAIN=[0x3,0x10003] mpirun -n 2", "[launcher-refuses]"),
    ("I_MPI_PIN_PROCESSOR_LIST=9,1,4 mpirun -n 3", "9 1 4"),
    ("I_MPI_PIN_PROCESSOR_LIST=1,4-5 mpirun -n 4", "1 4 5 1 [list-wraps]"),
    ("I_MPI_PIN=off mpirun -hosts node1:3,node2 -ppn 1 -n 3", "node1:* node2:* node1:*"),
    ("I_MPI_PIN=off mpirun -f hosts -ppn 1", "node1:* node2:* node1:*"),
    ("I_MPI_PIN=off mpirun -machinefile hosts -ppn 1 -n 3", "node1:* node1:* node2:*"),
    ("I_MPI_PIN_DOMAIN=[0x1,0x2,0x4] mpirun -machinefile hosts", "node1:0 node1:1 node2:0 node2:1 node2:2 node1:2"),
];

fn launch(scene: &Scene, line: &str) -> Launched {
    let newest = "intel".parse().unwrap();
    scene.with_file(FILE).run(line, |call, nodes| super::launch(call, nodes, newest))
}

#[test]
fn explicit_pinning_is_followed() {
    for (line, expected) in CASES {
        assert_eq!(summary(&launch(&Scene::on(SMT), &format!("{line} app"))), expected, "{line}");
    }
}

#[test]
fn the_default_domain_has_slurms_cpus_per_task() {
    let pinned = |line| summary(&launch(&Scene::on(SMT), line));
    assert_eq!(pinned("SLURM_CPUS_PER_TASK=3 OMP_NUM_THREADS=8 mpirun -n 2 app"), "0-1,8 4-5,12");
    assert_eq!(
        pinned("SLURM_CPUS_PER_TASK=3 I_MPI_PIN_DOMAIN=auto mpirun -n 2 app"),
        "0-3,8-11 4-7,12-15"
    );
}

#[test]
fn other_pinning_is_not_guessed() {
    let cases = [
        ("I_MPI_PIN_DOMAIN=9", "? ? [not-modelled]"),
        ("I_MPI_PIN_DOMAIN=cache", "? ? [not-modelled]"),
        ("I_MPI_PIN_PROCESSOR_LIST=3,0-1", "? ? [not-modelled]"),
        ("I_MPI_PIN_DOMAIN=[0x1,0x2] I_MPI_PIN_ORDER=scatter", "? ? [not-modelled]"),
        ("I_MPI_PIN_DOMAIN=[0x1,0x2,0x4]", "? ? [not-modelled] [silently-changed]"),
        ("I_MPI_PIN_DOMAIN=[1,2]", "? ? [not-modelled] [silently-changed]"),
    ];
    for (variables, expected) in cases {
        let launched = launch(&Scene::on(SMT), &format!("{variables} mpirun -n 2 app"));
        assert_eq!(summary(&launched), expected, "{variables}");
    }
}

#[test]
fn a_scheduler_overrides_ppn_unless_told_not_to() {
    let scene = Scene::on(SMT).granting(&[2, 2], "0-15");
    let launched = launch(&scene, "mpirun -genv I_MPI_PIN off -n 2 -ppn 1 app");
    assert_eq!(summary(&launched), "node1:* node1:* [silently-changed]");
    let fixed = first_fixed(&launched);
    assert_eq!(summary(&launch(&scene, fixed.strip_prefix("env ").unwrap())), "node1:* node2:*");
    let launched = launch(&scene, "mpirun -genv I_MPI_PIN off -ppn $N app");
    assert_eq!(summary(&launched), "node1:* node1:* node2:* node2:*");
}

#[test]
fn a_finding_points_at_the_value_to_blame() {
    let cases = [
        ("I_MPI_PIN_DOMAIN=[0x3,0x10003] mpirun", "error `0x10003`"),
        ("mpirun -genv I_MPI_PIN_PROCESSOR_LIST 1,99", "error `99`"),
        ("I_MPI_PIN_DOMAIN=[0x1,2] mpirun", "warning `2`"),
        ("I_MPI_PIN_PROCESSOR_LIST=3 mpirun", "warning `3`"),
        ("I_MPI_PIN_DOMAIN=cache mpirun", "note `cache`"),
        ("I_MPI_PIN_DOMAIN=$X mpirun", "note `$X`"),
        ("I_MPI_PIN=off I_MPI_DEBUG=$X mpirun -genv A $X", ""),
    ];
    for (line, expected) in cases {
        assert_eq!(
            blame(&launch(&Scene::on(SMT), &format!("{line} -n 2 app"))),
            expected,
            "{line}"
        );
    }
}

#[test]
#[ignore = "needs Intel MPI in RANKPLAN_TEST_INTEL, and the rigs"]
fn real_tools_from_intel_agree() {
    let prefix = std::env::var("RANKPLAN_TEST_INTEL").expect("its prefix");
    let reasons = Reasons {
        rows: &[(&["unable to bind process"], &["the entry for local rank"])],
        crashes: &[],
    };
    let verdicts = CASES.map(|(line, _)| {
        let line = line.replace("mpirun", &format!("{prefix}/bin/mpiexec.hydra"));
        let line = format!("{line} '{}'", rigs::show_affinity().display());
        let file = if line.contains(" hosts") { FILE } else { "" };
        compare_with_launcher(&launch(&Scene::on(SMT), &line), &reasons, SMT, &line, file)
    });
    Tally::from_iter(verdicts).assert_differing_at_most(0, "Intel MPI");
}

#[test]
#[ignore = "needs Intel MPI in RANKPLAN_TEST_INTEL, and the rigs"]
fn real_tools_from_intel_pin_domains_alike() {
    let prefix = std::env::var("RANKPLAN_TEST_INTEL").expect("its prefix");
    let machines = [
        SMT,
        "pack:2 numa:2 l3:2 core:3 pu:1",
        "pack:2 [numa] l3:3 core:2 pu:1",
        "pack:2 [numa] l3:1 core:6 pu:1(indexes=6*2:1*6)",
        "pack:1 numa:4 l3:1 core:2 pu:2(indexes=2*8:1*2)",
    ];
    let pinnings = ["", "=numa", "=socket", "=core", "=2", "=omp OMP_NUM_THREADS=3"];
    let cases = iproduct!(machines, pinnings, [1, 2, 4, 6, 8, 12, 16]);
    let verdicts = cases.filter_map(|(machine, pinning, ranks)| {
        let name = if pinning.is_empty() { "" } else { "I_MPI_PIN_DOMAIN" };
        let program = rigs::show_affinity();
        let line = format!(
            "{name}{pinning} {prefix}/bin/mpiexec.hydra -n {ranks} '{}'",
            program.display()
        );
        let launched =
            Some(launch(&Scene::on(machine), &line)).filter(|it| !it.is_binding_unknown)?;
        Some(compare_with_launcher(
            &launched,
            &Reasons { rows: &[], crashes: &[] },
            machine,
            &line,
            "",
        ))
    });
    Tally::from_iter(verdicts).assert_differing_at_most(0, "Intel MPI's domains");
}
