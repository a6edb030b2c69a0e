//! `--grid` and `--traffic`: the order, what is said of it, and its way into scripts.

use std::fs;

use itertools::{Itertools, iproduct};
use rankplan_model::cpuset::CpuSet;
use rankplan_testing::shuffled;
use serde_json::Value;

use crate::support::{GENOA, Sandbox, list, text};

const CUBE: &str = "--topology genoa-2x24 -c 1 --grid 8x6x4";

/// The neighbours in a grid of 8 x 6 x 4, numbered with the last direction fastest.
fn cube_links() -> Vec<(usize, usize)> {
    let links = iproduct!(0..192, [(24, 8), (4, 6), (1, 4)]);
    let inner = links.filter(|&(rank, (stride, length))| rank / stride % length + 1 < length);
    inner.map(|(rank, (stride, _))| (rank, rank + stride)).collect()
}

/// The same with the ranks shuffled, and 1,000 bytes on each link.
fn with_matrix() -> Sandbox {
    let ranks = shuffled(192);
    let lines = cube_links().into_iter().map(|(a, b)| format!("{},{},1000\n", ranks[a], ranks[b]));
    Sandbox::new().file("t.csv", format!("from,to,bytes\n{}", lines.format("")))
}

/// The node and the CPUs of each rank.
fn seats(sandbox: &Sandbox, line: &str) -> Vec<(String, String)> {
    let [nodes, cpus] = ["node", "cpus"].map(|name| sandbox.column(line, name));
    nodes.split(' ').map(str::to_owned).zip(cpus.split(' ').map(str::to_owned)).collect()
}

fn amount(report: &Value, order: &str, row: &str) -> f64 {
    report["traffic"][order][row]["amount"].as_f64().unwrap()
}

#[test]
fn the_reported_traffic_is_what_the_listed_bindings_give() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&format!("plan {CUBE}"));
    for (order, flag) in [("before", "--keep-order"), ("after", "")] {
        let seats = seats(&sandbox, &format!("plan {CUBE} {flag}"));
        let home =
            |rank: usize, cores| (&seats[rank].0, seats[rank].1.parse::<u32>().unwrap() / cores);
        for (row, cores) in [("inside_l3", 8), ("inside_numa", 24), ("inside_node", 48)] {
            let inside =
                cube_links().into_iter().filter(|&(a, b)| home(a, cores) == home(b, cores));
            assert_eq!(amount(&report, order, row), inside.count() as f64, "{order} {row}");
        }
        let between = cube_links().into_iter().filter(|&(a, b)| seats[a].0 != seats[b].0);
        let by_node = between.flat_map(|(a, b)| [&seats[a].0, &seats[b].0]).counts();
        assert_eq!(amount(&report, order, "busiest_node"), *by_node.values().max().unwrap() as f64);
    }
    assert_eq!(["before", "after"].map(|it| amount(&report, it, "between_nodes")), [72.0, 56.0]);
    assert_eq!(report["traffic"]["total"], cube_links().len() as f64);
}

#[test]
fn every_domain_keeps_the_ranks_that_the_plan_gave_it() {
    let sandbox = Sandbox::new();
    let job = format!("plan {GENOA} --map l3:3/3/2 -c fill");
    let (plain, ordered) = (
        seats(&sandbox, &format!("{job} -n 105")),
        seats(&sandbox, &format!("{job} --grid 7x5x3")),
    );
    assert_ne!(ordered, plain);
    assert_eq!(ordered.iter().sorted().collect_vec(), plain.iter().sorted().collect_vec());
    assert_eq!(ordered, seats(&sandbox, &format!("{job} --grid 7x5x3")));
}

#[test]
fn fortran_order_periods_and_weights_change_what_is_kept_together() {
    let between = |grid: &str| {
        let report = Sandbox::new().json(&format!("plan {GENOA} --ranks-per-node 8 --grid {grid}"));
        ["before", "after"].map(|order| amount(&report, order, "between_nodes"))
    };
    assert_eq!(between("2x8"), [8.0, 2.0]);
    assert_eq!(between("2x8:fortran"), [2.0, 2.0]);
    assert_eq!(between("2x8:periodic=0,1"), [8.0, 4.0]);
    assert_eq!(between("2x8:weights=1,5"), [8.0, 8.0]);
}

