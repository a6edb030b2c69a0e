//! Copies of a job run at the same time on their own cores, and end each by itself.

use std::fs;

use itertools::Itertools;

use crate::mpi::Mpi;
use crate::ranks::{rows, run_and_script, write_script};
use crate::rig::{GENOA, POLARIS, Rig};
use crate::slurm::{batch, run_inside};

test_under!(all: four_copies_share_two_nodes_of_slurms);
test_under!([openmpi4, intel]: a_signal_ends_all_copies);

/// A rank of one of four copies of two ranks. It goes on only once all eight are there. Copy 2 then
/// fails, and the others outlive it. Only its last rank fails, as a launcher would kill the other
/// and might report that.
const RANK: &str = r#"
[[ $1 == "$RANKPLAN_COPY" ]] || exit 3
own=$(show-affinity "${@:2}")
# Eight ranks that started a process each time they look would slow down the launchers.
nap() { read -rt 0.05 <>silence; }
echo "$1 $$" >>pids
until mapfile -t all <pids && ((${#all[@]} == 8)); do nap; done
failing=($(sed -n 's/^2 //p' pids))
for pid in "${failing[@]}"; do
    [[ $pid != $$ ]] || exit $(($$ == failing[1] ? 7 : 0))
    while read -r _ _ state _ 2>/dev/null <"/proc/$pid/stat" && [[ $state != Z ]]; do nap; done
done
echo "$1 $own" >>ranks
"#;
const PROGRAM: &str = "bash rank.sh {copy}";

#[derive(serde::Deserialize)]
struct Rank {
    copy: u32,
    rank: u32,
    node: usize,
    cpus: String,
    gpus: String,
}

/// Commands that make what `RANK` needs.
fn prepare(rig: &Rig) -> &'static str {
    fs::write(rig.file("rank.sh"), RANK).unwrap();
    // Open MPI 4 would pause for seconds as it ends the copy that fails.
    "mkfifo silence; export OMPI_MCA_odls_base_sigkill_timeout=0"
}

/// Asserts that each of the commands starts the ranks of its job, which print `variables` too.
/// They share one start of the rig, which takes longer than a job.
#[track_caller]
fn assert_at_once(rig: &Rig, cases: &[(&str, String)], variables: fn(&Rank) -> String) {
    let each = cases.iter().map(|(_, commands)| {
        format!(
            "rm -f pids ranks; (set -e; {commands}\n) &>said; echo status $?
             cat said >&2; grep 'error: cop' said; sort ranks"
        )
    });
    let outcome = rig.shell(&format!("{}; set +e\n{}", prepare(rig), { each }.join("\n")));
    let expected = cases.iter().flat_map(|(job, _)| {
        let planned = rows::<Rank>(&format!("plan {job}")).into_iter().filter(|it| it.copy != 2);
        let planned = planned.map(|it| {
            format!("{} {} {} {}{}", it.copy, it.rank, rig.hosts[it.node], it.cpus, variables(&it))
        });
        ["status 7", "error: copy 2 ended with status 7"]
            .map(String::from)
            .into_iter()
            .chain(planned)
    });
    assert_eq!(outcome.stdout.lines().collect_vec(), expected.collect_vec(), "{outcome}");
}

fn four_copies_share_two_nodes_of_slurms(mpi: Mpi) {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]).with(mpi);
    let job = "--topology genoa-2x24 --copies 4 -N 2 --ranks-per-node 1";
    let arguments = format!("{job} {} -- {PROGRAM}", mpi.flags());
    let cases = [(job, batch(&arguments)), (job, run_inside("-N2 --exclusive", &arguments))];
    assert_at_once(&rig, &cases, |_| String::new());
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_gives_four_copies_on_two_nodes_their_own_cores_and_gpus() {
    let jobs = ["-n 2", "--ranks-per-node 1"]
        .map(|shape| format!("--topology polaris --copies 4 -N 2 {shape} --gpus-per-rank 1"));
    let cases = jobs.iter().flat_map(|job| {
        let arguments = format!("{job} --launcher srun -- {PROGRAM} CUDA_VISIBLE_DEVICES");
        let resources = "-N2 -n8 --exclusive --gpus-per-task=1 --mem=1000";
        [batch(&arguments), run_inside(resources, &arguments)].map(|it| (job.as_str(), it))
    });
    assert_at_once(&Rig::slurm(&[("gpu", 2, POLARIS)]), &cases.collect_vec(), |it| {
        format!(" CUDA_VISIBLE_DEVICES={}", it.gpus)
    });
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn the_tasks_of_a_job_on_shared_nodes_are_shared_out() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let run = run_inside("-N2 -n8 --ntasks-per-node=4 -c2", &format!("--copies 4 -- {PROGRAM}"));
    let outcome =
        rig.shell(&format!("{}; {run}", prepare(&rig))).exits(7).says("copy 2 ended with status 7");
    let seen = fs::read_to_string(rig.file("ranks")).unwrap();
    let seats = seen.lines().sorted().map(|line| line.split(' ').collect_vec()).collect_vec();
    let hosts = seats.iter().map(|words| words[..3].join(" ")).join(", ");
    assert_eq!(hosts, "0 0 cpu1, 0 1 cpu1, 1 0 cpu1, 1 1 cpu1, 3 0 cpu2, 3 1 cpu2", "{outcome}");
    let cpus = seats.iter().flat_map(|words| {
        let own: rankplan_model::cpuset::CpuSet = words[3].parse().unwrap();
        own.iter().map(|cpu| (words[2], cpu)).collect_vec()
    });
    assert_eq!(cpus.unique().count(), 12, "{seen}");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn the_ranks_of_a_copy_are_one_world_and_know_that_they_share_a_node() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let job = "--topology genoa-2x24 --copies 2 -N 2 -n 2 --launcher srun --mpi mpich";
    let commands = batch(&format!("{job} -- ./split-probe node"));
    rig.shell(&format!("{}; {commands}", Mpi::Mpich4.build("split-probe"))).lists(&[
        "node 0 0-1",
        "node 0 0-1",
        "node 1 0-1",
        "node 1 0-1",
    ]);
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn each_copy_on_listed_hosts_has_its_own_meeting_point() {
    let rig = Rig::cluster(&[GENOA, GENOA]);
    let job = "--topology genoa-2x24 -w node[1-2] --copies 4 -n 2 --framework pytorch";
    let program = format!("{PROGRAM} RANK WORLD_SIZE MASTER_ADDR MASTER_PORT");
    let cases = run_and_script(&format!("{job} {} -- {program}", Mpi::OpenMpi4.flags()))
        .map(|commands| (job, format!("export MASTER_PORT=25000; {commands}")));
    assert_at_once(&rig, &cases, |Rank { rank, copy, .. }| {
        format!(" RANK={rank} WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT={}", 25000 + copy)
    });
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn each_copy_has_a_session_folder_which_no_node_keeps() {
    let job =
        format!("--topology genoa-2x24 -w node[1-2] --copies 2 -n 1 {}", Mpi::OpenMpi4.flags());
    // Each host has a /run/local of its own.
    let outcome = Rig::cluster(&[GENOA, GENOA]).shell(&format!(
        r#"TMPDIR=/run/local rankplan run {job} -- printenv OMPI_FILE_LOCATION | cut -d/ -f4 | sort -u | grep -c ^copies
           for host in node1 node2; do $RIG_RSH $host find /run/local -name "'copies.*'"; done"#
    ));
    outcome.lists(&["2"]);
}

fn a_signal_ends_all_copies(mpi: Mpi) {
    let rig = Rig::machine(GENOA).with(mpi);
    let arguments = format!("--topology genoa-2x24 --copies 3 -n 1 {} -- sh rank.sh", mpi.flags());
    fs::write(rig.file("rank.sh"), "echo $$ >>pids; exec sleep 1000").unwrap();
    let script = write_script(&format!("--header none {arguments}"));
    for start in [format!("rankplan run {arguments}"), "bash job.sh".to_owned()] {
        // Job control keeps the shell from making its background job ignore SIGINT.
        rig.shell(&format!(
            r#"{script}; : >pids; set -m; {start} &
               job=$! status=0; set +m
               until (($(wc -l <pids) == 3)); do sleep 0.05; done
               kill -INT $job; wait $job || status=$?
               for pid in $(<pids); do while grep -qs '^State:.[^Z]' /proc/$pid/status; do sleep 0.05; done; done
               exit $status"#
        ))
        .exits(130);
    }
}
