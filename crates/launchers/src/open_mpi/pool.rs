//! The nodes that mpirun may use, and their slots.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::level::Level;

use super::hardware::Hardware;
use super::host_lists::{HostList, Name};
use super::line::Program;
use super::stop::ListFault;
use super::{Request, Runtime, Stop};
use crate::Launched;

pub struct Node {
    pub host: Host,
    pub hardware: Rc<Hardware>,
    pub slots: usize,
    pub max_slots: Option<usize>,
    pub ranks: usize,
}

impl Node {
    pub fn free_slots(&self) -> usize {
        self.slots.saturating_sub(self.ranks)
    }

    pub fn full(&self) -> Stop {
        Stop::NodeFull { host: self.host.to_string(), slots: self.slots }
    }
}

/// A node that a program may use.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub node: usize,
    /// The count in the program's own `-H`.
    pub listed_slots: Option<usize>,
}

/// What the policies say about hosts.
pub struct HostRules<'a> {
    /// A host without a count has a slot for each of these.
    pub slot: Level,
    pub no_local: bool,
    pub default_hostfile: Option<&'a str>,
    /// Hosts from a rankfile, which outside an allocation replace all others.
    pub from_rankfile: Option<HostList>,
}

#[derive(Default)]
pub struct Pool {
    /// The launcher's own host first, if it is one of them.
    pub nodes: Vec<Node>,
    /// Whether a scheduler granted them.
    pub managed: bool,
    /// By program, in the order of its list.
    pub candidates: Vec<Vec<Candidate>>,
    positions: HashMap<Name, usize>,
}

impl Pool {
    pub fn gather(request: &Request, mut rules: HostRules) -> Result<Self, Stop> {
        let programs = &request.line.programs;
        let lists: Vec<_> =
            programs.iter().map(|program| own_list(request, program)).try_collect()?;
        let mut pool = if request.nodes.granted.is_empty() {
            let hosts = match rules.from_rankfile.take() {
                Some(hosts) => hosts,
                None => named_hosts(request, &lists, rules.default_hostfile)?,
            };
            Self::named(request, hosts, rules.slot)?
        } else {
            Self::granted(request)
        };
        if programs.len() * pool.nodes.len() > Launched::MAX_RANKS {
            return Err(Stop::unmodelled("a line with so many programs and nodes"));
        }

        for (program, list) in programs.iter().zip(&lists) {
            let mut candidates = match list {
                Some(list) => pool.choose(list, program.has("host"))?,
                None => (0..pool.nodes.len())
                    .map(|node| Candidate { node, listed_slots: None })
                    .collect(),
            };
            let local = pool.find(&Name::Local).filter(|_| rules.no_local);
            candidates.retain(|candidate| Some(candidate.node) != local);
            pool.candidates.push(candidates);
        }
        Ok(pool)
    }

    pub fn find(&self, name: &Name) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// Which nodes a job will get is not known before it runs, so this cannot be an error.
    pub fn outside_allocation(host: &Host) -> Stop {
        Stop::NotModelled(format!(
            "{host} is not among the nodes assumed for this job; mpirun fails unless it is granted"
        ))
    }

    fn granted(request: &Request) -> Self {
        let mut pool = Self { managed: true, ..Self::default() };
        let mut shares = HashMap::new();
        for (index, granted) in request.nodes.granted.iter().enumerate() {
            let hardware = shares.entry(&granted.cpus).or_insert_with(|| {
                Rc::new(Hardware::of(&request.nodes.machine.topology.restricted(&granted.cpus)))
            });
            pool.positions.extend(Name::parse(granted.host.as_str()).map(|name| (name, index)));
            pool.nodes.push(Node {
                host: granted.host.clone(),
                hardware: hardware.clone(),
                slots: granted.slots as usize,
                max_slots: None,
                ranks: 0,
            });
        }
        // A batch script runs on the first node.
        pool.positions.insert(Name::Local, 0);
        pool
    }

    fn named(request: &Request, hosts: HostList, slot: Level) -> Result<Self, Stop> {
        let hardware = Rc::new(Hardware::of(&request.nodes.machine.topology));
        let mut pool = Self::default();
        for entry in hosts.entries.into_iter().sorted_by_key(|entry| entry.name != Name::Local) {
            let host = match &entry.name {
                Name::Local => "localhost".parse().expect("a valid name"),
                Name::Host(host) => host.clone(),
                Name::Relative(index) => return Err(ListFault::RelativeHost(*index).into()),
            };
            pool.positions.insert(entry.name, pool.nodes.len());
            pool.nodes.push(Node {
                host,
                hardware: hardware.clone(),
                slots: entry.slots.unwrap_or(hardware.objects(slot).len()),
                max_slots: entry.max_slots,
                ranks: 0,
            });
        }
        Ok(pool)
    }

    /// In an allocation, a list can also lower a node's slots.
    fn choose(&mut self, list: &HostList, is_option: bool) -> Result<Vec<Candidate>, Stop> {
        let mut candidates = Vec::new();
        for entry in &list.entries {
            let nodes = self.nodes.len();
            let node = match (&entry.name, self.find(&entry.name)) {
                (_, Some(node)) => node,
                (&Name::Relative(index), _) if index < nodes => index,
                (&Name::Relative(index), _) => {
                    return Err(ListFault::NoSuchNode { index, nodes }.into());
                }
                (Name::Host(host), _) if self.managed => {
                    return Err(Self::outside_allocation(host));
                }
                _ => continue,
            };
            if let Some(slots) = entry.slots.filter(|_| self.managed) {
                self.nodes[node].slots = self.nodes[node].slots.min(slots);
            }
            candidates.push(Candidate { node, listed_slots: entry.slots.filter(|_| is_option) });
        }
        Ok(candidates.into_iter().unique_by(|candidate| candidate.node).collect())
    }
}

/// A program's `-H`, or else its hostfile.
fn own_list(request: &Request, program: &Program) -> Result<Option<HostList>, Stop> {
    if program.has("host") {
        return HostList::from_options(program.values("host")).map(Some);
    }
    let path = program.values("hostfile").at_most_one().map_err(|_| Stop::Repeated("hostfile"))?;
    path.map(|path| read_hostfile(request, path)).transpose()
}

fn read_hostfile(request: &Request, path: &str) -> Result<HostList, Stop> {
    HostList::from_file(path, &request.read("hostfile", path)?)
}

/// The hosts of every `-H`, or else of every hostfile, or else this host.
fn named_hosts(
    request: &Request,
    lists: &[Option<HostList>],
    default_hostfile: Option<&str>,
) -> Result<HostList, Stop> {
    let from_options = request.line.last("host").is_some();
    let mut hosts = HostList::default();
    for (program, list) in request.line.programs.iter().zip(lists) {
        let list = list.iter().filter(|_| program.has("host") == from_options);
        for entry in list.flat_map(|list| &list.entries) {
            let (known, is_new) = hosts.entry(entry.name.clone());
            match (entry.slots, Runtime::of(request.mpi)) {
                _ if is_new => *known = entry.clone(),
                (Some(slots), Runtime::Orte) if from_options => known.slots = Some(slots),
                (Some(slots), Runtime::Prrte) if from_options => {
                    *known.slots.get_or_insert(0) += slots
                }
                _ => {}
            }
        }
    }
    if let Some(path) = default_hostfile.filter(|&path| hosts.entries.is_empty() && path != "none")
    {
        hosts = read_hostfile(request, path)?;
    }
    if hosts.entries.is_empty() {
        hosts.entry(Name::Local);
    }
    Ok(hosts)
}
