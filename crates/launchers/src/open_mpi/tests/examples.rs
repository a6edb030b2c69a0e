//! Where ranks go.

use super::*;

const REFUSED: &str = "launcher-refuses";

/// Rows of arguments, and the outcomes in series 4 and 5.
#[track_caller]
fn assert_table(scene: &Scene, show: fn(&Launched) -> String, rows: &[(&str, &str, &str)]) {
    for &(arguments, in_4, in_5) in rows {
        let outcome = |release| show(&launch(scene, release, &format!("{arguments} app")));
        assert_eq!([outcome(SERIES_4), outcome(SERIES_5)], [in_4, in_5], "{arguments}");
    }
}

fn hosts(launched: &Launched) -> String {
    match launched.plan {
        Some(_) => places(launched)
            .into_iter()
            .filter_map(|(host, _)| Some(host?.replace("node", "")))
            .collect(),
        None => cpus(launched),
    }
}

#[test]
fn an_overloaded_node_starts_over_when_its_cpus_are_used_up() {
    let line = "-np 3 -H localhost:3 --map-by core --bind-to core:overload-allowed";
    assert_table(&Scene::on("pack:1 [numa] core:2 pu:1"), cpus, &[(line, "0 1 0", "0 0 1")]);
}

#[test]
fn the_series_map_and_bind_the_same_line_differently() {
    assert_table(
        &Scene::on("pack:2 [numa] l3:2 core:2 pu:1"),
        cpus,
        &[
            ("-np 2", "0 1", "0 1"),
            ("-np 3", "0-3 4-7 0-3", "0 1 2"),
            ("-np 3 --map-by socket --bind-to core", "0 4 1", "0 1 4"),
            ("-np 3 --map-by socket --rank-by slot --bind-to core", "0 4 1", "0 4 1"),
            ("-np 3 --map-by slot", "0-3 4-7 0-3", "0-3 0-3 0-3"),
            ("-np 2 --map-by slot:pe=3", "0-2 3-5", "0-2 4-6"),
            ("-np 2 --map-by core --bind-to socket", "0-3 0-3", REFUSED),
            ("-np 2 --map-by package", REFUSED, "0-3 4-7"),
            ("--map-by ppr:1:socket:pe=2", "0-1 4-5", "0-1 4-5"),
            ("-np 3 --map-by ppr:2:socket --bind-to core", "0 1 4", "starts-nothing"),
            ("-np 3 --map-by ppr:2:socket --bind-to core --rank-by node", "0 1 4", "0 1 4"),
            ("-np 2 --oversubscribe", "0 1", "- -"),
            ("-np 2 --bind-to none", "- -", "- -"),
            ("-np 2 --cpu-set 1,2", "1-2 1-2", "1-2 1-2"),
            ("-np 9", REFUSED, REFUSED),
        ],
    );
}

#[test]
fn hardware_threads_count_only_when_asked() {
    assert_table(
        &small(),
        cpus,
        &[
            ("-np 2", "0,8 1,9", "0,8 1,9"),
            ("-np 2 --use-hwthread-cpus", "0 8", "0 8"),
            ("-np 2 --bind-to hwthread", "0 8", REFUSED),
            ("-np 2 --use-hwthread-cpus --map-by socket:pe=3", "0-1,8 4-5,12", "0-1,8 4-5,12"),
        ],
    );
}

#[test]
fn options_are_spelled_as_each_series_takes_them() {
    assert_table(
        &small(),
        cpus,
        &[
            ("-x A=1 --mca btl self --tag-output -n 1 --report-bindings --", "0,8", "0,8"),
            ("--np=1", REFUSED, "0,8"),
            ("-np 1 -map-by core", "0,8", REFUSED),
            ("-np 1 --map core", REFUSED, "0,8"),
            ("-np 1 -np 2", "0,8 1,9", "0,8"),
            ("-np +1", REFUSED, "0,8"),
            ("-np -1", REFUSED, REFUSED),
            ("-np 1 --bind-to ''", REFUSED, REFUSED),
            ("-np 1 --map-by core:", REFUSED, "0,8"),
            ("-np 1 -qv", "0,8", REFUSED),
        ],
    );
    assert_eq!(cpus(&launch(&small(), "openmpi@5.0.3", "-np 1 -map-by core app")), "0,8");
}

#[test]
fn each_series_has_its_own_variables_and_options_beat_them() {
    let variables =
        "OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_rmaps_default_mapping_policy=l3cache";
    assert_table(
        &small(),
        cpus,
        &[
            (&format!("{variables} -np 1"), "-", "0-1,8-9"),
            (&format!("{variables} -np 1 --map-by core --bind-to core"), "0,8", "0,8"),
        ],
    );
}

