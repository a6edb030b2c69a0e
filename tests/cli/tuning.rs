//! What `tune` would try, and the script that runs it. `tests/launchers` has real tunings.

use itertools::Itertools;
use serde_json::Value;

use crate::support::{GENOA, Sandbox, list, text};

fn flags(candidate: &Value) -> String {
    list(&candidate["flags"]).iter().map(text).join(" ")
}

fn candidates(sandbox: &Sandbox, job: &str) -> Vec<Value> {
    list(&sandbox.json(&format!("tune --list {job}"))["candidates"]).to_vec()
}

fn layouts(job: &str) -> Vec<String> {
    let all = candidates(&Sandbox::new(), job);
    all.iter().filter(|it| it["variation_of"].is_null()).map(flags).collect()
}

fn distinct(candidates: &[Value], field: &str) -> Vec<u64> {
    candidates.iter().map(|it| it[field].as_u64().unwrap()).sorted().dedup().collect()
}

#[test]
fn the_candidates_come_from_the_machine() {
    let offered = [
        (GENOA, "--ranks-per-node 6 -c 8"),
        (GENOA, "--ranks-per-node 24 -c 1"),
        (GENOA, "--map package:24/0 -c 1"),
        (GENOA, "--ranks-per-node 6 -c 8 --bind-threads close"),
        (GENOA, "--ranks-per-node 1 -c 48 --mem-bind interleave"),
        (GENOA, "--preload"),
        ("--topology genoa-2x24 -n 16", "-c fill"),
        ("--topology genoa-2x24 -n 16", "-c 3"),
        ("--topology genoa-2x24 -c 3", "--ranks-per-node 16"),
        ("--topology archer2", "--ranks-per-node 16 -c 8"),
        ("--topology aurora", "--ranks-per-node 12 -c 8 --ranks-per-gpu 1 --gpu-tiles"),
        ("--topology polaris", "--ranks-per-node 64 -c 1 --use-hwthreads"),
        ("--topology frontier --gpus-per-rank 1", "--ranks-per-node 16 -c 3 --ranks-per-gpu 2"),
    ];
    for (job, offered) in offered.into_iter().into_group_map() {
        let all = candidates(&Sandbox::new(), job).iter().map(flags).collect_vec();
        assert!(offered.iter().all(|it| all.contains(&it.to_string())), "{job}: {all:#?}");
        assert!(all.iter().all_unique(), "{job}: {all:#?}");
    }
}

#[test]
fn a_candidates_flags_plan_as_it_is_listed() {
    let sandbox = Sandbox::new();
    for job in ["--topology frontier -N 2", "--topology genoa-2x24 -N 3 -n 34 --reserve l3:1"] {
        for candidate in candidates(&sandbox, job).iter().filter(|it| it["variation_of"].is_null())
        {
            let plan = sandbox.json(&format!("plan {job} {}", flags(candidate)));
            let planned = [&plan["rank_count"], &plan["node_count"]];
            assert_eq!(planned, [&candidate["ranks"], &candidate["nodes"]], "{candidate}");
        }
    }
}

#[test]
fn what_the_user_fixed_stays_fixed() {
    let sandbox = Sandbox::new();
    let fixed = [
        ("--topology genoa-2x24 -N 3 -n 34", "ranks", 34),
        ("--topology genoa-2x24 -n 100", "nodes", 3),
        ("--topology genoa-2x24 --map l3:3/3/2", "ranks_per_node", 16),
        ("--topology polaris -c 4", "threads", 4),
        ("--topology polaris --cpus-per-task 4", "threads", 4),
        ("--topology polaris --ranks-per-gpu 2", "ranks", 8),
        ("--topology polaris --gpus-per-rank 1 --framework pytorch", "ranks", 4),
        ("--topology polaris -- torchrun --nproc-per-node 4 train.py", "ranks", 4),
        ("--topology genoa-2x24 -- gmx_mpi mdrun -ntomp 4", "threads", 4),
        ("--topology genoa-2x24 -- simpleFoam -parallel", "threads", 1),
        ("--topology genoa-2x24 -- env A=b OMP_NUM_THREADS=3 ./app", "threads", 3),
    ];
    for (job, field, value) in fixed {
        let all = candidates(&sandbox, job);
        assert!(all.len() > 2, "{job}");
        assert_eq!(distinct(&all, field), [value], "{job}");
    }
    assert_eq!(layouts("--topology genoa-2x24 --rank-cpus 0-2:8-10"), [""]);
    assert!(!layouts("--topology polaris --threads-per-core 1").concat().contains("hwthreads"));
    let set = format!("{GENOA} --preload --mem-bind preferred --bind-threads spread");
    assert!(candidates(&sandbox, &set).iter().all(|it| it["variation_of"].is_null()));
}

#[test]
fn the_users_variables_fix_the_threads_and_their_pinning() {
    let sandbox = Sandbox::new().variable("OMP_NUM_THREADS", "4").variable("OMP_PLACES", "cores");
    let all = candidates(&sandbox, GENOA);
    assert_eq!(distinct(&all, "threads"), [4]);
    assert!(!all.iter().map(flags).join(" ").contains("--bind-threads"));
    assert_eq!(
        sandbox.fixes(&format!("tune --list {GENOA}"), "assumed"),
        ["unset OMP_NUM_THREADS"]
    );
}

