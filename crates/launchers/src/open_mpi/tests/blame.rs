//! What each finding points at, and the line or file after its first fix.

use super::*;
use crate::testing::blame;

/// Rows of a release, the arguments before the program, and what `blame` gives.
#[track_caller]
fn assert_rows(scene: &Scene, rows: &[(&str, &str, &str)]) {
    for (release, arguments, expected) in rows {
        let launched = launch(scene, release, &format!("{arguments} app"));
        let outcome = blame(&launched).replace("mpirun ", "").replace(" app", "");
        assert_eq!(outcome, *expected, "{arguments} on {release}: {:?}", launched.findings);
    }
}

#[test]
fn a_misspelling_is_blamed_and_respelt() {
    #[rustfmt::skip]
    assert_rows(&small(), &[
        (SERIES_4, "-np 2 --bind-to coer", "error `coer` safe: -np 2 --bind-to core"),
        (SERIES_4, "-np 2 -map-by package:pe=2", "error `package` safe: -np 2 -map-by socket:pe=2"),
        (SERIES_5, "-np 2 --map-by sock", "error `sock` unsafe: -np 2 --map-by socket"),
        (SERIES_5, "-np 2 --map-by numa:pe=2,span", "error `pe=2,span` safe: -np 2 --map-by numa:pe=2:span"),
        (SERIES_5, "-np 2 --rank-by core", "error `core`"),
        (SERIES_4, "-np x -np 2", "error `x`"),
        (SERIES_5, "-np -2", "error `-2`"),
        (SERIES_4, "-n2", "error `-n2` safe: -np 2"),
        (SERIES_4, "-ppn 2", "error `-ppn` safe: --npernode 2"),
        (SERIES_4, "--bindt-o core", "error `--bindt-o` safe: --bind-to core"),
        (SERIES_5, "-np 2 --cpu-bind=cores", "error `--cpu-bind=cores` safe: -np 2 --bind-to core"),
        (SERIES_5, "-np 2 --map-by=core", "error `--map-by=core` safe: -np 2 --map-by core"),
        (SERIES_4, "--bind-to ''", "error `--bind-to ''`"),
        (SERIES_4, "--map-by slot:pe", "error `pe`"),
        (SERIES_4, "OMPI_MCA_hwloc_base_binding_policy=coer", "error `coer`"),
        (SERIES_5, "--prtemca rmaps_default_mapping_policy numa:spam", "error `spam`"),
    ]);
}

#[test]
fn of_options_that_clash_one_is_blamed() {
    #[rustfmt::skip]
    assert_rows(&small(), &[
        (SERIES_5, "--bind-to core --bind-to none", "error `--bind-to none`"),
        (SERIES_4, "--hostfile a --hostfile b", "error `--hostfile b`"),
        (SERIES_4, "--mca btl self --mca btl tcp", "error `--mca btl tcp`"),
        (SERIES_4, "-np 2 --bynode --map-by core", "error `--bynode` unsafe: -np 2 --map-by core"),
        (SERIES_5, "-np 2 --map-by numa -N 2", "error `-N 2` unsafe: -np 2 --map-by numa"),
        (SERIES_5, "-np 2 --map-by core --bind-to numa", "error `--bind-to numa` safe: -np 2 --map-by numa --bind-to numa"),
        (SERIES_4, "-np 2 --map-by slot:pe=2 --bind-to numa", "error `--bind-to numa` safe: -np 2 --map-by slot:pe=2 --bind-to core"),
        (SERIES_5, "-np 2 --map-by slot --rank-by fill", "error `--rank-by fill` safe: -np 2 --map-by slot --rank-by slot"),
        (SERIES_5, "-np 1 ocean : air", "error `air`"),
        (SERIES_5, "-H a,b --prtemca mapby slot:pe=2", "error `slot:pe=2`"),
    ]);
}

