use proptest::collection::vec;
use proptest::prelude::*;
use rankplan_testing::shuffled;
use serde_json::json;

use super::*;

const MILLION: u32 = 1_000_000;

/// The node of each rank of a cube of `side` ranks that is cut into boxes of 2 x 2 x 4.
fn boxes(side: u32) -> impl Iterator<Item = u32> {
    itertools::iproduct!(0..side, 0..side, 0..side)
        .map(move |(x, y, z)| (x / 2 * (side / 2) + y / 2) * (side / 4) + z / 4)
}

fn saved(order: &RankOrder) -> String {
    serde_json::to_string_pretty(order).unwrap()
}

/// Every way of asking gives `rows`, also once the order has been saved.
fn assert_is(order: &RankOrder, rows: &[Vec<u32>]) {
    let positions = order.positions().collect_vec();
    assert_eq!(positions.len(), rows.concat().len());
    for (node, ranks) in (0..).zip(rows) {
        assert_eq!(order.ranks_on(node), *ranks);
        for (local_rank, &rank) in (0..).zip(ranks) {
            assert_eq!(order.position(rank), Some(Position { node, local_rank }));
            assert_eq!(positions[rank as usize], Position { node, local_rank });
        }
    }
    assert_eq!(order.position(positions.len() as u32), None);
    assert!(order.ranks_on(rows.len() as u32).is_empty());
    assert!(order.turns().flat_map(Turn::positions).eq(positions.iter().copied()));
    let nodes = |order: &RankOrder| order.positions().map(|it| it.node).collect_vec();
    assert_eq!(nodes(&RankOrder::from_blocks(order.blocks())), nodes(order));
    assert_eq!(order.local_ranks_follow_world_ranks(), rows.iter().all(|row| row.is_sorted()));
    assert_eq!(order.is_sequential(), rows.concat().is_sorted() && !has_gap(rows));
    let counts = rows.iter().map(|row| row.len() as u32).collect();
    assert_eq!(order.ranks_per_node(rows.len()), Some(counts));
    assert_eq!(serde_json::from_str::<RankOrder>(&saved(order)).unwrap(), *order);
}

/// Whether a node without ranks comes before one with some.
fn has_gap(rows: &[Vec<u32>]) -> bool {
    !rows.iter().map(Vec::is_empty).is_sorted()
}

proptest! {
    #![proptest_config(rankplan_testing::seeded(256))]

    #[test]
    fn every_rank_is_on_the_node_that_it_was_given(nodes in vec(0..3_u32, 1..40)) {
        let row = |node| (0..).zip(&nodes).filter(|it| *it.1 == node).map(|it| it.0).collect();
        assert_is(&RankOrder::from_nodes(nodes.iter().copied()), &[row(0), row(1), row(2)]);
    }

    #[test]
    fn the_ranks_of_a_node_may_be_in_any_order(ranks in 1..40_u32, each in 1..6_usize) {
        let rows = shuffled(ranks).chunks(each).map(<[u32]>::to_vec).collect_vec();
        assert_is(&RankOrder::from_ranks(rows.clone()).unwrap(), &rows);
    }

    #[test]
    fn a_grid_is_found_however_its_axes_are_exchanged(
        sizes in vec(2..5_u32, 4),
        by_place in Just([0, 1, 2, 3]).prop_shuffle(),
    ) {
        let digits = by_place.iter().map(|&axis| 0..sizes[axis]).multi_cartesian_product();
        let step = |axis: usize| sizes[..axis].iter().product::<u32>();
        let rank = |digits: Vec<u32>| digits.iter().zip(by_place).map(|(d, a)| d * step(a)).sum();
        let each = (sizes[by_place[2]] * sizes[by_place[3]]) as usize;
        let rows = digits.map(rank).collect_vec().chunks(each).map(<[u32]>::to_vec).collect_vec();
        let order = RankOrder::from_ranks(rows.clone()).unwrap();
        prop_assert!(!matches!(order.0, Form::Table(_)));
        assert_is(&order, &rows);
    }
}

#[test]
fn a_cyclic_distribution_is_as_short_as_a_block_one() {
    let cyclic = Block { first_node: 0, nodes: 4, ranks_each: 1, repeat: 250 };
    let nodes = (0..1000).map(|rank| rank % 4);
    assert_eq!(RankOrder::from_nodes(nodes), RankOrder::from_blocks([cyclic]));
}

#[test]
fn a_million_ranks_in_boxes_take_a_few_numbers() {
    let order = RankOrder::from_nodes(boxes(100));
    assert!(order.grid().is_some() && saved(&order).len() < 500, "{order:?}");
}

#[test]
fn a_million_ranks_in_no_order_take_a_few_bytes_each() {
    let order = RankOrder::from_nodes(shuffled(MILLION).iter().map(|place| place / 16));
    let Form::Table(table) = &order.0 else { panic!("not a table") };
    assert!(table.bytes() < 9 * MILLION as usize);
    assert!(saved(&order).len() < 8 * MILLION as usize);
}

#[test]
fn long_stretches_on_nodes_in_no_order_stay_blocks() {
    let nodes = shuffled(100).into_iter().flat_map(|node| [node; 64]);
    assert!(RankOrder::from_nodes(nodes).is_in_blocks());
}

#[test]
fn a_damaged_order_is_refused_with_its_fault() {
    let most = u32::MAX;
    let block =
        |first_node, nodes, repeat| json!([Block { first_node, nodes, ranks_each: 2, repeat }]);
    let grid = |each: u32, axes: &[(u32, u32)]| {
        let axes = axes.iter().map(|&(size, stride)| Axis { size, stride }).collect_vec();
        json!({ "grid": { "ranks_per_node": each, "axes": axes } })
    };
    for (order, fault) in [
        (json!([]), "no ranks"),
        (block(0, 0, 1), "a block of the order has no ranks"),
        (block(most, most, 1), "limit"),
        (block(0, 1000, most), "limit"),
        (json!([{ "nodes": 1 }]), "missing field `first_node`"),
        (grid(0, &[(2, 1)]), "axes"),
        (grid(3, &[(2, 1), (2, 2)]), "axes"),
        (grid(2, &[(2, 1), (2, 1)]), "axes"),
        (grid(1, &[(0, 1)]), "axes"),
        (grid(1, &[(most, 1), (most, most), (most, most)]), "axes"),
        (grid(1, &[(most, 1), (most, most)]), "limit"),
        (json!({ "table": [] }), "no ranks"),
        (json!({ "table": ["0 1", "2,3"] }), "node 1"),
        (json!({ "table": ["0 1", "1"] }), "rank 1 twice"),
        (json!({ "table": ["0 4000000000"] }), "only 2 ranks"),
        (json!({ "spiral": [] }), "unknown variant"),
        (json!(7), "a list of blocks, a grid or a table"),
    ] {
        let error = serde_json::from_value::<RankOrder>(order.clone()).unwrap_err().to_string();
        assert!(error.contains(fault), "{order}: {error}");
    }
}
