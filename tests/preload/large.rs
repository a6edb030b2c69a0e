//! Totals past what an `int` counts. `tests/real.sh --large` runs these.

use crate::mpi::Mpi;
use crate::site::Site;

test_under!([openmpi4]: gathers_crash_without_it_and_pass_with_it, parts_are_right);
test_under!([mpich4]: scatters_crash_without_it_and_pass_with_it);

fn gathers_crash_without_it_and_pass_with_it(mpi: Mpi) {
    assert_corrects_overflow(mpi, "-n 8", "gather");
}

fn scatters_crash_without_it_and_pass_with_it(mpi: Mpi) {
    assert_corrects_overflow(mpi, "-n 4", "scatter");
}

fn assert_corrects_overflow(mpi: Mpi, shape: &str, collective: &str) {
    let site = Site::one_host(mpi).with_program("big-parts");
    let program = format!("./big-parts {collective} 540000000");
    let alone = site.run(shape, &program).fails();
    assert!((alone.stdout.clone() + &alone.stderr).contains("Segmentation fault"), "{alone}");
    for (take, way) in [("faster", "taken"), ("none", "mended")] {
        let flags = format!("--collective {collective}:540MB --preload-take {take}");
        site.run(&format!("{shape} {flags} --preload-report"), &program)
            .exits(0)
            .reports(&format!("{collective} {way} 1 540MB"));
    }
}

fn parts_are_right(mpi: Mpi) {
    let site = Site::two_hosts(mpi).with_program("big-parts");
    for (take, way) in [("all", "taken"), ("none", "mended")] {
        let job = format!("-n 3 -w node[1-2] --preload-take {take} --preload-report");
        site.run(&job, "./big-parts allgather 720000000")
            .exits(0)
            .reports(&format!("allgather {way} 1 703125KiB"));
    }
    site.run("-n 3 -w node[1-2] --preload-report", "./big-parts bcast 1200000000")
        .exits(0)
        .reports("bcast mended 1 1171875KiB");
}