#[test]
fn a_matrix_is_ordered_as_well_as_its_grid_and_a_saved_plan_needs_no_file() {
    let (sandbox, job) = (with_matrix(), format!("plan {GENOA} -c 1 --traffic t.csv"));
    assert_eq!(amount(&sandbox.json(&job), "after", "between_nodes"), 56_000.0);
    let ordered = seats(&sandbox, &format!("{job} --save p.json"));
    sandbox.run(&format!("plan {GENOA} -c 1 -n 192 --save plain.json"));
    assert_eq!(seats(&sandbox, "plan --plan plain.json --traffic t.csv"), ordered);
    fs::remove_file(sandbox.path("t.csv")).unwrap();
    assert_eq!(seats(&sandbox, "plan --plan p.json"), ordered);
}

#[test]
fn ranks_keep_their_programs() {
    let job = format!("plan {GENOA} --program '-n 24 -c 4' --program '-n 24 -c 2'");
    let (sandbox, ordered) = (Sandbox::new(), format!("{job} --grid 4x12"));
    assert_ne!(seats(&sandbox, &ordered), seats(&sandbox, &job));
    let cores = |job| {
        let cores = |cpus: &str| cpus.parse::<CpuSet>().unwrap().len();
        seats(&sandbox, job).iter().map(|(_, cpus)| cores(cpus)).collect_vec()
    };
    assert_eq!(cores(&ordered), [[4; 24], [2; 24]].concat());
}

#[test]
fn a_rank_keeps_a_size_that_was_chosen_by_hand() {
    let job = format!("plan {GENOA} -N 2 --rank-cpus 0-4:8:9:10 --grid 2x4:weights=9,1");
    let seats = seats(&Sandbox::new(), &job);
    assert_eq!(seats.iter().positions(|(_, cpus)| cpus == "0-4").collect_vec(), [0, 4]);
    assert_eq!(seats[1].0, seats[5].0);
}

#[test]
fn an_order_inside_each_node_needs_nothing_of_the_launcher() {
    let job = format!("script {GENOA} -c 1 --grid 2x6x8:weights=0.1,9,1");
    for launcher in ["srun --mpi mpich", "srun --mpi cray-mpich", "pals", "jsrun", "flux"] {
        let script = Sandbox::new().run(&format!("{job} --launcher {launcher} -- ./app"));
        let is_plain = !script.stdout.contains("arbitrary") && !script.stdout.contains("REORDER");
        assert!(script.status == 0 && is_plain && script.stdout.contains("taskset"), "{script:?}");
    }
}

#[test]
fn no_split_is_predicted_for_an_mpi_that_does_not_learn_the_nodes() {
    let (sandbox, job) = (Sandbox::new(), format!("{CUBE} --mpi mpich"));
    assert_eq!(sandbox.verdict(&format!("plan {job}")), "warning[launcher-limit]");
    assert_eq!(sandbox.verdict(&format!("plan {job} --split l3")), "error[split-degenerate]");
    assert_eq!(sandbox.verdict(&format!("plan {job} --split l3 --keep-order")), "");
    assert!(list(&sandbox.json(&format!("plan {job}"))["splits"]).is_empty());
    assert!(list(&sandbox.json(&format!("splits {job}"))["ranks"]).is_empty());
}

#[test]
fn where_a_program_picks_its_gpu_by_local_rank_a_node_keeps_its_order() {
    let job = "plan --topology frontier --gpus-per-rank 1 --grid 2x4:weights=9,1";
    let follows = |job: &str| {
        let gpus = |flag| Sandbox::new().column(&format!("{job} {flag}"), "gpus");
        gpus("") == gpus("--keep-order")
    };
    assert!(!follows(job));
    assert!(follows(&format!("{job} --visible-gpus all")));
    assert!(follows(&format!("{job} --order gpu")));

    let sandbox = Sandbox::new();
    sandbox.run(&format!("{job} --save p.json"));
    let refused = sandbox.run("script --plan p.json --framework horovod -A a -t 5 -- ./app");
    assert!(refused.status == 1 && refused.stderr.contains("the wrong ones"), "{refused:?}");
}

