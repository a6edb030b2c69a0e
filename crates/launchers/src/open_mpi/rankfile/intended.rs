//! The binding that a rankfile means, for `--rankfile`.
//!
//! rankplan launches with a rankfile of its own, so this reads what the author meant, also where
//! an Open MPI release would trip over the spelling.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet, ListError, SlotSet};
use rankplan_model::files::ReadError;
use rankplan_model::hostlist::{Host, HostError};
use rankplan_model::job::{MAX_NODES, Unit};
use rankplan_model::plan::{Binding, Layout, Machine, Misfit, Plan, RankOrder};
use rankplan_model::topology::Topology;

use super::syntax::RankLine;
use crate::open_mpi::list_file::{relative_node, split_comment};

#[derive(Debug, thiserror::Error)]
pub enum RankfileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{}:{line}: {cause}", path.display())]
    Line { path: PathBuf, line: usize, cause: RankLineError },
    #[error("{} has no line for rank {rank}; add one such as `rank {rank}=HOST slot=0-2`", path.display())]
    MissingRank { path: PathBuf, rank: u32 },
    #[error("{} mixes host names with +n0, or skips a +n number; use one form, from +n0 on", path.display())]
    MixedHosts { path: PathBuf },
}

#[derive(Debug, thiserror::Error)]
pub enum RankLineError {
    #[error("expected a line such as `rank 0=node1 slot=0-2`")]
    Syntax,
    #[error("rank {0} has a line already; remove one of the two")]
    Repeated(u32),
    #[error(
        "Open MPI releases disagree on what `{0}` means; write logical cores, such as 0-2,8, or PACKAGE:CORES joined by `;`"
    )]
    Ambiguous(String),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    Slots(#[from] ListError),
}

#[derive(Debug)]
enum Slots {
    Flat(SlotSet),
    /// Cores counted inside a package; all of them for `*`.
    InPackage(usize, Option<SlotSet>),
}

#[derive(Debug)]
pub struct IntendedRanks {
    /// By rank: the node, and the position of its slot list.
    ranks: Vec<(u32, usize)>,
    /// Most lines repeat a list.
    lists: Vec<Vec<Slots>>,
    /// Empty if the file numbers its nodes.
    pub hosts: Vec<Host>,
}

impl IntendedRanks {
    /// The first `ranks` ranks, or all, of the `text` of the file at `path`.
    pub fn parse(text: &str, path: &Path, ranks: Option<u32>) -> Result<Self, RankfileError> {
        let mut lines = Lines::default();
        for (line, text) in (1..).zip(text.lines()) {
            lines.add(text).map_err(|cause| RankfileError::Line {
                path: path.into(),
                line,
                cause,
            })?;
        }
        let Lines { by_rank, lists, .. } = lines;
        let missing = |rank| RankfileError::MissingRank { path: path.into(), rank };
        let entries: Vec<_> = (0..ranks.unwrap_or(by_rank.len().max(1) as u32))
            .map(|rank| by_rank.get(&rank).copied().ok_or_else(|| missing(rank)))
            .try_collect()?;

        let names = entries.iter().map(|&(host, _)| host);
        let (nodes, hosts) =
            number_nodes(names).ok_or_else(|| RankfileError::MixedHosts { path: path.into() })?;
        let ranks = nodes.into_iter().zip(entries).map(|(node, (_, list))| (node, list)).collect();
        Ok(Self { ranks, lists, hosts })
    }

    pub fn plan(&self, machine: &Rc<Machine>, unit: Unit) -> Result<Plan, Misfit> {
        let table = SlotTable::of(&machine.topology, unit);
        let mut bindings = HashMap::new();
        for (rank, &(_, list)) in (0..).zip(&self.ranks) {
            if let Entry::Vacant(new) = bindings.entry(list) {
                new.insert(table.binding(rank, &self.lists[list])?);
            }
        }
        let by_node = self.ranks.iter().sorted_by_key(|(node, _)| node).collect_vec();
        let nodes = by_node.chunk_by(|a, b| a.0 == b.0);
        let lists = nodes.map(|ranks| ranks.iter().map(|&&(_, list)| list).collect_vec());
        let runs = lists.dedup_with_count().map(|(count, lists)| {
            let ranks = lists.iter().map(|list| bindings[list].clone()).collect();
            (count as u32, Layout { machine: 0, reserved: CpuSet::default(), unit, ranks })
        });
        let order = RankOrder::from_nodes(self.ranks.iter().map(|&(node, _)| node));
        Ok(Plan::from_runs(vec![machine.clone()], runs, order))
    }
}

