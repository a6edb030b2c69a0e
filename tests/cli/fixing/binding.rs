//! Edits for the findings about binding.

use itertools::Itertools;

use super::support::{Offer, fixed, offers};

const LARGE: &str = "--topology 'pack:2 [numa] l3:8 core:8 pu:1'";
const GENOA: &str = "--topology genoa-2x24";
const OPEN_MPI: &str = "--topology genoa-2x24 --mpi openmpi@4.1.4";
const WHOLE_NODE: &str = "#!/bin/bash\n#SBATCH -N 1\n#SBATCH --exclusive\n";
const THREADS: &str = "export OMP_NUM_THREADS=8\n";

/// `safe: ` or `unsafe: `, and the lines that an offer brings into `script`.
fn change(script: &str, offer: &Offer) -> String {
    let mut new = offer.script.lines().filter(|line| !script.lines().contains(line));
    format!("{}: {}", if offer.is_safe { "safe" } else { "unsafe" }, new.join(" / "))
}

fn changes(flags: &str, script: &str, code: &str) -> Vec<String> {
    offers(flags, script, code).iter().map(|offer| change(script, offer)).collect()
}

/// Of a script for a whole node.
fn first_change(flags: &str, body: &str, code: &str) -> String {
    changes(flags, &format!("{WHOLE_NODE}{body}\n"), code).remove(0)
}

#[test]
fn fix_is_another_tool() {
    let script = "#!/bin/bash\n#SBATCH -N 2\n#SBATCH --ntasks-per-node=16\n#SBATCH --cpus-per-task=8\n\
                  module load OpenMPI/4.1.4\nexport OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\n\
                  mpirun -np $SLURM_NTASKS ./md -ntomp $OMP_NUM_THREADS > md.log 2>&1\n";
    let only = Offer {
        summary: "give each rank the 8 cores that the job asked for".into(),
        is_safe: true,
        script: script.replace("./md", "--map-by slot:pe=$SLURM_CPUS_PER_TASK ./md"),
    };
    assert_eq!(fixed(LARGE, script), only.script);
    assert_eq!(offers(LARGE, script, "shared-cores"), [only]);
}

#[test]
fn fix_rewrites_the_shell() {
    let script =
        format!("{WHOLE_NODE}N=8\nmpirun -np $N --map-by sockett ./app $INPUT *.dat > out.log\n");
    let first =
        offers(&format!("{LARGE} --mpi openmpi@4.1.4"), &script, "launcher-refuses").remove(0);
    assert_eq!((first.script, first.is_safe), (script.replace("sockett", "socket"), true));
}

#[test]
fn fix_merges_programs() {
    let flags = "--topology 'pack:2 [numa] l3:6 core:8 pu:1' --mpi openmpi@4.1.4 --split l3";
    let script = format!("{WHOLE_NODE}mpirun --map-by slot:pe=3 -np 8 ./a : -np 20 ./b\n");
    let line = "mpirun --map-by slot:pe=2 -np 8 ./a : -np 20 ./b";
    assert_eq!(changes(flags, &script, "split-overlap"), [format!("safe: {line}")]);
    assert_eq!(changes(flags, &script, "straddle"), [format!("unsafe: {line}")]);
}

#[test]
fn harmful_fix_bakes_in_job_id() {
    let script = format!(
        "{WHOLE_NODE}#SBATCH -c 2\nsrun -n 1 --cpu-bind=mask_cpu:ff ./wrap_$SLURM_JOB_ID\n"
    );
    assert_eq!(
        changes(GENOA, &script, "mask-outside-step"),
        [
            "safe: env -u SLURM_CPUS_PER_TASK -u SLURM_TRES_PER_TASK srun -n 1 --cpu-bind=mask_cpu:ff ./wrap_$SLURM_JOB_ID",
            "safe: srun -n 1 --cpu-bind=cores --cpus-per-task=$SLURM_CPUS_PER_TASK ./wrap_$SLURM_JOB_ID"
        ]
    );
}

