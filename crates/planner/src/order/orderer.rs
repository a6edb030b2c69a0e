//! Puts a plan's seats to the partitioner, and takes its answer back.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::job::{GpuVisibility, Job, Order};
use rankplan_model::once::OncePer;
use rankplan_model::plan::{Binding, NodeRun, Plan, RankOrder};
use rankplan_model::traffic::{Direction, Flow, Traffic};
use rankplan_partition::{
    Axis, Domain, Graph, Lattice, Node, Pattern, Weight, arrange, weight_scale,
};

use super::domains;

/// Some traffic, as that of a job with a certain number of ranks.
pub(crate) struct Orderer {
    pub traffic: Rc<Traffic>,
    pub pattern: Pattern,
    /// The pattern's weights are the traffic's amounts times this.
    pub scale: f64,
    /// A search takes up to seconds, and `run` and `check` plan one job many times.
    solved: OncePer<Seating, Rc<Vec<Node>>>,
}

/// The seats among which ranks may move, with the world rank in each.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Seating {
    kinds: Vec<Domain>,
    nodes: Vec<Node>,
}

/// A rank keeps its program, its `--node-group`, and a size that was chosen for it by hand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Class {
    program: usize,
    group: Option<usize>,
    threads: Option<u32>,
}

/// The seats of one class on a node.
struct Bench {
    class: Class,
    local_ranks: Vec<usize>,
    /// An index into its class's [`Seating::kinds`].
    kind: usize,
}

impl Orderer {
    /// `traffic` fits `ranks`.
    pub fn new(traffic: Rc<Traffic>, ranks: u32) -> Self {
        let weight = |amount: f64, scale: f64| (amount * scale).round() as Weight;
        let (pattern, scale) = match &*traffic {
            Traffic::Grid(grid) => {
                let directions = grid.slowest_first();
                let for_each_rank: f64 = directions.iter().map(|it| it.weight).sum();
                let scale = weight_scale(for_each_rank * f64::from(ranks));
                let axis = |it: &Direction| Axis {
                    length: it.length,
                    periodic: it.periodic,
                    weight: weight(it.weight, scale),
                };
                (Pattern::Lattice(Lattice::new(&directions.iter().map(axis).collect_vec())), scale)
            }
            Traffic::Matrix(matrix) => {
                let scale = weight_scale(matrix.flows.iter().map(|flow| flow.bytes).sum());
                let link = |flow: &Flow| (flow.from, flow.to, weight(flow.bytes, scale));
                (Pattern::Graph(Graph::new(ranks as usize, matrix.flows.iter().map(link))), scale)
            }
        };
        Self { traffic, pattern, scale, solved: OncePer::default() }
    }

    /// The plan's own order, unless a better one is found. `switches` is empty or has one for each node.
    pub fn best_order(&self, job: &Job, plan: &Plan, switches: &[u32]) -> RankOrder {
        let mut rows = plan.ranks_by_node();
        let mut seatings: BTreeMap<Class, Seating> = BTreeMap::new();
        let mut benches_of = HashMap::new();
        for (node, run) in plan.each_node().enumerate() {
            let benches = benches_of
                .entry((run.layout, run.ranks))
                .or_insert_with(|| benches(job, plan, run, &mut seatings));
            for Bench { class, local_ranks, kind } in &*benches {
                seatings.entry(*class).or_default().nodes.push(Node {
                    kind: *kind,
                    switch: switches.get(node).copied().unwrap_or(0),
                    seated: local_ranks.iter().map(|&local| rows[node][local]).collect(),
                });
            }
        }

        let is_whole = seatings.len() == 1;
        let solved =
            seatings.iter().map(|(&class, seating)| (class, self.solve(seating, is_whole)));
        let solved: BTreeMap<_, _> = solved.collect();
        let mut in_turn: BTreeMap<_, _> =
            solved.iter().map(|(class, it)| (class, it.iter())).collect();
        for (row, run) in rows.iter_mut().zip(plan.each_node()) {
            for Bench { class, local_ranks, .. } in &benches_of[&(run.layout, run.ranks)] {
                let node = in_turn.get_mut(class).and_then(Iterator::next);
                for (&local, &rank) in local_ranks.iter().zip(node.iter().flat_map(|it| &it.seated))
                {
                    row[local] = rank;
                }
            }
        }
        let has_moved = seatings.iter().any(|(class, seating)| seating.nodes != *solved[class]);
        let order = has_moved.then(|| RankOrder::from_ranks(rows).ok()).flatten();
        order.unwrap_or_else(|| plan.order.clone())
    }

    fn solve(&self, seating: &Seating, is_whole: bool) -> Rc<Vec<Node>> {
        let Ok(solved) = self.solved.get(seating, || {
            let mut nodes = seating.nodes.clone();
            match is_whole {
                true => arrange(&self.pattern, &seating.kinds, &mut nodes),
                false => self.arrange_some(&seating.kinds, &mut nodes),
            }
            Ok::<_, Infallible>(Rc::new(nodes))
        });
        solved
    }

    /// For nodes that hold only some of the job's ranks.
    fn arrange_some(&self, kinds: &[Domain], nodes: &mut [Node]) {
        let ranks = nodes.iter().flat_map(|node| node.seated.clone()).sorted().collect_vec();
        let renumber = |nodes: &mut [Node], number: &dyn Fn(u32) -> u32| {
            nodes.iter_mut().flat_map(|node| &mut node.seated).for_each(|it| *it = number(*it));
        };
        renumber(nodes, &|rank| ranks.partition_point(|&other| other < rank) as u32);
        arrange(&self.pattern.among(&ranks), kinds, nodes);
        renumber(nodes, &|place| ranks[place as usize]);
    }
}

/// Adds the kinds of a node like `run` to `seatings`.
fn benches(
    job: &Job,
    plan: &Plan,
    run: NodeRun,
    seatings: &mut BTreeMap<Class, Seating>,
) -> Vec<Bench> {
    let layout = &plan.layouts[run.layout];
    let group = (!job.options.node_group.is_empty()).then_some(layout.machine);
    let shapes = || job.groups.iter().map(|group| &group.shape);
    let is_by_hand = job.options.rankfile.is_some() || shapes().any(|it| it.rank_cpus.is_some());
    let by_class = (0..run.ranks as usize).into_group_map_by(|&local| {
        let Binding { program, threads, .. } = layout.ranks[local];
        Class { program, group, threads: is_by_hand.then_some(threads) }
    });
    // Launchers number the ranks of a node in the order of their world ranks, and a program may
    // pick its GPU by that number.
    let follows_gpus =
        job.visible_gpus() == GpuVisibility::All || shapes().any(|it| it.order == Order::Gpu);
    let bench = |(class, local_ranks): (Class, Vec<usize>)| {
        let bindings: Vec<&Binding> = local_ranks.iter().map(|&it| &layout.ranks[it]).collect();
        let kind = match follows_gpus && bindings.iter().any(|rank| !rank.gpus.is_empty()) {
            true => Domain::Seats((0..bindings.len() as u32).collect()),
            false => domains::tree(plan.topology_of(layout), &bindings),
        };
        let kinds = &mut seatings.entry(class).or_default().kinds;
        kinds.push(kind);
        Bench { class, local_ranks, kind: kinds.len() - 1 }
    };
    by_class.into_iter().map(bench).collect()
}