#[test]
fn a_program_that_does_not_join_its_ranks_gets_one() {
    let sandbox = Sandbox::new();
    let all = candidates(&sandbox, &format!("{GENOA} -- gmx mdrun"));
    assert_eq!([distinct(&all, "ranks"), distinct(&all, "threads")], [vec![1], vec![1, 24, 48]]);
    assert!(all.iter().all(|it| flags(it).contains("--ranks-per-node 1")), "{all:#?}");
    assert_eq!(
        distinct(&candidates(&sandbox, &format!("{GENOA} -n 2 -- gmx mdrun")), "ranks"),
        [2]
    );
}

#[test]
fn a_candidate_with_an_error_is_not_run() {
    let sandbox = Sandbox::new().file("in.lj", "processors 2 3 2\nrun 1\n");
    let refusals = [
        ("-n 16 --split l3 --mpi openmpi@4.1.4", "split-overlap", vec![16]),
        ("--batch-size 8", "batch-too-small", vec![1, 2, 6]),
        ("-- lmp -sf omp -pk omp {threads} -in in.lj", "program-refuses", vec![12]),
    ];
    for (job, code, ranks) in refusals {
        let report = sandbox.json(&format!("tune --list {GENOA} {job}"));
        let codes = list(&report["refused"]).iter().map(|it| text(&it["finding"]["code"]));
        assert_eq!(codes.dedup().collect_vec(), [code], "{job}");
        assert_eq!(distinct(list(&report["candidates"]), "ranks"), ranks, "{job}");
    }
    assert_eq!(sandbox.run(&format!("tune --list {GENOA} -n 16 --batch-size 8")).status, 1);
}

#[test]
fn an_input_that_the_preparation_rewrites_refuses_nothing() {
    let sandbox = Sandbox::new().file("system/decomposeParDict", "numberOfSubdomains 48;\n");
    let sandbox = (0..48).fold(sandbox, |it, rank| it.file(&format!("processor{rank}/x"), ""));
    let ranks = |flags| {
        distinct(
            &candidates(&sandbox, &format!("{GENOA} {flags} -- simpleFoam -parallel")),
            "ranks",
        )
    };
    assert_eq!(ranks(""), [48]);
    assert_eq!(ranks("--prepare './decompose {ranks}'"), [24, 36, 48]);
}

#[test]
fn a_launcher_before_the_program_is_the_baseline() {
    let sandbox = Sandbox::new();
    for line in [
        "mpirun -np 4096 --bind-to core -x A=b",
        "env A=1 srun -N 9 --cpu-bind=cores",
        "mpiexec.hydra -ppn 2 -genv A b",
        "mpirun",
    ] {
        let report = sandbox.json(&format!("tune --list {GENOA} -- {line} ./app -n 3 x"));
        assert_eq!(report["baseline"]["idea"], line, "{report}");
    }
    sandbox.refuses(&format!("tune --list {GENOA} -- mpirun -np 1 a : -np 1 b"), &["--baseline"]);
    sandbox.refuses("tune --baseline mpirun -- mpirun ./app", &["drop one"]);
}

#[test]
fn the_batch_script_repeats_the_call_with_a_budget_inside_its_time() {
    let sandbox = Sandbox::new();
    let call = r#"--metric 't=(\S+)$' --prepare 'rm "$(x)"; y' --maximize --strict"#;
    let job = format!("{GENOA} -N 2 {call} -t 30 --setup 'module load app'");
    assert_eq!(
        sandbox.run(&format!("tune {job} --script t.sh -- ./app '$a b' {{ranks}}")).status,
        0
    );
    let script = std::fs::read_to_string(sandbox.path("t.sh")).unwrap();
    let (top, command) = script.split_once("\nexec ").unwrap();
    assert!(
        ["--time=00:30:00", "--nodes=2", "\nmodule load app\n"].iter().all(|it| top.contains(it))
    );
    let expected = format!(
        r#"tune {GENOA} -N 2 --budget 0:28:30 --metric 't=(\S+)$' --prepare 'rm "$(x)"; y' --maximize --strict -- ./app '$a b' {{ranks}}"#
    );
    assert_eq!(
        shlex::split(&command.replace("\\\n", "")).unwrap()[1..],
        shlex::split(&expected).unwrap()
    );
    assert_eq!(sandbox.run(&format!("check {GENOA} t.sh")).status, 0);
}

#[test]
fn the_batch_script_asks_for_the_nodes_of_the_users_line() {
    let sandbox = Sandbox::new();
    for (line, nodes) in [("-- srun -N 3", 3), ("-- srun -n 96", 2), ("-N 4 -- srun -N 3", 4)] {
        assert_eq!(sandbox.run(&format!("tune {GENOA} --script t.sh {line} ./app")).status, 0);
        let script = std::fs::read_to_string(sandbox.path("t.sh")).unwrap();
        assert!(script.contains(&format!("--nodes={nodes}\n")), "{script}");
    }
}

#[test]
fn a_wrong_call_names_its_fault() {
    let sandbox = Sandbox::new();
    sandbox.refuses("tune", &["PROGRAM"]);
    sandbox.refuses("tune ./app", &["after `--`"]);
    sandbox.refuses("tune --budget 1h -- ./app", &["Slurm time"]);
    sandbox.refuses("tune --metric '(' -- ./app", &["--metric"]);
    sandbox.refuses("tune --maximize -- ./app", &["--metric"]);
    sandbox.refuses("tune --copies 2 -- ./app", &["is for one MPI job"]);
    sandbox.refuses("tune -t 30 -- ./app", &["--script"]);
    sandbox.refuses("tune --baseline 'srun \"' -- ./app", &["quote"]);
    sandbox.refuses(&format!("tune {GENOA} -- srun -n 2 ./app"), &["one allocation", "--script"]);
}
