//! How far the traffic travels under an order of ranks.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::level::Level;
use rankplan_model::plan::{Plan, Position, RankOrder};
use rankplan_partition::{Links, Pattern, Weight};
use serde::Serialize;

use super::domains::homes;
use super::orderer::Orderer;

/// What stays inside a domain includes what stays inside the smaller ones in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Spread {
    /// Absent where the caches or the ranks' CPUs are not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inside_l3: Option<Portion>,
    /// Likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inside_numa: Option<Portion>,
    pub inside_node: Portion,
    pub between_nodes: Portion,
    /// Absent unless the nodes are known to be under several switches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub between_switches: Option<Portion>,
    /// The most that enters and leaves one node.
    pub busiest_node: Portion,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Portion {
    /// Bytes of a matrix, or the weights of links in a grid.
    pub amount: f64,
    /// Of all the traffic, from 0 to 1.
    pub share: f64,
}

const LEVELS: [Level; 2] = [Level::L3, Level::Numa];

#[derive(Clone, Copy)]
struct Place {
    node: u32,
    /// By `LEVELS`.
    homes: [Option<u32>; 2],
}

#[derive(Default)]
struct Sums {
    total: Weight,
    /// By `LEVELS`.
    inside: [Weight; 2],
    between_nodes: Weight,
    between_switches: Weight,
    by_node: Vec<Weight>,
}

impl Spread {
    /// For the seats of `plan`, taken in `order`.
    pub(super) fn of(orderer: &Orderer, plan: &Plan, order: &RankOrder, switches: &[u32]) -> Self {
        let (places, nodes) = (places(plan, order), plan.node_count() as usize);
        let sums = match &orderer.pattern {
            Pattern::Lattice(lattice) => Sums::of(lattice, &places, nodes, switches),
            Pattern::Graph(graph) => Sums::of(graph, &places, nodes, switches),
        };
        let portion = |weight: Weight| Portion {
            amount: weight as f64 / orderer.scale,
            share: weight as f64 / sums.total.max(1) as f64,
        };
        let inside = |index: usize| {
            let is_known = plan.machines.iter().map(|it| &it.topology).all(|topology| {
                !topology.lacks_level(LEVELS[index]) && !topology.domains(LEVELS[index]).is_empty()
            });
            is_known.then(|| portion(sums.inside[index]))
        };
        Self {
            inside_l3: inside(0),
            inside_numa: inside(1),
            inside_node: portion(sums.total - sums.between_nodes),
            between_nodes: portion(sums.between_nodes),
            between_switches: (!switches.iter().all_equal())
                .then(|| portion(sums.between_switches)),
            busiest_node: portion(sums.by_node.iter().copied().max().unwrap_or(0)),
        }
    }

    pub fn total(&self) -> f64 {
        self.inside_node.amount + self.between_nodes.amount
    }
}

fn places(plan: &Plan, order: &RankOrder) -> Vec<Place> {
    let layouts = plan.each_node().map(|run| run.layout).collect_vec();
    let mut homes_in = HashMap::new();
    let place = |Position { node, local_rank }| {
        let index = layouts[node as usize];
        let layout = &plan.layouts[index];
        let homes = homes_in.entry(index).or_insert_with(|| {
            LEVELS.map(|level| homes(plan.topology_of(layout), level, &layout.ranks))
        });
        let homes = homes.each_ref().map(|all| all[local_rank as usize].map(|home| home as u32));
        Place { node, homes }
    };
    order.positions().map(place).collect()
}

impl Sums {
    fn of(links: &impl Links, places: &[Place], nodes: usize, switches: &[u32]) -> Self {
        let mut sums = Self { by_node: vec![0; nodes], ..Self::default() };
        links.each_link(|a, b, weight| {
            let [a, b] = [a, b].map(|rank| places[rank as usize]);
            sums.total += weight;
            if a.node == b.node {
                for (sum, (a, b)) in sums.inside.iter_mut().zip(a.homes.into_iter().zip(b.homes)) {
                    *sum += if a.is_some() && a == b { weight } else { 0 };
                }
            } else {
                let [a, b] = [a, b].map(|place| place.node as usize);
                sums.between_nodes += weight;
                sums.between_switches +=
                    if switches.get(a) == switches.get(b) { 0 } else { weight };
                sums.by_node[a] += weight;
                sums.by_node[b] += weight;
            }
        });
        sums
    }
}
