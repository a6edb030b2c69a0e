//! `--copies`: what it means, what is found about it, and where it is refused.

use itertools::Itertools;

use crate::support::{GENOA, Sandbox, list, text};

fn sandbox() -> Sandbox {
    Sandbox::new().launcher("mpirun", "mpirun (Open MPI) 5.0.11")
}

/// The copies, the ranks of each, and the nodes.
fn size(sandbox: &Sandbox, job: &str) -> [u64; 3] {
    counts(&sandbox.json(&format!("plan {job}")))
}

fn counts(plan: &serde_json::Value) -> [u64; 3] {
    ["copies", "ranks_per_copy", "node_count"].map(|field| plan[field].as_u64().unwrap())
}

#[test]
fn a_copy_has_the_ranks_that_the_job_states_and_else_its_share() {
    for (job, expected) in [
        ("--copies 4", [4, 12, 1]),
        ("--copies 4 -c 2 -N 2", [4, 12, 2]),
        ("--copies 2 -w a,b,c", [2, 72, 3]),
        ("--copies 5 -n 16 -c 2", [5, 16, 5]),
        ("--copies 3 -n 32 -N 2", [3, 32, 2]),
        ("--copies 2 -n 72", [2, 72, 3]),
        ("--copies 4 -N 2 --ranks-per-node 3", [4, 6, 2]),
        ("--copies 3 -N 3 -n 8 --ranks-per-node 4", [3, 8, 3]),
        ("--copies 8 --map l3:2", [8, 12, 2]),
        ("--copies 2 -w a,b,c,d --ranks-per-node 3", [2, 6, 4]),
        ("--copies 3 --rank-cpus 0:1", [3, 2, 3]),
    ] {
        assert_eq!(size(&sandbox(), &format!("{GENOA} {job}")), expected, "{job}");
    }
    let torchrun = "--topology polaris --copies 4 -- torchrun --nproc-per-node 2";
    for (nodes, expected) in [("--standalone", [4, 2, 2]), ("--nnodes 2", [4, 4, 4])] {
        let plan = sandbox().run(&format!("plan --format json {torchrun} {nodes} train.py"));
        let report: serde_json::Value = serde_json::from_str(&plan.stdout).unwrap();
        assert_eq!((plan.status, counts(&report)), (0, expected), "{nodes}");
    }
    let in_job = sandbox().variable("SLURM_JOB_NODELIST", "n[1-2]").variable("SLURM_NTASKS", "24");
    assert_eq!(size(&in_job, &format!("{GENOA} --copies 4")), [4, 6, 2]);
}

#[test]
fn each_copy_has_its_own_part_of_every_mapped_domain_and_gpus_that_lie_together() {
    let column = |job: &str, name| sandbox().column(&format!("plan {job}"), name);
    let job = format!("{GENOA} --copies 2 --map package:1 -c 4");
    assert_eq!(column(&job, "cpus"), "0-3 24-27 8-11 32-35");
    assert_eq!([column(&job, "copy"), column(&job, "rank")], ["0 0 1 1", "0 1 0 1"]);
    assert_eq!(column("--topology frontier --copies 2 -n 2 --gpus-per-rank 1", "gpus"), "4 5 2 3");
    let sharing = "--topology polaris --ranks-per-gpu 2 -n 1 -N 1";
    assert_eq!(column(&format!("{sharing} --copies 4"), "gpus"), "3 2 1 0");
    assert_eq!(column(&format!("{sharing} --copies 8"), "gpus"), "3 3 2 2 1 1 0 0");
}

#[test]
fn copies_share_no_gpu_while_there_are_enough() {
    for (job, expected) in [
        ("lassen --copies 4 -n 1", "0 1 2 3"),
        ("polaris --copies 4 -n 1 -c fill", "3 2 1 0"),
        ("aurora --copies 3 -n 1 --map l3:1", "0 1 2"),
        ("lassen --copies 2 -n 3", "0 0 1 2 2 3"),
    ] {
        let gpus = sandbox().column(&format!("plan --topology {job} --ranks-per-gpu 2"), "gpus");
        assert_eq!(gpus, expected, "{job}");
    }
}

const START_SCRIPT: &str = "PATH=$PWD/bin:$PATH bash job.sh";

/// Writes job.sh for two copies, whose launcher runs `launch`.
fn with_script(setup: &str, launch: &str) -> Sandbox {
    let sandbox = Sandbox::new().tool("mpiexec", launch);
    let flags = "--copies 2 -n 1 --header none --mpi mpich --launcher mpirun";
    sandbox.run(&format!("script {GENOA} {flags} --setup '{setup}' -o job.sh -- ./app"));
    sandbox
}

