//! The nodes that mpirun may use, and their slots.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::level::Level;
use rankplan_model::source::{Place, Text};

use super::hardware::Hardware;
use super::host_lists::{HostList, HostName};
use super::line::Program;
use super::list_file::ListFile;
use super::request::Request;
use super::runtime::Runtime;
use super::stop::{ListFault, Reason, Stop};
use crate::launched::Launched;

pub struct PoolNode {
    pub host: Host,
    pub hardware: Rc<Hardware>,
    pub slots: usize,
    pub max_slots: Option<usize>,
    pub ranks: usize,
}

impl PoolNode {
    pub fn free_slots(&self) -> usize {
        self.slots.saturating_sub(self.ranks)
    }

    pub fn full(&self) -> Reason {
        Reason::NodeFull { host: self.host.to_string(), slots: self.slots }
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
    pub default_hostfile: Option<&'a Text>,
    /// Hosts from a rankfile, which outside an allocation replace all others.
    pub from_rankfile: Option<HostList>,
}

#[derive(Default)]
pub struct Pool {
    /// The launcher's own host first, if it is one of them.
    pub nodes: Vec<PoolNode>,
    /// Whether a scheduler granted them.
    pub managed: bool,
    /// By program, in the order of its list.
    pub candidates: Vec<Vec<Candidate>>,
    positions: HashMap<HostName, usize>,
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
            return Err(Reason::unmodelled("a line with so many programs and nodes").into());
        }

        for (program, list) in programs.iter().zip(&lists) {
            let mut candidates = match list {
                Some(list) => pool.choose(list, program.has("host"))?,
                None => (0..pool.nodes.len())
                    .map(|node| Candidate { node, listed_slots: None })
                    .collect(),
            };
            let local = pool.find(&HostName::Local).filter(|_| rules.no_local);
            candidates.retain(|candidate| Some(candidate.node) != local);
            pool.candidates.push(candidates);
        }
        Ok(pool)
    }

    /// Frees what only mapping needs.
    pub fn into_nodes(self) -> Vec<PoolNode> {
        self.nodes
    }

    pub fn find(&self, name: &HostName) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// Which nodes a job will get is not known before it runs, so this cannot be an error.
    pub fn outside_allocation(host: &Host) -> Reason {
        Reason::NotModelled(format!(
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
            pool.positions.extend(HostName::parse(granted.host.as_str()).map(|name| (name, index)));
            pool.nodes.push(PoolNode {
                host: granted.host.clone(),
                hardware: hardware.clone(),
                slots: granted.slots as usize,
                max_slots: None,
                ranks: 0,
            });
        }
        // A batch script runs on the first node.
        pool.positions.insert(HostName::Local, 0);
        pool
    }

    fn named(request: &Request, hosts: HostList, slot: Level) -> Result<Self, Stop> {
        let hardware = Rc::new(Hardware::of(&request.nodes.machine.topology));
        let mut pool = Self::default();
        for entry in hosts.entries.into_iter().sorted_by_key(|entry| entry.name != HostName::Local)
        {
            let host = match &entry.name {
                HostName::Local => "localhost".parse().expect("a valid name"),
                HostName::Host(host) => host.clone(),
                HostName::Relative(index) => {
                    return Err(Reason::from(ListFault::RelativeHost(*index)).at(entry.place));
                }
            };
            pool.positions.insert(entry.name, pool.nodes.len());
            pool.nodes.push(PoolNode {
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
                (&HostName::Relative(index), _) if index < nodes => index,
                (&HostName::Relative(index), _) => {
                    return Err(Reason::from(ListFault::NoSuchNode { index, nodes })
                        .at(entry.place.clone()));
                }
                (HostName::Host(host), _) if self.managed => {
                    return Err(Self::outside_allocation(host).at(entry.place.clone()));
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
        return HostList::from_options(program.all("host").map(|it| &it.value)).map(Some);
    }
    if let Some(second) = program.all("hostfile").nth(1) {
        return Err(Reason::Repeated("hostfile").at(second));
    }
    program.value("hostfile").map(|path| read_hostfile(request, path)).transpose()
}

fn read_hostfile(request: &Request, path: &Text) -> Result<HostList, Stop> {
    HostList::from_file(&ListFile::read(request.call, "hostfile", path)?)
}

/// The hosts of every `-H`, or else of every hostfile, or else this host.
fn named_hosts(
    request: &Request,
    lists: &[Option<HostList>],
    default_hostfile: Option<&Text>,
) -> Result<HostList, Stop> {
    let from_options = request.line.last("host").is_some();
    let mut hosts = HostList::default();
    for (program, list) in request.line.programs.iter().zip(lists) {
        let list = list.iter().filter(|_| program.has("host") == from_options);
        for entry in list.flat_map(|list| &list.entries) {
            let (known, is_new) = hosts.entry(entry.name.clone(), entry.place.clone());
            match (entry.slots, request.runtime()) {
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
        hosts.entry(HostName::Local, Place::default());
    }
    Ok(hosts)
}
