//! Ranks that were put in order for their traffic start where the plan has them.

use itertools::Itertools;

use crate::mpi::Mpi;
use crate::rig::{GENOA, Rig};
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

/// Under srun, MPICH would send through the network what the order has brought onto one node.
#[test]
#[ignore = "needs Slurm and MPICH; see tests/real.sh"]
fn mpich_knows_which_ranks_of_a_new_order_share_a_node() {
    let program = r#"cat >shared.c <<'C'
#include <mpi.h>
#include <stdio.h>
int main(void) {
    MPI_Comm node;
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    printf("%d\n", size);
    return MPI_Finalize();
}
C
mpicc.mpich shared.c -o shared"#;
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let sizes = |flags: &str| {
        let job = format!(
            "--topology genoa-2x24 --ranks-per-node 2 --grid 2x2:weights=9,1 --mpi mpich {flags}"
        );
        rig.shell(&format!(
            "{program}\n{}",
            run_inside("-N2 --exclusive", &format!("{job} -- ./shared"))
        ))
    };
    assert_eq!(sizes("").exits(0).sorted_lines(), ["2"; 4]);
    let warned = sizes("--launcher srun").exits(0).says("no two ranks share a node");
    assert_eq!(warned.sorted_lines(), ["1"; 4]);
}