/// `tests/launchers/fixed_scripts.rs` runs such a loop.
#[test]
fn ensemble_fix_runs_in_turn() {
    let script = format!(
        "{WHOLE_NODE}#SBATCH --ntasks-per-node=8\nfor i in 1 2 3 4; do\n  mpirun -np 2 ./member $i &\ndone\nwait\n"
    );
    assert_eq!(
        changes(&format!("{LARGE} --mpi openmpi@4.1.4"), &script, "shared-cores"),
        [
            "safe:   mpirun -np 2 --cpu-set $(( (i-1)*32 ))-$(( (i-1)*32+1 )) ./member $i &",
            "safe:   mpirun -np 2 --bind-to none ./member $i &"
        ]
    );
}

#[test]
fn launches_that_run_together_get_their_own_cores_where_those_can_be_named() {
    for (mpi, body, changed) in [
        (
            "openmpi@5.0",
            "mpirun -np 2 ./a &\nmpirun -np 1 ./b &",
            "mpirun -np 2 --cpu-set 0,1 ./a & / mpirun -np 1 --cpu-set 32 ./b &",
        ),
        (
            "openmpi@4.1",
            "for d in a b; do\n(cd $d; mpirun -np 2 ./m) &\ndone",
            "(cd $d; mpirun -np 2 --bind-to none ./m) &",
        ),
        (
            "mpich@4.2",
            "for i in {0..7}; do\nmpiexec -n 1 -bind-to core ./m &\nif (( i % 4 == 3 )); then wait; fi\ndone",
            "export SLURM_OVERLAP=1 / mpiexec -n 1 -bind-to user:$((i%4*12)) ./m &",
        ),
    ] {
        let flags = format!("{GENOA} --mpi {mpi}");
        let script = format!("{WHOLE_NODE}{body}\nwait\n");
        assert_eq!(changes(&flags, &script, "shared-cores")[0], format!("safe: {changed}"));
        // Which cores a job gets of a shared node is not known.
        let shared = changes(&flags, &script.replace("--exclusive", "-n 8"), "shared-cores");
        assert!(matches!(&shared[..], [only] if only.contains("bind-to none")), "{shared:?}");
    }
}

#[test]
fn each_thread_gets_a_core_in_each_launchers_words() {
    for (flags, line, changed) in [
        (
            "--mpi openmpi@4.1",
            "mpirun -np 6 --bind-to core ./a > log &",
            "mpirun -np 6 --map-by slot:pe=$OMP_NUM_THREADS ./a > log &",
        ),
        (
            "--mpi openmpi@5.0",
            "mpirun -np 6 --map-by ppr:3:package:PE=2 ./a",
            "mpirun -np 6 --map-by ppr:3:package:PE=$OMP_NUM_THREADS ./a",
        ),
        (
            "--mpi openmpi@4.1",
            "P=6; mpirun -N $P --bind-to core ./a",
            "P=6; mpirun --map-by ppr:\"$P\":node:pe=$OMP_NUM_THREADS ./a",
        ),
        (
            "--mpi mpich@4.2",
            "mpiexec -n 6 -bind-to core ./a",
            "mpiexec -n 6 -bind-to core:$OMP_NUM_THREADS ./a",
        ),
        (
            "--mpi intel",
            "I_MPI_PIN_DOMAIN=core mpirun -n 6 ./a",
            "I_MPI_PIN_DOMAIN=omp mpirun -n 6 ./a",
        ),
        (
            "--mpi intel",
            "mpirun -genv I_MPI_PIN_DOMAIN 1 -n 6 ./a",
            "mpirun -genv I_MPI_PIN_DOMAIN omp -n 6 ./a",
        ),
        (
            "--mpi cray-mpich",
            "mpiexec -n 6 --ppn 6 -d 1 --cpu-bind depth ./a",
            "mpiexec -n 6 --ppn 6 -d $OMP_NUM_THREADS --cpu-bind depth ./a",
        ),
        (
            "--mpi intel",
            "export I_MPI_PIN_PROCESSOR_LIST=0-5\nmpirun -n 6 ./a",
            "export I_MPI_PIN_DOMAIN=omp",
        ),
        ("", "srun -n6 -c1 ./a", "srun -n6 -c$OMP_NUM_THREADS ./a"),
    ] {
        let change = first_change(
            &format!("{GENOA} {flags}"),
            &format!("{THREADS}{line}"),
            "too-many-threads",
        );
        assert_eq!(change, format!("safe: {changed}"));
    }
}

