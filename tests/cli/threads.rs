//! Threads, copies that nobody meant, and nodes with no launcher.

use itertools::Itertools;
use serde_json::json;

use crate::support::{Sandbox, list, text};

/// 16 cores, whose second threads are CPUs 16-31.
const CHECK: &str =
    "check --topology 'pack:2 [numa] core:8 pu:2(indexes=2*16:1*2)' --mpi openmpi@5 job.sh";
const FOUR_RANKS: &str = "#SBATCH -N1 -n4 -c8 --exclusive";

fn job(lines: &str) -> Sandbox {
    Sandbox::new().file("job.sh", format!("#!/bin/bash\n{lines}\n"))
}

/// The findings about threads, copies and idle nodes.
fn found(sandbox: &Sandbox) -> String {
    let is_ours = |label: &&str| {
        ["thread", "copies", "idle-nodes", "silently"].iter().any(|it| label.contains(it))
    };
    sandbox.verdict(CHECK).split(' ').filter(is_ours).join(" ")
}

fn expect(header: &str, cases: &[(&str, &str)]) {
    let each = cases
        .iter()
        .map(|&(lines, right)| (lines, right, found(&job(&format!("{header}\n{lines}")))));
    assert_eq!(each.filter(|(_, right, found)| right != found).collect_vec(), []);
}

/// Each edit of the first fix, as the lines then read.
fn first_fix(sandbox: &Sandbox, code: &str) -> String {
    text(&list(&sandbox.finding(CHECK, code)["fixes"])[0]["replacement"]).into()
}

#[test]
fn a_count_comes_from_lists_limits_and_libraries() {
    const MANY: &str = "warning[too-many-threads]";
    expect(
        FOUR_RANKS,
        &[
            ("OMP_NUM_THREADS=8 srun ./app", ""),
            ("OMP_NUM_THREADS=9 srun ./app", MANY),
            ("OMP_NUM_THREADS=4,4 srun ./app", MANY),
            ("OMP_NUM_THREADS=4,4 OMP_MAX_ACTIVE_LEVELS=1 srun ./app", ""),
            ("OMP_NUM_THREADS=64 OMP_THREAD_LIMIT=8 srun ./app", ""),
            ("OMP_NUM_THREADS=64 OMP_DYNAMIC=true srun ./app", ""),
            ("OMP_NUM_THREADS=$(cat count) srun ./app", ""),
            ("OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=9 srun ./app", MANY),
            ("OMP_NUM_THREADS=8 MKL_NUM_THREADS=8 srun ./app", ""),
            ("OMP_NUM_THREADS=9\nsrun ./app", "note[thread-setting]"),
            ("OMP_NUM_THREADS=0 srun ./app", "note[thread-setting]"),
            ("OMP_NUM_THREADS=99999999999 OMP_PLACES=cores srun ./app", MANY),
            ("OMP_NUM_THREADS=9 srun hostname", ""),
            ("srun --cpu-bind=none ./app", ""),
            ("srun --cpu-bind=none ./app_omp", MANY),
            ("srun --cpu-bind=none ./non_threaded", ""),
            ("srun --cpu-bind=none ./hybrid_pic", ""),
            ("OMP_PLACES=sockets srun --cpu-bind=none ./app", MANY),
        ],
    );
}

#[test]
fn a_rank_on_every_core_outweighs_variables_that_give_no_count() {
    expect(
        "#SBATCH -N1 -n16 --exclusive\nexport OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK",
        &[
            ("srun --cpu-bind=none ./app", "note[too-many-threads] note[thread-setting]"),
            ("srun --cpu-bind=none ./app_omp", "warning[too-many-threads] note[thread-setting]"),
            ("srun -n4 --cpu-bind=none ./app", "warning[too-many-threads] note[thread-setting]"),
        ],
    );
}

#[test]
fn a_pile_is_a_warning_only_under_every_runtime_that_the_program_may_have() {
    const PILED: &str = "warning[piled-threads]";
    expect(
        &format!("{FOUR_RANKS}\nexport OMP_NUM_THREADS=4"),
        &[
            ("OMP_PLACES=threads OMP_PROC_BIND=spread srun ./app", ""),
            ("OMP_PLACES=threads OMP_PROC_BIND=close srun ./app", PILED),
            ("OMP_PLACES=threads OMP_PROC_BIND=true srun ./app", "note[piled-threads]"),
            ("OMP_PLACES='cores(2)' srun ./app", PILED),
            ("OMP_PLACES=sockets OMP_PROC_BIND=primary srun ./app", ""),
            ("OMP_PLACES=cores OMP_PROC_BIND=false srun --cpu-bind=none ./app", ""),
            ("OMP_PLACES=cores OMP_NUM_THREADS=1 srun --cpu-bind=none ./app", PILED),
            ("OMP_PLACES=cores OMP_PROC_BIND=primary srun --cpu-bind=$BIND ./app", PILED),
            ("OMP_PLACES=cores srun --cpu-bind=$BIND ./app", ""),
            ("KMP_AFFINITY=compact srun ./app", PILED),
            ("KMP_AFFINITY=granularity=fine,compact,1,0 srun ./app", ""),
            ("KMP_AFFINITY=norespect,scatter srun ./app", PILED),
            ("OMP_PLACES='{0-3}' srun ./app", "warning[thread-setting]"),
            ("OMP_PLACES='{0}:4' srun ./app", "warning[thread-setting]"),
            ("GOMP_CPU_AFFINITY='0 1 40 41' srun -n1 ./app", "warning[thread-setting]"),
            ("GOMP_CPU_AFFINITY=0-3 mpirun -np 1 --bind-to core ./app", ""),
            ("srun --cpu-bind=none bash -c 'OMP_PLACES=\"{$((4 * SLURM_LOCALID))}:4\" ./app'", ""),
        ],
    );
}

