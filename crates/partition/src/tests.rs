use itertools::Itertools;
use proptest::prelude::*;

use crate::graph::{Part, Subgraphs};
use crate::*;

fn lattice(lengths: &[u32], periodic: bool) -> Lattice {
    let axis = |&length| Axis { length, periodic, weight: 1000 };
    Lattice::new(&lengths.iter().map(axis).collect_vec())
}

/// Nodes in plain order, each of the kind that its index names.
fn in_plain_order(sizes: &[usize]) -> Vec<Node> {
    let mut vertices = 0..;
    (sizes.iter().enumerate())
        .map(|(kind, &size)| Node {
            kind,
            switch: 0,
            seated: vertices.by_ref().take(size).collect(),
        })
        .collect()
}

fn flat(sizes: &[usize]) -> Vec<Domain> {
    let seats = |&size| Domain::Seats((0..size as u32).collect());
    sizes.iter().map(seats).collect()
}

/// The weight between the groups that `group` makes of nodes and seats.
fn cut(links: &impl Links, nodes: &[Node], group: impl Fn(usize, usize) -> usize) -> Weight {
    let mut parts = vec![Part::MAX; links.vertex_count()];
    for (index, node) in nodes.iter().enumerate() {
        for (seat, &vertex) in node.seated.iter().enumerate() {
            parts[vertex as usize] = group(index, seat) as Part;
        }
    }
    assert!(!parts.contains(&Part::MAX), "a vertex has no seat");
    links.cut(&parts)
}

fn links_between_nodes(lattice: &Lattice, sizes: &[usize]) -> Weight {
    let mut nodes = in_plain_order(sizes);
    arrange(&Pattern::Lattice(lattice.clone()), &flat(sizes), &mut nodes);
    assert_eq!(nodes.iter().map(|node| node.seated.len()).collect_vec(), sizes);
    assert_eq!(nodes[0].seated[0], 0);
    cut(lattice, &nodes, |node, _| node) / 1000
}

#[test]
fn grids_are_cut_no_worse_than_by_the_best_of_boxes_metis_and_scotch() {
    assert_eq!(links_between_nodes(&lattice(&[16, 16, 16], false), &[128; 32]), 1792);
    assert!(links_between_nodes(&lattice(&[12, 12, 12], false), &[48; 36]) <= 1008);
    assert!(links_between_nodes(&lattice(&[14, 12, 10], false), &[48; 35]) <= 1087);
}

#[test]
fn a_grid_too_large_to_search_is_cut_into_boxes() {
    // Boxes of 4 x 4 x 8 have 160 links to the outside, and each link has two ends.
    let cut = links_between_nodes(&lattice(&[64, 64, 64], true), &[128; 2048]);
    assert_eq!(cut, 2048 * 160 / 2);
}

#[test]
fn the_heavy_direction_stays_inside_a_node() {
    let axes = [100, 1].map(|weight| Axis { length: 8, periodic: false, weight: weight * 1000 });
    assert_eq!(links_between_nodes(&Lattice::new(&axes), &[8; 8]), 7 * 8);
}

#[test]
fn shuffled_cliques_are_found_at_every_level() {
    // Vertex v belongs to clique v % 12, and the cliques 2n and 2n + 1 are joined by lighter links.
    let links = (0..48).tuple_combinations().filter_map(|(a, b): (u32, u32)| {
        (a % 12 / 2 == b % 12 / 2).then_some((a, b, if a % 12 == b % 12 { 100 } else { 1 }))
    });
    let graph = Graph::new(48, links);
    let halves =
        Domain::Parts(vec![Domain::Seats(vec![0, 2, 4, 6]), Domain::Seats(vec![1, 3, 5, 7])]);
    let mut nodes = in_plain_order(&[8; 6]);
    arrange(&Pattern::Graph(graph.clone()), &vec![halves; 6], &mut nodes);
    assert_eq!(cut(&graph, &nodes, |node, _| node), 0);
    assert_eq!(cut(&graph, &nodes, |node, seat| node * 2 + seat % 2), 6 * 16);
}

