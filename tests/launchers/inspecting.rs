//! `inspect` on jobs that real launchers have started.

use std::fs;

use itertools::Itertools;
use serde_json::Value;

use crate::mpi::Mpi;
use crate::rig::{GENOA, POLARIS, RIGS, Rig};

test_under!(all: the_ranks_below_an_mpirun_are_found_behind_wrappers);

/// Runs `commands` with `keep-busy` and three functions. `await N` waits for that many ranks,
/// `look NAME FLAG...` keeps an inspection, and `finish` ends the ranks.
fn run(rig: &Rig, commands: &str) {
    let prelude = format!(
        r#"cc -pthread -o keep-busy {RIGS}/keep-busy.c
        await() {{ until (($(find . -name 'ready.*' | wc -l) >= $1)); do sleep 0.05; done; }}
        look() {{ rankplan inspect --interval 0.5 --format json "${{@:2}}" >"$1.json"; }}
        finish() {{ touch stop; wait; rm -f stop ready.*; }}
        export -f await look
        trap 'touch stop' EXIT"#
    );
    rig.shell(&format!("{prelude}\n{commands}")).exits(0);
}

struct Report(Value);

fn each<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap_or_else(|| panic!("no {key} in {value}"))
}

fn text(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

impl Report {
    fn read(rig: &Rig, name: &str) -> Self {
        Self(serde_json::from_slice(&fs::read(rig.file(&format!("{name}.json"))).unwrap()).unwrap())
    }

    /// These fields of each rank, with `|` between launches.
    fn ranks(&self, keys: &[&str]) -> String {
        let rank = |rank: &Value| keys.iter().map(|&key| text(&rank[key])).join(":");
        let launch = |launch| each(launch, "ranks").iter().map(rank).join(" ");
        each(&self.0, "launches").iter().map(launch).join(" | ")
    }

    fn findings(&self) -> Vec<String> {
        let title =
            |it: &Value| ["severity", "code", "message"].map(|key| text(&it[key])).join(" ");
        each(&self.0, "findings").iter().map(title).collect()
    }

    fn warnings(&self) -> Vec<String> {
        self.findings().into_iter().filter(|title| !title.starts_with("note")).collect()
    }
}

fn the_ranks_below_an_mpirun_are_found_behind_wrappers(mpi: Mpi) {
    let rig = Rig::machine(GENOA).with(mpi);
    let rank = "sh -c './keep-busy 1 $((8 + $PMI_RANK$OMPI_COMM_WORLD_RANK)); true'";
    let mpirun = mpi.command("mpirun");
    run(&rig, &format!("{mpirun} -np 2 {rank} & await 2; look job --pid $!; finish"));
    let report = Report::read(&rig, "job");
    assert_eq!(report.ranks(&["rank", "program", "cpus"]), "0:keep-busy:8 1:keep-busy:9");
    assert_eq!(report.findings(), [""; 0]);
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_planted_fault_is_found_on_two_nodes_and_a_healthy_job_is_clean() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    run(
        &rig,
        r#"export TOKEN=hunter2
        submit() { sbatch --parsable -o /dev/null -N2 --ntasks-per-node=2 -c2 --wrap "$1"; }
        job=$(submit 'srun -c2 --cpu-bind=cores ./keep-busy 2; rm ready.*
            until [ ! -e stop ]; do sleep 0.05; done
            rankplan run -- sh -c "exec ./keep-busy 2 \$(test \$SLURM_PROCID != 3 || echo 0)"')
        await 4; look healthy --strict --jobid $job
        touch stop; while compgen -G 'ready.*'; do sleep 0.05; done; rm stop
        await 4; look faulty --jobid $job
        rankplan inspect --interval 0.5 --strict -v --jobid $job >faulty.txt || echo $? >status"#,
    );
    let healthy = Report::read(&rig, "healthy");
    let ranks = healthy.ranks(&["rank", "host", "cpus"]);
    assert_eq!(ranks, "0:cpu1:0-1 1:cpu1:2-3 2:cpu2:0-1 3:cpu2:2-3");
    assert_eq!((healthy.findings(), &healthy.0["partial"]), (vec![], &false.into()));

    let faulty = Report::read(&rig, "faulty");
    assert_eq!(faulty.ranks(&["cpus", "planned_cpus"]), "0-1:0-1 2-3:2-3 0-1:0-1 0:2-3");
    let expected = [
        "warning binding-changed rank 3 left the CPUs that `run` planned",
        "warning busy-threads-share-cores 4 busy threads share 2 CPUs",
        "warning shared-cores ranks 2-3 share CPUs 0",
    ];
    assert_eq!(faulty.warnings()[..3], expected);
    let read = |name| fs::read_to_string(rig.file(name)).unwrap();
    assert!(
        read("faulty.txt")
            .contains("on cpu2, rank 3 was given CPUs 2-3, and has 3 threads on CPU 0")
    );
    assert_eq!(read("status"), "1\n");
    assert!(!(read("faulty.txt") + &read("faulty.json")).contains("hunter2"));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_job_inspects_its_own_steps_and_mpiruns_with_their_gpus_and_not_its_neighbours() {
    let rig = Rig::slurm(&[("gpu", 2, POLARIS)]);
    run(
        &rig,
        r#"sbatch -o /dev/null -n1 --wrap 'srun ./keep-busy 0'; await 1
        submit -N2 --ntasks-per-node=2 -c2 --gpus-per-node=2 <<'END'
#!/bin/bash
srun --exact -n2 --ntasks-per-node=1 -c2 --gpus-per-node=1 ./keep-busy 0 & await 3
SLURM_OVERLAP=1 mpirun.mpich -np 2 -ppn 1 ./keep-busy 0 & await 5
look job; touch stop; wait
END"#,
    );
    let report = Report::read(&rig, "job");
    let ranks = report.ranks(&["rank", "host", "gpus"]);
    assert_eq!(ranks, r#"0:gpu1:["0"] 1:gpu2:["0"] | 0:gpu1:["0","1"] 1:gpu2:["0","1"]"#);
    assert!(report.warnings()[0].starts_with("warning gpu-far"), "{:?}", report.findings());
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_node_that_does_not_answer_leaves_the_result_partial() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    run(
        &rig,
        r#"job=$(sbatch --parsable -o /dev/null -N2 --wrap 'srun ./keep-busy 0'); await 2
        pending=$(sbatch --parsable --hold --wrap true)
        rankplan inspect --jobid $pending 2>&1 | grep 'has not started'
        rankplan inspect --jobid 99 2>&1 | grep 'knows no job 99'
        $RIG_RSH cpu1 "mount --bind /bin/false $(command -v rankplan)"
        look job --jobid $job"#,
    );
    let report = Report::read(&rig, "job");
    assert_eq!(report.ranks(&["rank", "host"]), "1:cpu2");
    assert_eq!(report.0["partial"], true);
    assert!(report.findings().contains(&"note not-modelled cpu1 did not answer".into()));
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn tasks_that_change_their_title_are_found_but_not_below_their_srun() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    run(
        &rig,
        r#"echo '$0 = "solver"; open my $file, ">", "ready.$$"; sleep 1 until -e "stop"' >titled.pl
        job=$(sbatch --parsable -o /dev/null -N2 --wrap 'echo $$ >pid; srun perl titled.pl'); await 2
        look job --jobid $job
        $RIG_RSH cpu1 "rankplan inspect --interval 0.1 --format json --pid $(<pid)" >script.json
        (until squeue -hs | grep -q rankplan; do sleep 0.05; done; scancel $job) &
        rankplan inspect --jobid $job --interval 60 2>ended || true"#,
    );
    let report = Report::read(&rig, "job");
    assert_eq!(report.ranks(&["rank", "host", "program"]), "0:cpu1:solver 1:cpu2:solver");
    assert_eq!((report.warnings(), &report.0["partial"]), (vec![], &true.into()));
    let script = Report::read(&rig, "script").findings().concat();
    assert!(script.contains("the ranks that srun starts are not below process"), "{script}");
    let ended = fs::read_to_string(rig.file("ended")).unwrap();
    assert!(ended.contains("is not running"), "{ended}");
}

#[test]
#[ignore = "needs cc; see tests/real.sh"]
fn a_rank_is_found_by_any_thread_and_after_its_first_has_ended() {
    let rig = Rig::real();
    run(
        &rig,
        r#"cc -pthread -x c -o headless - <<'END'
#include <pthread.h>
#include <unistd.h>
static void *rest(void *unused) { sleep(60); return unused; }
int main(void) { pthread_t other; pthread_create(&other, NULL, rest, NULL); pthread_exit(NULL); }
END
        PMI_RANK=3 ./headless &
        until grep -q zombie /proc/$!/status; do sleep 0.05; done
        look job --pid $(ls /proc/$!/task | grep -vx $!); kill $!"#,
    );
    let report = Report::read(&rig, "job");
    assert_eq!(report.ranks(&["rank", "program"]), "3:headless");
    assert!(report.ranks(&["memory"]).contains(r#""resident":{""#), "{}", report.0);
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn each_copy_is_a_launch_of_its_own() {
    let rig = Rig::machine(GENOA);
    let copies = format!("rankplan run {} --copies 2 -n 2 -c 1", Mpi::Mpich4.flags());
    run(&rig, &format!("{copies} -- ./keep-busy 1 & await 4; look job --pid $!; finish"));
    let report = Report::read(&rig, "job");
    let names = each(&report.0, "launches").iter().map(|it| text(&it["name"])).collect_vec();
    assert_eq!(names, ["copy 0", "copy 1"]);
    assert_eq!((report.ranks(&["rank"]).as_str(), report.findings()), ("0 1 | 0 1", vec![]));
    assert_eq!(report.ranks(&["cpus"]), report.ranks(&["planned_cpus"]));
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn hosts_that_share_process_ids_keep_their_own_ranks() {
    let rig = Rig::cluster(&[GENOA, GENOA]);
    run(
        &rig,
        r#"mpirun.openmpi -H node1:1,node2:2 --bind-to core ./keep-busy 0 & await 3
        $RIG_RSH node2 "rankplan inspect --interval 0.1 --format json --pid $!" >job.json; finish"#,
    );
    assert_eq!(Report::read(&rig, "job").ranks(&["rank", "host"]), "1:node2 2:node2");
}

#[test]
#[ignore = "needs hwloc; see tests/real.sh"]
fn a_rank_is_seen_beyond_cpu_1023() {
    let rig = Rig::real();
    let inspect = "./keep-busy 0 1500 & await 1; look job --pid $!; touch stop; wait";
    run(
        &rig,
        &format!(
            "lstopo-no-graphics --input 'pack:8 core:128 pu:2' large.xml
            {RIGS}/on-machine.sh large.xml bash -ec '{inspect}'"
        ),
    );
    assert_eq!(Report::read(&rig, "job").ranks(&["cpus"]), "1500");
}

#[test]
#[ignore = "needs Open MPI and two cores; see tests/real.sh"]
fn the_true_kernel_shows_two_mpiruns_on_one_core() {
    let rig = Rig::real();
    let mpirun = "mpirun.openmpi --mca orte_tmpdir_base $(mktemp -dp $PWD) -np 1 --bind-to hwthread ./keep-busy 1";
    run(&rig, &format!("{mpirun} & {mpirun} & await 2; look job --pid $$; finish"));
    let report = Report::read(&rig, "job");
    assert_eq!(report.ranks(&["rank"]), "0 | 0");
    assert_eq!(report.warnings()[0], "warning busy-threads-share-cores 2 busy threads share 1 CPU");
    let rank = &report.0["launches"][0]["ranks"][0];
    assert!(
        rank["memory"]["resident"].as_object().unwrap().values().any(|it| it.as_u64() > Some(0))
    );
}
