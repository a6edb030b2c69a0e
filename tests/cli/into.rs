//! `script --into` gives a script of the user's a plan, and changes nothing else.

use std::fs;

use crate::support::{GENOA, Sandbox, as_on_windows};

const HYBRID: &str = "#!/bin/bash
#SBATCH -N 1   # small
#SBATCH --ntasks-per-node=12
#SBATCH -c 4
#SBATCH -t 10

module load OpenMPI/4.1.4
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
srun mkdir -p /tmp/scratch
time mpirun -np $SLURM_NTASKS --report-bindings ./app \"$INPUT\" *.dat -n 12 > out.log 2>&1 &
wait
";

fn with_script(script: impl AsRef<[u8]>) -> Sandbox {
    Sandbox::new().file("job.sh", script)
}

fn content(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

/// Also asserts that `check` finds the plan in the last launch, and that a second run changes nothing.
#[track_caller]
fn apply(sandbox: &Sandbox, place: &str, job: &str) -> String {
    let line = format!("script {place} {job} --into job.sh");
    let output = sandbox.run(&line);
    assert_eq!((output.status, output.stdout.as_str()), (0, ""), "{line}: {}", output.stderr);
    let script = content(sandbox, "job.sh");
    for column in ["node", "cpus"] {
        let planned = sandbox.column(&format!("plan {place} {job}"), column);
        let found = sandbox.column(&format!("check {place} job.sh"), column);
        assert!(found.ends_with(&planned), "{line}: {found}\n{script}");
    }
    assert!(sandbox.run(&line).stderr.contains("job.sh already starts"), "{line}: {script}");
    assert_eq!(content(sandbox, "job.sh"), script);
    script
}

#[track_caller]
fn assert_refused(script: &str, job: &str, cause: &str) {
    let sandbox = with_script(script);
    sandbox.refuses(&format!("script {job} --into job.sh"), &["is left as it is", cause]);
    assert_eq!(content(&sandbox, "job.sh"), script);
}

fn batch(body: &str) -> String {
    format!("#!/bin/bash\n#SBATCH -N 1 --exclusive\n{body}\n")
}

#[test]
fn only_the_size_and_the_binding_change_and_variables_stay() {
    let expected = HYBRID
        .replace("-N 1 ", "-N 2 ")
        .replace("node=12", "node=6")
        .replace("-c 4", "-c 8")
        .replace("--report-bindings", "--report-bindings --map-by slot:pe=8");
    assert_eq!(apply(&with_script(HYBRID), GENOA, "-N 2 -ppn 6"), expected);
}

#[test]
fn a_file_keeps_its_line_endings_and_its_other_bytes() {
    let clean = apply(&with_script(batch("srun ./app")), GENOA, "--map l3:3/3/2 -c fill");
    let saved = |text: &str| [as_on_windows(text).as_bytes(), b"# caf\xe9"].concat();
    let sandbox = with_script(saved(&batch("srun ./app")));
    let output = sandbox.run(&format!("script {GENOA} --map l3:3/3/2 -c fill --into job.sh"));
    assert_eq!(fs::read(sandbox.path("job.sh")).unwrap(), saved(&clean), "{}", output.stderr);
}

#[test]
fn a_script_keeps_its_mode_and_its_links_or_is_left_for_a_copy() {
    let sandbox = with_script(HYBRID);
    let into = format!("rankplan script {GENOA} -ppn 6 2>/dev/null --into");
    let after = sandbox.shell(&format!(
        "umask 022; chmod 640 job.sh; ln job.sh hard; ln -s job.sh soft; cp job.sh old
         {into} job.sh -o copy; cmp job.sh old; {into} - <job.sh >piped; {into} soft
         cmp job.sh copy; cmp hard copy; cmp piped copy; readlink soft; stat -c %a job.sh copy"
    ));
    assert_eq!(after.stdout, "job.sh\n640\n755\n");
}

#[test]
fn the_nodes_the_partition_and_the_mpi_are_the_scripts_unless_flags_name_others() {
    let script =
        "#!/bin/bash\n#SBATCH -N 3 -p standard-g -A a -t 5 --gpus-per-node=8\nsrun ./app\n";
    let sandbox = with_script(script);
    let said = sandbox.run("script --site lumi --gpus-per-rank 1 -t 20 --into job.sh").stderr;
    assert!(said.contains("now starts 24 ranks x 7 cores on 3 nodes"), "{said}");
    assert!(content(&sandbox, "job.sh").contains("-N 3 -p standard-g -A a -t 00:20:00 "));
    for (module, option) in [("mpich/4.0.2", " -bind-to "), ("openmpi/5.0.11", " --map-by ")] {
        let sandbox = with_script(batch(&format!("module load {module}\nmpiexec ./app")));
        assert!(apply(&sandbox, GENOA, "-n 6").contains(option), "{module}");
    }
}

#[test]
fn a_saved_plan_and_a_job_file_are_applied_as_their_flags_are() {
    let expected = apply(&with_script(HYBRID), GENOA, "-N 2 -ppn 6");
    let job = "topology = 'genoa-2x24'\nnodes = 2\nranks-per-node = 6\n";
    let sandbox = with_script(HYBRID).file("job.toml", job);
    sandbox.run("plan --job job.toml --save plan.json");
    for job in ["--job job.toml", "--plan plan.json"] {
        assert_eq!(sandbox.run(&format!("script {job} --into job.sh -o -")).stdout, expected);
    }
}

#[test]
fn a_header_that_the_scheduler_refuses_is_mended() {
    let script = "#!/bin/bash\n#SBATCH -N 1 --ntasks-per-node=64 -c 8\nsrun ./app\n";
    assert!(apply(&with_script(script), GENOA, "-n 6").contains("--ntasks-per-node=6 -c 8\n"));
}

#[test]
fn one_script_goes_through_masks_files_and_wrappers_and_back() {
    let uneven = ["-N 2 --map l3:3/3/2 -c fill", "-N 3 -n 34"];
    for launcher in
        ["srun", "module load OpenMPI/4.1.4\nmpirun", "module load mpich/4.0.2\nmpiexec"]
    {
        let body = format!("trap 'echo done' EXIT\n{launcher} -n 2 ./app 'a b' > log");
        let sandbox = with_script(batch(&body));
        for job in uneven {
            let script = apply(&sandbox, GENOA, job);
            assert!(script.ends_with(" ./app 'a b' > log\n"), "{script}");
            assert_eq!(script.matches("trap ").count(), 1, "{script}");
        }
        let script = apply(&sandbox, GENOA, "-N 2 -ppn 6");
        assert!(!script.contains("rank") && !script.contains("file"), "{script}");
    }
}

#[test]
fn a_script_that_rankplan_wrote_still_follows_its_job_or_stops() {
    let (sandbox, place) = (Sandbox::new(), format!("{GENOA} --mpi openmpi@5.0.11"));
    sandbox.run(&format!(
        "script {place} -N 2 -ppn 6 -t 5 -o job.sh --setup 'module load x' -- ./app"
    ));
    let first = content(&sandbox, "job.sh");
    assert_eq!(apply(&sandbox, &place, "-N 2 -ppn 6"), first);
    let smaller = apply(&sandbox, &place, "-N 2 -ppn 12");
    assert!(smaller.contains("# 24 ranks x 4 cores") && !smaller.contains("exactly"), "{smaller}");
    let larger_job = sandbox.json(&format!("check {place} -- sbatch -N 3 job.sh"));
    assert_eq!(larger_job["launches"][0]["rank_count"], 36);
    let short = apply(&sandbox, &place, "-n 19 --map l3:3/3/2");
    assert!(short.contains("exactly 2 nodes") && short.contains("\nmodule load x\n"), "{short}");
}

#[test]
fn gpus_get_a_wrapper_unless_the_script_picks_the_planned_ones() {
    let header = "#!/bin/bash\n#SBATCH -A a -t 5 -N 1\n";
    let job = "-N 2 --gpus-per-rank 1 --threads-per-core 1";
    for (machine, own, options, gpus) in [
        (
            "frontier",
            " --gpu-bind=closest",
            "-c 7 --gpus-per-task=1 --gpu-bind=closest ./app",
            "4 5 2 3 6 7 0 1",
        ),
        ("perlmutter-gpu", "", "-c 16 --hint=nomultithread --gpu-bind=none bash -c", "3 2 1 0"),
    ] {
        let sandbox = with_script(format!("{header}srun -n 4 -c 7 --gpus-per-task=1{own} ./app\n"));
        let place = format!("--topology {machine}");
        let script = apply(&sandbox, &place, job);
        assert!(script.contains(options), "{script}");
        assert_eq!(sandbox.column(&format!("check {place} job.sh"), "gpus"), [gpus; 2].join(" "));
    }
    let unread = format!("{header}srun -n 8 -c 7 ./select_gpu ./app\n");
    assert_refused(
        &unread,
        &format!("--topology frontier {job}"),
        "wrapper on line 3 cannot be read",
    );
}

#[test]
fn options_are_edited_where_a_variable_a_function_or_a_loop_has_them() {
    for (body, edited) in [
        ("RUN=\"srun -n 2 -c 2\"\n$RUN ./app", "RUN=\"srun -n 6 -c 8"),
        (
            "run() {\n\tsrun -n 2 ./app $1\n}\nrun a; run b",
            "{\n\texport OMP_NUM_THREADS=8\n\tsrun -n 6",
        ),
        ("for f in a b; do srun -n 2 ./app $f; done", "do OMP_NUM_THREADS=8 srun -n 6"),
        ("make &&\n  srun -n 2 ./app", "&&\n  OMP_NUM_THREADS=8 srun -n 6"),
        ("srun -n $((SLURM_NNODES*2)) ./app", "srun -n $((SLURM_NNODES*6))"),
    ] {
        let script = apply(&with_script(batch(body)), GENOA, "-n 6");
        assert!(script.contains(edited), "{script}");
    }
}

#[test]
fn the_scripts_own_counts_get_the_plans_numbers() {
    let script = "#!/bin/bash
#PBS -A a -q debug -l select=2,walltime=10:00,filesystems=home
NODES=$(wc -l < $PBS_NODEFILE)
PPN=4 # ranks on a node
DEPTH=8
THREADS=\"8\"
TOTAL=$(( NODES * PPN ))
echo \"$TOTAL ranks\"
mpiexec -n ${TOTAL} --ppn $PPN --depth=$DEPTH --cpu-bind depth --env OMP_NUM_THREADS=$THREADS ./app
";
    let edited = script.replace("=8", "=4").replace("\"8\"", "\"4\"").replace("PPN=4", "PPN=8");
    let job = "-N 2 -ppn 8 --threads-per-core 1";
    assert_eq!(apply(&with_script(script), "--topology polaris", job), edited);
}

#[test]
fn a_count_that_has_another_use_keeps_its_value() {
    for body in [
        "P=2\nsrun -n $P ./app --parts $P",
        "P=2\nsrun -n $P ./app > $P.log",
        "P=2\nsrun -n $P --chdir run$P ./app",
        "P=2\nDIR=run$P\ncd $DIR\nsrun -n $P ./app",
        "P=2\necho $P > parts\nsrun -n $P ./app",
        "export P=2\nsrun -n $P ./app",
    ] {
        let script = apply(&with_script(batch(body)), GENOA, "-n 6");
        assert!(script.contains("P=2\n") && script.contains("srun -n 6 "), "{script}");
    }
}

#[test]
fn pbs_scripts_and_scripts_without_a_header_get_no_needless_directive() {
    let header = "#!/bin/sh\n#PBS -A a -q debug -l select=1,walltime=10:00,filesystems=home\n";
    let body =
        "N=$(wc -l < $PBS_NODEFILE)\nmpiexec -n $((N*4)) --ppn 4 -d 8 --cpu-bind depth ./app\n";
    let job = "-N 2 -ppn 8 --threads-per-core 1";
    let edited = "N=$(wc -l < $PBS_NODEFILE)\nexport OMP_NUM_THREADS=4\n\
                  mpiexec -n $((N*8)) --ppn 8 -d 4 --cpu-bind depth ./app\n";
    assert_eq!(
        apply(&with_script(format!("{header}{body}")), "--topology polaris", job),
        header.replace("select=1", "select=2") + edited
    );
    assert_eq!(
        apply(&with_script("mpirun -np 2 ./app"), &format!("{GENOA} --mpi openmpi@4.1.4"), "-n 6"),
        "export OMP_NUM_THREADS=8\nmpirun -np 6 --map-by slot:pe=8 ./app"
    );
}

#[test]
fn a_line_is_chosen_among_several_and_the_others_keep_their_threads() {
    let script =
        batch("export OMP_NUM_THREADS=2\nsrun -n 2 -c 2 ./mesh\nsrun ./solve\nsrun ./post");
    assert_refused(&script, &format!("{GENOA} -n 6"), "lines 4, 5, 6; choose one with --line");
    assert_refused(&script, &format!("{GENOA} -n 6 --line 3"), "no launch starts on line 3");
    let sandbox = with_script(&script);
    let said = sandbox.run(&format!("script {GENOA} -n 6 --line 5 --into job.sh")).stderr;
    let edited = content(&sandbox, "job.sh");
    assert!(
        edited.contains("THREADS=2\nsrun -n 2 -c 2 ./mesh\nOMP_NUM_THREADS=8 srun "),
        "{edited}"
    );
    assert_eq!(said.matches("this launch now starts 6 ranks").count(), 1, "{said}");
}

#[test]
fn a_script_that_cannot_take_the_plan_is_left_and_the_cause_is_named() {
    for (body, flags, cause) in [
        ("./app", "", "no launch line"),
        ("aprun -n 2 ./app", "", "with aprun"),
        ("srun ./app", "--launcher mpirun", "keeps the launcher"),
        ("for n in 2 4; do srun -n $n ./app; done", "", "different options"),
        ("for n in 2 4; do srun -n 2 ./app $n & done; wait", "", "several jobs at once"),
        ("mpirun -np 1 ./a : -np 1 ./b", "", "several programs"),
        ("srun $FLAGS ./app", "", "cannot all be told"),
        ("srun taskset -c 0 ./app", "", "rank 0 gets CPUs 0, and not 0-7"),
        ("srun gmx_mpi mdrun -ntomp 4", "", "own flag gives it 4 threads"),
        ("srun -n 4 lmp -partition 2x2 -in x", "", "would fail"),
    ] {
        assert_refused(&batch(body), &format!("{GENOA} -n 6 {flags}"), cause);
    }
    assert_refused(&batch("srun ./app"), "-n 1", "give --topology or --site");
    let uneven = format!("{GENOA} --map l3:3/3/2 -c fill");
    assert_refused(&batch("srun ./app").replace("bash", "sh"), &uneven, "for another shell");
}
