//! The report's times, and the traffic matrix.

use std::fs;

use crate::mpi::Mpi;
use crate::rig::Outcome;
use crate::site::Site;

test_under!([openmpi4, mpich4, conda_openmpi5, conda_mpich5]: the_matrix_has_the_bytes_that_arrived);
test_under!([openmpi4]:
    waiting_for_a_late_rank_is_imbalance_and_no_saving,
    the_matrix_goes_where_the_job_started_under_any_name,
    a_matrix_that_cannot_be_written_stops_the_job_only_at_its_start,
);

fn the_matrix_has_the_bytes_that_arrived(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("traffic");
    let outcome = site.run("-n 4 --preload-take all --preload-traffic sent.csv", "./traffic");
    let outcome = outcome.exits(0).says("between 12 pairs of ranks");
    assert_eq!(site.read("sent.csv"), outcome.stdout);
}

/// The percentage that follows `words`.
fn share(outcome: &Outcome, words: &str) -> f64 {
    let after = outcome.stderr.split_once(words).and_then(|(_, rest)| rest.split_once('%'));
    after.and_then(|(number, _)| number.parse().ok()).unwrap_or_else(|| panic!("{outcome}"))
}

fn waiting_for_a_late_rank_is_imbalance_and_no_saving(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("late");
    let outcome = site.run("-n 2 --preload-take none --preload-report", "./late").exits(0);
    let outcome = outcome
        .reports("allreduce passed 1 4")
        .reports("bcast passed 1 4")
        .reports("send passed 1 4")
        .reports("recv passed 1")
        .says("outside MPI, rank 0 spent");
    // One rank of two waits all the time. The margin is for a busy host.
    for words in ["and spent ", "imbalance: "] {
        assert!((30.0..70.0).contains(&share(&outcome, words)), "{outcome}");
    }
    assert!(share(&outcome, "could save at most ") < 20.0, "{outcome}");
}

fn the_matrix_goes_where_the_job_started_under_any_name(mpi: Mpi) {
    let (site, name) = (Site::two_hosts(mpi).with_program("late"), "a $b, \"c\".csv");
    let job = site.job(&format!("-n 3 -w node[1-2] --preload-traffic '{name}'"));
    for (command, then) in
        [("run", ""), ("script", "> job.sh; shellcheck -e SC2016 job.sh && bash job.sh")]
    {
        site.shell(&format!("rankplan {command} {job} -- env -C / \"$PWD/late\" {then}")).exits(0);
        assert_eq!(site.read(name), "from,to,bytes\n1,0,4\n2,2,0\n");
        fs::remove_file(site.rig.file(name)).unwrap();
    }
}

fn a_matrix_that_cannot_be_written_stops_the_job_only_at_its_start(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("late");
    let job = "-n 2 --preload-traffic out/sent.csv";
    let refused = site.run(job, "./late").fails().says("out/sent.csv: No such file");
    assert!(!refused.stdout.contains("the result"), "{refused}");

    site.prepare("mkdir out")
        .run(job, "./late 'rmdir out'")
        .exits(0)
        .prints("the result")
        .reports("send passed 1")
        .says("out/sent.csv: No such file");
}