#[test]
fn traffic_of_another_job_is_refused_with_its_place() {
    let sandbox =
        Sandbox::new().file("t.csv", "from,to,bytes\n0,1,5\n1,8,5\n").file("bad.csv", "0,1,-5\n");
    for (job, phrase) in [
        ("-n 8 --traffic t.csv", "t.csv:3: rank 8 is outside the job, which has 8 ranks"),
        ("--traffic bad.csv", "bad.csv:1: the number of bytes, -5, is negative"),
        ("-N 2 --ranks-per-node 4 --grid 3x3", "--grid 3x3 has 9 ranks, but the job has 8"),
        ("--grid 3x3 --traffic t.csv", "--traffic"),
        ("--grid 3x3 --copies 2", "cannot be put in order"),
    ] {
        sandbox.refuses(&format!("plan {GENOA} {job}"), &[phrase]);
    }
    assert_eq!(
        sandbox.verdict(&format!("plan {GENOA} -n 48 --traffic t.csv")),
        "warning[traffic-mismatch]"
    );
}

#[test]
fn no_fix_changes_the_number_of_ranks() {
    let job = format!("plan {GENOA} --map l3:3/3/2 --traffic t.csv");
    let fixes = with_matrix().fixes(&job, "idle-cores");
    assert!(!fixes.is_empty() && fixes.iter().all(|fix| fix.starts_with("192 ranks")), "{fixes:?}");
}

#[test]
fn check_tells_the_traffic_of_the_launch_that_it_fits() {
    let script = "#!/bin/bash\n#SBATCH -N4 --ntasks-per-node=48 --exclusive\nsrun -N1 -n1 ./mesh\n";
    let launches = |line: &str| {
        let sandbox = Sandbox::new().file("job.sh", format!("{script}{line}\n"));
        list(&sandbox.json(&format!("check job.sh {GENOA} --grid 8x6x4"))["launches"]).to_vec()
    };
    let [mesh, solver] = &launches("srun --distribution=cyclic ./solve")[..] else { panic!() };
    assert!(mesh["traffic"].is_null());
    assert_eq!(solver["traffic"]["applied"], false);
    // Dealt in turn to four nodes, only the 3 x 48 links in the last direction cross.
    assert_eq!(["before", "after"].map(|it| amount(solver, it, "between_nodes")), [144.0, 56.0]);
    assert!(launches("MPICH_RANK_REORDER_METHOD=3 srun ./solve")[1]["traffic"].is_null());
}

#[test]
fn check_finds_in_a_written_script_the_traffic_that_was_planned() {
    let sandbox = with_matrix();
    let job = format!("{GENOA} -c 1 --traffic t.csv");
    let planned = sandbox.json(&format!("plan {job}"));
    for launcher in ["--launcher srun", "--mpi openmpi@5.0.8", "--mpi intel --launcher mpirun"] {
        let written =
            sandbox.run(&format!("script {job} {launcher} --header sbatch -o job.sh -- ./app"));
        assert_eq!(written.status, 0, "{written:?}");
        let mpi = launcher
            .strip_prefix("--mpi ")
            .map(|it| format!("--mpi {}", it.split(' ').next().unwrap()));
        let checked = sandbox
            .json(&format!("check job.sh {GENOA} --traffic t.csv {}", mpi.unwrap_or_default()));
        assert_eq!(
            checked["launches"][0]["traffic"]["before"], planned["traffic"]["after"],
            "{launcher}"
        );
    }
}

