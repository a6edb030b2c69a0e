//! Collectives on several nodes, with MPI's own between the nodes.

use crate::mpi::Mpi;
use crate::site::Site;

test_under!([openmpi4]:
    only_one_rank_of_each_host_sends_a_short_allreduce,
    a_busy_communicator_earns_lanes_and_gives_them_back,
    one_rank_can_send_all_to_mpi,
);
test_under!([openmpi4, mpich4]: lanes_are_not_made_while_the_program_may_be_making_a_communicator);
test_under!([conda_openmpi5]: the_runtime_does_not_leave_crossed_parts_to_mpi);

const HOSTS: &str = "-w node[1-2] -c 1";

fn only_one_rank_of_each_host_sends_a_short_allreduce(mpi: Mpi) {
    let build = mpi.build_from(concat!(env!("CARGO_MANIFEST_DIR"), "/benches"), "links");
    let site = Site::two_hosts(mpi).prepare(&build);
    let counted = site.run(&format!("-n 8 {HOSTS} --preload"), "./links eth0").exits(0);
    let mut reader = csv::Reader::from_reader(counted.stdout.as_bytes());
    let rows: Vec<(String, u32, f64, f64)> = reader.deserialize().map(Result::unwrap).collect();
    let [short, native, long, _] = &rows[..] else { panic!("{counted}") };
    // A message each way, and at most an acknowledgement of each.
    assert!(short.2 < 4.5 && native.2 >= 8.0 && long.3 < 1.1, "{counted}");
}

fn a_busy_communicator_earns_lanes_and_gives_them_back(mpi: Mpi) {
    let site = Site::two_hosts(mpi).with_program("intrusions");
    site.run(&format!("-n 3 {HOSTS} --preload-report"), "./intrusions --single lanes")
        .exits(0)
        .reports("allreduce passed 2000")
        .reports("allreduce taken 200");
}

fn one_rank_can_send_all_to_mpi(mpi: Mpi) {
    let site = Site::two_hosts(mpi).with_program("intrusions");
    let job = format!("-n 5 {HOSTS} --preload-take all");
    site.run(
        &job,
        "./intrusions --single unordered gaps callbacks uncommitted roomy_broadcast buffered persistent",
    )
    .exits(0)
    .prints("all holds");
}

fn lanes_are_not_made_while_the_program_may_be_making_a_communicator(mpi: Mpi) {
    let site = Site::two_hosts(mpi).with_program("intrusions");
    for checks in ["--single callbacks idup", "threads"] {
        site.run(&format!("-n 3 {HOSTS} --preload-take all"), &format!("./intrusions {checks}"))
            .exits(0)
            .prints("all holds");
    }
}

fn the_runtime_does_not_leave_crossed_parts_to_mpi(mpi: Mpi) {
    let site = Site::two_hosts(mpi).with_probe("every-root");
    std::fs::write(site.rig.file("crossed.csv"), "from,to,bytes\n0,3,9000000\n1,2,9000000\n")
        .unwrap();
    let faulty = ["gather", "scatter"]
        .map(|call| format!("--mca coll_han_{call}_dynamic_global_communicator_module=6"));
    let job = format!("-n 4 {HOSTS} --traffic crossed.csv --preload-take all {}", faulty.join(" "));
    site.run(&job, "./every-root").exits(0).prints("every part arrived");
}
