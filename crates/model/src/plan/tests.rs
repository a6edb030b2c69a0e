use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use rankplan_testing::shuffled;

use super::*;
use crate::cpuset::{Cpu, CpuSet};
use crate::job::Unit;

fn layout(cpus: impl IntoIterator<Item = u32>) -> Layout {
    let on = |cpu| Binding { cpus: CpuSet::from_iter([Cpu(cpu)]), ..Binding::default() };
    let ranks = cpus.into_iter().map(on).collect();
    Layout { machine: 0, reserved: CpuSet::default(), unit: Unit::Core, ranks }
}

/// The plan that gives each rank a node and a CPU.
fn plan_of(ranks: &[(u32, u32)]) -> Plan {
    let mut nodes = vec![Vec::new(); ranks.iter().map(|it| it.0 as usize + 1).max().unwrap()];
    ranks.iter().for_each(|&(node, cpu)| nodes[node as usize].push(cpu));
    let order = RankOrder::from_nodes(ranks.iter().map(|it| it.0));
    Plan::from_nodes(Vec::new(), nodes.into_iter().map(layout), order)
}

fn assert_gives(plan: &Plan, ranks: &[(u32, u32)]) {
    let (bindings, lookup) = (plan.bindings().collect_vec(), BindingLookup::of(plan));
    for (seat, &(node, cpu)) in plan.seats().zip_eq(ranks) {
        assert_eq!((seat.node, seat.binding.cpus.first()), (node, Some(Cpu(cpu))));
        assert_eq!(plan.seat(seat.rank).unwrap().binding, seat.binding);
        assert_eq!(bindings[lookup.get(seat.rank).unwrap()], seat.binding);
    }
    assert_eq!(lookup.get(ranks.len() as u32), None);
}

proptest! {
    #![proptest_config(rankplan_testing::seeded(256))]

    #[test]
    fn every_rank_finds_the_binding_that_it_was_given(ranks in vec((0..3_u32, 0..4_u32), 1..200)) {
        assert_gives(&plan_of(&ranks), &ranks);
    }
}

#[test]
fn the_ranks_of_a_grid_calculate_their_bindings() {
    let square = itertools::iproduct!(0..128, 0..64);
    let ranks = square.map(|(x, y)| (x / 4 * 16 + y / 4, x % 4 * 4 + y % 4)).collect_vec();
    let plan = plan_of(&ranks);
    assert!(matches!(BindingLookup::of(&plan), BindingLookup::Grid(_)));
    assert_gives(&plan, &ranks);
}

#[test]
fn nodes_that_hand_out_the_same_cpus_in_different_orders_share_a_layout() {
    let ranks = shuffled(8192).iter().map(|place| (place / 16, place % 16)).collect_vec();
    let plan = plan_of(&ranks).with_shared_layouts();
    assert_eq!(plan.layouts, [layout(0..16)]);
    assert_gives(&plan, &ranks);
}

#[test]
fn a_small_job_keeps_the_local_ranks_of_its_launcher() {
    let plan = plan_of(&[(0, 0), (0, 1), (1, 1), (1, 0)]);
    assert_eq!(plan.clone().with_shared_layouts(), plan);
}

#[test]
fn a_million_ranks_in_no_order_find_their_bindings_in_about_a_megabyte() {
    let order = RankOrder::from_ranks(shuffled(1_000_000).chunks(125).map(<[u32]>::to_vec));
    let nodes = vec![NodeRun { count: 8000, layout: 0, ranks: 125 }];
    let plan = Plan {
        machines: vec![],
        layouts: vec![layout(0..125)],
        nodes,
        order: order.unwrap(),
        copies: 1,
    };
    assert!(serde_json::to_string(&BindingLookup::of(&plan)).unwrap().len() < 1_200_000);
}
