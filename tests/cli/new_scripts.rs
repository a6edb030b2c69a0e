//! What `script` writes is short, takes the user's own lines, and follows the job's size or stops.

use std::fs;

use crate::support::{GENOA, Sandbox, builtin_xml};

const ARCHER2: &str = "--topology archer2 -N 4 --ranks-per-node 16";

fn written(sandbox: &Sandbox, job: &str) -> String {
    let output = sandbox.run(&format!("script -o job.sh {job}"));
    assert_eq!(output.status, 0, "{job}: {}", output.stderr);
    fs::read_to_string(sandbox.path("job.sh")).unwrap()
}

/// Its srun prints its own arguments.
fn with_srun() -> Sandbox {
    Sandbox::new().tool("srun", "echo \"$OMP_NUM_THREADS\" \"$@\"")
}

#[test]
fn a_centres_script_is_short_and_passes_check_without_a_program() {
    let sandbox = Sandbox::new();
    let script = written(&sandbox, ARCHER2);
    assert!(script.lines().count() <= 20, "{script}");
    assert!(script.contains("\nexport OMP_NUM_THREADS=8\n"), "{script}");
    let report = sandbox.json("check --strict --topology archer2 job.sh");
    assert_eq!(report["partial"], false, "{report}");
    assert_eq!(report["launches"][0]["rank_count"], 64);
}

#[test]
fn a_script_without_a_program_starts_its_arguments_with_the_plans_threads() {
    let sandbox = with_srun();
    written(&sandbox, ARCHER2);
    let started = sandbox.shell("PATH=$PWD/bin:$PATH OMP_NUM_THREADS=3 ./job.sh ./app input");
    assert!(started.stdout.starts_with("8 ") && started.stdout.ends_with(" ./app input\n"));
    let bare = sandbox.shell("PATH=$PWD/bin:$PATH ./job.sh");
    assert!(bare.status == 1 && bare.stdout.contains("missing program"), "{bare:?}");
}

#[test]
fn whoever_may_read_a_script_may_run_it() {
    let write = format!("rankplan script {GENOA} -n 1 2>/dev/null");
    let modes = Sandbox::new().shell(&format!(
        "umask 027; touch old log; chmod 600 old; {write} -o new; {write} -o old; {write} -o log >log
         stat -c %a new old log"
    ));
    assert_eq!(modes.stdout, "750\n700\n640\n");
}

#[test]
fn the_sites_set_up_lines_and_then_the_users_come_before_the_plans_variables() {
    let site = "slurm = '24.11'\n[partitions.a]\ntopology = 'genoa-2x24'\nsetup = ['echo site']";
    let sandbox = with_srun().file("site.toml", site);
    let setup = "--setup 'export OMP_NUM_THREADS=1' --setup 'echo $((1 + 2))'";
    written(&sandbox, &format!("--site site.toml -n 6 {setup} -- ./app '$HOME; x'"));
    let output = sandbox.shell("PATH=$PWD/bin:$PATH ./job.sh").stdout;
    assert!(output.starts_with("site\n3\n8 ") && output.ends_with(" $HOME; x\n"), "{output}");
}

