//! The rules of GROMACS, LAMMPS, OpenFOAM, Quantum ESPRESSO, HPL and WRF.

mod gromacs;
mod lammps;
mod openfoam;

use itertools::Itertools;

use crate::support::{GENOA, Sandbox, as_on_windows, list, text};

/// Whatever else is found concerns the launcher and the binding.
const NAMES: &str = "mdrun GROMACS LAMMPS OpenFOAM decomposePar -parallel ESPRESSO pw.x HPL HPCC WRF namelist whether";

/// Each row has commands, and then the start of a line for each finding or fix that they must get.
/// They must get no other finding.
fn expect_on(machine: &str, files: &[(&str, &str)], rows: &[(&str, &[&str])]) {
    let sandbox = files.iter().fold(Sandbox::new(), |it, (name, text)| it.file(name, text));
    for (commands, expected) in rows {
        std::fs::write(sandbox.path("job.sh"), format!("#!/bin/bash\n{commands}\n")).unwrap();
        let report = sandbox.json(&format!("check {machine} --mpi mpich job.sh"));
        let (mut found, mut fixes) = (Vec::new(), Vec::new());
        for finding in list(&report["findings"]) {
            let message = text(&finding["message"]);
            if NAMES.split(' ').any(|name| message.contains(name)) {
                found.push(format!("{}: {message}", text(&finding["severity"])));
                let own = list(&finding["fixes"]).iter();
                fixes.extend(own.map(|fix| format!("fix: {}", text(&fix["summary"]))));
            }
        }
        let is_met = |start: &&str| found.iter().chain(&fixes).any(|it| it.starts_with(start));
        let findings = expected.iter().filter(|it| !it.starts_with("fix")).count();
        let shown = found.iter().chain(&fixes).join("\n");
        assert!(expected.iter().all(is_met) && findings == found.len(), "{commands}\n{shown}");
    }
}

fn expect(files: &[(&str, &str)], rows: &[(&str, &[&str])]) {
    expect_on(GENOA, files, rows);
}

const FOUR_PARTS: &str =
    "// numberOfSubdomains 9;\nnumberOfSubdomains 4;\nregions { a { numberOfSubdomains 2; } }\n";

#[test]
fn a_program_that_does_not_join_its_ranks_runs_as_copies_unless_each_has_its_own_work() {
    expect(
        &[],
        &[
            (
                "mpirun -n 4 gmx mdrun",
                &["warning: GROMACS has this name when it is built without MPI"],
            ),
            ("mpirun -n 4 lmp_serial -in in", &["warning: LAMMPS has this name"]),
            (
                "mpirun -n 4 simpleFoam",
                &["warning: the line has no -parallel", "fix: add -parallel"],
            ),
            ("mpirun -n 1 simpleFoam", &[]),
            ("mpirun -n 4 bash -c 'simpleFoam -case run$PMI_RANK'", &[]),
            ("mpirun -n 4 bash -c 'cd run$PMI_RANK; gmx mdrun'", &[]),
            ("mpirun -n 1 simpleFoam -case a : -n 1 simpleFoam -case b", &[]),
        ],
    );
}

#[test]
fn each_level_of_quantum_espresso_must_divide_the_one_above() {
    expect(
        &[],
        &[
            ("mpirun -n 48 pw.x -nk 4 -nb 3 -nt 2 -nd 4", &[]),
            (
                "mpirun -n 48 pw.x -npool 5",
                &["error: Quantum ESPRESSO cannot make 5 pools of 48 ranks", "fix: use 45 or 50"],
            ),
            (
                "mpirun -n 12 ph.x -ni 2 -nk 4",
                &[
                    "error: Quantum ESPRESSO cannot make 4 pools of each image's 6",
                    "fix: use 8 or 16",
                ],
            ),
            ("mpirun -n 12 pw.x -ni 2", &["error: pw.x stops, since it has no images"]),
            ("mpirun -n 12 cp.x -ni 5", &[]),
            ("mpirun -n 12 pw.x -nk 2 -nd 9", &["note: Quantum ESPRESSO diagonalises on 4"]),
            ("mpirun -n 12 pw.x --nk 5", &["warning: Quantum ESPRESSO ignores -nk"]),
            ("mpirun -n 12 pw.x -nk $POOLS", &["note: $POOLS"]),
        ],
    );
}

fn hpl_input(order: u32, [p, q]: [u32; 2]) -> String {
    format!(
        "a title\nits author\nHPL.out\n6\n1 sizes\n{order} 5 N\n1\n192\n0\n1 grids\n{p} P\n{q} Q\n16.0\n"
    )
}

#[test]
fn the_grid_of_hpl_needs_its_ranks_and_the_matrix_its_memory() {
    let (small, large) = (hpl_input(40_000, [4, 6]), hpl_input(900_000, [4, 6]));
    let files = [
        ("HPL.dat", &*small),
        ("hpccinf.txt", &small),
        ("large/HPL.dat", &large),
        ("cut/HPL.dat", "a\nb\n"),
    ];
    expect_on(
        "--topology archer2",
        &files,
        &[
            ("mpirun -n 24 ./xhpl", &[]),
            (
                "mpirun -n 12 ./xhpl",
                &["error: HPL's grid of 4 x 6 needs 24 ranks", "fix: set P to 3 and Q to 4"],
            ),
            ("mpirun -n 12 hpcc", &["warning: HPCC's grid of 4 x 6 needs 24 ranks"]),
            ("mpirun -n 48 ./xhpl", &["warning: HPL's grid of 4 x 6 needs 24 ranks"]),
            ("mpirun -n 12 ./xhpl : -n 12 ./xhpl", &[]),
            ("cd large; mpirun -n 24 xhpl", &["error: HPL's matrix of order 900000 takes 5.9 TiB"]),
            ("cd cut; mpirun -n 24 xhpl", &["note: the numbers in HPL.dat"]),
        ],
    );
    let job = |memory| format!("#SBATCH -N1 -n24 --mem={memory}\nsrun ./xhpl");
    expect(
        &files,
        &[
            (&job("13G"), &[]),
            (&job("8G"), &["warning: HPL's matrix", "note: it is not known whether Slurm"]),
        ],
    );
}

