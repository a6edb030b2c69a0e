//! Plain C programs that fail by themselves, and pass with `--preload`.

use itertools::Itertools;

use crate::mixed_bcast::assert_goes_wrong;
use crate::mpi::Mpi;
use crate::rig::{GENOA, Rig};
use crate::site::Site;

const STRADDLING: &str = "--rank-cpus 0-2:3-5:6-8:9-11:12-14:15-17:18-20:21-23";

test_under!(all: a_straddling_rank_joins_the_domain_of_its_first_core);
test_under!([openmpi4]: overlapping_communicators_hang_without_it);
test_under!([openmpi4, mpich4]: a_split_that_was_right_is_left_alone, a_short_node_splits_as_predicted);
test_under!([conda_openmpi5]: a_split_in_a_session_is_corrected, the_unguided_split_returns, two_equal_nodes_broadcast_mixed_types);
test_under!([openmpi4, conda_openmpi5]: sixteen_ranks_broadcast_mixed_types);

/// The size of each rank's communicator, once `split-probe` has found the predicted members and
/// used the communicators.
fn confirmed_sizes(site: &Site, flags: &str, level: &str) -> String {
    let job = site.job(flags);
    let outcome = site.shell(&format!(
        "rankplan splits {job} --level {level} --format csv > predicted.csv
         rankplan run {job} --split {level} -- ./split-probe --allreduce {level}"
    ));
    let outcome = outcome.exits(0);
    let mut reader = csv::Reader::from_path(site.rig.file("predicted.csv")).unwrap();
    let rows: Vec<(u32, u32, String)> = reader.deserialize().try_collect().unwrap();
    let lines = rows.iter().map(|(rank, _, members)| format!("{level} {rank} {members}"));
    assert_eq!(outcome.sorted_lines(), lines.sorted().collect_vec(), "{outcome}");
    rows.iter().map(|(_, size, _)| size).join(",")
}

fn a_straddling_rank_joins_the_domain_of_its_first_core(mpi: Mpi) {
    let site = Site::one_host(mpi).with_probe("split-probe");
    assert_eq!(confirmed_sizes(&site, &format!("{STRADDLING} --preload"), "l3"), "3,3,3,3,3,3,2,2");
}

fn overlapping_communicators_hang_without_it(mpi: Mpi) {
    let site = Site::one_host(mpi).with_probe("split-probe");
    // Each rank prints its communicator just before the allreduce. Only a live job can be killed.
    site.shell(&format!(
        "touch out; rankplan run {} -- ./split-probe --allreduce l3 >> out &
         until (($(wc -l < out) == 8)); do sleep 0.1; done
         sleep 2; kill $!; cat out; wait $! || echo stopped",
        site.job(STRADDLING)
    ))
    .exits(0)
    .prints("l3 2 0-5")
    .prints("stopped");
}

fn a_split_that_was_right_is_left_alone(mpi: Mpi) {
    let site = Site::one_host(mpi).with_probe("split-probe");
    let undivided = if mpi == Mpi::Mpich4 { "0,0" } else { "2,2" };
    assert_eq!(confirmed_sizes(&site, "--rank-cpus 0-5:6-9 --preload", "package"), undivided);
}

fn a_short_node_splits_as_predicted(mpi: Mpi) {
    let site = Site::two_hosts(mpi).with_probe("split-probe");
    let job = "-n 5 -w node[1-2] --rank-cpus 0-5:6-9:10-13 --preload";
    assert_eq!(confirmed_sizes(&site, job, "l3"), "2,2,1,2,2");
}

fn the_unguided_split_returns(mpi: Mpi) {
    let site = Site::one_host(mpi).with_probe("split-probe");
    let job = "--rank-cpus 0-1:23-24:46-47:2-3 --preload";
    assert_eq!(confirmed_sizes(&site, job, "unguided"), "3,3,1,3");
}

fn a_split_in_a_session_is_corrected(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("session-split");
    let job = "--rank-cpus 0-5:6-9:10-13";
    let sizes = |flags| site.run(&format!("{job} {flags}"), "./session-split").exits(0).stdout;
    assert_ne!(sizes(""), "2 2 1\n");
    assert_eq!(sizes("--preload"), "2 2 1\n");
}

#[test]
#[ignore = "needs Slurm and Open MPI; see tests/real.sh"]
fn under_srun_open_mpi_no_longer_leaves_each_rank_alone() {
    let site = Site::on(Rig::slurm(&[("cpu", 1, GENOA)]), Mpi::OpenMpi4).with_probe("split-probe");
    let job = format!("--topology {GENOA} --rank-cpus 0:1:8 --launcher srun --mpi openmpi@4");
    let outcome = site.shell(&format!("rankplan run {job} --preload -- ./split-probe l3")).exits(0);
    assert_eq!(outcome.sorted_lines(), ["l3 0 0-1", "l3 1 0-1", "l3 2 2"]);
}

fn sixteen_ranks_broadcast_mixed_types(mpi: Mpi) {
    assert_corrects_broadcast(Site::one_host(mpi), "-n 16", 262_150);
}

fn two_equal_nodes_broadcast_mixed_types(mpi: Mpi) {
    assert_corrects_broadcast(Site::two_hosts(mpi), "-n 4 -w node[1-2]", 16_390);
}

fn assert_corrects_broadcast(site: Site, shape: &str, ints: u32) {
    let (site, program) = (site.with_probe("mixed-bcast"), format!("./mixed-bcast {ints}"));
    assert_goes_wrong(|commands| site.shell(commands), &site.job(shape), ints);

    let flag = format!("--collective bcast:{}:mixed-types", 4 * ints);
    site.run(&format!("{shape} {flag} --preload-report"), &program).exits(0).says(&flag);
    let job = site.job(&format!("{shape} {flag} --preload-take none --preload-report"));
    site.shell(&format!(
        "rankplan script -o job.sh {job} -- {program}; shellcheck job.sh; bash job.sh"
    ))
    .exits(0)
    .reports("bcast mended 1");
}
