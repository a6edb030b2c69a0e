//! What the model says.

use proptest::prelude::*;
use proptest::sample::select;
use rankplan_testing::seeded;

use super::*;

#[test]
fn a_fault_in_a_file_is_reported_at_its_line() {
    let long = format!("rank 1=localhost slot={}", ["1"; 30].join(","));
    let rows = [
        (SERIES_5, "rank 1=localhost slot=1\r", "launcher-refuses", "CRLF"),
        (SERIES_5, "rank 1=localhost slot=0-1", "launcher-refuses", "needs CPUs 0,8"),
        (SERIES_5, "rank 1=other slot=1", "launcher-refuses", "name it with -H"),
        (SERIES_5, "rank 1=localhost slot=0:5", "silently-changed", "CPUs 5,13"),
        (SERIES_4, "rank 1=localhost slot=1, 2", "silently-changed", "first space"),
        (SERIES_4, "rank 1=+n0 slot=1", "launcher-refuses", "allocation"),
        (SERIES_4, "rank 0=localhost slot=1", "launcher-refuses", "first line"),
        (SERIES_4, &long, "launcher-refuses", "overflow"),
    ];
    for (release, line, code, cause) in rows {
        let scene = small().with_named_file("rf", &format!("rank 0=localhost slot=0\n\n{line}\n"));
        let finding = &launch(&scene, release, "-np 2 --rankfile rf app").findings[0];
        let span = finding.place.span.as_ref().unwrap();
        assert_eq!(
            (finding.code.name(), span.source().name.as_deref(), span.line()),
            (code, Some("rf"), 3)
        );
        assert!(finding.message.contains(cause), "{}", finding.message);
    }
}

#[test]
fn what_is_dropped_in_silence_gets_a_warning() {
    let rows = [
        (SERIES_4, "-np 9 --oversubscribe app"),
        (SERIES_4, "-np 2 --cpu-set 0,1 --bind-to core app"),
        (SERIES_4, "-np 2 --map-by socket:pe=2:span app"),
        (SERIES_5, "-np 2 --oversubscribe app"),
        (SERIES_5, "-np 2 -H localhost:9 --map-by slot app"),
        (SERIES_5, "-np 2 --mca hwloc_base_binding_policy none app"),
        (SERIES_5, "OMPI_MCA_rmaps_default_mapping_policy=numa -np 2 app"),
        (SERIES_5, "-np 1 app : -np 1 --bind-to none app"),
        (SERIES_5, "-np 2 -N 1 --map-by core --tag-output app"),
    ];
    for (release, arguments) in rows {
        let launched = launch(&small(), release, arguments);
        assert!(launched.plan.is_some() && codes(&launched) == ["silently-changed"], "{arguments}");
    }
}

#[test]
fn options_that_move_no_rank_are_taken_quietly() {
    let options = "--allow-run-as-root -x PATH -x A=1 -mca pml ucx --mca btl ^openib --tag-output \
        --mca plm_rsh_args '-p 22' --report-bindings --display-map --prefix /mpi -wdir /run \
        --mca ras ^slurm --timeout 60 --output-filename log --stdin none --personality ompi";
    for release in [SERIES_4, SERIES_5] {
        let launched = launch(&small(), release, &format!("-np 1 {options} app"));
        assert_eq!((cpus(&launched).as_str(), codes(&launched)), ("0,8", vec![]));
    }
}

#[test]
fn what_has_no_model_is_a_note() {
    for arguments in ["--app file", "--map-by seq app", "-np 3000000 --oversubscribe app"] {
        for release in [SERIES_4, SERIES_5] {
            assert_eq!(cpus(&launch(&small(), release, arguments)), "not-modelled", "{arguments}");
        }
    }
    assert_eq!(codes(&launch(&small(), "openmpi@3.1.6", "app")), ["not-modelled"]);
    assert!(launch(&small(), "openmpi@4.1.8", "app").findings.is_empty());
}

const OPTIONS: &str =
    "-np -N -npersocket -H --hostfile --map-by --map-by --map-by --rank-by --bind-to
    --cpu-list --rankfile --cpus-per-proc --ppr --mca --oversubscribe --nolocal -é - : $X";
const FRAGMENTS: &str =
    "0 1 3 99999999999 $X : : , - = * é a +n0 f ppr:0:node ppr:2:core ppr: pe= :pe=2
    pe-list= core slot node numa l2cache hwthread :span :ordered :overload-allowed rankfile:file=f";
const IN_FILES: [&str; 14] = [
    "rank 0=",
    "rank ",
    "localhost",
    " slot=",
    " slots=",
    "0",
    "1",
    "-",
    ":",
    ",",
    ";",
    "S",
    "=",
    "\n",
];

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_line_gives_a_plan_or_a_reason(
        options in prop::collection::vec((
            select(OPTIONS.split_whitespace().collect_vec()),
            prop::collection::vec(select(FRAGMENTS.split_whitespace().collect_vec()), 0..3),
        ), 0..4),
        file in prop::collection::vec(select(&IN_FILES[..]), 0..9),
        slots in prop::option::of(0..4_u32),
        release in select(&[SERIES_4, SERIES_5][..]),
    ) {
        let scene = small().granting(slots.as_slice(), "0-15");
        let options = options.iter().map(|(name, value)| format!("{name} {}", value.concat())).join(" ");
        let launched = launch(&scene.with_file(&file.concat()), release, &format!("{options} app"));
        prop_assert!(launched.plan.is_some() || !launched.findings.is_empty());
    }
}