#[test]
fn a_signal_for_the_users_own_trap_is_no_end_of_a_copy() {
    // The second signal comes when the script waits, since it has answered the first.
    let launch = "[ $RANKPLAN_COPY = 1 ] || { until [ -e done ]; do sleep 0.05; done; exit; }
        for n in 1 2; do kill -USR1 $PPID; until [ $(wc -l <got) = $n ]; do sleep 0.05; done; sleep 0.1; done
        : >done; exit 7";
    let output = with_script(r#": >got; trap "echo >>got" USR1"#, launch).shell(START_SCRIPT);
    assert_eq!((output.status, output.stdout.as_str()), (7, "error: copy 1 ended with status 7\n"));
}

#[test]
fn an_interrupted_script_waits_for_no_other_job_of_the_users() {
    // It ends with the sandbox.
    let setup = "set -e; (for _ in {1..200}; do sleep 0.1; test -e job.sh; done; : >outlived) &>/dev/null &";
    let sandbox = with_script(setup, "[ $RANKPLAN_COPY = 0 ] || kill -TERM $PPID; exec sleep 30");
    assert_eq!(sandbox.shell(START_SCRIPT).status, 143);
    assert!(!sandbox.path("outlived").exists());
}

#[test]
fn check_takes_a_launcher_that_is_a_shell_script_for_that_launcher() {
    let front =
        r#"if [ -n "$HOSTS" ]; then mpiexec.hydra -hosts $HOSTS "$@"; else mpiexec.hydra "$@"; fi"#;
    let sandbox = Sandbox::new().tool("mpirun", front);
    let flags = format!("{GENOA} --copies 2 -n 2 --mpi intel --launcher mpirun --header sbatch");
    let script = sandbox.run(&format!("script {flags} -- ./app")).stdout;
    let by_path =
        script.replace("  mpirun ", &format!("  {} ", sandbox.path("bin/mpirun").display()));
    assert_ne!(by_path, script);
    let sandbox = sandbox.file("name.sh", script).file("path.sh", by_path);
    let verdict = |file| sandbox.verdict(&format!("check {GENOA} --mpi intel {file}"));
    assert_eq!(verdict("path.sh"), verdict("name.sh"));
}

#[test]
fn launches_that_one_job_runs_in_a_row_do_not_collide() {
    for (launch, code) in [
        ("mpirun -np 2 ./app", "shared-cores"),
        ("torchrun --master_port 1234 t.py", "rendezvous-fails"),
    ] {
        for (commands, collides) in [
            ("(L; L) &", false),
            ("vmstat 5 & L; L", false),
            ("(L; L &) &", false),
            ("L & L", true),
            ("(L; L) & L &", true),
            ("(L & L) &", true),
        ] {
            let script = format!("#!/bin/bash\n{}\nwait\n", commands.replace('L', launch));
            let check = format!("check {GENOA} --mpi openmpi@4.1 job.sh");
            let verdict = Sandbox::new().file("job.sh", script).verdict(&check);
            assert_eq!(verdict.contains(code), collides, "{commands}: {verdict}");
        }
    }
}

#[test]
fn one_copy_is_the_job_itself_with_a_number() {
    let job = format!("{GENOA} -N 2 -n 7 -c 3");
    let [plain, one] = ["", "--copies 1"].map(|flag| {
        let script = sandbox().run(&format!("script {job} {flag} -- ./app")).stdout;
        let script = script.replace("export RANKPLAN_COPY=0\n", "").replace("-x RANKPLAN_COPY", "");
        (
            sandbox().column(&format!("plan {job} {flag}"), "cpus"),
            script.replace([' ', '\\', '\n'], ""),
        )
    });
    assert_eq!(plain, one);
    let dry = sandbox().run(&format!("run {job} -w a,b --copies 1 --dry-run -- ./app in.{{copy}}"));
    assert!(dry.stdout.contains("./app in.0") && dry.stdout.contains("RANKPLAN_COPY=0"));
}

#[test]
fn a_world_is_judged_by_itself_and_a_node_with_all_its_copies() {
    let codes = |job: &str| {
        let plan = sandbox().json(&format!("plan {GENOA} --copies 4 -n 12 {job}"));
        list(&plan["findings"]).iter().map(|it| text(&it["code"]).to_owned()).join(" ")
    };
    assert_eq!(codes("--batch-size 12"), "");
    assert_eq!(codes("--batch-size 8"), "batch-too-small");
    assert_eq!(codes("--memory-per-rank 100GiB"), "out-of-memory");
    assert_eq!(codes("-- lmp -in in.melt"), "shared-files");
    assert_eq!(codes("-- env -C run{copy} lmp -in in.melt"), "");
    let fixes = sandbox()
        .fixes(&format!("plan {GENOA} --copies 4 -n 12 --batch-size 8"), "batch-too-small");
    assert!(fixes.contains(&"use 8 ranks in each copy".to_owned()), "{fixes:?}");
}

#[test]
fn copies_that_do_not_fit_at_once_get_fixes_that_keep_their_ranks() {
    let fixes = sandbox().fixes(&format!("plan {GENOA} --copies 8 -N 1 -n 4 -c 2"), "does-not-fit");
    let fixes = fixes.iter().map(|fix| fix.split(',').next().unwrap()).collect_vec();
    let expected = [
        "8 copies of 4 ranks x 1 core",
        "8 copies of 4 ranks x 2 cores on 2 nodes",
        "run 6 copies at a time",
    ];
    assert_eq!(fixes, expected);
    let here = sandbox().run(&format!("run {GENOA} --dry-run --copies 5000 -n 1 -- ./app"));
    assert!(here.status == 1 && here.stderr.contains("error[does-not-fit]"), "{}", here.stderr);
}

#[test]
fn job_files_and_saved_plans_keep_the_copies() {
    let sandbox = sandbox().file("job.toml", "topology = 'genoa-2x24'\ncopies = 6\nranks = 16\n");
    sandbox.run("plan --job job.toml --save plan.json");
    assert_eq!(size(&sandbox, "--plan plan.json"), [6, 16, 2]);
    assert_eq!(sandbox.json("plan --plan plan.json")["format_version"], 3);
    sandbox.refuses("plan --plan plan.json --copies 3", &["--copies would change the binding"]);
    let saved = std::fs::read_to_string(sandbox.path("plan.json")).unwrap();
    for (old, new) in
        [(r#""copies": 6"#, r#""copies": 0"#), (r#""local_copy": 2"#, r#""local_copy": 1"#)]
    {
        std::fs::write(sandbox.path("edited.json"), saved.replace(old, new)).unwrap();
        sandbox.refuses("plan --plan edited.json", &["is damaged"]);
    }
}

#[test]
fn what_cannot_honour_copies_says_so() {
    let sandbox = sandbox().file("job.sh", "#!/bin/bash\nmpirun ./app\n");
    for command in ["rankfile", "splits", "scale", "script --into job.sh"] {
        sandbox.refuses(&format!("{command} {GENOA} --copies 2"), &["is for one MPI job"]);
    }
    sandbox.refuses(&format!("plan {GENOA} --copies 2 --program '-n 2'"), &["cannot repeat"]);
    let output = sandbox.run(&format!("script {GENOA} --copies 2 --launcher pals -- ./app"));
    assert!(
        output.status == 1 && output.stderr.contains("several copies at once"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_thousand_copies_are_as_short_as_a_few() {
    for shape in ["-n 6 -c 2", "-n 6 --ranks-per-node 4 -c 2", "-n 72"] {
        for command in ["plan", "script --launcher srun", "script --launcher mpirun"] {
            let output = sandbox().run(&format!("{command} {GENOA} --copies 1000 {shape}"));
            assert!(output.status == 0 && output.stdout.lines().count() < 120, "{}", output.stdout);
        }
    }
}

#[test]
fn check_finds_the_plans_binding_in_a_written_script_and_behind_run() {
    let sandbox = sandbox();
    let ways = [
        ("srun", "mpich"),
        ("mpirun", "openmpi@4.1"),
        ("mpirun", "openmpi@5"),
        ("mpirun", "mpich"),
        ("mpirun", "intel"),
    ];
    for shape in ["-n 6 --ranks-per-node 4 -c 2", "-n 4 -c 8 -N 3", "-N 1 -n 3"] {
        let job = format!("{GENOA} --copies 4 {shape}");
        let planned = sandbox.column(&format!("plan {job}"), "cpus");
        for (launcher, mpi) in ways {
            let flags = format!("--launcher {launcher} --mpi {mpi} --header sbatch");
            sandbox.run(&format!("script {job} {flags} -o job.sh -- ./app {{copy}}"));
            let check = format!("check {GENOA} --mpi {mpi} job.sh");
            assert_eq!(sandbox.column(&check, "cpus"), planned, "{job} {flags}");
            let report =
                sandbox.run(&format!("{check} --quiet --ignore version-dependent,assumed"));
            assert_eq!(report.stdout, "", "{job} {flags}");
        }
    }
    let script = "#!/bin/bash\n#SBATCH -N2 -n24 -c4\nrankplan run --copies $1 -- ./app {copy}\n";
    let with = |copies: &str| {
        sandbox.shell(&format!(
            "printf %s '{}' >run.sh; rankplan check {GENOA} run.sh",
            script.replace("$1", copies)
        ))
    };
    assert!(
        with("4").stdout.contains("4 copies of 6 ranks x 4 cores on 2 nodes"),
        "{}",
        with("4").stdout
    );
    assert!(with("40 -n 4").stdout.contains("error[does-not-fit]"), "{}", with("40 -n 4").stdout);
}
