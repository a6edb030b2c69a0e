//! `--fix` on random scripts. What they start is seen by running them in bash, with launchers that
//! only print their programs.

use std::cell::Cell;
use std::fs;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::support::{Sandbox, list, text};

const SURROUNDINGS: &[&str] = &[
    "--topology 'pack:2 [numa] l3:2 core:8 pu:1' --mpi openmpi@4.1.4",
    "--topology 'pack:2 [numa] l3:2 core:8 pu:2' --mpi openmpi@5.0.11 --slurm 22.05",
    "--topology 'pack:2 [numa] l3:2 core:8 pu:1' --mpi mpich@4.2 --slurm 24.11",
    "--topology genoa-2x24 --mpi openmpi@4.1.4 --split l3",
];
/// `RANKS` and `CORES` become numbers.
const SIZES: &[&str] = &[
    "#SBATCH -N 2\n#SBATCH --ntasks-per-node=RANKS\n#SBATCH --cpus-per-task=CORES",
    "#SBATCH -N1 -n RANKS -c CORES # by hand",
    "#SBATCH --nodes=1 --exclusive\n#SBATCH --ntasks RANKS",
    "#SBATCH --nodes = 1\n#SBATCH --ntasks=RANKS\n#SBATCH --cpus-per-tsk=CORES",
    "#PBS -l select=1:ncpus=32:mpiprocs=RANKS",
];
const BEFORE: &[&str] = &[
    "#SBATCH --time=2hours",
    "#SBATCH --export=none",
    "module load tools # the site's",
    "#SBATCH --job-name=late",
    "export OMP_PROC_BIND=true",
    "./prepare \"$THREADS\"",
];
const THREADS: &[&str] = &[
    "",
    "export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK",
    "export OMP_NUM_THREADS=$THREADS",
    "OMP_NUM_THREADS='CORES'; export OMP_NUM_THREADS",
    "export OMP_NUM_THREADS=16",
];
const LAUNCHERS: &[&str] = &[
    "srun",
    "srun -n $NP",
    "srun -np \"$NP\"",
    "srun --cpus-per-task=1 --cpu-bind=coers",
    "srun -n 24",
    "srun $OPTIONS",
    "mpirun",
    "mpirun -np ${NP}",
    "mpirun -np $NP \\\n    --bind-to core \\\n   ",
    "mpirun --map-by sockett",
    "mpirun -np 24 --map-by core",
    "mpirun --map-by slot:pe=3 -np 2 ./app first : -np 2",
    "mpiexec –n $NP",
];
const ARGUMENTS: &[&str] = &[
    "-n 4",
    "--bind-to core",
    "\"$INPUT\"",
    "*.dat",
    "-t $OMP_NUM_THREADS",
    "'$literal' \"a  b\"",
    "run_$SLURM_JOB_ID",
    "$NP",
];
/// `LINE` becomes the launch line.
const SETTINGS: &[&str] = &[
    "LINE",
    "LINE > out.log 2>&1 # the run\ncat out.log",
    "time LINE | cat",
    "LINE > out.log &\nwait; cat out.log",
    "for turn in 1 2; do\n\tLINE $turn\ndone",
    "for turn in 1 2; do LINE $turn > out.$turn & done\nwait; cat out.1 out.2",
    "step() { \"$@\" || exit; }\nstep LINE",
    "step() {\n  LINE \"$@\"\n}\nstep one; step two",
    "true && LINE; echo done",
    "if [ -d . ]; then LINE; fi",
];