#[test]
fn a_job_with_no_launcher_has_its_threads_judged() {
    expect(
        "#SBATCH -n1 -c8",
        &[
            ("export OMP_NUM_THREADS=8\n./app", ""),
            ("export OMP_NUM_THREADS=16\n./app\npython plot.py", "warning[too-many-threads]"),
            ("export OMP_NUM_THREADS=16\n/bin/hostname", ""),
            ("OMP_NUM_THREADS=4 OMP_PROC_BIND=master ./app", "warning[piled-threads]"),
        ],
    );
    expect(
        "#SBATCH -N1 -n1",
        &[
            ("OMP_NUM_THREADS=16 ./app", "note[too-many-threads]"),
            ("OMP_NUM_THREADS=64 ./app", "warning[too-many-threads]"),
        ],
    );
}

#[test]
fn one_thread_is_no_fault_in_a_scaling_study() {
    expect(
        FOUR_RANKS,
        &[
            ("OMP_NUM_THREADS=1 srun lmp -sf omp -in in.lj", "warning[too-few-threads]"),
            ("srun lmp -sf omp -in in.lj", "warning[too-few-threads]"),
            (
                "for n in 1 4; do OMP_NUM_THREADS=$n srun lmp -sf omp -in in.lj; done",
                "note[too-few-threads]",
            ),
            ("srun --cpu-bind=none gmx_mpi mdrun", ""),
        ],
    );
}

#[test]
fn a_finding_marks_its_variable_and_edits_the_line_or_the_value() {
    let sandbox = job("export OMP_NUM_THREADS=4\nmpirun -np 4 --bind-to core ./app > log");
    let finding = sandbox.finding(CHECK, "too-many-threads");
    assert_eq!((&finding["line"], &finding["origin"]["line"]), (&json!(3), &json!(2)));
    let edited = list(&finding["fixes"]).iter().filter_map(|fix| fix["replacement"].as_str());
    assert_eq!(
        edited.collect_vec(),
        ["mpirun -np 4 --map-by slot:pe=$OMP_NUM_THREADS ./app > log", "export OMP_NUM_THREADS=1"]
    );
    let sandbox = job(&format!(
        "{FOUR_RANKS}\nHOW=master\nOMP_NUM_THREADS=4 OMP_PROC_BIND=\"$HOW\" srun ./app"
    ));
    assert_eq!(
        first_fix(&sandbox, "piled-threads"),
        "OMP_NUM_THREADS=4 OMP_PROC_BIND=\"spread\" srun ./app"
    );
}

#[test]
fn json_has_the_threads_of_each_rank() {
    let threads = |lines| job(lines).json(CHECK)["launches"][0]["threads"].clone();
    assert_eq!(
        threads("MKL_NUM_THREADS=3 mpirun -np 4 --map-by slot:pe=2 ./app"),
        json!([{"nodes": "0", "local_ranks": "0-3", "count": 4, "source": "default", "library_count": 3}])
    );
    assert_eq!(
        threads("OMP_NUM_THREADS=2 OMP_PLACES=cores mpirun -np 2 --map-by slot:pe=4 ./app")[1],
        json!({"nodes": "0", "local_ranks": "1", "count": 2, "source": "OMP_NUM_THREADS", "pinned": [
            {"runtime": "gnu", "cpus": ["4,20", "5,21"]},
            {"runtime": "llvm", "cpus": ["4,20", "6,22"]},
        ]})
    );
}

#[test]
fn a_plan_is_judged_by_its_programs_own_count() {
    let verdict = |command: &str, threads| {
        let line =
            format!("{command} --topology genoa-2x24 -n 12 -c 4 -- gmx_mpi mdrun -ntomp {threads}");
        let output = Sandbox::new().run(&line);
        let shown = output.stdout + &output.stderr;
        ["too-many-threads", "too-few-threads"]
            .into_iter()
            .filter(|it| shown.contains(it))
            .join(" ")
    };
    for command in ["plan", "script"] {
        assert_eq!(
            [8, 4, 1].map(|it| verdict(command, it)),
            ["too-many-threads", "", "too-few-threads"]
        );
    }
}

