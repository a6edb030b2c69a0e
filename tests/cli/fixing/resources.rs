//! A job that lacks something is offered that first, and no more than it needs.

use itertools::Itertools;

use super::support::{Offer, offers, offers_in};
use crate::support::Sandbox;

pub const SITE: &str = r#"
slurm = "24.05"
plugin-options = []
[partitions.short]
topology = "genoa-2x24"
default = true
max-time = "1:00:00"
max-nodes = 4
memory = "100G"
refuses = true
[partitions.long]
topology = "genoa-2x24"
[partitions.gpu]
topology = "perlmutter-gpu"
"#;
const OPEN_MPI: &str = "--topology genoa-2x24 --mpi openmpi@4.1";

/// `lines` have `;` between them, and `@` at the start for `#SBATCH`.
pub fn script(lines: &str) -> String {
    let line =
        |line: &str| line.strip_prefix('@').map_or(line.into(), |it| format!("#SBATCH {it}"));
    format!("#!/bin/bash\n{}\n", lines.split(" ; ").map(line).join("\n"))
}

pub fn at_site(flags: &str, lines: &str, code: &str) -> Vec<Offer> {
    let sandbox = Sandbox::new().file("site.toml", SITE);
    offers_in(sandbox, &format!("--site site.toml {flags}"), &script(lines), code)
}

/// Each of `expected` is a whole script, after `safe: ` if its fix is.
#[track_caller]
pub fn assert_offers(offers: &[Offer], expected: &[&str]) {
    let read =
        |it: &&str| it.strip_prefix("safe: ").map_or((false, script(it)), |it| (true, script(it)));
    let offered = offers.iter().map(|offer| (offer.is_safe, offer.script.clone())).collect_vec();
    assert_eq!(offered, expected.iter().map(read).collect_vec());
}

/// Frontier grants whole nodes, so the step fits. Where nodes are shared, it does not.
#[test]
fn useless_fix_shrinks_the_job() {
    let lines = "@-N 1 ; srun -n 42 ./app";
    let sandbox = Sandbox::new().file("job.sh", script(lines));
    assert!(!sandbox.verdict("check --topology frontier job.sh").contains("launcher-refuses"));
    assert_offers(
        &at_site("", lines, "launcher-refuses"),
        &["@-N 1 ; @-n 42 ; srun -n 42 ./app", "@-N 1 ; @--exclusive ; srun -n 42 ./app"],
    );
}

#[test]
fn harmful_fix_drops_shell_syntax() {
    assert_offers(
        &at_site("", "@-N 1 ; @-n 6 ; srun -n 8 ./app > run.log & ; wait", "launcher-refuses"),
        &[
            "@-N 1 ; @-n 8 ; srun -n 8 ./app > run.log & ; wait",
            "@-N 1 ; @-n 6 ; @--exclusive ; srun -n 8 ./app > run.log & ; wait",
            "@-N 1 ; @-n 6 ; srun -n 6 ./app > run.log & ; wait",
        ],
    );
}

/// With 16 slots on a node, Open MPI 4 would put all 8 ranks on the first.
#[test]
fn pbs_slot_fix_ignores_header() {
    let old = script("#PBS -l nodes=4 ; mpirun -np 8 --map-by socket:pe=8 ./sim");
    assert_offers(
        &offers(OPEN_MPI, &old, "launcher-refuses")[..1],
        &["#PBS -l nodes=4:ppn=16 ; mpirun -np 8 --map-by ppr:2:node:pe=8 ./sim"],
    );
}

#[test]
fn finding_points_into_function() {
    let start = r#"@-N 1 ; @--exclusive ; run() { time "$@"; } ; outer() { run "$@"; }"#;
    for call in ["run", "outer"] {
        let lines = format!("{start} ; {call} srun -n 99 ./app");
        let sandbox = Sandbox::new().file("job.sh", script(&lines));
        let finding = sandbox.finding("check --topology genoa-2x24 job.sh", "launcher-refuses");
        assert_eq!((&finding["line"], &finding["origin"]), (&6.into(), &().into()));
        let offered = offers("--topology genoa-2x24", &script(&lines), "launcher-refuses");
        assert_offers(&offered, &[&lines.replace("-N 1", "-N 3")]);
    }
    let lines = format!("{start} ; run srun -n 60 ./app");
    let offered = at_site("", &lines, "launcher-refuses");
    assert_offers(&offered, &[&lines.replace("-N 1", "-N 2"), &lines.replace("60", "48")]);
}

#[test]
fn the_first_fix_asks_for_what_a_step_lacks() {
    for (old, new, launch) in [
        ("@-N 2", "@-N 2 ; @--ntasks-per-node=8 ; @-c 4", "srun -n 16 -c 4 ./app"),
        ("@--ntasks=4", "@--ntasks=4 ; @--cpus-per-task=8", "srun -c 8 ./app"),
        ("@-n 4 ; @--mem=1G", "@-n 4 ; @--mem=8192M", "srun --mem=8G ./app"),
        ("@-p gpu ; @--gres=gpu:1", "@-p gpu ; @--gres=gpu:2", "srun -n 1 --gres=gpu:2 ./app"),
        ("@-N 2 ; @--exclusive", "@-N 3 ; @--exclusive", "srun -N 3 -n 144 ./app"),
    ] {
        let offered = at_site("", &format!("{old} ; {launch}"), "launcher-refuses");
        assert_offers(&offered[..1], &[&format!("{new} ; {launch}")]);
    }
}