fn scripts() -> impl Strategy<Value = String> {
    let launch = (select(LAUNCHERS), subsequence(ARGUMENTS, 0..4), select(SETTINGS)).prop_map(
        |(launcher, arguments, setting)| {
            setting.replace("LINE", &format!("{launcher} ./app {}", arguments.join(" ")))
        },
    );
    let parts = (select(SIZES), subsequence(BEFORE, 0..3), select(THREADS));
    let shape = select(&[(4, 8), (8, 4), (2, 8), (8, 3), (16, 2)][..]);
    (parts, shape, prop::collection::vec(launch, 1..3), select(&["\n", ""][..])).prop_map(
        |((size, before, threads), (ranks, cores), launches, end)| {
            let (before, launches) = (before.join("\n"), launches.join("\n"));
            format!(
                "#!/bin/bash\n{size}\n{before}\nNP=RANKS THREADS=CORES OPTIONS='--ntaks=2 -l'\n\
                 ./prepare $THREADS\n{threads}\n{launches}{end}"
            )
            .replace("RANKS", &ranks.to_string())
            .replace("CORES", &cores.to_string())
        },
    )
}

/// The arguments of each program that bash starts for `job.sh`.
fn started(sandbox: &Sandbox) -> String {
    let variables = "INPUT='in put' SLURM_JOB_ID=77 SLURM_CPUS_PER_TASK=5 PATH=$own:$PATH";
    let output = sandbox.shell(&format!("bash -n job.sh && {variables} bash job.sh 2> /dev/null"));
    assert_eq!(output.status, 0, "{output:?}");
    output.stdout
}

fn faults(report: &Value) -> Vec<String> {
    let faults = list(&report["findings"]).iter().filter(|it| it["severity"] != "note");
    faults.map(|it| format!("{}[{}]", text(&it["severity"]), text(&it["code"]))).collect()
}

/// Whether the script was changed.
fn assert_fix_does_no_harm(surroundings: &str, script: &str) -> bool {
    let launcher = r#"for word; do
        case $word in ./app) on=1;; :) on=;; esac; [ -z "$on" ] || echo "<$word>"
    done"#;
    let sandbox = ["srun", "mpirun", "mpiexec"]
        .iter()
        .fold(Sandbox::new(), |it, name| it.tool(name, launcher));
    let sandbox = sandbox.tool("../prepare", r#"echo "prepare $*""#).tool("module", ":");
    let sandbox = sandbox.file("job.sh", script).file("a.dat", "");
    let (line, saved) = (format!("check {surroundings} job.sh"), || {
        fs::read_to_string(sandbox.path("job.sh")).unwrap()
    });
    let (before, programs) = (sandbox.json(&line), started(&sandbox));
    let after = sandbox.json(&format!("{line} --fix"));
    let fixed = saved();
    if fixed == script {
        return false;
    }

    assert_eq!(started(&sandbox), programs, "{fixed}");
    let (old, new) = (faults(&before), faults(&after));
    let counts = old.iter().counts();
    let is_old = |(fault, count)| counts.get(fault).is_some_and(|&old| old >= count);
    assert!(new.iter().counts().into_iter().all(is_old), "{new:?}\n{fixed}");
    for (old, new) in list(&before["launches"]).iter().zip(list(&after["launches"])) {
        for key in ["rank_count", "node_count"] {
            assert!(old[key].is_null() || old[key] == new[key], "{key}\n{fixed}");
        }
    }
    let again = sandbox.json(&format!("{line} --fix"));
    assert_eq!((saved(), &again["findings"]), (fixed, &after["findings"]));
    true
}

#[test]
fn a_fixed_script_starts_the_same_programs_with_no_new_fault_and_stays_as_it_is() {
    let config = Config {
        cases: 30,
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        ..Config::default()
    };
    // PROPTEST_CASES and PROPTEST_RNG_SEED give a longer run.
    let config =
        proptest::test_runner::contextualize_config(Config { max_shrink_iters: 30, ..config });
    let (cases, changed) = (config.cases, Cell::new(0));
    let result =
        TestRunner::new(config).run(&(select(SURROUNDINGS), scripts()), |(flags, script)| {
            changed.set(changed.get() + u32::from(assert_fix_does_no_harm(flags, &script)));
            Ok(())
        });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    println!("{} of {cases} scripts were changed", changed.get());
    assert!(3 * changed.get() > cases);
}
