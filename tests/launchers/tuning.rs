//! Real tunings, of a program that only prints how long it would have taken.

use std::fs;

use itertools::Itertools;
use serde_json::Value;

use crate::mpi::Mpi;
use crate::rig::{GENOA, Rig};

/// One NUMA node, since the rigs cannot bind memory.
const ONE_PACKAGE: &str = "--allowed-cpus 0-23";
/// The last rank has CPUs 16-17, or if they are packed 6-7.
const TWO_LAYOUTS: &str = "-n 4 -c 2 --bind-threads close";
const HYDRA: &str = "--mpi mpich";

/// `app RANKS THREADS` notes each launch, and takes 5 s unless `special` says otherwise.
fn with_program(rig: Rig, special: &str) -> Rig {
    let program = format!(
        r#"export SHOW_AFFINITY_LINGER_MS=0
           read -r rank _ cpus < <(show-affinity)
           sleep 0.05 # Hydra may break a pipe to ranks that end at once.
           [[ $rank == $(($1 - 1)) ]] || exit 0
           echo "$1x$2 $cpus" >>launches
           time=5
           {special}
           echo "time: $time""#
    );
    fs::write(rig.file("app"), program).unwrap();
    rig
}

fn tune(job: &str) -> String {
    format!(
        "rankplan tune {job} {ONE_PACKAGE} --metric 'time: (.*)' -- bash app {{ranks}} {{threads}}"
    )
}

fn read(rig: &Rig, name: &str) -> String {
    fs::read_to_string(rig.file(name)).unwrap()
}

