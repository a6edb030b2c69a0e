//! The binding that a rankfile means, for `--rankfile`.
//!
//! rankplan launches with a rankfile of its own, so this reads what the author meant, also where
//! an Open MPI release would trip over the spelling.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet, ListError, SlotSet};
use rankplan_model::files::ReadError;
use rankplan_model::hostlist::{Host, HostError};
use rankplan_model::job::{MAX_NODES, Unit};
use rankplan_model::plan::{Binding, Layout, Machine, Misfit, Plan, RankOrder};
use rankplan_model::topology::Topology;

#[derive(Debug, thiserror::Error)]
pub enum RankfileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{}:{line}: {cause}", path.display())]
    Line { path: PathBuf, line: usize, cause: LineError },
    #[error("{} has no line for rank {rank}; add one such as `rank {rank}=HOST slot=0-2`", path.display())]
    MissingRank { path: PathBuf, rank: u32 },
    #[error("{} mixes host names with +n0, or skips a +n number; use one form, from +n0 on", path.display())]
    MixedHosts { path: PathBuf },
}

#[derive(Debug, thiserror::Error)]
pub enum LineError {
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Place {
    Named(Host),
    /// `+n3`: a node of the allocation.
    Relative(u32),
}

#[derive(Debug)]
enum Slots {
    Flat(SlotSet),
    /// Cores counted inside a package; all of them for `*`.
    InPackage(usize, Option<SlotSet>),
}

#[derive(Debug)]
pub struct Rankfile {
    /// By rank: the node, and the slots.
    ranks: Vec<(u32, Vec<Slots>)>,
    nodes: usize,
    /// Empty if the file numbers its nodes.
    pub hosts: Vec<Host>,
}

impl Rankfile {
    /// The first `ranks` ranks, or all, of the `text` of the file at `path`.
    pub fn parse(text: &str, path: &Path, ranks: Option<u32>) -> Result<Self, RankfileError> {
        let mut lines = BTreeMap::new();
        for (line, text) in (1..).zip(text.lines()) {
            let wrong = |cause| RankfileError::Line { path: path.into(), line, cause };
            if let Some((rank, entry)) = parse_line(text).map_err(wrong)?
                && lines.insert(rank, entry).is_some()
            {
                return Err(wrong(LineError::Repeated(rank)));
            }
        }
        let ranks = ranks.unwrap_or(lines.len().max(1) as u32);
        let missing = |rank| RankfileError::MissingRank { path: path.into(), rank };
        let entries: Vec<_> = (0..ranks)
            .map(|rank| lines.remove(&rank).ok_or_else(|| missing(rank)))
            .try_collect()?;

        let places = entries.iter().map(|(place, _)| place.clone()).unique().collect_vec();
        let numbers: std::collections::HashMap<_, _> = places.iter().cloned().zip(0..).collect();
        let named =
            |place: &Place| if let Place::Named(host) = place { Some(host.clone()) } else { None };
        let hosts = places.iter().filter_map(named).collect_vec();
        let node = |place: &Place| match *place {
            Place::Named(_) => Some(numbers[place]).filter(|_| hosts.len() == places.len()),
            Place::Relative(node) => Some(node).filter(|&node| (node as usize) < places.len()),
        };
        let ranks: Option<_> =
            entries.into_iter().map(|(place, slots)| Some((node(&place)?, slots))).collect();
        let ranks = ranks.ok_or_else(|| RankfileError::MixedHosts { path: path.into() })?;
        Ok(Self { ranks, nodes: places.len(), hosts })
    }

    pub fn plan(&self, machine: &Rc<Machine>, unit: Unit) -> Result<Plan, Misfit> {
        let numbering = Numbering::of(&machine.topology, unit);
        let empty = Layout { machine: 0, reserved: CpuSet::default(), unit, ranks: Vec::new() };
        let mut nodes = vec![empty; self.nodes];
        for (rank, (node, slots)) in (0..).zip(&self.ranks) {
            let units: Vec<_> =
                slots.iter().map(|slots| numbering.units(rank, slots)).try_collect()?;
            let units = units.concat().into_iter().unique().collect_vec();
            let (threads, cpus) =
                (units.len() as u32, units.into_iter().flatten().copied().collect());
            nodes[*node as usize].ranks.push(Binding { cpus, threads, ..Binding::default() });
        }
        let order = RankOrder::from_nodes(self.ranks.iter().map(|&(node, _)| node));
        Ok(Plan::from_nodes(vec![machine.clone()], nodes, order))
    }
}

type Entry = (Place, Vec<Slots>);

fn parse_line(line: &str) -> Result<Option<(u32, Entry)>, LineError> {
    let line = line.split('#').next().unwrap_or(line);
    let line = line.split("//").next().unwrap_or(line).replace('=', " = ");
    let words = line.split_whitespace().collect_vec();
    let is = |word: &str, keywords: &[&str]| keywords.iter().any(|k| k.eq_ignore_ascii_case(word));
    match words.as_slice() {
        [] => Ok(None),
        [rank, number, "=", host, slot, "=", slots @ ..]
            if is(rank, &["rank"]) && is(slot, &["slot", "slots"]) && !slots.is_empty() =>
        {
            let place = match host.strip_prefix("+n") {
                Some(node) => Place::Relative(
                    node.parse().ok().filter(|&n| n < MAX_NODES).ok_or(LineError::Syntax)?,
                ),
                None => Place::Named(host.parse()?),
            };
            let slots = slots.join(" ").split(';').map(parse_slots).try_collect()?;
            Ok(Some((number.parse().or(Err(LineError::Syntax))?, (place, slots))))
        }
        _ => Err(LineError::Syntax),
    }
}

fn parse_slots(text: &str) -> Result<Slots, LineError> {
    let ambiguous = || LineError::Ambiguous(text.to_owned());
    let listed = |list: &str| {
        Some(list.parse::<SlotSet>())
            .transpose()?
            .filter(|s| !s.is_empty())
            .ok_or(LineError::Syntax)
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
struct Numbering {
    unit: Unit,
    flat: Vec<Vec<Cpu>>,
    packages: Vec<Vec<Vec<Cpu>>>,
}

impl Numbering {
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
