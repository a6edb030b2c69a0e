//! The binding map.

use itertools::Itertools;
use rankplan_model::cpuset::RankSet;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::Unit;
use rankplan_model::level::Level;
use rankplan_model::plan::{NodeKind, Plan};
use rankplan_model::prose::{count, span};

use super::document::Part;
use super::picture::Picture;
pub use super::picture::SpareCpus;
use super::text::{grouped, lines, wrapped};
use super::{KINDS_SHOWN, Table, copies};

/// `16 ranks on 1 node of genoa-2x24`.
pub fn title(plan: &Plan) -> String {
    format!("{} on {}", plan.ranks_in_words(), nodes(plan))
}

/// `16 ranks x 2 cores on 1 node of genoa-2x24`.
pub fn title_with_cores(plan: &Plan) -> String {
    let kinds = plan.kinds();
    let is_unbound = |kind: &NodeKind| kind.ranks.iter().all(|rank| kind.is_anywhere(rank));
    let ranks = match kinds.iter().all(is_unbound) {
        true => count(plan.rank_count(), "unbound rank"),
        false => {
            let cores = count(span(kinds.iter().flat_map(cores_of_each)), "core");
            format!("{} x {cores}", plan.ranks_in_words())
        }
    };
    format!("{ranks} on {}", nodes(plan))
}

fn nodes(plan: &Plan) -> String {
    let machines = plan.machines.iter().map(|machine| &machine.name).unique();
    format!("{} of {}", count(plan.node_count(), "node"), machines.format(", "))
}

fn cores_of_each(kind: &NodeKind) -> Vec<usize> {
    let cores = kind.touched(Level::Core).into_iter().zip(kind.ranks);
    cores
        .map(|(cores, rank)| if cores.is_empty() { rank.cpus.len() } else { cores.len() })
        .collect()
}

/// A picture and a table for each layout. `hosts` may be empty.
pub fn parts<'a>(plan: &'a Plan, hosts: &[Host], spare: SpareCpus) -> Vec<Part<'a>> {
    numbered_parts(plan, hosts, spare, |kind| plan.ranks_on(kind.first_node()))
}

/// The same, where `ranks_of` gives the numbers of the ranks on the first node of a kind.
pub(crate) fn numbered_parts<'a>(
    plan: &'a Plan,
    hosts: &[Host],
    spare: SpareCpus,
    ranks_of: impl Fn(&NodeKind) -> Vec<u32>,
) -> Vec<Part<'a>> {
    let (kinds, mut parts) = (plan.kinds(), Vec::new());
    for (position, kind) in kinds.iter().enumerate().take(KINDS_SHOWN) {
        let mut label = label(kind, hosts);
        if plan.machines.len() > 1 {
            label += &format!(", {}", kind.machine.name);
        }
        let is_fuller = |other: &&NodeKind| {
            std::ptr::eq(other.layout, kind.layout) && other.ranks.len() > kind.ranks.len()
        };
        parts.push(Part::Gap);
        if plan.copies > 1 {
            label += &format!(", {}", copies::on(plan, kind));
        }
        if let Some(full) = kinds[..position].iter().find(is_fuller) {
            let (ranks, node) = (count(kind.ranks.len(), "rank"), full.first_node());
            parts.push(Part::Line(format!("{label}: the first {ranks} of node {node}'s layout")));
        } else {
            let world = ranks_of(kind);
            let picture = match plan.copies {
                1 => Picture::of_node(kind, &world, spare),
                _ => Picture::of_copies(kind, &copies::of_ranks(plan, &world), spare),
            };
            parts.extend([
                Part::Line(format!("{label}: {}", heading(kind, spare))),
                Part::Picture(picture.into()),
                Part::Gap,
                Part::Table("Bindings", binding_map(plan, kind, &world)),
            ]);
        }
    }
    if kinds.len() > KINDS_SHOWN {
        let more = kinds.len() - KINDS_SHOWN;
        let line = format!("{more} more kinds of node; --format csv lists every rank");
        parts.extend([Part::Gap, Part::Line(line)]);
    }
    parts
}

