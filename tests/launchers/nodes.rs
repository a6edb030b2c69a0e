//! Each node proves its own shape, and numbers its own CPUs.

use crate::mpi::Mpi;
use crate::ranks::run_and_script;
use crate::rig::{GENOA, POLARIS, Rig};
use crate::slurm::batch;

/// The machine [`POLARIS`], whose cores have threads N and N+32, without those numbers.
const UNNUMBERED: &str = "--topology 'pack:1 numa:4 l3:2 core:4 pu:2' -c 8";

test_under!(all:
    a_remote_node_with_other_caches_stops_the_job,
    a_description_without_numbers_binds_whole_cores_of_the_real_node,
);

fn a_remote_node_with_other_caches_stops_the_job(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 2]).with(mpi);
    let job = "--node-group '--topology genoa-2x24 -w node1 --ranks-per-node 1' \
               --node-group '--topology other.xml -w node2 --ranks-per-node 1'";
    rig.shell(&format!(
        "lstopo --input 'pack:2 [numa] l3:2 core:12 pu:1' other.xml
         rankplan run {job} {} -- true",
        mpi.flags()
    ))
    .exits(1)
    .says("node2 does not match the plan for other.xml")
    .says("of CPU 0 is CPUs 0-11 in the plan, and CPUs 0-7 here");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn in_an_allocation_a_node_of_another_kind_is_refused_before_the_launch() {
    let rig = Rig::slurm(&[("a", 1, GENOA), ("b", 1, POLARIS)]);
    let job = "salloc -p all -N2 --exclusive rankplan run --topology genoa-2x24 -n 2 -c 1";
    rig.shell(&format!("scontrol create partition=all nodes=ALL; {job} -- touch started"))
        .exits(1)
        .says("b1 does not match the plan for genoa-2x24");
    assert!(!rig.file("started").exists());
}

fn on_whole_cores(host: &str) -> [String; 4] {
    [0, 1, 2, 3].map(|rank| {
        let first = rank * 8;
        format!("{rank} {host} {first}-{},{}-{}", first + 7, first + 32, first + 39)
    })
}

fn a_description_without_numbers_binds_whole_cores_of_the_real_node(mpi: Mpi) {
    let rig = Rig::cluster(&[POLARIS]).with(mpi);
    let arguments = format!("{UNNUMBERED} -w node1 {} -- show-affinity", mpi.flags());
    for commands in run_and_script(&arguments) {
        let outcome = rig.shell(&commands).exits(0);
        assert_eq!(outcome.sorted_lines(), on_whole_cores("node1"), "{outcome}");
    }
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn so_it_does_under_srun_and_from_a_plan_that_was_saved_without_its_numbering() {
    let rig = Rig::slurm(&[("smt", 1, POLARIS)]);
    let launch = "--launcher srun -- show-affinity";
    let save = format!(
        "rankplan plan {UNNUMBERED} --save new.json >/dev/null; grep -q numbering new.json
         sed -zE 's/,\\s*\"numbering\": \"logical\"//' new.json >old.json
         if grep numbering old.json; then exit 1; fi"
    );
    for commands in [
        batch(&format!("{UNNUMBERED} {launch}")),
        format!("rankplan run {UNNUMBERED} {launch}"),
        format!("{save}; {}", batch(&format!("--plan old.json {launch}"))),
    ] {
        let outcome = rig.shell(&commands).exits(0);
        assert_eq!(outcome.sorted_lines(), on_whole_cores("smt1"), "{outcome}");
    }
}

#[test]
fn cpus_that_a_job_names_are_not_taken_for_positions() {
    for command in ["script --allowed-cpus 0-7,32-39 -- app", "rankfile --reserve 0,32"] {
        let commands = format!("rankplan {}", command.replacen(' ', &format!(" {UNNUMBERED} "), 1));
        Rig::real().shell(&commands).exits(1).says("the topology does not say which those are");
    }
}
