//! Each MPI's own launcher puts every rank where the plan says, through `run` and `script`.

use crate::mpi::Mpi;
use crate::ranks::run_and_script;
use crate::rig::{GENOA, POLARIS, Rig};

test_under!(all:
    ranks_of_unequal_size_hold_on_one_host,
    a_short_last_node_holds,
    an_even_spread_holds,
    one_thread_of_each_core_holds_however_long_the_list,
    ranks_that_share_cores_hold,
    two_kinds_of_node_hold,
    each_of_several_programs_gets_its_ranks,
);
test_under!([openmpi4, conda_openmpi5]:
    a_rankfile_written_by_loops_holds,
    the_line_that_rankfile_prints_starts_the_plan,
);
test_under!([openmpi4, mpich4, conda_openmpi5, conda_mpich5]:
    a_users_rankfile_holds_though_its_ranks_alternate_between_hosts,
);

fn ranks_of_unequal_size_hold_on_one_host(mpi: Mpi) {
    let job = "--topology genoa-2x24 --map l3:3/3/2 -c fill";
    Rig::machine(GENOA).with(mpi).assert_run_and_script_bind(job, &mpi.flags());
}

fn a_short_last_node_holds(mpi: Mpi) {
    let job = "--topology genoa-2x24 --map l3:3/3/2 -c fill -n 19 -w node[1-2]";
    Rig::cluster(&[GENOA; 2]).with(mpi).assert_run_and_script_bind(job, &mpi.flags());
}

fn an_even_spread_holds(mpi: Mpi) {
    let job = "--topology genoa-2x24 -n 34 -w node[1-3]";
    Rig::cluster(&[GENOA; 3]).with(mpi).assert_run_and_script_bind(job, &mpi.flags());
}

fn one_thread_of_each_core_holds_however_long_the_list(mpi: Mpi) {
    let rig = Rig::machine(POLARIS).with(mpi);
    for shape in ["-n 4 -c 2", "-n 1 -c 32"] {
        let job = format!("--topology polaris --threads-per-core 1 {shape}");
        rig.assert_run_and_script_bind(&job, &mpi.flags());
    }
}

fn ranks_that_share_cores_hold(mpi: Mpi) {
    let job = "--topology genoa-2x24 -N 1 -n 8 -c 8 --oversubscribe";
    Rig::machine(GENOA).with(mpi).assert_run_and_script_bind(job, &mpi.flags());
}

fn two_kinds_of_node_hold(mpi: Mpi) {
    let job = "--node-group '--topology genoa-2x24 -w node1 --ranks-per-node 6' \
               --node-group '--topology polaris -w node2 --ranks-per-node 4'";
    Rig::cluster(&[GENOA, POLARIS]).with(mpi).assert_run_and_script_bind(job, &mpi.flags());
}

fn each_of_several_programs_gets_its_ranks(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 2]).with(mpi);
    let job = "--topology genoa-2x24 -w node[1-2] --program '-n 8 -c 8' --program '-n 5 -c 2'";
    let programs = "env IS=ocean show-affinity IS : env IS=air show-affinity IS";
    let planned = rig.planned(job, |it| if it.rank < 8 { " IS=ocean" } else { " IS=air" }.into());
    for commands in run_and_script(&format!("{job} {} -- {programs}", mpi.flags())) {
        let outcome = rig.shell(&commands).exits(0);
        assert_eq!(outcome.sorted_lines(), planned, "{outcome}");
    }
}

fn a_rankfile_written_by_loops_holds(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 3]).with(mpi);
    let job = "--topology genoa-2x24 --map l3:3/3/2 -n 35 -w node[1-3]";
    let [_, script] = run_and_script(&format!("{job} {} -- show-affinity", mpi.flags()));
    rig.assert_binds(job, &format!("{script}; grep -q '^ *for slots' job.sh"));
}

fn the_line_that_rankfile_prints_starts_the_plan(mpi: Mpi) {
    let job = "--topology genoa-2x24 --map l3:3/3/2 -c fill -n 19 -w node[1-2]";
    let commands = format!(
        r#"rankplan rankfile {job} {} -o 'my ranks' 2>advice
           eval "$(sed -n 's/ PROGRAM / show-affinity /p' advice)""#,
        mpi.flags()
    );
    Rig::cluster(&[GENOA; 2]).with(mpi).assert_binds(job, &commands);
}

fn a_users_rankfile_holds_though_its_ranks_alternate_between_hosts(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 2]).with(mpi);
    let lines = "rank 0=node1 slot=4-5\nrank 1=node2 slot=1:0-2\nrank 2=node1 slot=40\n";
    std::fs::write(rig.file("mine"), lines).unwrap();
    let job = format!("--topology genoa-2x24 --rankfile mine {} -- show-affinity", mpi.flags());
    for commands in run_and_script(&job) {
        let outcome = rig.shell(&commands).exits(0);
        let expected = ["0 node1 4-5", "1 node2 24-26", "2 node1 40"];
        assert_eq!(outcome.sorted_lines(), expected, "{outcome}");
    }
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn a_sites_default_mapping_policy_gives_way() {
    let (rig, job) = (Rig::cluster(&[GENOA; 2]), "--topology genoa-2x24 -n 4 -w node[1-2]");
    let policy = "mkdir -p .openmpi; echo rmaps_base_mapping_policy=core >.openmpi/mca-params.conf";
    for commands in run_and_script(&format!("{job} {} -- show-affinity", Mpi::OpenMpi4.flags())) {
        rig.assert_binds(job, &format!("{policy}; {commands}"));
    }
}
