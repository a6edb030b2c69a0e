//! The packages, NUMA nodes and L3s in which the ranks of a node lie.

use itertools::Itertools;
use rankplan_model::level::Level;
use rankplan_model::plan::Binding;
use rankplan_model::topology::Topology;
use rankplan_partition::Domain;

/// For each rank, the domain of `level` that holds all its CPUs.
pub fn homes<'a>(
    topology: &Topology,
    level: Level,
    ranks: impl IntoIterator<Item = &'a Binding>,
) -> Vec<Option<usize>> {
    let domains = topology.domains(level);
    let home = |rank: &Binding| domains.iter().position(|domain| rank.cpus.is_subset(domain));
    ranks.into_iter().map(home).collect()
}

/// Its seats are places in `ranks`.
pub fn tree(topology: &Topology, ranks: &[&Binding]) -> Domain {
    // An L3 lies inside a NUMA node on some processors, and around several on others.
    let outermost_first = (Level::EDGES.into_iter().rev())
        .sorted_by_cached_key(|&level| topology.domains(level).len())
        .map(|level| homes(topology, level, ranks.iter().copied()))
        .collect_vec();
    divided((0..ranks.len() as u32).collect(), &outermost_first)
}

fn divided(seats: Vec<u32>, levels: &[Vec<Option<usize>>]) -> Domain {
    let Some((homes, inner)) = levels.split_first() else { return Domain::Seats(seats) };
    let by_home = seats.iter().copied().into_group_map_by(|&seat| homes[seat as usize]);
    match by_home.len() {
        1 => divided(seats, inner),
        count if count == seats.len() => Domain::Seats(seats),
        _ => Domain::Parts(by_home.into_values().sorted().map(|it| divided(it, inner)).collect()),
    }
}
