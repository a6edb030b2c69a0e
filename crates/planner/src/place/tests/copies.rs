//! The rules for copies, on random machines.

use itertools::Itertools;
use proptest::prelude::*;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::plan::{Misfit, Plan, Seat};
use rankplan_testing::seeded;

use super::machines::shapes;
use super::plan_on;
use crate::place::PlaceError;

/// The seats of each copy, after asserting that they have `ranks` of one size and share no CPU.
fn alike_and_apart(plan: &Plan, copies: usize, ranks: usize) -> Vec<Vec<Seat<'_>>> {
    let seats = plan.seats().collect_vec();
    assert_eq!((plan.copies as usize, seats.len()), (copies, copies * ranks));
    assert!(seats.iter().map(|seat| seat.binding.threads).all_equal());
    let cpus = seats.iter().flat_map(|seat| seat.binding.cpus.iter().map(|cpu| (seat.node, cpu)));
    assert!(cpus.collect_vec().iter().all_unique());
    for (own, copy) in seats.chunks(ranks).zip_eq(plan.each_copy()) {
        let alone = copy.plan.seats().map(|it| (copy.nodes[it.node as usize], &it.binding.cpus));
        assert!(alone.eq(own.iter().map(|it| (it.node, &it.binding.cpus))));
    }
    seats.chunks(ranks).map(<[Seat]>::to_vec).collect()
}

fn nodes_of(copy: &[Seat]) -> Vec<usize> {
    copy.iter().map(|seat| seat.node).dedup_with_count().map(|(ranks, _)| ranks).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn copies_fit_exactly_if_the_nodes_have_the_cores(
        shape in shapes(3, 4), copies in 2..7_usize, ranks in 1..12_usize, size in 1..4_usize, nodes in 1..5_usize,
    ) {
        let node = shape.build(24);
        let room = node.cores.len() / size;
        prop_assume!(room > 0 && copies * ranks >= nodes);
        match plan_on(&node, &format!("--copies {copies} -n {ranks} -c {size} -N {nodes}")) {
            Ok(plan) => {
                let each = alike_and_apart(&plan, copies, ranks);
                prop_assert_eq!((plan.node_count() as usize, each[0][0].binding.threads as usize), (nodes, size));
                if copies >= nodes && nodes * (room / ranks) >= copies {
                    prop_assert!(each.iter().all(|copy| nodes_of(copy).len() == 1));
                }
            }
            Err(PlaceError::Misfit(Misfit::Copies { fitting, .. })) => {
                prop_assert!(copies * ranks > nodes * room);
                prop_assert_eq!(fitting as usize, nodes * room / ranks);
            }
            Err(other) => panic!("{other}"),
        }
    }

    #[test]
    fn a_copy_lies_on_as_few_nodes_as_it_can(shape in shapes(3, 4), copies in 2..9_usize, ranks in 1..40_usize) {
        let node = shape.build(24);
        let plan = plan_on(&node, &format!("--copies {copies} -n {ranks}")).unwrap();
        let (each, cores) = (alike_and_apart(&plan, copies, ranks), node.cores.len());
        prop_assert!(each.iter().all(|copy| nodes_of(copy).len() == ranks.div_ceil(cores)));
        if ranks <= cores {
            prop_assert_eq!(plan.node_count() as usize, copies.div_ceil(cores / ranks));
        }
    }

    #[test]
    fn each_copy_keeps_its_ranks_per_node(
        shape in shapes(3, 4), copies in 2..7_usize, ranks in 1..12_usize, per_node in 1..5_usize,
    ) {
        let node = shape.build(24);
        prop_assume!(per_node <= node.cores.len());
        let plan = plan_on(&node, &format!("--copies {copies} -n {ranks} --ranks-per-node {per_node}")).unwrap();
        let expected = (0..ranks).collect_vec().chunks(per_node).map(<[usize]>::len).collect_vec();
        prop_assert!(alike_and_apart(&plan, copies, ranks).iter().all(|copy| nodes_of(copy) == expected));
    }

    #[test]
    fn copies_that_each_fit_in_a_cache_lie_in_one(
        caches in 2..6_usize, cores in 2..10_usize, ranks in 1..4_usize, size in 1..3_usize, fewer in 0..4_usize,
    ) {
        let copies = (2 * caches * (cores / (ranks * size))).saturating_sub(fewer);
        prop_assume!(copies > 1);
        let source = format!("package:2 l3:{caches} core:{cores} pu:2");
        let node = rankplan_model::topology::load(&rankplan_model::system::MemorySystem::new(), &source).unwrap();
        let plan = plan_on(&node, &format!("--copies {copies} -n {ranks} -c {size} -N 1")).unwrap();
        for copy in alike_and_apart(&plan, copies, ranks) {
            let cpus = CpuSet::union_of(copy.iter().map(|seat| &seat.binding.cpus));
            prop_assert!(node.l3.iter().any(|cache| cpus.is_subset(cache)));
        }
    }
}
