//! Programs that reach MPI by other ways than the C functions.

use crate::mpi::Mpi;
use crate::site::{PROGRAMS, Site};

test_under!([openmpi4, mpich4]: all_three_fortran_bindings_are_taken);
test_under!([openmpi4]: mpi4py_is_taken, hpcc_passes_its_own_checks);

const JOB: &str = "-n 2 --preload-take all --preload-traffic sent.csv";

fn all_three_fortran_bindings_are_taken(mpi: Mpi) {
    for binding in ["-fallow-argument-mismatch", "-DMODULE", "-DF08"] {
        let compiler = mpi.command("mpifort");
        let site = Site::one_host(mpi)
            .prepare(&format!("{compiler} {binding} -o collectives {PROGRAMS}/collectives.F90"));
        site.run(JOB, "./collectives")
            .exits(0)
            .prints("every result is right")
            .reports_every_collective_taken()
            .reports("barrier taken 1")
            .reports("sendrecv passed 1 12 to 16");
        assert_eq!(site.read("sent.csv"), "from,to,bytes\n0,1,12\n1,0,16\n");
    }
}

fn mpi4py_is_taken(mpi: Mpi) {
    let site = Site::one_host(mpi);
    site.run(JOB, &format!("/usr/bin/python3 {PROGRAMS}/collectives.py"))
        .exits(0)
        .prints("every result is right")
        .reports("allreduce taken 1 24")
        .reports("allgather taken 1 80000")
        .reports("bcast taken 1 80000");
    assert_eq!(site.read("sent.csv"), "from,to,bytes\n0,1,80000\n1,0,80000\n");
}

fn hpcc_passes_its_own_checks(mpi: Mpi) {
    // The example is for a grid of 2 x 2 ranks and a matrix of order 1,000.
    let smaller = r"sed -e 's/^2\( *Ps\)/1\1/' -e 's/^1000\( *Ns\)/300\1/'";
    let input = "/usr/share/doc/hpcc/examples/_hpccinf.txt";
    let site = Site::one_host(mpi).prepare(&format!("{smaller} {input} > hpccinf.txt"));
    site.run("-n 2 -c 1 --preload-report", "hpcc").exits(0).reports("allreduce taken");
    let results = site.read("hpccoutf.txt");
    assert!(results.contains("\nSuccess=1\n") && !results.contains("FAILED"), "{results}");
}
