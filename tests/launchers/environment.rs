//! What a rank is given beside its CPUs: variables, memory, arguments and standard input.

use rankplan_model::cpuset::CpuSet;

use crate::mpi::Mpi;
use crate::ranks::{Rank, run_and_script};
use crate::rig::{FRONTIER, GENOA, Rig};

test_under!(all: odd_arguments_and_paths_stay_text, standard_input_reaches_rank_0);
test_under!([openmpi4, mpich4, conda_openmpi5]:
    a_users_thread_count_wins_under_run_and_the_plans_in_a_script,
);

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn threads_and_nics_are_narrowed_only_on_request() {
    let rig = Rig::machine(FRONTIER);
    let job = format!("--topology frontier -n 1 -c 2 --gpus-per-rank 1 {}", Mpi::OpenMpi4.flags());
    let program = "sh -c 'env | grep -E \"^(OMP_|UCX_NET|FI_CXI)\"'";
    let pinned = ["OMP_NUM_THREADS=2", "OMP_PLACES=cores", "OMP_PROC_BIND=spread"];
    for (flag, variables) in [
        ("", &["OMP_NUM_THREADS=2"][..]),
        ("--bind-threads spread", &pinned),
        ("--bind-nics", &["FI_CXI_DEVICE_NAME=cxi2", "OMP_NUM_THREADS=2"]),
    ] {
        for commands in run_and_script(&format!("{job} {flag} -- {program}")) {
            rig.shell(&commands).lists(variables);
        }
    }
}

#[test]
#[ignore = "needs MPICH and two cores; see tests/real.sh"]
fn a_child_of_an_open_mp_program_has_all_cpus_of_its_rank() {
    let rig = Rig::real();
    let source = "#include <omp.h>\n#include <stdlib.h>\n\
        int main(void) { return !omp_get_max_threads() || system(\"env -u OMP_NUM_THREADS nproc\"); }";
    std::fs::write(rig.file("loader.c"), source).unwrap();
    let job = format!("-n 1 -c 2 --use-hwthreads {} -- ./loader", Mpi::Mpich4.flags());
    for commands in run_and_script(&job) {
        rig.shell(&format!("cc -fopenmp -o loader loader.c; export HYDRA_IFACE=lo; {commands}"))
            .lists(&["2"]);
    }
}

fn a_users_thread_count_wins_under_run_and_the_plans_in_a_script(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA; 2]).with(mpi);
    // The ranks of the second job differ in size, so each sets its own count.
    for shape in ["-n 4", "--map l3:3/3/2 -c fill -n 19"] {
        let job = format!("--topology genoa-2x24 -w node[1-2] {shape}");
        let planned = rig.planned(&job, |_| " OMP_NUM_THREADS=7".into());
        let arguments = format!("{job} {} -- show-affinity OMP_NUM_THREADS", mpi.flags());
        let [run, script] = run_and_script(&arguments)
            .map(|commands| rig.shell(&format!("export OMP_NUM_THREADS=7; {commands}")).exits(0));
        assert_eq!(run.sorted_lines(), planned, "{run}");
        run.says("OMP_NUM_THREADS is set to");
        let cores = |rank: &Rank| rank.cpus.parse::<CpuSet>().unwrap().len();
        let planned = rig.planned(&job, |rank| format!(" OMP_NUM_THREADS={}", cores(rank)));
        assert_eq!(script.sorted_lines(), planned, "{script}");
    }
}

#[test]
#[ignore = "needs MPICH and numactl; see tests/real.sh"]
fn the_kernel_has_the_memory_policy_that_was_asked_for() {
    for (asked, policy) in
        [("local", "bind"), ("preferred", "preferred"), ("interleave", "interleave")]
    {
        let job = format!("-n 1 -c 1 --mem-bind {asked} {} -- numactl --show", Mpi::Mpich4.flags());
        for commands in run_and_script(&job) {
            let commands = format!("export HYDRA_IFACE=lo; {commands}");
            Rig::real().shell(&commands).exits(0).prints(&format!("policy: {policy}\n"));
        }
    }
}

fn odd_arguments_and_paths_stay_text(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA]).with(mpi);
    // shellcheck suspects that the quoted `$HOME` and backslash are slips.
    let setup = r#"export LANG=C.UTF-8 SHELLCHECK_OPTS=--exclude=SC1003,SC2016
        export TMPDIR="$PWD/é t:mp"; mkdir -p "$TMPDIR"; cd "$TMPDIR"
        ln -f "$(command -v rankplan)" .; cp "$(type -P printf)" 'my é:cho'
        rankplan() { ./rankplan "$@"; }"#;
    let program = r#"'./my é:cho' '[%s]' '' : --mca -np 'a  b' '$HOME' '*' "it's" '"' \\ é"#;
    let job = format!("--topology genoa-2x24 -n 1 -w node1 {} -- {program}", mpi.flags());
    for commands in run_and_script(&job) {
        let outcome = rig.shell(&format!("{setup}\n{commands}")).exits(0);
        let words = r#"[][:][--mca][-np][a  b][$HOME][*][it's]["][\][é]"#;
        assert_eq!(outcome.stdout, words, "{outcome}");
    }
}

fn standard_input_reaches_rank_0(mpi: Mpi) {
    let job = format!("--topology genoa-2x24 -n 1 {} -- cat", mpi.flags());
    for commands in run_and_script(&job) {
        let commands = format!("echo hello | {{ {commands}; }}");
        assert_eq!(Rig::machine(GENOA).with(mpi).shell(&commands).exits(0).stdout, "hello\n");
    }
}

test_under!([conda_openmpi5]: a_rank_may_spawn_processes);

fn a_rank_may_spawn_processes(mpi: Mpi) {
    let rig = Rig::cluster(&[GENOA]).with(mpi);
    let job = format!("--topology genoa-2x24 -n 1 -c 2 -w node1 {} -- ./spawn", mpi.flags());
    for commands in run_and_script(&job) {
        rig.shell(&format!("{}; {commands}", mpi.build("spawn"))).lists(&["2 children"]);
    }
}
