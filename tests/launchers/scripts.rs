//! Scripts that cannot be run whole here, for their launcher, their scheduler or their size.

use itertools::{Itertools, iproduct};

use crate::ranks::write_script;
use crate::rig::{GENOA, RIGS, Rig};

#[test]
#[ignore = "needs shellcheck; see tests/real.sh"]
fn shellcheck_passes_every_launcher_under_every_header() {
    let job = "--topology frontier -N 20 --gpus-per-rank 1 --mem-bind local";
    let launchers = ["mpirun --mpi openmpi", "mpirun --mpi mpich", "srun", "intel", "pals", "flux"];
    let rig = Rig::real();
    for (launcher, header) in iproduct!(launchers, ["sbatch", "pbs", "none"]) {
        let arguments = format!("{job} --launcher {launcher} --header {header} -- ./app 'a b'");
        rig.shell(&write_script(&arguments)).exits(0);
    }
}

#[test]
#[ignore = "needs shellcheck; see tests/real.sh"]
fn shellcheck_passes_the_loops_of_a_large_job_of_several_programs() {
    let job = "--topology genoa-2x24 --program '-n 200 -c 8' --program '-n 50 -c 2'";
    for launcher in ["mpirun --mpi openmpi", "mpirun --mpi mpich", "srun"] {
        let arguments = format!("{job} --launcher {launcher} --header sbatch -- ./ocean : ./air");
        Rig::real().shell(&write_script(&arguments)).exits(0);
    }
}

#[test]
#[ignore = "needs shellcheck; see tests/real.sh"]
fn thousands_of_ranks_in_no_order_start() {
    let rig = Rig::machine(GENOA);
    // Squares have no period that arithmetic on the rank could follow.
    let mut seats = iproduct!(0..128_u32, 0..32_u32).collect_vec();
    seats.sort_by_key(|(node, slot)| (node * 32 + slot).pow(2) % 4099);
    let line = |(rank, (node, slot))| format!("rank {rank}=n{node} slot={slot}\n");
    std::fs::write(rig.file("mine"), seats.iter().copied().enumerate().map(line).join("")).unwrap();
    let job =
        format!("--topology genoa-2x24 --rankfile mine --launcher-path {RIGS}/fake-mpiexec.sh");
    let some = r#"for rank in 0 2049 4095 77; do PMI_RANK=$rank "$@"; done"#;
    let expected = [0, 2049, 4095, 77].map(|it| format!("{it} {} {}", rig.hosts[0], seats[it].1));
    let script = write_script(&format!("{job} -- show-affinity"));
    let outcome = rig.shell(&format!("{script}; FAKE_MPIEXEC='{some}' bash job.sh")).exits(0);
    assert_eq!(outcome.sorted_lines(), expected, "{outcome}");
}
