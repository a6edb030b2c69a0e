//! `mixed-type-bcast` against the libraries: the broadcast fails where it says, and its fix works.

use crate::mixed_bcast::assert_goes_wrong;
use crate::mpi::Mpi;
use crate::ranks::run_and_script;
use crate::rig::{GENOA, Rig};

test_under!([openmpi4, conda_openmpi5]: sixteen_ranks_fail_from_1_mib_and_pass_with_the_fix);
test_under!([conda_openmpi5]: two_equal_nodes_fail_from_64_kib_and_pass_with_the_fix);

fn sixteen_ranks_fail_from_1_mib_and_pass_with_the_fix(mpi: Mpi) {
    assert_threshold(&Rig::machine(GENOA).with(mpi), mpi, "-n 16", [262_140, 262_150]);
}

fn two_equal_nodes_fail_from_64_kib_and_pass_with_the_fix(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 2]).with(mpi);
    assert_threshold(&rig, mpi, "-n 4 -w node[1-2]", [16_380, 16_390]);
}

fn assert_threshold(rig: &Rig, mpi: Mpi, shape: &str, [harmless, harmful]: [u32; 2]) {
    Rig::real()
        .shell(&format!("cd {}; {}", rig.file("").display(), mpi.build("mixed-bcast")))
        .exits(0);
    let job = format!("--topology genoa-2x24 {shape} {}", mpi.flags());
    let described = |ints| format!("{job} --collective bcast:{}:int:mixed-types", 4 * ints);

    rig.shell(&format!("rankplan run {} -- ./mixed-bcast {harmless}", described(harmless)))
        .exits(0)
        .says("warning[mixed-type-bcast]");
    assert_goes_wrong(|commands| rig.shell(commands), &job, harmful);

    let report = rig.shell(&format!("rankplan plan {} --format json", described(harmful))).exits(1);
    let report: serde_json::Value = serde_json::from_str(&report.stdout).unwrap();
    let fix = report["findings"][0]["fixes"][0]["command"].as_str().unwrap();
    let fixed = fix.strip_prefix("rankplan plan ").filter(|fix| fix.contains("--mca")).unwrap();
    for commands in run_and_script(&format!("{fixed} -- ./mixed-bcast {harmful}")) {
        rig.shell(&commands).exits(0);
    }
}