#[test]
fn a_launch_sets_no_count_beside_the_flags_of_gromacs() {
    let sandbox = Sandbox::new();
    let sets_count = |program: &str| {
        let job = format!("--topology genoa-2x24 --mpi openmpi@5 -n 12 -c 4 -- {program}");
        let script = sandbox.run(&format!("script {job}"));
        assert!(!script.stderr.contains("warning"), "{program}: {}", script.stderr);
        let checked = sandbox
            .run(&format!("check --topology genoa-2x24 -- rankplan run -n 12 -c 4 -- {program}"));
        assert!(checked.stdout.contains("The job can run"), "{program}: {}", checked.stdout);
        ["export OMP_NUM_THREADS=4", "unset OMP_NUM_THREADS"].map(|it| script.stdout.contains(it))
    };
    assert_eq!(sets_count("gmx_mpi mdrun -ntomp 2"), [false, true]);
    assert_eq!(sets_count("gmx_mpi mdrun"), [true, false]);
    assert_eq!(sets_count("lmp -sf omp -in in.lj"), [true, false]);
}

#[test]
fn copies_are_unmeant_only_where_nothing_counts_them() {
    expect(
        "#SBATCH -N1 -c8 --exclusive",
        &[
            ("srun ./app", "warning[unmeant-copies]"),
            ("srun -n4 ./app", ""),
            ("srun -c32 ./app", ""),
            ("srun hostname", ""),
            ("srun bash -c './app $SLURM_PROCID'", ""),
            ("srun ./solver_mpi", ""),
            ("srun ./solver_nompi", "warning[unmeant-copies]"),
            ("srun ./compile", "warning[unmeant-copies]"),
            ("srun --mpi=pmix ./app", ""),
            ("srun python -m mpi4py fit.py", ""),
            ("srun pw.x -in scf.in", ""),
            ("srun simpleFoam", "warning[unmeant-copies]"),
        ],
    );
    expect(
        "#SBATCH -N2 -c8 --exclusive",
        &[
            ("srun ./app", "note[unmeant-copies]"),
            ("srun python fit.py", "warning[unmeant-copies]"),
        ],
    );
    let on_lumi = |size: &str| {
        let lines = format!("#SBATCH -A a -p standard {size}\nsrun python fit.py");
        job(&lines).finding("check --site lumi job.sh", "unmeant-copies")["severity"].clone()
    };
    assert_eq!(["-N1 -c8", "-c8"].map(on_lumi), ["note", "warning"]);
    expect(
        "#SBATCH --exclusive",
        &[
            ("#SBATCH -N2 -n2 --ntasks-per-node=4\nsrun ./app", "warning[silently-changed]"),
            ("#SBATCH -N2 -n7 --ntasks-per-node=4\nsrun ./app", ""),
            ("#SBATCH -N1 --ntasks-per-node=4\nsrun -n1 ./app", ""),
            ("#SBATCH -n4 --ntasks-per-node=16\nsrun ./app", ""),
            ("#SBATCH -N2 -n8\nsrun -n4 --ntasks-per-node=4 ./app", ""),
            (
                "#SBATCH -N1 -n4\nfor n in 1 2 4; do srun -n $n --ntasks-per-node=4 ./app; done",
                "note[silently-changed]",
            ),
            ("#SBATCH -N1 -n4\nsrun -n1 --ntasks-per-node=4 ./app", "warning[silently-changed]"),
        ],
    );
}

#[test]
fn one_process_on_several_nodes_is_a_warning_unless_it_may_reach_the_others() {
    const IDLE: &str = "warning[idle-nodes]";
    const MAYBE: &str = "note[idle-nodes]";
    expect(
        "#SBATCH -N4",
        &[
            ("echo on $SLURM_JOB_NODELIST\n./app\ncp out ~", IDLE),
            ("python train.py", IDLE),
            ("gmx mdrun\ngmx energy", IDLE),
            ("srun hostname\n./app", IDLE),
            ("mpirun -np 1 ./app", IDLE),
            ("mpirun -np 1 Rscript fit.R", ""),
            ("mpiexec -n 1 python pool.py", ""),
            ("srun -n1 python train.py", IDLE),
            ("./case.submit", MAYBE),
            ("./chapel_app -nl 4", MAYBE),
            ("srun -N1 -n1 ./prepare\nsrun ./app", ""),
            ("for n in 0 1 2 3; do srun -N1 -n1 -r$n ./app & done; wait", ""),
            ("./app --hosts $SLURM_JOB_NODELIST", MAYBE),
            ("ssh other ./app", MAYBE),
            ("snakemake --cores all", MAYBE),
            ("fluent 3d -t64", MAYBE),
            ("hostname", MAYBE),
            ("run_solver input", MAYBE),
            ("julia main.jl", MAYBE),
        ],
    );
    let driver = job("#SBATCH -N4\npython drive.py").file("drive.py", "os.system('srun ./app')\n");
    assert_eq!(found(&driver), MAYBE);
}
