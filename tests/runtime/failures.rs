//! A peer that dies or leaves, and shared memory that is too small.

use crate::mpi::Mpi;
use crate::rig::Rig;
use crate::site::Site;

test_under!([openmpi4, mpich4]: a_killed_rank_ends_the_job, a_rank_that_leaves_ends_the_job);
test_under!([openmpi4]: too_little_shared_memory_is_said_once_and_does_no_harm);

const ENDLESS: &str = "./rankplan-mpi train --steps 4000000000";

/// The shell around each rank outlives it, so the launcher sees no process end.
fn a_killed_rank_ends_the_job(mpi: Mpi) {
    let site = Site::one_host(mpi);
    let rank = format!("{ENDLESS} >>log & echo $! >>pids; wait; sleep 100");
    site.shell(&format!(
        r#"mkdir shm; : >log; status=0
           RANKPLAN_SHM_DIR=$PWD/shm {} sh -c '{rank}' &
           until grep -q Before log; do sleep 0.05; done
           grep -c "$PWD/shm/rankplan-" "/proc/$(head -n 1 pids)/maps"
           kill -KILL "$(head -n 1 pids)"
           wait $! || status=$?
           rmdir shm && echo nothing is left
           exit $status"#,
        site.launch("-n 2")
    ))
    .fails()
    .says("died during a collective")
    .prints("1\nnothing is left");
}

/// The last rank finds its arguments wrong after the runtime has started, and drops it.
fn a_rank_that_leaves_ends_the_job(mpi: Mpi) {
    let leaver = "./rankplan-mpi bench --op bcast --against memcpy";
    let rank = format!("[ $OMPI_COMM_WORLD_RANK$PMI_RANK = 2 ] && exec {leaver}; exec {ENDLESS}");
    for (site, job) in [(Site::one_host(mpi), "-n 3"), (Site::two_hosts(mpi), "-n 3 -w node[1-2]")]
    {
        site.shell(&format!("{} sh -c '{rank}'", site.launch(job)))
            .exits(1)
            .says("rank 2 has left, and the others wait for it");
    }
}

fn too_little_shared_memory_is_said_once_and_does_no_harm(mpi: Mpi) {
    let site = Site::on(Rig::real(), mpi);
    let bench = "./rankplan-mpi bench --op allreduce,alltoall --sizes 8,4MiB --samples 1";
    let launch = format!("{} --oversubscribe -n 3 {bench}", mpi.command("mpirun"));
    for (size, shape, consequence) in [
        ("16k", "3 ranks on 3 nodes", "ranks send messages instead"),
        ("8m", "3 ranks on 1 node", "buffers are ordinary ones instead"),
    ] {
        let outcome = site
            .shell(&format!(
                "mkdir {size}; RANKPLAN_SHM_DIR={size} unshare --map-root-user --mount \
                 sh -c 'mount -t tmpfs -o size={size} small {size} && {launch}'"
            ))
            .exits(0)
            .prints(shape)
            .says(consequence);
        assert_eq!(outcome.stderr.matches("No space left").count(), 1, "{outcome}");
    }
}