#[test]
fn what_does_not_fit_is_blamed_and_only_a_fix_that_keeps_the_job_is_safe() {
    #[rustfmt::skip]
    assert_rows(&small(), &[
        (SERIES_5, "-np 12", "error `-np 12` safe: -np 12 --use-hwthread-cpus"),
        (SERIES_5, "-np 20 --", "error `-np 20` unsafe: -np 20 --oversubscribe --"),
        (SERIES_4, "-np 4 -H a,b", "error `-np 4` unsafe: -np 4 -H a:8,b:8"),
        (SERIES_5, "-np 5 -H a:2,b:2", "error `-np 5` safe: -np 5 -H a:3,b:3"),
        (SERIES_4, "-np 4 -H a:1,b:7 -N 2", "error `-N 2` unsafe: -np 4 -H a:1,b:7 -N 2 --oversubscribe"),
        (SERIES_5, "-np 1 --nolocal", "error `--nolocal`"),
        (SERIES_4, "-np 2 --bind-to l2cache", "error `--bind-to l2cache`"),
        (SERIES_5, "-np 2 --map-by l2cache", "error `--map-by l2cache`"),
        (SERIES_5, "-np 2 --map-by core:pe=2", "error `--map-by core:pe=2` safe: -np 2 --map-by slot:pe=2"),
        (SERIES_5, "--map-by core:pe=2", "error `--map-by core:pe=2` unsafe: --map-by slot:pe=2"),
        (SERIES_5, "-np 4 --map-by package:pe=3", "error `--map-by package:pe=3` unsafe: -np 4 --map-by package:pe=2"),
        (SERIES_4, "-np 9 -H a:9 --bind-to core", "error `--bind-to core` unsafe: -np 9 -H a:9 --bind-to core:overload-allowed"),
        (SERIES_5, "-np 2 --bind-to hwthread", "error `--bind-to hwthread` safe: -np 2 --bind-to hwthread --use-hwthread-cpus"),
        (SERIES_4, "-np 9 -N 3", "error `-N 3` unsafe: -np 3 -N 3"),
        (SERIES_5, "--map-by ppr:3:package:pe=2", "error `--map-by ppr:3:package:pe=2` unsafe: --map-by ppr:3:package:pe=1"),
        (SERIES_5, "-np 3 --map-by ppr:2:package", "error `-np 3` safe: -np 3 --map-by socket"),
        (SERIES_5, "-np 8 -H a:3,b:5 --map-by node", "error `--map-by node` safe: -np 8 -H a:3,b:5 --map-by slot"),
        ("openmpi@5.0.3", "--map-by ppr:1:l3cache", "error `--map-by ppr:1:l3cache`"),
        (SERIES_5, "-np 3 --cpu-set 0,1", "error `--cpu-set 0,1`"),
        (SERIES_5, "-np 2 --cpu-set 3,4", "error `--cpu-set 3,4`"),
        (SERIES_4, "-np 1 --cpu-set 99", "error `--cpu-set 99`"),
        (SERIES_4, "-H a,+n0", "error `+n0`"),
    ]);
    let fewer = "error `-np 18` unsafe: -np 1 ocean : -np 3";
    assert_rows(&small().granting(&[4], "0-15"), &[(SERIES_4, "-np 1 ocean : -np 18", fewer)]);
}

#[test]
fn a_warning_points_at_what_has_no_effect() {
    #[rustfmt::skip]
    assert_rows(&small(), &[
        (SERIES_4, "-np 2 --map-by socket:pe=2:span", "warning `span`"),
        (SERIES_4, "-np 2 --cpu-set 0,1 --bind-to core", "warning `--bind-to core`"),
        (SERIES_5, "-np 2 --oversubscribe", "warning `--oversubscribe`"),
        (SERIES_5, "-np 2 -H localhost:9 --map-by slot", "warning `-H localhost:9`"),
        (SERIES_5, "OMPI_MCA_hwloc_base_binding_policy=none -np 2", "warning `none`"),
        (SERIES_5, "-np 1 ocean : -np 1 --bind-to none", "warning `--bind-to none`"),
        (SERIES_5, "OMP_NUM_THREADS=2 -H a,b", "warning safe: OMP_NUM_THREADS=2 -x OMP_NUM_THREADS -H a,b"),
    ]);
}

#[test]
fn a_fault_in_a_hostfile_is_blamed_and_fixed_on_every_line() {
    let rows = [
        ("a:2\nb:3 # large\n", "error `a:2` safe: a slots=2\nb slots=3 # large\n"),
        ("a slots=2\r\nb\r\n", "error `a slots=2` safe: a slots=2\nb\n"),
        ("\u{feff}a\n", "error `\u{feff}a` safe: a\n"),
        ("a slots=é\n", "error `é`"),
        ("a\nb slots = x\n", "error `slots = x`"),
        ("a slots=2\na slots=3\n", "error `slots=3`"),
        ("a slots=2 max_slots=1\n", "error `a slots=2 max_slots=1`"),
        ("a # last", "error `# last`"),
    ];
    for (text, expected) in rows {
        assert_rows(&small().with_file(text), &[(SERIES_5, "--hostfile hosts", expected)]);
    }
}