#[test]
fn cray_mpich_gets_the_order_from_a_file_while_its_tasks_stay_in_sequence() {
    let print =
        "echo \"$* method=$MPICH_RANK_REORDER_METHOD\"; /bin/cat \"$MPICH_RANK_REORDER_FILE\"";
    for (launcher, command) in [("srun", "srun"), ("pals", "mpiexec")] {
        let sandbox = Sandbox::new().tool(command, print);
        let job =
            format!("{CUBE} --mpi cray-mpich --launcher {launcher} --launcher-path bin/{command}");
        let shown = sandbox.shell(&format!(
            "rankplan script {job} --header none -o job.sh -- ./app 2>/dev/null
             bash job.sh"
        ));
        let (line, file) = shown.stdout.split_once('\n').unwrap();
        assert!(line.ends_with("./app method=3") && !line.contains("arbitrary"), "{shown:?}");

        let seats = seats(&sandbox, &format!("plan {job}"));
        for (node, ranks) in file.lines().enumerate() {
            for (cpu, rank) in ranks.split(',').enumerate() {
                assert_eq!(
                    seats[rank.parse::<usize>().unwrap()],
                    (node.to_string(), cpu.to_string())
                );
            }
        }
        assert_eq!(file.split([',', '\n']).filter(|it| !it.is_empty()).count(), 192);
        let names = fs::read_dir(sandbox.path("")).unwrap().map(|it| it.unwrap().file_name());
        assert!(!{ names }.any(|name| name.to_string_lossy().starts_with("rank-order")));
    }
}

#[test]
fn a_launcher_that_cannot_take_the_order_or_would_spoil_it_says_so() {
    let said = |flags: &str| Sandbox::new().run(&format!("script {CUBE} {flags} -- ./app"));
    for launcher in ["--launcher jsrun", "--launcher pals --mpi mpich"] {
        let refused = said(launcher);
        assert!(refused.status == 1 && refused.stderr.contains("in this order"), "{refused:?}");
        assert_eq!(said(&format!("{launcher} --keep-order")).status, 0);
    }
    for (flags, status, phrase) in [
        (
            "--launcher srun --mpi mpich",
            0,
            "srun tells MPICH that ranks of one node are on different ones",
        ),
        ("--launcher mpirun --mpi mpich -w n[1-4]", 0, "Hydra tells MPICH"),
        ("--launcher mpirun --mpi mpich --header sbatch", 1, "Hydra hangs"),
    ] {
        let said = said(flags);
        assert!(said.status == status && said.stderr.contains(phrase), "{said:?}");
    }
    assert_eq!(said("--launcher srun --mpi openmpi").stderr, "");
    assert_eq!(said("--launcher mpirun --mpi intel --header sbatch").stderr, "");
}

#[test]
fn check_knows_that_hydra_hangs_under_slurm_on_a_list_that_comes_back_to_a_host() {
    let verdict = |launch: &str| {
        let script = format!(
            "#!/bin/bash\n#SBATCH -N2 --exclusive\nscontrol show hostnames >once\ncat once once >twice\n{launch} ./app\n"
        );
        Sandbox::new().file("job.sh", script).verdict(&format!("check job.sh {GENOA} --mpi mpich"))
    };
    assert!(verdict("mpiexec -f twice -n 4").contains("error[launcher-refuses]"));
    for harmless in
        ["mpiexec -f twice -n 2", "mpiexec -f once -n 4", "mpiexec -launcher ssh -f twice -n 4"]
    {
        assert!(!verdict(harmless).contains("error"), "{harmless}");
    }
}

#[test]
fn tune_measures_the_order_against_the_plain_one() {
    let report = Sandbox::new().json(&format!("tune --list {CUBE} -N 4 -- ./app"));
    let candidates = list(&report["candidates"]);
    let ideas = candidates
        .iter()
        .map(|it| (text(&it["idea"]), list(&it["flags"]).iter().map(text).join(" ")));
    let expected = [("plain order", "--keep-order".into()), ("neighbours together", String::new())];
    assert_eq!(ideas.take(2).collect_vec(), expected);
    assert!(candidates.iter().all(|it| it["ranks"] == 192));
}

#[test]
fn the_report_has_a_table_and_a_picture() {
    let sandbox = Sandbox::new()
        .file("t.csv", (0..8).map(|it| format!("{it},{},4096\n", (it + 4) % 8)).join(""));
    let shown =
        ["--ranks-per-node 12 --grid 4x12", "--ranks-per-node 2 --traffic t.csv"].map(|job| {
            let report = sandbox.run(&format!("plan {GENOA} {job}")).stdout;
            let svg = sandbox.run(&format!("plan {GENOA} {job} --format svg")).stdout;
            assert!(svg.contains(">In plain order<") && svg.contains(">In this plan<"));
            report[report.find("│ Traffic").unwrap()..report.find("To start it").unwrap()]
                .to_owned()
        });
    insta::assert_snapshot!(shown.join(""));
}