#[test]
fn a_variable_is_used_only_where_the_shell_would_expand_it_to_the_count() {
    for (body, changed) in [
        (
            "NT=8\nexport OMP_NUM_THREADS=\"$NT\"\nmpirun -np 6 --bind-to core ./a",
            "mpirun -np 6 --map-by slot:pe=$NT ./a",
        ),
        (
            "OMP_NUM_THREADS=8 mpirun -np 6 --bind-to core ./a",
            "OMP_NUM_THREADS=8 mpirun -np 6 --map-by slot:pe=8 ./a",
        ),
        (
            "B='--bind-to core'\nexport OMP_NUM_THREADS=8\nmpirun -np 6 $B ./a",
            "B='--map-by slot:pe=8'",
        ),
        (
            "B=\"--map-by core\"\nexport OMP_NUM_THREADS=8\nmpirun -np 6 $B ./a",
            "B=\"--map-by slot:pe=8\"",
        ),
        (
            "BY=socket\nexport OMP_NUM_THREADS=8\nmpirun -np 6 --map-by $BY --bind-to core ./a",
            "mpirun -np 6 --map-by $BY:pe=$OMP_NUM_THREADS ./a",
        ),
    ] {
        assert_eq!(first_change(OPEN_MPI, body, "too-many-threads"), format!("safe: {changed}"));
    }
}

#[test]
fn a_continued_line_keeps_its_form_and_its_line_ends() {
    let line = "mpirun -np 6 \\\n  --bind-to core \\\n  --map-by socket \\\n  ./a\n";
    let fixed = "mpirun -np 6 \\\n  --map-by socket:pe=$OMP_NUM_THREADS \\\n  ./a\n";
    let script = |line| format!("{WHOLE_NODE}{THREADS}{line}");
    assert_eq!(offers(OPEN_MPI, &script(line), "too-many-threads")[0].script, script(fixed));
}

#[test]
fn a_fix_for_an_mpi_that_is_only_guessed_is_not_safe() {
    let script = format!("{WHOLE_NODE}{THREADS}mpirun -np 6 --bind-to core ./a\n");
    let first = offers(GENOA, &script, "too-many-threads").remove(0);
    assert!(first.summary.ends_with("if the MPI is Open MPI") && !first.is_safe, "{first:?}");
}

#[test]
fn a_fix_holds_on_every_slurm_that_the_site_may_have() {
    let script = format!("#!/bin/bash\n#SBATCH -n 4\n{THREADS}srun ./a\n");
    let first = |flags| changes(&format!("{GENOA} {flags}"), &script, "too-many-threads").remove(0);
    assert_eq!(first("--slurm 24.11"), "unsafe: #SBATCH -c 8");
    assert_eq!(first(""), "unsafe: #SBATCH -c 8 / srun --cpus-per-task=$OMP_NUM_THREADS ./a");
}

#[test]
fn an_option_that_only_an_older_slurm_needs_is_kept() {
    let body = "#SBATCH -n 8 -c 2\nexport OMP_NUM_THREADS=2\nsrun --cpu-bind=map_cpu:0,999 ./a";
    let change = first_change("--topology 'pack:2 [numa] core:32 pu:2'", body, "mask-outside-step");
    assert!(change.contains("--cpus-per-task=$OMP_NUM_THREADS"), "{change}");
}

#[test]
fn no_hint_is_set_against_an_inherited_list() {
    let body = "export OMP_NUM_THREADS=4 SLURM_CPU_BIND=map_cpu:0,1\nsrun -n 4 ./a";
    assert_eq!(
        first_change("--topology 'pack:2 [numa] core:8 pu:2'", body, "list-wraps"),
        "safe: srun -n 4 --cpus-per-task=$OMP_NUM_THREADS --threads-per-core=1 --cpu-bind=cores ./a"
    );
}