#[test]
fn a_script_follows_the_number_of_nodes_that_it_is_submitted_with() {
    let sandbox = Sandbox::new().file("gpus.xml", builtin_xml("lumi-g"));
    let (sbatch, qsub) = ("sbatch -N NODES", "qsub -l select=NODES:ncpus=48:mpiprocs=16");
    for (place, shape, header, submit) in [
        ("--topology genoa-2x24 --launcher srun", "-ppn 6", "sbatch", sbatch),
        ("--topology genoa-2x24 --launcher srun", "--map l3:3/3/2 -c fill", "sbatch", sbatch),
        ("--topology genoa-2x24 --mpi openmpi@4.1", "-ppn 6", "sbatch", sbatch),
        ("--topology genoa-2x24 --mpi openmpi@5", "--map l3:3/3/2", "sbatch", sbatch),
        ("--topology genoa-2x24 --mpi mpich", "--map l3:3/3/2", "pbs", qsub),
        ("--topology genoa-2x24 --launcher pals", "-ppn 16", "pbs", qsub),
        ("--topology gpus.xml --launcher srun", "--gpus-per-rank 1", "sbatch", sbatch),
    ] {
        for (planned, given) in [(1, 3), (4, 1)] {
            written(&sandbox, &format!("{place} {shape} -N {planned} --header {header} -- ./app"));
            let submit = submit.replace("NODES", &given.to_string());
            for column in ["node", "cpus", "gpus"] {
                assert_eq!(
                    sandbox.column(&format!("check {place} -- {submit} job.sh"), column),
                    sandbox.column(&format!("plan {place} {shape} -N {given}"), column),
                    "{place} {shape}: {planned} nodes as {given}"
                );
            }
        }
    }
}

#[test]
fn the_world_of_a_training_job_grows_with_its_nodes() {
    let sandbox = Sandbox::new()
        .tool("srun", "echo \"$WORLD_SIZE $MASTER_ADDR\"")
        .tool("scontrol", "printf 'n7\\nn8\\nn9\\n'");
    written(&sandbox, "--topology lumi-g -N 1 -- torchrun --nproc-per-node gpu train.py");
    let started = sandbox.shell("PATH=$PWD/bin:$PATH SLURM_JOB_NUM_NODES=3 ./job.sh");
    assert_eq!(started.stdout, "24 n7\n");
}

#[test]
fn a_script_that_cannot_follow_stops_before_its_launch() {
    let sandbox = with_srun().file("in.lj", "processors 4 3 1\nrun 1\n");
    for (job, reason) in [
        ("-n 19 --map l3:3/3/2 -- ./app", "its nodes differ"),
        ("-w a,b -ppn 6 -- ./app", "its hosts are named"),
        ("-N 2 -ppn 4 --batch-size 64 -- ./app", "the number of ranks"),
        ("-N 2 -ppn 6 -- lmp -in in.lj", "the number of ranks"),
        ("--program '-n 6 -c 8' --program '-n 6 -c 8' -- ./a : ./b", "since its"),
    ] {
        written(&sandbox, &format!("{GENOA} --launcher srun {job}"));
        let on = |nodes| {
            sandbox.shell(&format!("PATH=$PWD/bin:$PATH SLURM_JOB_NUM_NODES={nodes} ./job.sh"))
        };
        assert_eq!(on(2).status, 0, "{job}");
        let stopped = on(3);
        assert_eq!((stopped.status, stopped.stdout.lines().count()), (1, 1), "{job}: {stopped:?}");
        assert!(stopped.stdout.contains("exactly 2 nodes") && stopped.stdout.contains(reason));
    }
}

#[test]
fn a_program_stays_on_its_line_unless_the_launcher_would_misread_it() {
    let sandbox = Sandbox::new();
    let job = format!("{GENOA} -n 6 --mpi openmpi@5 -- ./app");
    assert!(written(&sandbox, &format!("{job} -in 'a b'")).ends_with("./app -in 'a b'\n"));
    assert!(written(&sandbox, &format!("{job} --map-by x")).contains("exec -- ./app --map-by x"));
}

#[test]
fn nics_get_a_function_of_their_own_only_on_request() {
    let script = |flags: &str| {
        Sandbox::new().run(&format!("script -N 2 --gpus-per-rank 1 -t 5 {flags} -- ./app")).stdout
    };
    let plain = script("--topology frontier");
    assert!(plain.contains("--gpu-bind=closest") && !plain.contains("start_rank"), "{plain}");
    for flags in ["--topology frontier --bind-nics", "--topology lumi-g"] {
        assert!(script(flags).contains("export RANKPLAN_NICS="), "{flags}");
    }
}