const NESTS: &str = "&time_control\n name = 'a/b', /\n\n &DOMAINS\n max_dom = 2, ! e_we = 1\n E_WE = 3*400\n \
    e_we(2) = 61,\n e_sn = 400,,20\n e_sn(2) = 100\n dzbot = 3.e1\n";

#[test]
fn each_patch_of_each_of_wrfs_domains_needs_ten_cells() {
    let ending = |more| format!("{NESTS}{more}\n/\n");
    let (plain, grid, side) =
        (ending(""), ending("nproc_x = 2, nproc_y = 8"), ending("nproc_x = 4, nproc_y = -1"));
    let quilted = plain.clone() + "&namelist_quilt\n nio_tasks_per_group = 2, nio_groups = 2\n/\n";
    let files = [
        ("namelist.input", &*plain),
        ("grid/namelist.input", &grid),
        ("side/namelist.input", &side),
        ("quilt/namelist.input", &quilted),
        ("off/namelist.input", &ending("grid_allowed = .true., .false.")),
        ("cut/namelist.input", NESTS),
        (
            "huge/namelist.input",
            "&domains e_we = 4294967295, e_sn = 4294967295, nproc_x = 4294967295, nproc_y = 4294967295 /",
        ),
        ("flat/namelist.input", "&domains e_we = 202, e_sn = 3 /"),
    ];
    expect(
        &files,
        &[
            ("mpirun -n 48 wrf.exe", &[]),
            (
                "mpirun -n 44 wrf.exe",
                &["error: WRF's 4 x 11 ranks leave patches of 15 x 9", "fix: use 42 or 45 ranks"],
            ),
            ("mpirun -n 49 real.exe", &["error: WRF's 7 x 7 ranks"]),
            ("cd off; mpirun -n 44 wrf.exe", &[]),
            ("cd flat; ./wrf.exe", &[]),
            (
                "cd huge; mpirun -n 4 wrf.exe",
                &["error: WRF's nproc_x", "error: WRF's 4294967295 x"],
            ),
            (
                "cd grid; mpirun -n 24 wrf.exe",
                &["error: WRF's nproc_x and nproc_y make a grid of 2 x 8", "fix: use 16 ranks"],
            ),
            (
                "cd side; mpirun -n 18 wrf.exe",
                &["error: WRF's nproc_x needs a multiple of 4", "fix: use 16 or 20 ranks"],
            ),
            ("cd quilt; mpirun -n 44 wrf.exe", &[]),
            ("cd quilt; mpirun -n 44 real.exe", &["error: WRF's 4 x 11 ranks"]),
            ("cd quilt; mpirun -n 4 wrf.exe", &["error: WRF's quilting takes 4 of 4 ranks"]),
            ("cd cut; mpirun -n 44 wrf.exe", &["note: the numbers in namelist.input"]),
            ("cd grid; mpirun -n 16 wrf.exe : -n 8 ./ocean", &[]),
        ],
    );
}

#[test]
fn an_input_saved_on_windows_reads_the_same() {
    let inputs = [
        ("system/decomposeParDict", FOUR_PARTS.to_owned()),
        ("HPL.dat", hpl_input(100, [4, 6])),
        ("in", "processors 2 &\n 2 2\n".to_owned()),
        ("namelist.input", "&domains\n e_we = 30\n e_sn = 30\n/\n".to_owned()),
    ];
    let inputs = inputs.map(|(name, text)| (name, as_on_windows(&text)));
    expect(
        &inputs.each_ref().map(|(name, text)| (*name, text.as_str())),
        &[
            (
                "mpirun -n 7 simpleFoam -parallel",
                &["error: OpenFOAM's decomposeParDict has 4 parts"],
            ),
            ("mpirun -n 7 xhpl", &["error: HPL's grid of 4 x 6"]),
            ("mpirun -n 7 lmp -in in", &["error: LAMMPS's grid of 2 x 2 x 2"]),
            ("mpirun -n 7 wrf.exe", &["error: WRF's 1 x 7 ranks"]),
        ],
    );
}

#[test]
fn a_plan_is_judged_by_the_rules_of_its_program() {
    let sandbox = Sandbox::new();
    let verdict = |pools| sandbox.verdict(&format!("plan {GENOA} -n 48 -- pw.x -nk {pools}"));
    assert_eq!([verdict(5), verdict(6)], ["error[program-refuses]", ""]);
}

#[test]
fn a_report_names_the_line_of_an_input_and_does_not_show_it() {
    let sandbox = Sandbox::new().file("namelist.input", "&domains\n e_we = 20 ! secret\n/\n");
    for command in ["plan -n 9 --", "check --mpi mpich -- mpirun -n 9"] {
        let shown = sandbox
            .run(&format!("{} wrf.exe", command.replacen(' ', &format!(" {GENOA} "), 1)))
            .stdout;
        assert!(shown.contains("namelist.input:2") && !shown.contains("secret"), "{shown}");
    }
}
