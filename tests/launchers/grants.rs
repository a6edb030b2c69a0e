//! Nodes that are not, or do not grant, what the plan assumed.

use crate::mpi::Mpi;
use crate::rig::{FRONTIER, GENOA, POLARIS, Rig};

test_under!([openmpi4, mpich4, conda_openmpi5]:
    cpus_that_the_node_disallows_renumber_the_slots,
    cpus_that_only_the_job_disallows_renumber_nothing,
    run_keeps_inside_its_own_affinity,
);

fn cpus_that_the_node_disallows_renumber_the_slots(mpi: Mpi) {
    let job = "--topology frontier -n 8 -c 3";
    Rig::machine(FRONTIER).with(mpi).assert_run_and_script_bind(job, &mpi.flags());
}

fn cpus_that_only_the_job_disallows_renumber_nothing(mpi: Mpi) {
    let job = "--topology genoa-2x24 --allowed-cpus 8-15,28-31 -n 3";
    Rig::machine(GENOA).with(mpi).assert_run_and_script_bind(job, &mpi.flags());
}

fn run_keeps_inside_its_own_affinity(mpi: Mpi) {
    // These are the first threads of their cores, without the second ones.
    let commands = format!("taskset -c 8-23 rankplan run -n 4 {} -- show-affinity", mpi.flags());
    Rig::machine(POLARIS)
        .with(mpi)
        .assert_binds("--topology polaris --allowed-cpus 8-23 -n 4", &commands)
        .says("this host grants only CPUs 8-23");
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn a_chosen_binding_outside_the_grant_is_refused() {
    let rig = Rig::machine(GENOA);
    std::fs::write(rig.file("mine"), "rank 0=localhost slot=0-1\n").unwrap();
    for job in ["--rank-cpus 0-1", "--rankfile mine", "--plan saved.json"] {
        rig.shell(&format!(
            "rankplan plan -n 1 -c 2 --save saved.json
             taskset -c 8-23 rankplan run {job} -- touch started"
        ))
        .exits(1)
        .says("the plan uses CPUs 0-1, but this host grants only 8-23");
        assert!(!rig.file("started").exists());
    }
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn a_map_that_the_grant_has_too_few_domains_for_is_refused() {
    Rig::machine(GENOA)
        .shell("taskset -c 0-7 rankplan run --map l3:3/3/2 -- true")
        .exits(1)
        .says("but this host grants only 0-7");
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn a_saved_plan_runs_on_its_own_machine_and_is_refused_on_another() {
    let job = "--topology genoa-2x24 -n 4 -c 2";
    let commands = format!(
        "rankplan plan {job} --save saved.json >/dev/null
         rankplan run --plan saved.json -- show-affinity"
    );
    Rig::machine(GENOA).assert_binds(job, &commands);
    let refused = Rig::machine(POLARIS).shell(&commands).exits(1).says("error[wrong-node]");
    assert_eq!(
        refused.says("the core of CPU 0 is CPUs 0 in the plan, and CPUs 0,32 here").stdout,
        ""
    );
}
