use super::launch;
use crate::testing::{SMT, Scene, blame, summary};

#[test]
fn whole_nodes_and_maps_are_followed() {
    #[rustfmt::skip]
    let cases = [
        ("-N2", "* *"),
        ("-x -N 1 -n3 -o 'cpu-affinity=map:0-1,8;0xc'", "0-1,8 2-3 0-1,8 [list-wraps]"),
        ("-x -N3 -n4 --requires=host:n[1-3] -ocpu-affinity=off --", "n1:* n1:* n2:* n3:*"),
        ("-N1 --tasks-per-node=2 -t 5m --setopt=cpu-affinity=map:3;1", "3 1"),
        ("-N1 -n1 -o cpu-affinity=map:3", "3 [not-modelled]"),
        ("-N2 -n1", "[launcher-refuses]"),
        ("-N2 --requires=host:n1", "[launcher-refuses]"),
        ("-n4", "? ? ? ? [not-modelled] [not-modelled]"),
        ("-N1 -n2 -c4 -o cpu-affinity=per-task", "0-3,8-11 4-7,12-15"),
        ("-x -N1 -n3 -o cpu-affinity=per-task", "0-1,8-9 2-4,10-12 5-7,13-15"),
        ("-x -N2 -n3 --requires=host:n[1-2] --taskmap=cyclic", "n1:* n2:* n1:*"),
        ("-N1 -n2 -c5", "[launcher-refuses]"),
        ("-N1 -n2 --tasks-per-node=2", "[launcher-refuses]"),
        ("-x -n2", "[launcher-refuses]"),
        ("-N1 -n4", "? ? ? ? [not-modelled]"),
        ("-N1 -lx", "[not-modelled]"),
        ("-N1 -o cpu-affinity=per-task", "0-15"),
        ("-N4000000000", "[not-modelled]"),
    ];
    for (options, expected) in cases {
        let launched = Scene::on(SMT).run(&format!("flux run {options} app -n 9 : x"), launch);
        assert_eq!(summary(&launched), expected, "{options}");
        assert!(launched.programs.iter().all(|words| words == &["app", "-n", "9", ":", "x"]));
    }
}

#[test]
fn a_finding_points_at_the_value_to_blame() {
    let cases = [
        ("-N2 -n1", "error `-n1`"),
        ("-N 2 --requires=host:n1", "error `-N 2`"),
        ("-N1 -o cpu-affinity=map:99", "warning `99`"),
        ("-N$X", "note `$X`"),
        ("-N1 -o $X", "note `$X`"),
        ("-N1 -o mpi=$X -t$X --requires=rank:$X", ""),
    ];
    for (options, expected) in cases {
        let launched = Scene::on(SMT).run(&format!("flux run {options} $HOME/app"), launch);
        assert_eq!(blame(&launched), expected, "{options}");
    }
}
