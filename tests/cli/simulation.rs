//! The rules of GROMACS, LAMMPS, OpenFOAM, Quantum ESPRESSO, HPL and WRF.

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

#[test]
fn the_grid_of_lammps_is_followed_through_variables_and_includes() {
    let files = [
        (
            "in.main",
            "variable x index 2\nvariable y equal (v_x+1)*2\ninclude in.grid\nread_data d\n",
        ),
        ("in.grid", "processors $x &\n  ${y} 1 # and no more\n"),
        ("in.open", "processors * 3 *\ncreate_box 1 box\n"),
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

const FOUR_PARTS: &str =
    "// numberOfSubdomains 9;\nnumberOfSubdomains 4;\nregions { a { numberOfSubdomains 2; } }\n";

#[test]
fn openfoams_dictionary_is_read_with_its_includes_and_macros() {
    let files = [
        ("system/decomposeParDict", FOUR_PARTS),
        ("system/eight", "#include \"../sizes\"\nnumberOfSubdomains $size.parts;\n"),
        ("system/variable", "#includeIfPresent \"none\"\nnumberOfSubdomains ${PARTS};\n"),
        ("system/worked-out", "numberOfSubdomains #calc \"2*3\";\n"),
        ("system/overruled", "numberOfSubdomains 4;\n#include \"elsewhere\"\n"),
        ("sizes", "size { parts 8; }\n"),
        ("b/system/decomposeParDict", "numberOfSubdomains 6; method simple; coeffs { n (2 2 1); }"),
    ];
    let with =
        |name| format!("PARTS=3 mpirun -n 2 pimpleFoam -parallel -decomposeParDict system/{name}");
    expect(
        &files,
        &[
            ("mpirun -n 4 foamRun -parallel", &[]),
            (
                "mpirun -n 2 ./mySolver -parallel",
                &["error: OpenFOAM's decomposeParDict has 4 parts"],
            ),
            (
                "mpirun -n 4 snappyHexMesh -case b -parallel",
                &["error: OpenFOAM's decomposeParDict has 6 parts"],
            ),
            (&with("eight"), &["error: OpenFOAM's decomposeParDict has 8 parts"]),
            (&with("variable"), &["error: OpenFOAM's decomposeParDict has 3 parts"]),
            (&with("worked-out"), &["note: the numbers in decomposeParDict"]),
            (&with("overruled"), &[]),
            ("decomposePar -case b", &["error: decomposePar stops, since n makes 4 parts"]),
            (
                "cd elsewhere; simpleFoam -parallel",
                &["error: OpenFOAM refuses -parallel on 1 rank"],
            ),
            ("sed -i s/4/8/ system/decomposeParDict\nmpirun -n 8 simpleFoam -parallel", &[]),
        ],
    );
}

#[test]
fn openfoams_folders_count_unless_the_script_makes_them_again() {
    let folders = (0..6).map(|rank| format!("processor{rank}/0/U")).collect_vec();
    let others = [
        ("system/decomposeParDict", FOUR_PARTS),
        ("system/eight", "numberOfSubdomains 8;"),
        ("c/system/decomposeParDict", FOUR_PARTS),
        ("c/processors6/0/U", ""),
        ("d/system/decomposeParDict", "numberOfSubdomains 2;"),
        ("d/processor0/constant/polyMesh/boundary", "FoamFile {} neighbProcNo 1;"),
        ("d/processor1/constant/polyMesh/boundary", "FoamFile {} neighbProcNo 0;"),
        ("d/processor2/constant/polyMesh/boundary", "FoamFile {} neighbProcNo 1;"),
    ];
    let files = folders.iter().map(|name| (name.as_str(), "")).chain(others).collect_vec();
    expect(
        &files,
        &[
            ("mpirun -n 6 simpleFoam -parallel", &[]),
            ("mpirun -n 2 simpleFoam -parallel -case d", &[]),
            (
                "mpirun -n 4 simpleFoam -parallel",
                &["error: OpenFOAM's processor folders hold 6", "fix: use 6 ranks"],
            ),
            ("decomposePar -force\nmpirun -n 4 simpleFoam -parallel", &[]),
            (
                "decomposePar -force\nmpirun -n 6 simpleFoam -parallel",
                &["error: OpenFOAM's decomposeParDict has 4"],
            ),
            (
                "decomposePar\nmpirun -n 4 simpleFoam -parallel",
                &["error: decomposePar will not cut a case of 6"],
            ),
            ("rm -r processor*; decomposePar\nmpirun -n 4 simpleFoam -parallel", &[]),
            (
                "decomposePar -force -decomposeParDict system/eight\nmpirun -n 8 simpleFoam -parallel",
                &[],
            ),
            ("mpirun -n 6 redistributePar -parallel\nmpirun -n 4 simpleFoam -parallel", &[]),
            (
                "cp -r ../mesh/processor* .\nmpirun -n 8 simpleFoam -parallel",
                &["warning: OpenFOAM's", "note: it is not known"],
            ),
            (
                "mpirun -n 4 simpleFoam -case c -parallel",
                &["error: OpenFOAM's processor folders hold 6"],
            ),
            ("mpirun -n 6 simpleFoam -case c -parallel", &["warning: OpenFOAM v1912 stops"]),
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
