//! The numbers of a plan that launchers have options for.

use itertools::Itertools;
use rankplan_model::level::Level;
use rankplan_model::plan::{NodeKind, Plan};

use super::form::{Number, Quantity};

/// Of a plan whose ranks are all of one size. What concerns a node is that of the fullest.
#[derive(Clone, Debug)]
pub struct Shape {
    pub nodes: Number,
    pub ranks: Number,
    pub ranks_per_node: Number,
    /// Of each rank.
    pub cores: Number,
    pub cpus: Number,
    /// The most that a core of the node has.
    pub threads_per_core: u32,
    /// No rank has only some threads of a core.
    pub has_whole_cores: bool,
    /// Every node has as many ranks.
    pub is_even: bool,
    /// Rank 1 is on another node than rank 0, though that has room for more.
    pub is_cyclic: bool,
    /// The cores from each rank's first to the next rank's, if that is always the same.
    pub stride: Option<u32>,
    /// The levels whose domains all hold as many ranks, with that number, the outermost first.
    pub ranks_per_domain: Vec<(Level, u32)>,
}

impl Shape {
    /// Nothing if the ranks differ in size, or share CPUs: plain options cannot say that.
    pub fn of(plan: &Plan) -> Option<Self> {
        let kinds = plan.kinds();
        let sizes = kinds.iter().flat_map(|kind| {
            let cores = kind.touched(Level::Core).into_iter().map(|cores| cores.len() as u32);
            cores.zip(kind.ranks.iter().map(|rank| rank.cpus.len() as u32))
        });
        let (cores, cpus) = { sizes }.all_equal_value().ok()?;
        let fullest = kinds.iter().max_by_key(|kind| kind.ranks.len())?;
        let (ranks, topology) = (fullest.ranks, fullest.topology());
        let number = |of, value| Number { of, value };
        // On a node that shows no cores, each CPU is one.
        let cores = number(Quantity::CoresPerRank, if cores == 0 { cpus } else { cores });
        let firsts = fullest.touched(Level::Core).into_iter().filter_map(|it| it.first().copied());
        let mut steps = firsts.tuple_windows().map(|(a, b)| b.checked_sub(a));
        let second_node = plan.order.position(1).map(|position| position.node);
        (!plan.shares_cpus()).then(|| Self {
            nodes: number(Quantity::Nodes, plan.node_count()),
            ranks: number(Quantity::Ranks, plan.rank_count()),
            ranks_per_node: number(Quantity::RanksPerNode, ranks.len() as u32),
            cores,
            cpus: if cpus == cores.value { cores } else { number(Quantity::CpusPerRank, cpus) },
            threads_per_core: topology.cores.iter().map(|it| it.len() as u32).max().unwrap_or(1),
            has_whole_cores: fullest.on_whole_cores() == ranks,
            is_even: kinds.iter().all(|kind| kind.ranks.len() == ranks.len()),
            is_cyclic: ranks.len() > 1 && second_node != Some(plan.order.root_node()),
            stride: steps.all_equal_value().ok().flatten().map(|cores| cores as u32),
            ranks_per_domain: (Level::EDGES.into_iter().rev())
                .filter_map(|level| Some((level, ranks_in_each(fullest, level)?)))
                .collect(),
        })
    }

    /// The levels at which each domain has one rank.
    pub fn levels_of_one_rank(&self) -> impl Iterator<Item = Level> {
        self.ranks_per_domain.iter().filter(|(_, ranks)| *ranks == 1).map(|&(level, _)| level)
    }
}

fn ranks_in_each(kind: &NodeKind, level: Level) -> Option<u32> {
    let inside = |domain| kind.ranks.iter().filter(|rank| rank.cpus.is_subset(domain)).count();
    let domains = kind.topology().domains(level);
    let each = domains.iter().map(inside).all_equal_value().ok()?;
    (each * domains.len() == kind.ranks.len()).then_some(each as u32)
}

/// What Open MPI and Hydra call a level of [`Shape::ranks_per_domain`]. Older releases lack `package`.
pub fn object_name(level: Level) -> &'static str {
    match level {
        Level::L3 => "l3cache",
        Level::Numa => "numa",
        _ => "socket",
    }
}