#[test]
fn a_few_bytes_between_all_ranks_do_not_hide_the_heavy_links() {
    let (grid, mut links) = (lattice(&[10, 10, 6], false), Vec::new());
    grid.each_link(|a, b, _| links.push((a, b, 1 << 30)));
    links.extend((0..600).tuple_combinations().map(|(a, b)| (a, b, 1)));
    let mut nodes = in_plain_order(&[150; 4]);
    arrange(&Pattern::Graph(Graph::new(600, links.into_iter())), &flat(&[150; 4]), &mut nodes);
    assert_eq!(cut(&grid, &nodes, |node, _| node), 2 * 60 * 1000);
}

#[test]
fn neighbours_go_under_one_switch() {
    let ring = lattice(&[32], true);
    let mut nodes = in_plain_order(&[4; 8]);
    for (index, node) in (0..).zip(&mut nodes) {
        node.switch = index % 2;
    }
    arrange(&Pattern::Lattice(ring.clone()), &flat(&[4; 8]), &mut nodes);
    assert_eq!(cut(&ring, &nodes, |node, _| node), 8 * 1000);
    assert_eq!(cut(&ring, &nodes, |node, _| node % 2), 2 * 1000);
}

#[test]
fn nothing_moves_without_a_gain() {
    let line = Pattern::Lattice(lattice(&[24], false));
    let l3s = Domain::Parts([0..3, 3..6, 6..8].map(|seats| Domain::Seats(seats.collect())).into());
    let mut nodes = in_plain_order(&[8; 3]);
    arrange(&line, &vec![l3s; 3], &mut nodes);
    assert_eq!(nodes, in_plain_order(&[8; 3]));
}

#[test]
fn amounts_of_any_size_become_weights_that_can_be_summed() {
    for total in [1e-300, 0.5, 3.0, 1e18, 1e300] {
        let scaled = total * weight_scale(total);
        assert!(scaled > 1e7 && scaled <= 2f64.powi(60), "{total}: {scaled}");
    }
    assert_eq!(weight_scale(0.0), 1.0);
}

/// Sizes that add up to `total`.
fn sizes_of(total: usize, wishes: &[usize]) -> Vec<usize> {
    let mut left = total;
    let take = |&wish: &usize| {
        let size = wish.min(left);
        left -= size;
        (size > 0).then_some(size)
    };
    wishes.iter().cycle().map_while(take).collect()
}

fn assert_sound(links: &impl Links, pattern: &Pattern, wishes: &[usize]) {
    let sizes = sizes_of(links.vertex_count(), wishes);
    let in_threes = |&size: &usize| {
        let seats = (0..size as u32).collect_vec();
        Domain::Parts(seats.chunks(3).map(|seats| Domain::Seats(seats.into())).collect())
    };
    let kinds = sizes.iter().map(in_threes).collect_vec();
    let arranged = || {
        let mut nodes = in_plain_order(&sizes);
        arrange(pattern, &kinds, &mut nodes);
        nodes
    };
    let nodes = arranged();
    assert_eq!(nodes.iter().map(|node| node.seated.len()).collect_vec(), sizes);
    let cuts = |nodes: &[Node]| {
        let between_threes = cut(links, nodes, |node, seat| node * 100 + seat / 3);
        (cut(links, nodes, |node, _| node), between_threes)
    };
    assert!(cuts(&nodes) <= cuts(&in_plain_order(&sizes)));
    assert_eq!(nodes, arranged());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn any_graph_gets_exact_parts_and_no_worse_a_cut_each_time(
        count in 1..60u32,
        links in prop::collection::vec((0..60u32, 0..60u32, 0..1u64 << 50), 0..150),
        wishes in prop::collection::vec(1..20usize, 1..4),
    ) {
        let links = links.iter().map(|&(a, b, weight)| (a % count, b % count, weight));
        let graph = Graph::new(count as usize, links);
        assert_sound(&graph, &Pattern::Graph(graph.clone()), &wishes);
    }

    #[test]
    fn any_grid_gets_exact_parts_and_no_worse_a_cut_each_time(
        axes in prop::collection::vec((1..5u32, any::<bool>(), 0..4u64), 1..4),
        wishes in prop::collection::vec(1..20usize, 1..3),
    ) {
        let axis = |&(length, periodic, weight)| Axis { length, periodic, weight };
        let lattice = Lattice::new(&axes.iter().map(axis).collect_vec());
        let all = (0..lattice.vertex_count() as Vertex).collect_vec();
        prop_assert_eq!(lattice.cut(&all), Subgraphs::of(&lattice).among(&all).cut(&all));
        assert_sound(&lattice, &Pattern::Lattice(lattice.clone()), &wishes);
    }
}