#[test]
fn what_replaces_a_refused_list_crosses_no_edge() {
    let body = "#SBATCH -n 12 -c 3\nsrun --cpu-bind=map_cpu:0,999 ./a";
    let change = first_change(GENOA, body, "mask-outside-step");
    assert_eq!(change, "safe: srun --cpu-bind=cores --cpus-per-task=4 ./a");
}

#[test]
fn cpus_are_asked_for_before_threads_or_ranks_are_given_up() {
    let script = format!(
        "#!/bin/bash\n#PBS -l select=1:ncpus=16:mpiprocs=4\n{THREADS}mpirun --bind-to core ./a\n"
    );
    assert_eq!(
        changes(OPEN_MPI, &script, "too-many-threads")[..2],
        [
            "unsafe: #PBS -l select=1:ncpus=32:mpiprocs=4:ompthreads=8 / mpirun --map-by slot:pe=$OMP_NUM_THREADS ./a",
            "unsafe: export OMP_NUM_THREADS=1"
        ]
    );
    let unlaunched = format!("#!/bin/bash\n#SBATCH -n 1 -c 2\n{THREADS}./a\n");
    assert_eq!(changes(GENOA, &unlaunched, "too-many-threads")[0], "unsafe: #SBATCH -n 1 -c 8");
}

#[test]
fn cpus_are_listed_only_where_no_options_say_it_and_the_node_is_whole() {
    let script = format!("{WHOLE_NODE}#SBATCH -n 16 -c 3\nsrun ./a\n");
    let whole = changes(GENOA, &script, "straddle");
    assert_eq!(whole[0], "unsafe: srun --cpus-per-task=2 ./a");
    assert!(whole[1].starts_with("unsafe: srun --cpu-bind=mask_cpu:0x7,0x38,0xc0,"), "{whole:?}");
    let shared = script.replace("#SBATCH --exclusive\n", "").replace("-n 16", "-n 15");
    assert!(!changes(GENOA, &shared, "straddle").concat().contains("mask"));
}

#[test]
fn ranks_and_their_gpus_are_brought_together() {
    let srun = "srun -n 8 -c 7 --gpus-per-node=8 --gpu-bind=map_gpu:0,1,2,3,4,5,6,7 ./a";
    assert_eq!(
        first_change("--topology frontier", srun, "gpu-far"),
        "safe: srun -n 8 -c 7 --gpus-per-node=8 --gpu-bind=closest ./a"
    );
    let script = "#!/bin/bash\n#PBS -l select=1\nmpiexec -n 12 --ppn 12 gpu_tile_compact.sh ./a\n";
    assert_eq!(
        changes("--topology aurora", script, "gpu-far"),
        [
            "safe: mpiexec -n 12 --ppn 12 --cpu-bind=list:1:2:3:4:5:6:53:54:55:56:57:58 gpu_tile_compact.sh ./a"
        ]
    );
}

#[test]
fn idle_nodes_are_used_or_given_back() {
    let script = "#!/bin/bash\n#SBATCH -N 4\n#SBATCH --exclusive\nmpirun -np 96 ./a\n";
    assert_eq!(
        changes(OPEN_MPI, script, "idle-nodes"),
        ["unsafe: mpirun -np 96 --map-by ppr:24:node ./a", "unsafe: #SBATCH -N 2"]
    );
}

#[test]
fn the_variables_of_threads_are_mended() {
    for (setup, code, changed) in [
        ("OMP_PROC_BIND=master", "piled-threads", "safe: export OMP_PROC_BIND=spread"),
        ("OMP_PROC_BIND=sprad", "thread-setting", "safe: export OMP_PROC_BIND=spread"),
        ("OMP_PROC_BIND=numa", "thread-setting", "unsafe: export OMP_PROC_BIND=spread"),
        ("GOMP_CPU_AFFINITY=\"0-7\"", "piled-threads", "safe: export OMP_PLACES=\"cores\""),
        (
            "OMP_NUM_THREADS=1",
            "too-few-threads",
            "unsafe: export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK",
        ),
    ] {
        let body = format!("#SBATCH -n 6 -c 8\n{THREADS}export {setup}\nsrun ./solver_omp");
        assert_eq!(first_change(GENOA, &body, code), changed);
    }
}