#[derive(Default)]
struct Lines<'a> {
    /// The host, and the position of the slot list.
    by_rank: BTreeMap<u32, (&'a str, usize)>,
    lists: Vec<Vec<Slots>>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Lines<'a> {
    fn add(&mut self, line: &'a str) -> Result<(), RankLineError> {
        let (content, _) = split_comment(line);
        if content.trim().is_empty() {
            return Ok(());
        }
        let Some(RankLine { rank, host, slots: Some(slots), .. }) = RankLine::parse(content) else {
            return Err(RankLineError::Syntax);
        };
        match relative_node(host) {
            Some(node) if node < MAX_NODES as usize => {}
            _ if host.starts_with("+n") => return Err(RankLineError::Syntax),
            _ => _ = host.parse::<Host>()?,
        }
        if let Entry::Vacant(new) = self.positions.entry(slots) {
            new.insert(self.lists.len());
            self.lists.push(slots.split(';').map(parse_slots).try_collect()?);
        }
        match self.by_rank.insert(rank, (host, self.positions[slots])) {
            Some(_) => Err(RankLineError::Repeated(rank)),
            None => Ok(()),
        }
    }
}

/// The node of each name, and the hosts in the order of their first mention. Nothing unless all
/// are hosts' names, or they are `+n0` and so on without a gap.
fn number_nodes<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Option<(Vec<u32>, Vec<Host>)> {
    let relative = names.clone().map(|name| relative_node(name).map(|node| node as u32));
    if let Some(nodes) = relative.collect::<Option<Vec<_>>>() {
        let count = nodes.iter().unique().count() as u32;
        return nodes.iter().all(|&node| node < count).then_some((nodes, Vec::new()));
    }
    let (mut nodes, mut hosts, mut numbers) = (Vec::new(), Vec::new(), HashMap::new());
    for name in names {
        let node = *numbers.entry(name).or_insert(hosts.len());
        if node == hosts.len() {
            hosts.push(name.parse().ok()?);
        }
        nodes.push(node as u32);
    }
    Some((nodes, hosts))
}

fn parse_slots(text: &str) -> Result<Slots, RankLineError> {
    let ambiguous = || RankLineError::Ambiguous(text.to_owned());
    let listed = |list: &str| {
        Some(list.parse::<SlotSet>())
            .transpose()?
            .filter(|s| !s.is_empty())
            .ok_or(RankLineError::Syntax)
    };
    match text.trim().split(':').collect_vec().as_slice() {
        ["*"] => Err(ambiguous()),
        [flat] => Ok(Slots::Flat(listed(flat)?)),
        [package, cores] => {
            let package =
                package.trim_start_matches(['S', 's']).parse().map_err(|_| ambiguous())?;
            Ok(Slots::InPackage(package, (*cores != "*").then(|| listed(cores)).transpose()?))
        }
        _ => Err(ambiguous()),
    }
}

/// The CPUs behind each slot number.
struct SlotTable {
    unit: Unit,
    flat: Vec<Vec<Cpu>>,
    packages: Vec<Vec<Vec<Cpu>>>,
}

impl SlotTable {
    fn of(topology: &Topology, unit: Unit) -> Self {
        let cores = topology.threads_by_core();
        let inside = |package: &CpuSet| {
            cores.iter().filter(|core| package.contains(core[0])).cloned().collect()
        };
        let packages = topology.packages.iter().map(inside).collect();
        let flat = match unit {
            Unit::Core => cores,
            Unit::Hwthread => topology.pus.iter().map(|&cpu| vec![cpu]).collect(),
        };
        Self { unit, flat, packages }
    }

    fn binding(&self, rank: u32, list: &[Slots]) -> Result<Binding, Misfit> {
        let units: Vec<_> = list.iter().map(|slots| self.units(rank, slots)).try_collect()?;
        let units = units.concat().into_iter().unique().collect_vec();
        let (threads, cpus) = (units.len() as u32, units.into_iter().flatten().copied().collect());
        Ok(Binding { cpus, threads, ..Binding::default() })
    }

    fn units(&self, rank: u32, slots: &Slots) -> Result<Vec<&Vec<Cpu>>, Misfit> {
        let (units, wanted, package) = match slots {
            Slots::Flat(wanted) => (self.flat.as_slice(), Some(wanted), None),
            Slots::InPackage(package, wanted) => {
                let cores = self.packages.get(*package).filter(|cores| !cores.is_empty());
                let cores = cores.ok_or(Misfit::Package { rank, package: *package })?;
                (cores.as_slice(), wanted.as_ref(), Some(*package))
            }
        };
        let Some(wanted) = wanted else { return Ok(units.iter().collect()) };
        let unit = if package.is_some() { Unit::Core } else { self.unit };
        let beyond =
            |slot| Misfit::Slot { rank, slot, last: units.len() as u32 - 1, unit, package };
        wanted.iter().map(|slot| units.get(slot.0 as usize).ok_or_else(|| beyond(slot.0))).collect()
    }
}