fn report(rig: &Rig, number: u32) -> Value {
    serde_json::from_str(&read(rig, &format!("rankplan-tune/{number}/report.json"))).unwrap()
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn the_fastest_layout_wins_and_those_that_fail_or_hang_do_not() {
    let special = "case $2 in 8) time=8;; 12) echo 'time: 9'; exit 3;; 1) time=; esac
                   [[ $cpus != 1 ]] || { echo $$ >hung; exec sleep 600; }";
    let rig = with_program(Rig::machine(GENOA).with(Mpi::Mpich4), special);
    let job = format!(
        "{HYDRA} -n 2 --maximize --baseline 'mpiexec.mpich -n 2 -genv OMP_NUM_THREADS 3' --save best.json"
    );
    let outcome = rig
        .shell(&format!("{}; ! grep -s 'S (sleeping)' /proc/$(<hung)/status", tune(&job)))
        .exits(0);
    let outcome = outcome.prints("Faster: #1 ran 1.60x as fast as the baseline");
    let report = report(&rig, 1);
    let shape = |it: &Value| format!("{}x{}", it["ranks_per_node"], it["threads"]);
    assert_eq!([&report["baseline"], &report["best"]].map(shape), ["2x3", "2x8"]);
    assert_eq!(report["best"]["fresh_samples"], serde_json::json!(vec![8.0; 6]));

    let statuses = each(&report["candidates"], "status").into_iter().counts();
    assert_eq!(statuses[&Value::from("stopped")], 1, "{outcome}");
    let runs = report["runs"].as_array().unwrap();
    let crash = runs.iter().find(|run| run["cause"] == "the job ended with status 3").unwrap();
    let log = format!("rankplan-tune/1/{}", crash["log"].as_str().unwrap());
    assert!(read(&rig, &log).contains("time: 9"));
    outcome.prints(&log).prints("no line of its output matches --metric");

    fs::write(rig.file("job.sh"), "#!/bin/bash\nmpiexec.mpich -n 48 ./app\n").unwrap();
    rig.shell("rankplan script --plan best.json --into job.sh").exits(0).says("2 ranks x 8 cores");
    rig.shell(report["command"].as_str().unwrap()).lists(&["time: 8"]);
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn equal_layouts_make_no_difference_and_each_run_has_its_preparation_and_its_input() {
    let rig = with_program(Rig::machine(GENOA), "rm prepared-4x2 || exit 1");
    let program = "[[ $OMPI_COMM_WORLD_RANK != 0 ]] || grep -q data || exit 1\n";
    fs::write(rig.file("app"), program.to_owned() + &read(&rig, "app")).unwrap();
    let job =
        format!("{TWO_LAYOUTS} --format json --prepare 'touch prepared-{{ranks}}x{{threads}}'");
    let outcome = rig.shell(&format!("(sleep 2; echo data) | {}", tune(&job))).exits(0);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(
        (&report["verdict"], &report["best"]),
        (&"no-difference".into(), &report["baseline"])
    );
    assert!(each(&report["runs"], "outcome").iter().all(|it| *it == "measured"), "{outcome}");
    let launches = read(&rig, "launches");
    assert_eq!(launches.lines().unique().sorted().collect_vec(), ["4x2 16-17", "4x2 6-7"]);
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn a_broken_baseline_a_budget_and_a_changed_program_each_end_a_tuning_in_their_way() {
    let rig = with_program(
        Rig::machine(GENOA).with(Mpi::Mpich4),
        "[[ -e mended ]] || exit 9; [[ ! -e hang ]] || (($(wc -l <launches) < 4)) || sleep 600",
    );
    let job = format!("{HYDRA} {TWO_LAYOUTS}");
    rig.shell(&tune(&job)).exits(1).says("status 9; see rankplan-tune/1/001.log");
    let short = tune(&format!("{job} --budget 0:03"));
    rig.shell(&format!("touch mended hang; {short}")).exits(0).prints("not finished");
    assert!(each(&report(&rig, 1)["runs"], "outcome").iter().all(|it| *it == "measured"));
    let again = format!("rm hang; echo >>app; {}", tune(&job));
    rig.shell(&again).exits(0).says("app has changed").prints("No difference");
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn a_tuning_goes_on_after_its_nodes_failed_but_not_with_another_standard_input() {
    let special = "(($(wc -l <launches) < 4)) || [[ -e mended ]] || exit 9";
    let rig = with_program(Rig::machine(GENOA).with(Mpi::Mpich4), special);
    let call = tune(&format!("{HYDRA} {TWO_LAYOUTS}"));
    rig.shell(&format!("echo a >a; {call} <a")).exits(1).says("the baseline does not run");
    rig.shell(&format!("echo b | {call}")).exits(1).says("standard input has changed");
    rig.shell(&format!("rm -r rankplan-tune/2; touch mended; {call} <a"))
        .exits(0)
        .says("after 3 runs, in rankplan-tune/1")
        .prints("-- bash app 4 2 <a\n");
    rig.shell("rankplan tune --topology genoa-2x24 --script - -- ./app <a")
        .exits(0)
        .prints(" <a\n");
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn the_candidates_take_the_users_mpirun_and_its_hosts_and_the_command_has_them_too() {
    let special = "[[ -v PMI_RANK ]] || exit 9; [[ $cpus != 6-7 ]] || time=4";
    let rig = with_program(Rig::cluster(&[GENOA]), special);
    let job = "--topology genoa-2x24 --baseline 'mpiexec.mpich -hosts node1 -n 4'";
    rig.shell(&tune(&format!("{job} {TWO_LAYOUTS}"))).exits(0).prints("Faster: #2 ran 1.25x");
    rig.shell(report(&rig, 1)["command"].as_str().unwrap()).lists(&["time: 4"]);
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn a_winner_that_may_have_given_up_is_doubted() {
    let rig = with_program(Rig::machine(GENOA).with(Mpi::Mpich4), "[[ $cpus == 6-7 ]] || sleep 2");
    let call = tune(&format!("{HYDRA} {TWO_LAYOUTS}")).replace("--metric 'time: (.*)'", "");
    rig.shell(&call).exits(0).prints("Faster: #1").prints("that it did all its work");
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_tuning_that_slurm_interrupts_goes_on_in_the_next_job() {
    let special = "[[ $cpus != 6-7 ]] || time=4
                   if (($(wc -l <launches) == 4)); then touch waiting; sleep 600; fi";
    let rig = with_program(Rig::slurm(&[("cpu", 2, GENOA)]), special);
    let job = TWO_LAYOUTS.replace("-n 4", "-N 2 -n 8");
    let commands = format!(
        "{}
         id=$(sbatch --parsable --output=first.out tune.sh)
         until [[ -e waiting || -z $(squeue --noheader) ]]; do sleep 0.1; done
         scancel $id
         while [[ -n $(squeue --noheader) ]]; do sleep 0.1; done
         submit tune.sh",
        tune(&format!("{job} -t 10 --script tune.sh"))
    );
    let outcome = rig.shell(&commands).exits(0).says("after 3 runs, in rankplan-tune/1");
    outcome.prints("Faster: #1 ran 1.25x as fast").prints("--map l3:4/0/0");
    let report = report(&rig, 1);
    let runs = each(&report["runs"], "outcome");
    assert!(runs.iter().all(|it| *it == "measured"), "{report}");
    assert_eq!(read(&rig, "launches").lines().count(), runs.len() + 1);

    fs::write(
        rig.file("job.sh"),
        "#!/bin/bash\n#SBATCH -N 2\n#SBATCH --exclusive\nsrun show-affinity\n",
    )
    .unwrap();
    let tuned = "rankplan script --plan rankplan-tune/1/plan.json --into job.sh; submit job.sh";
    let outcome = rig.shell(tuned).exits(0).prints("7 cpu2 6-7");
    assert!(!outcome.stderr.contains("login-node"), "{outcome}");
    let again =
        "salloc -N 2 --exclusive rankplan run --plan rankplan-tune/1/plan.json -- show-affinity";
    rig.shell(again).exits(0).prints("7 cpu2 6-7");
}