#[test]
fn every_scheduler_is_asked_in_its_own_terms() {
    for (flags, old, new, launch) in [
        (OPEN_MPI, "#PBS -l nodes=2:ppn=2", "#PBS -l nodes=2:ppn=4", "mpirun -np 8 ./a"),
        (
            OPEN_MPI,
            "#PBS -l select=2:ncpus=4:mpiprocs=4",
            "#PBS -l select=2:ncpus=8:mpiprocs=8",
            "mpirun -np 16 ./a",
        ),
        (OPEN_MPI, "#$ -pe mpi 4", "#$ -pe mpi 16", "mpirun -np 16 ./a"),
        ("--topology polaris", "#PBS -l select=1", "#PBS -l select=2", "mpiexec -n 8 --ppn 4 ./a"),
        ("--topology lassen", "#BSUB -nnodes 1", "#BSUB -nnodes 2", "jsrun -n 8 -g 1 -c 10 ./a"),
        ("--topology genoa-2x24", "#flux: -N 1", "#flux: -N 2", "flux run -N 2 -n 96 ./a"),
    ] {
        let offered = offers(flags, &script(&format!("{old} ; {launch}")), "launcher-refuses");
        assert_offers(&offered[..1], &[&format!("{new} ; {launch}")]);
    }
}

#[test]
fn hydras_crowded_ranks_are_offered_their_cpus() {
    let offered = at_site("--mpi mpich@4.2", "@-n 4 ; mpiexec -n 16 ./app", "shared-cores");
    assert_offers(&offered[..1], &["@-n 16 ; mpiexec -n 16 ./app"]);
}

#[test]
fn slots_are_safe_to_ask_for_where_nothing_else_changes() {
    for (header, other, is_safe) in [
        ("@--exclusive", "true", true),
        ("@-t 5", "true", false),
        ("@--exclusive", "echo $SLURM_NTASKS", false),
        ("@--exclusive", "srun ./other", false),
    ] {
        let lines = format!("@-N 1 ; @-n 4 ; {header} ; {other} ; mpirun -np 48 ./app");
        let first = at_site("--mpi openmpi@4.1", &lines, "launcher-refuses").remove(0);
        assert_eq!(first.script, script(&lines.replace("-n 4 ", "-n 48 ")));
        assert_eq!(first.is_safe, is_safe, "{lines}");
    }
}

#[test]
fn eight_ranks_on_frontier_get_seven_cores_and_no_second_node() {
    for (lines, code) in [
        ("@-N 1 ; srun -n 8 -c 8 ./app", "launcher-refuses"),
        ("@-N 1 ; @-n 8 ; @-c 8 ; srun ./app", "job-refused"),
        ("@-N 1 ; @--ntasks-per-node=8 ; @-c 8 ; srun ./app", "job-refused"),
    ] {
        let offered = offers("--topology frontier", &script(lines), code);
        assert!(offered.iter().any(|it| it.script == script(&lines.replace("-c 8", "-c 7"))));
        assert!(offered.iter().all(|it| it.script.contains("-N 1")), "{offered:?}");
    }
}

#[test]
fn two_nodes_never_become_sixteen() {
    assert_offers(
        &at_site("", "@-N 2 ; @-p long ; @--exclusive ; srun -n 768 ./app", "launcher-refuses"),
        &["@-N 2 ; @-p long ; @--exclusive ; srun -n 96 ./app"],
    );
    assert_offers(
        &at_site("", "@-N 2 ; @-p long ; @-n 768 ; srun ./app", "job-refused"),
        &["@-N 2 ; @-p long ; @-n 96 ; srun ./app"],
    );
}

#[test]
fn a_job_that_is_refused_is_offered_the_nearest_that_is_not() {
    for (old, new) in [
        ("@-t 5:00:00", &["@-t 5:00:00 ; @-p long", "@-t 01:00:00"][..]),
        (
            "@-N 1 ; @--ntasks-per-node=96",
            &["@-N 2 ; @--ntasks-per-node=48", "@-N 1 ; @--ntasks-per-node=48"],
        ),
        ("@--gres=gpu:1", &["@--gres=gpu:1 ; @--partition=gpu"]),
        ("@--mem=1G ; @--mem-per-cpu=1G", &["@--mem=1G", "@--mem-per-cpu=1G"]),
    ] {
        let with_launch = |header: &&str| format!("{header} ; srun ./app");
        let new = new.iter().map(with_launch).collect_vec();
        let offered = at_site("", &with_launch(&old), "job-refused");
        assert_offers(&offered, &new.iter().map(String::as_str).collect_vec());
    }
}

#[test]
fn a_centres_limit_is_met_by_its_queue_or_qos() {
    let old = "@-N 1 ; @-A x ; @-t 40:00:00 ; @-p standard ; @-q standard ; srun ./app";
    assert_offers(
        &offers("--topology archer2", &script(old), "job-refused"),
        &[&old.replace("-q standard", "-q long"), &old.replace("40:00:00", "1-00:00:00")],
    );
    let old = "#PBS -l select=2 ; #PBS -q prod ; #PBS -l walltime=0:30:00 ; mpiexec -n 2 ./app";
    let offered = offers("--topology polaris", &script(old), "job-refused");
    assert_offers(&offered, &[&old.replace("prod", "debug")]);
}

#[test]
fn torchrun_is_offered_one_task_on_each_node() {
    let launch = "srun torchrun --nnodes=2 --nproc-per-node=4 --rdzv-backend c10d \
                  --rdzv-endpoint head:1 train.py";
    let lines = |tasks| format!("@-N 2 ; @-p gpu ; {tasks} ; @--gpus-per-node=4 ; {launch}");
    assert_offers(
        &at_site("", &lines("@--ntasks-per-node=4 ; @-c 8"), "rendezvous-fails"),
        &[&lines("@--ntasks-per-node=1 ; @-c 32")],
    );
}