/// For a plan of which only each rank's node is known.
pub fn counts(plan: &Plan, hosts: &[Host]) -> Vec<Part<'static>> {
    let kinds = plan.kinds();
    let lines = kinds.iter().take(KINDS_SHOWN).map(|kind| {
        let each = if kind.nodes.len() > 1 { " each" } else { "" };
        format!("{}: {}{each}", label(kind, hosts), count(kind.ranks.len(), "rank"))
    });
    let lines = lines.chain(["Which CPUs each rank gets is not known.".to_owned()]);
    [Part::Gap].into_iter().chain(lines.map(Part::Line)).collect()
}

fn label(kind: &NodeKind, hosts: &[Host]) -> String {
    let names = kind.nodes.iter().filter_map(|node| hosts.get(node as usize).cloned());
    match names.collect_vec().as_slice() {
        [] => kind.label(),
        names => format!("{} ({})", kind.label(), hostlist::compress(names)),
    }
}

/// Gives a rank's size both ways, since Slurm's `-c` counts threads and ours counts cores.
fn heading(kind: &NodeKind, spare: SpareCpus) -> String {
    let cores = count(span(cores_of_each(kind)), "core");
    let threads = count(span(kind.ranks.iter().map(|rank| rank.cpus.len())), Unit::Hwthread.noun());
    let size = format!("{} x {cores} ({threads})", count(kind.ranks.len(), "rank"));
    let reserved = &kind.layout.reserved;
    let reserved = (spare == SpareCpus::Reserved && !reserved.is_empty())
        .then(|| format!("CPUs {reserved} reserved"));
    [Some(size), kind.pattern(), reserved].into_iter().flatten().join(", ")
}

/// A row for the ranks that lie in the same domains and use the same devices.
fn binding_map(plan: &Plan, kind: &NodeKind, world: &[u32]) -> Table {
    // Without copies, `world` may number the ranks of a larger job than the plan.
    let size = if plan.copies > 1 { plan.ranks_per_copy() } else { u32::MAX };
    let programs = plan.program_count();
    let numbers = |ranks: &[usize], number: &dyn Fn(u32) -> u32| -> RankSet {
        ranks.iter().map(|&rank| number(world[rank])).collect()
    };
    let [l3, numa, package] = Level::EDGES.map(|level| kind.touched(level));
    let listed = |indexes: &[usize]| {
        indexes.iter().map(|&index| index as u32).collect::<RankSet>().to_string()
    };
    let numa_nodes = |indexes: &[usize]| {
        indexes.iter().map(|&index| kind.topology().numa[index].os_index).collect::<RankSet>()
    };

    let alike = grouped(0..kind.ranks.len(), |&rank| {
        let binding = &kind.ranks[rank];
        (&package[rank], &numa[rank], &l3[rank], &binding.gpus, &binding.nics, binding.program)
    });
    // Copies share a row where they have the same ranks in it.
    let alike = alike.into_iter().flat_map(|(place, ranks)| {
        let by_copy = ranks.chunk_by(|&a, &b| world[a] / size == world[b] / size);
        let rows = grouped(by_copy, |ranks| numbers(ranks, &|rank| rank % size));
        rows.into_iter().map(|(_, ranks)| (place, ranks.concat())).collect_vec()
    });
    let rows = alike.map(|((package, numa, l3, gpus, nics, program), ranks)| {
        let copies = (plan.copies > 1).then(|| wrapped(&numbers(&ranks, &|rank| rank / size), 16));
        let cpus = ranks.iter().map(|&rank| match &kind.ranks[rank] {
            binding if kind.is_anywhere(binding) => "unbound".to_owned(),
            binding => binding.cpus.to_string(),
        });
        let cpus = match cpus.clone().all_equal_value() {
            Ok(common) if ranks.len() > 1 => vec!["all".to_owned(), common],
            _ => cpus.collect(),
        };
        [
            copies.unwrap_or_default(),
            wrapped(&numbers(&ranks, &|rank| rank % size), 16),
            if programs > 1 { program.to_string() } else { String::new() },
            lines(cpus.into_iter(), 32),
            listed(l3),
            numa_nodes(numa).to_string(),
            listed(package),
            gpus.iter().join(","),
            nics.join(","),
        ]
    });
    let header =
        ["Copy", "Ranks", "Program", "CPUs of each", "L3", "NUMA", "Package", "GPU", "NIC"];
    Table::new(header, rows)
}
