//! Ranks that were put in order for their traffic start where the plan has them.

use itertools::Itertools;

use crate::mpi::Mpi;
use crate::rig::{GENOA, Outcome, Rig};
use crate::slurm::{batch, run_inside};

/// Two ranks in each L3 of a package, so that the order also changes inside a node.
const JOB: &str = "--topology genoa-2x24 --map l3:2/2/2/0/0/0 -c 2 --grid 2x8";

test_under!(all: run_and_script_bind_a_grid_with_a_short_last_node);

fn run_and_script_bind_a_grid_with_a_short_last_node(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 3]).with(mpi);
    rig.assert_run_and_script_bind(&format!("{JOB} -n 16 -w node[1-3]"), &mpi.flags());
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_binds_a_grid() {
    let rig = Rig::slurm(&[("cpu", 3, GENOA)]);
    // With so many turns, the script has them as a list.
    let long = "--topology genoa-2x24 --ranks-per-node 12 -c 4 --grid 2x2x9";
    rig.assert_binds(long, &batch(&format!("{long} --launcher srun -- show-affinity")));
    rig.assert_binds(JOB, &run_inside("-N3 --exclusive", &format!("{JOB} -n 16 -- show-affinity")));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn neighbours_share_the_switches_that_slurm_names() {
    let mut rig = Rig::slurm(&[("cpu", 4, GENOA)]);
    rig.switches = "SwitchName=odd Nodes=cpu[1,3]\nSwitchName=even Nodes=cpu[2,4]\n\
                    SwitchName=top Switches=odd,even";
    let job = "--topology genoa-2x24 --ranks-per-node 2 --grid 8 -- show-affinity";
    let outcome = rig.shell(&run_inside("-N4 --exclusive", job)).exits(0);
    let hosts = outcome.sorted_lines().into_iter().map(|line| line.split(' ').nth(1).unwrap());
    let switches = hosts.map(|host| host.ends_with(['1', '3'])).dedup_with_count().collect_vec();
    assert_eq!(switches, [(4, true), (4, false)], "{outcome}");
}

/// Two ranks on each node, in turn.
const RETURNING: &str = "--topology genoa-2x24 --ranks-per-node 2 --grid 2x2:weights=9,1";

test_under!(all: a_warning_comes_exactly_if_mpi_does_not_know_which_ranks_share_a_node);

fn a_warning_comes_exactly_if_mpi_does_not_know_which_ranks_share_a_node(mpi: Mpi) {
    let run =
        format!("rankplan run {RETURNING} -w node[1-2] {} -- ./split-probe node", mpi.flags());
    let rig = Rig::cluster(&[GENOA; 2]).with(mpi);
    assert_warning_is_true(rig.shell(&format!("{}; {run}", mpi.build("split-probe"))));
}

#[test]
#[ignore = "needs Slurm and MPICH; see tests/real.sh"]
fn in_a_job_mpich_runs_under_srun_with_that_warning_and_its_hydra_is_refused() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let run = |setup: &str, flags: &str| {
        let job = run_inside(
            "-N2 --exclusive",
            &format!("{RETURNING} --mpi mpich {flags} -- ./split-probe node"),
        );
        rig.shell(&format!("{}; {setup}\n{job}", Mpi::Mpich4.build("split-probe")))
    };
    assert_warning_is_true(run("", "").says("srun tells MPICH"));
    run("", "--launcher mpirun").exits(1).says("Hydra hangs");
    let remote_shell = "export HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$RIG_RSH";
    assert_warning_is_true(run(remote_shell, "--launcher mpirun").says("Hydra tells MPICH"));
}

test_under!([conda_openmpi5]: gathers_and_scatters_stay_right_in_a_new_order);

fn gathers_and_scatters_stay_right_in_a_new_order(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 2]).with(mpi);
    let job = "--topology genoa-2x24 -w node[1-2] --ranks-per-node 2 --traffic crossed.csv";
    let run = |flags: &str| {
        rig.shell(&format!(
            "{}; printf 'from,to,bytes\\n0,3,9000000\\n1,2,9000000\\n' > crossed.csv
             rankplan run {job} {} {flags} -- ./every-root",
            mpi.build("every-root"),
            mpi.flags()
        ))
    };
    run("").exits(0).prints("every part arrived");
    run("--mca coll_han_scatter_dynamic_global_communicator_module=6").prints("parts went astray");
}

#[track_caller]
fn assert_warning_is_true(outcome: Outcome) {
    let expected = match outcome.stderr.contains("ranks of one node are on different ones") {
        true => ["node 0 0", "node 1 1", "node 2 2", "node 3 3"],
        false => ["node 0 0,2", "node 1 1,3", "node 2 0,2", "node 3 1,3"],
    };
    outcome.exits(0).lists(&expected);
}
