use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_testing::machine;

use super::launch;
use crate::testing::{SMT, Scene, blame, summary};

/// Two nodes of 2 x 21 cores for jobs, with three GPUs on each package.
fn summit() -> Scene {
    let (mut node, lassen) = (machine("pack:2 [numa] core:22 pu:4"), machine("lassen"));
    let gpu = |index: u32| {
        let mut gpu = lassen.gpus[0].clone();
        (gpu.indexes, gpu.cpus) = (vec![index], node.packages[index as usize / 3].clone());
        gpu
    };
    node.gpus = (0..6).map(gpu).collect();
    Scene::of(node).granting(&[42, 42], "0-83,88-171")
}

/// The figures are those in OLCF's guide to Summit. Each is the first CPU and the GPUs of a rank.
#[test]
fn the_runs_of_summits_guide_are_reproduced() {
    let cases = [
        ("-n12 -r6 -a1 -g1 -c1", "0/0 4/1 8/2 88/3 92/4 96/5"),
        (
            "-n12 -a2 -g1 -c2 -dpacked",
            "0/0 4/0 8/1 12/1 16/2 20/2 88/3 92/3 96/4 100/4 104/5 108/5",
        ),
        (
            "-n 4 -a 6 -c 6 -g 3 -d packed -l GPU-CPU",
            "0/012 4/012 8/012 12/012 16/012 20/012 88/345 92/345 96/345 100/345 104/345 108/345",
        ),
        ("-n12 -a1 -c4 -g1 -b packed:4 -d packed", "0/0 16/1 32/2 88/3 104/4 120/5"),
    ];
    for (options, each_node) in cases {
        let launched = summit().run(&format!("jsrun {options} app"), launch);
        let plan = launched.plan.unwrap();
        let seats = plan.seats().chunk_by(|seat| seat.node);
        let nodes = seats.into_iter().map(|(_, seats)| {
            let first = |cpus: &CpuSet| cpus.first().unwrap();
            seats
                .map(|it| {
                    format!("{}/{}", first(&it.binding.cpus), it.binding.gpus.iter().join(""))
                })
                .join(" ")
        });
        assert_eq!(
            (nodes.collect_vec(), launched.findings),
            (vec![each_node.to_owned(); 2], vec![])
        );
    }
    for (bind, expected) in
        [("packed:4", "node1:0-15 node1:16-31"), ("rs", "node1:0-31 node1:0-31")]
    {
        let line = format!("jsrun -n1 -a2 -c8 -g1 -b{bind} -dpacked -EOMP_NUM_THREADS=16 app");
        assert_eq!(summary(&summit().run(&line, launch)), expected);
    }
}

#[test]
fn sets_and_tasks_follow_the_options() {
    #[rustfmt::skip]
    let cases = [
        ("-n2 -c4 -a2 -d cyclic", "0,8 4,12 1,9 5,13"),
        ("-n2 -c4 -p3 -b packed:smt:1", "0 8 4"),
        ("-n1 -c2 -a3", "0,8 1,9 0,8"),
        ("-K1 --smpiargs=-gpu", "0,8 4,12"),
        ("-n ALL_HOSTS -c ALL_CPUS -b none", "0-15"),
        ("-n2", "0,8 1,9 [not-modelled]"),
        ("-n2 -g1", "? ? [not-modelled]"),
        ("-n1 -b $X", "? [not-modelled]"),
        ("--erf_input f", "[not-modelled]"),
    ];
    for (options, expected) in cases {
        let launched =
            Scene::on(SMT).granting(&[8], "0-15").run(&format!("jsrun {options} app"), launch);
        assert_eq!(summary(&launched).replace("node1:", ""), expected, "{options}");
    }
}

#[test]
fn sets_that_do_not_fit_are_refused() {
    for (options, expected) in
        [("-n13 -g1", "error `-n13`"), ("-r 7 -c7", "error `-r 7`"), ("-c43", "error `-c43`")]
    {
        assert_eq!(blame(&summit().run(&format!("jsrun {options} app"), launch)), expected);
    }
}
