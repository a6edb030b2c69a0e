//! The grids, partitions and GPUs of LAMMPS.

use super::*;

#[test]
fn the_grid_of_lammps_is_followed_through_variables_and_includes() {
    let files = [
        (
            "in.main",
            "variable x index 2\nvariable y equal (v_x+1)*2\ninclude in.grid\nread_data d\n",
        ),
        ("in.grid", "processors $x &\n  ${y} 1 # and no more\n"),
        ("in.open", "processors * 3 *\ncreate_box 1 box\n"),
        ("in.boxless", "processors * 3 *\n"),
        ("in.flat", "dimension 2\nprocessors 2 2 *\ncreate_box 1 box\n"),
        ("in.unsure", "if \"$a > 1\" then \"processors 2 2 2\"\n"),
        ("in.skipped", "jump SELF end\nprocessors 5 1 1\nlabel end\n"),
        ("in.circle", "variable a equal v_a+v_a\ninclude in.circle\ninclude in.circle\n"),
    ];
    expect(
        &files,
        &[
            (
                "mpirun -n 8 lmp -in in.main",
                &["error: LAMMPS's grid of 2 x 6 x 1 needs 12 ranks", "fix: use 12 ranks"],
            ),
            ("mpirun -n 12 lmp_mpi -i in.main", &[]),
            ("mpirun -n 4 lmp -var x 1 -in in.main", &[]),
            ("mpirun -n 4 lmp -var x $X -in in.main", &["note: LAMMPS's `processors` command"]),
            (
                "mpirun -n 8 lmp < in.open",
                &["error: LAMMPS's grid of * x 3 x *", "fix: use 6 or 9 ranks"],
            ),
            ("mpirun -n 8 lmp -in in.flat", &["error: LAMMPS's grid of 2 x 2 x * needs 4 ranks"]),
            ("mpirun -n 8 lmp -in in.boxless", &["note: LAMMPS's `processors` command"]),
            ("mpirun -n 3 lmp -in in.unsure", &["note: LAMMPS's `processors` command"]),
            ("mpirun -n 3 lmp -in in.skipped", &["note: LAMMPS's `processors` command"]),
            ("mpirun -n 3 lmp -in in.circle", &[]),
            ("mpirun -n 3 lmp -in in.absent", &[]),
        ],
    );
}

#[test]
fn the_partitions_of_lammps_must_add_up() {
    let files = [
        ("in.two", "variable t world 300 310\npartition yes 2 processors 3 1 1\n"),
        ("in.neb", "neb 0 0.1 10 10 1 none\n"),
        ("in.long", &"include in.long\n".repeat(100_000)),
    ];
    expect(
        &files,
        &[
            ("mpirun -n 4 lmp -p 1 3 -in in.two", &[]),
            ("mpirun -n 4 lmp -p 4x1 -in in.long", &["note: LAMMPS's `processors` command"]),
            (
                "mpirun -n 8 lmp -p 2x3 -in in.two",
                &["error: LAMMPS's partitions have 6 ranks in all", "fix: use 6 ranks"],
            ),
            (
                "mpirun -n 4 lmp -p 3 1 -in in.two",
                &["error: LAMMPS's grid of 3 x 1 x 1 needs 3 ranks, and a partition has 1"],
            ),
            (
                "mpirun -n 9 lmp -p 3x3 -in in.two",
                &["error: LAMMPS stops, since a world variable has 2 values for 3"],
            ),
            (
                "mpirun -n 4 lmp -p 2x2 < in.two",
                &["error: LAMMPS stops, since -partition needs the input"],
            ),
            ("mpirun -n 4 lmp -in in.neb", &["error: LAMMPS stops, since neb needs"]),
            (
                "mpirun -n 4 lmp -p 4294967295x4294967295 -in in.neb",
                &["error: LAMMPS's partitions"],
            ),
            ("mpirun -n 4 lmp -p $P -in in.neb", &["note: $P"]),
        ],
    );
}

#[test]
fn lammps_deals_its_ranks_out_to_the_gpus_that_it_is_told_of() {
    let job = |gpus, line| format!("#SBATCH -N1 -n8 -c16 --gpus-per-node={gpus}\nsrun {line}");
    expect_on(
        "--topology perlmutter-gpu",
        &[],
        &[
            (&job(4, "lmp -k on g 4 -sf kk"), &[]),
            (&job(2, "lmp -k on g 2 -sf kk"), &[]),
            (
                &job(4, "lmp -k on g 8 -sf kk"),
                &["error: LAMMPS uses 8 GPUs on each node, and the job has 4"],
            ),
            (&job(4, "lmp -sf gpu -pk gpu 6"), &["error: LAMMPS uses 6 GPUs"]),
            (
                &job(4, "lmp -k on g 1 -sf kk"),
                &["warning: LAMMPS uses 1 GPU on each node, and the job has 4"],
            ),
            (&job(4, "-n4 --gpus-per-task=1 lmp -k on g 1 -sf kk"), &[]),
            (
                &job(4, "-n4 --gpus-per-task=1 lmp -k on g 4 -sf kk"),
                &["warning: LAMMPS uses 4 GPUs on each node, and a rank"],
            ),
            (&job(4, "lmp -sf kk"), &["error: LAMMPS stops, since the KOKKOS package"]),
        ],
    );
}