#[test]
fn parameters_count_where_each_series_looks_for_them() {
    assert_table(
        &small(),
        cpus,
        &[
            ("-np 1 --mca hwloc_default_binding_policy none", "0,8", "-"),
            ("-np 1 -mca hwloc_default_binding_policy none", "0,8", "0,8"),
            ("-np 1 app -mca hwloc_base_binding_policy none", "-", "0,8"),
            ("-np 1 app : -np 1 --mca hwloc_base_binding_policy none", "0,8 1,9", "0,8 1,9"),
            ("-np 1 --mca btl self --mca btl self", REFUSED, "0,8"),
            ("-np 1 --mca btl self --mca btl tcp", REFUSED, REFUSED),
            ("-np 1 --mca ras ^gridengine", "0,8", "0,8"),
            ("-np 1 --mca ras simulator", "not-modelled", "not-modelled"),
        ],
    );
}

#[test]
fn hosts_take_ranks_by_their_slots() {
    let scene = small().with_named_file("hosts", "a slots=1\nb slots=3 # large\n");
    assert_table(
        &scene,
        hosts,
        &[
            ("-H a:2,b:2", "aabb", "aabb"),
            ("-H a,b,a", "aab", "aab"),
            ("-np 3 -H a,b", REFUSED, REFUSED),
            ("--hostfile hosts", "abbb", "abbb"),
            ("-np 4 -H a:2,b:2 --map-by node", "abab", "abab"),
            ("-np 4 -H a:2,b:2 --oversubscribe", "aabb", "aaaa"),
            ("-np 1 -H b app : -np 2 -H a:2", "baa", "baa"),
            ("-H a,b --mca rmaps_default_mapping_policy node:pe=2", "ab", REFUSED),
            ("--hostfile elsewhere", "not-modelled", "not-modelled"),
        ],
    );
}

#[test]
fn an_allocation_gives_the_hosts_and_their_slots() {
    let scene = small().granting(&[2, 1], "0-15").with_named_file("rf", "rank 0=+n1 slot=0\n");
    assert_table(
        &scene,
        hosts,
        &[
            ("", "112", "112"),
            ("-N 1", "12", "12"),
            ("--nolocal", "2", "2"),
            ("-H localhost", "1", "1"),
            ("--rankfile rf", "2", "2"),
            ("-np 4", REFUSED, REFUSED),
            ("-H c", "not-modelled", "not-modelled"),
        ],
    );
}

#[test]
fn cores_are_counted_within_the_share_of_each_node() {
    let mut scene = small().granting(&[1, 1], "0-15");
    scene.nodes.granted[1].cpus = "5,13".parse().unwrap();
    assert_table(&scene, cpus, &[("--map-by core", "0,8 5,13", "0,8 5,13")]);
}

#[test]
fn slot_lists_are_read_with_each_series_slips() {
    let rows = [
        ("1-2", "1-2,9-10", "1-2,9-10"),
        ("0:1;1:0", "1,4,9,12", "1,4,9,12"),
        ("1:*", "4-7,12-15", "4-7,12-15"),
        ("*", "0,8", "0,8"),
        ("0:4", REFUSED, "4,12"),
        ("0:0-1,3", REFUSED, "0-1,8-9"),
        ("8", REFUSED, REFUSED),
    ];
    for (slots, in_4, in_5) in rows {
        let scene = small().with_named_file("rf", &format!("rank 0=localhost slot={slots}\n"));
        assert_table(&scene, cpus, &[("--rankfile rf", in_4, in_5)]);
    }
}

#[test]
fn without_a_count_an_early_release_of_series_5_wants_a_line_for_every_slot() {
    let scene = small().with_file("rank 0=localhost slot=3\nrank 1=localhost slot=2\n");
    let rows = [("", REFUSED), ("-H localhost:2", "3,11 2,10"), ("-H localhost", "3,11")];
    for (hosts, expected) in rows {
        let launched = launch(&scene, "openmpi@5.0.3", &format!("--rankfile rf {hosts} app"));
        assert_eq!(cpus(&launched), expected, "{hosts}");
    }
}

#[test]
fn each_program_keeps_its_words() {
    let launched = launch(&small(), SERIES_5, "-np 1 ocean -np 7 : -np 2 air --fast");
    assert_eq!(launched.programs, [vec!["ocean", "-np", "7"], vec!["air", "--fast"]]);
    let programs = launched.plan.unwrap().seats().map(|seat| seat.binding.program).collect_vec();
    assert_eq!(programs, [0, 1, 1]);
}

#[test]
fn in_series_4_a_program_without_a_free_slot_undoes_the_mapping() {
    let line = |slots| {
        let line = format!(
            "-H a:{slots} --map-by socket --bind-to core --oversubscribe -np 2 app : -np 1 app"
        );
        cpus(&launch(&small(), SERIES_4, &line))
    };
    assert_eq!(line(3), "0,8 4,12 1,9");
    assert_eq!(line(2), "0,8 1,9 2,10");
}
