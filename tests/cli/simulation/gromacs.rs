//! mdrun's threads, ranks and pinning.

use super::*;

#[test]
fn mdruns_threads_must_agree() {
    expect(
        &[],
        &[
            (
                "OMP_NUM_THREADS=2 mpirun -n 4 gmx_mpi_d mdrun -ntomp 4",
                &["error: mdrun stops, since -ntomp is 4 and OMP_NUM_THREADS is 2"],
            ),
            ("OMP_NUM_THREADS=4 mpirun -n 4 gmx_mpi mdrun -ntomp 4", &[]),
            (
                "mpirun -n 4 mdrun_mpi -nt 4",
                &["error: mdrun stops, since a build with MPI refuses -nt"],
            ),
            (
                "gmx mdrun -nt 12 -ntmpi 4 -ntomp 2",
                &["error: mdrun stops, since -nt 12 is not 4 ranks x 2 threads"],
            ),
            (
                "gmx -quiet mdrun -nt 12 -ntmpi 5",
                &["error: mdrun stops, since -nt 12 is no multiple of -ntmpi 5"],
            ),
            ("gmx mdrun -nt 12 -ntmpi 4", &[]),
            (
                "gmx mdrun -npme 2",
                &["error: mdrun stops, since with thread-MPI -npme needs -ntmpi"],
            ),
            (
                "T=; mpirun -n 4 gmx_mpi mdrun -ntomp $T -v",
                &["error: mdrun stops, since -ntomp has no number"],
            ),
            ("mpirun -n 4 gmx_mpi mdrun -ntomp $T -s $INPUT", &[]),
        ],
    );
}

#[test]
fn mdruns_ranks_must_suit_its_domains() {
    expect(
        &[("rep1/topol.tpr", ""), ("rep2/topol.tpr", ""), ("rep3/topol.tpr", ""), ("report", "")],
        &[
            (
                "mpirun -n 46 gmx_mpi mdrun",
                &["error: mdrun refuses 46 ranks", "fix: use 45 or 48 ranks"],
            ),
            ("mpirun -n 46 gmx_mpi mdrun -npme 6", &[]),
            ("mpirun -n 13 gmx_mpi mdrun -dd 13 1 1", &[]),
            ("mpirun -n 14 gmx_mpi mdrun", &["warning: before GROMACS 2024.3"]),
            ("mpirun -n 13 gmx_mpi mdrun -v $MORE", &["warning: mdrun refuses 13", "note: $MORE"]),
            (
                "mpirun -n 8 gmx_mpi mdrun -dd 2 2 1 -npme 2",
                &["error: mdrun's -dd makes 4 cells", "fix: use 6 ranks"],
            ),
            ("mpirun -n 8 gmx_mpi mdrun -dd 2", &[]),
            (
                "mpirun -n 8 gmx_mpi mdrun -npme 5",
                &["error: mdrun stops, since -npme 5", "fix: use 10 ranks"],
            ),
            (
                "mpirun -n 8 gmx_mpi mdrun -multidir a b c",
                &["error: mdrun cannot share 8 ranks among 3", "fix: use 6 or 9"],
            ),
            ("mpirun -n 26 gmx_mpi mdrun -multidir run*", &[]),
            (
                "mpirun -n 8 gmx_mpi mdrun -multidir rep[0-9]",
                &["error: mdrun cannot share 8 ranks among 3"],
            ),
            ("mpirun -n 9 gmx_mpi mdrun -multidir rep*/", &[]),
            ("mpirun -n 4 gmx_mpi mdrun -pme gpu", &["error: mdrun stops, since -pme gpu"]),
            ("mpirun -n 2 gmx_mpi mdrun -pme gpu -multidir a b", &[]),
            ("mpirun -n 13 gmx_mpi grompp", &[]),
        ],
    );
}

#[test]
fn mdrun_pins_its_threads_in_order_over_the_node() {
    let moved = "warning: mdrun pins the threads of 1 rank outside";
    expect(
        &[],
        &[
            (
                "mpirun -n 1 -bind-to user:1 gmx_mpi mdrun -ntomp 1 -pin on",
                &[moved, "fix: keep the launcher's"],
            ),
            ("mpirun -n 1 -bind-to user:1 gmx_mpi mdrun -ntomp 1 -pin on -pinoffset 1", &[]),
            ("mpirun -n 1 -bind-to user:1 gmx_mpi mdrun -ntomp 1", &[]),
            ("GOMP_CPU_AFFINITY=1 mpirun -n 1 -bind-to user:1 gmx_mpi mdrun -ntomp 1 -pin on", &[]),
            (
                "mpirun -n 2 -bind-to user:1,0 gmx_mpi mdrun -ntomp 1 -pin on -pinstride 1",
                &["note: mdrun pins"],
            ),
            ("mpirun -n 2 gmx_mpi mdrun -ntomp 4 -pin on", &[]),
        ],
    );
}