#[test]
fn a_fault_in_a_rankfile_is_blamed() {
    let long = format!("localhost slot={}", ["1"; 30].join(","));
    let (overload, too_long) =
        ("--rankfile rf --bind-to core:overload-allowed", format!("rank 1={long}"));
    let rows = [
        (SERIES_5, "rank 1=localhost slot=0-1", format!("error `0-1` unsafe: -np 2 {overload}")),
        (SERIES_5, "rank 1=other slot=1", "error `other`".into()),
        (SERIES_4, "rank 1=+n0 slot=1", "error `+n0`".into()),
        (SERIES_4, "rank 0=localhost slot=1", "error `rank 0=localhost slot=1`".into()),
        (SERIES_4, "RANK 1=localhost slot=1", "error `RANK 1=localhost slot=1`".into()),
        (SERIES_4, "rank 1=localhost", "error `rank 1=localhost`".into()),
        (SERIES_4, "rank 1=localhost slot=8", "error `8`".into()),
        (SERIES_4, "rank 1=localhost slot=2:0", "error `2:0`".into()),
        (SERIES_4, "rank 1=localhost slot=1-2-3", "error `1-2-3`".into()),
        (SERIES_4, "rank 2=localhost slot=1", "error `rank 2=localhost slot=1`".into()),
        (SERIES_4, "rank 1=localhost slot=1!", "error `!`".into()),
        (SERIES_4, &too_long, format!("error `{long}`")),
        (SERIES_4, "rank 1=localhost slot=1, 2", "warning `1,`".into()),
    ];
    for (release, line, expected) in rows {
        let scene = small().with_file(&format!("rank 0=localhost slot=0\n{line}\n"));
        assert_rows(&scene, &[(release, "-np 2 --rankfile rf", &expected)]);
    }
    let scene = small().with_file("rank 0=localhost slot=0-7\nrank 1=localhost slot=99\n");
    assert_rows(&scene, &[(SERIES_5, "--rankfile rf", "error `99`")]);
    assert_rows(
        &scene.granting(&[1], "0-15"),
        &[(SERIES_4, "--rankfile rf", "error `--rankfile rf`")],
    );
    let scene = small().with_file("rank 0=localhost slot=0\n");
    let respelt = "error `rankfile` safe: --rankfile rf";
    assert_rows(&scene, &[(SERIES_4, "--map-by rankfile:file=rf", respelt)]);
}

#[test]
fn an_unknown_value_stops_the_model_only_if_it_matters() {
    let harmless = "-x KEY=$KEY -x $NAME --wdir $D --mca btl $B --mca btl_$NAME 1 --timeout $T";
    for release in [SERIES_4, SERIES_5] {
        let line = format!("OMPI_MCA_pml=$PML -np 1 {harmless} $HOME/app $INPUT");
        let launched = launch(&small(), release, &line);
        assert_eq!((cpus(&launched).as_str(), codes(&launched)), ("0,8", vec![]));
        assert!(!launched.variables[0]["KEY"].is_known());
        assert_eq!(launched.programs[0][1].written.as_ref().unwrap().text(), "$INPUT");

        let needed = [
            "-np $X",
            "--map-by ppr:$X:node",
            "-H a:$X",
            "--hostfile $X",
            "--mca $X 1",
            "$X",
            "-N $X",
        ];
        for arguments in needed {
            assert_rows(&small(), &[(release, arguments, "note `$X`")]);
        }
    }
    #[rustfmt::skip]
    assert_rows(&small(), &[
        (SERIES_4, "OMPI_MCA_hwloc_base_binding_policy=$X", "note `$X`"),
        (SERIES_4, "OMPI_MCA_hwloc_base_binding_policy=$X --bind-to core", ""),
        (SERIES_5, "PRTE_MCA_rmaps_default_mapping_policy=$X", "note `$X`"),
        (SERIES_5, "--wdir=$X -H a --default-hostfile $X", ""),
    ]);
    let scene = small().with_unknown_file();
    assert_rows(
        &scene,
        &[(SERIES_4, "--hostfile hosts", "note"), (SERIES_5, "--rankfile rf", "note")],
    );
}

#[test]
fn an_unknown_value_hides_no_error() {
    #[rustfmt::skip]
    assert_rows(&small(), &[
        (SERIES_4, "--bind-to coer $HOME/ocean", "error `coer` safe: --bind-to core $HOME/ocean"),
        (SERIES_4, "-np $N --map-by $M --bind-to coer", "error `coer` safe: -np $N --map-by $M --bind-to core"),
        (SERIES_4, "--map-by package:pe=$T", "error `package` safe: --map-by socket:pe=$T"),
        (SERIES_4, "--wdir=$D", "error `--wdir=$D` safe: --wdir \"$D\""),
        (SERIES_5, "-np $N --map-by core --bind-to numa", "error `--bind-to numa`"),
        (SERIES_5, "--bind-to coer $FLAGS", "error `coer` safe: --bind-to core $FLAGS"),
        (SERIES_4, "-ppn 2 $FLAGS", "error `-ppn` safe: --npernode 2 $FLAGS"),
        // A later option could cure these.
        (SERIES_4, "--bind-to coer $FLAGS", "note `$FLAGS`"),
        (SERIES_5, "-np 99 $FLAGS", "note `$FLAGS`"),
    ]);
}
