//! The library changes nothing that was right.

use crate::mpi::Mpi;
use crate::site::{PROGRAMS, Site};

test_under!(all: random_calls_agree_with_the_native_ones_on_one_host);
test_under!([openmpi4, mpich4, conda_openmpi5, intel]: random_calls_agree_with_the_native_ones_on_two_hosts);
test_under!([openmpi4, mpich4]: handlers_threads_and_communicators_work_as_before);
test_under!([openmpi4]: a_device_buffer_on_one_rank_sends_all_to_mpi);

/// MPICH's ranks spin without yielding, so with more ranks than cores each call takes milliseconds.
fn rounds(mpi: Mpi) -> u32 {
    if matches!(mpi, Mpi::OpenMpi4 | Mpi::OpenMpi5) { 500 } else { 120 }
}

fn assert_agrees(site: &Site, shape: &str, mpi: Mpi, by_default: &str) {
    // Intel MPI's own allgather fails when the ranks' datatypes differ.
    let layouts = if mpi == Mpi::Intel { "plain" } else { "" };
    let program = |seed: u32| format!("./differential {seed} {} {layouts}", rounds(mpi));
    site.run(&format!("{shape} --preload-take all --preload-report"), &program(1))
        .exits(0)
        .prints("every round agrees")
        .reports_every_collective_taken()
        .reports("allreduce passed");
    site.run(&format!("{shape} --preload-report"), &program(2))
        .exits(0)
        .prints("every round agrees")
        .reports(by_default)
        .reports("bcast passed");
}

fn random_calls_agree_with_the_native_ones_on_one_host(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("differential");
    assert_agrees(&site, "--rank-cpus 0:1:24", mpi, "allreduce taken");
}

fn random_calls_agree_with_the_native_ones_on_two_hosts(mpi: Mpi) {
    let site = Site::two_hosts(mpi).with_program("differential");
    let ranks = if matches!(mpi, Mpi::Mpich4 | Mpi::Intel) { 3 } else { 5 };
    let by_default = if mpi == Mpi::Mpich4 { "barrier passed" } else { "allreduce taken" };
    // Open MPI 5's own gather and scatter are no reference where the order comes back to a node.
    let mended = ["gather", "scatter"]
        .map(|call| format!("--mca coll_han_{call}_dynamic_global_communicator_module=3"));
    let flags = if mpi == Mpi::OpenMpi5 { mended.join(" ") } else { String::new() };
    assert_agrees(&site, &format!("-n {ranks} -w node[1-2] {flags}"), mpi, by_default);
}

fn handlers_threads_and_communicators_work_as_before(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("semantics");
    let many = if mpi == Mpi::Mpich4 { 2400 } else { 100 };
    for (take, communicators) in [("all", many), ("faster", 100)] {
        let job = format!("-n 2 --preload-take {take} --preload-report");
        site.run(&job, &format!("./semantics {communicators}"))
            .exits(0)
            .prints("all holds")
            .reports("allreduce taken");
    }
}

fn a_device_buffer_on_one_rank_sends_all_to_mpi(mpi: Mpi) {
    let driver =
        format!("cc -shared -fPIC -Wl,-soname,libcuda.so.1 -o libcuda.so.1 {PROGRAMS}/fake-cuda.c");
    for (site, shape) in
        [(Site::one_host(mpi), "-n 2"), (Site::two_hosts(mpi), "-n 4 -w node[1-2]")]
    {
        let site = site.with_program("device-buffer").prepare(&driver);
        site.run(&format!("{shape} --preload-report"), "./device-buffer")
            .exits(0)
            .reports("allreduce taken 1 8")
            .reports("allreduce passed 1 16");
    }
}
