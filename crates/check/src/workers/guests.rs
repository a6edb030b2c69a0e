//! Where each agent goes to meet the others.

use std::collections::HashMap;

use rankplan_launchers::agent::{Numbering, Port, Rendezvous};
use rankplan_model::hostlist::Host;
use rankplan_model::source::{Place, Text};

use super::tasks::Task;

/// An agent, as a rendezvous sees it.
pub struct Guest<'a> {
    /// Its position among the tasks.
    pub task: usize,
    pub node: u32,
    pub rendezvous: &'a Rendezvous,
    /// Nothing unless it is told one that is known.
    pub rank: Option<u32>,
    /// Nothing where a service of its own does that work.
    pub server: Option<Server>,
}

/// The node that an agent calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Server {
    Itself,
    Node(u32),
}

/// Agents meet if theirs are equal.
#[derive(PartialEq, Eq, Hash)]
pub struct Venue<'a> {
    pub server: Option<u32>,
    port: Option<&'a str>,
    id: &'a str,
    /// The task, if nobody else can come.
    only_for: Option<usize>,
}

impl<'a> Guest<'a> {
    /// Nothing if a task only runs its program.
    pub fn all(tasks: &'a [Task], hosts: &[Host]) -> Option<Vec<Self>> {
        let guest = |(position, task): (usize, &'a Task)| {
            let rendezvous = task.agent.rendezvous.as_ref()?;
            let rank = match rendezvous.numbering {
                Numbering::Told(rank, _) if task.is_followed || rendezvous.size == Some((1, 1)) => {
                    rank
                }
                _ => None,
            };
            Some(Self { task: position, node: task.node, rendezvous, rank, server: None })
        };
        let mut guests: Vec<Self> = tasks.iter().enumerate().map(guest).collect::<Option<_>>()?;
        // A name that is none of the job's hosts may be an address or an alias of the right one.
        let rightful = guests.iter().find(|guest| guest.rank == Some(0)).or(guests.first())?.node;
        let nodes: HashMap<&str, u32> = hosts.iter().map(Host::short).zip(0..).collect();
        let server = |name: &Text| match name.known().map(|name| name.split('.').next()) {
            Ok(Some(short)) => Server::Node(nodes.get(short).copied().unwrap_or(rightful)),
            _ => Server::Node(rightful),
        };
        for guest in &mut guests {
            guest.server = match guest.rendezvous.is_at_localhost() {
                true => Some(Server::Itself),
                false => guest.rendezvous.host.as_ref().map(server),
            };
        }
        Some(guests)
    }

    pub fn venue(&self) -> Venue<'a> {
        Venue {
            server: self.server.map(|server| match server {
                Server::Itself => self.node,
                Server::Node(node) => node,
            }),
            port: self.port(),
            id: match &self.rendezvous.numbering {
                Numbering::Dealt { id, .. } => id.shown(),
                Numbering::Told(..) => "",
            },
            only_for: (!self.is_reachable() || self.is_own_world()).then_some(self.task),
        }
    }

    pub fn port(&self) -> Option<&'a str> {
        match &self.rendezvous.port {
            Port::Free => None,
            Port::Fixed(port) => Some(port.shown()),
        }
    }

    pub fn is_reachable(&self) -> bool {
        self.port().is_some()
    }

    /// It is the only node of a static rendezvous, and serves that itself.
    pub fn is_own_world(&self) -> bool {
        self.rank == Some(0) && self.rendezvous.size == Some((1, 1))
    }

    /// The fewest agents that it starts with.
    pub fn least(&self) -> usize {
        // Node ranks leave no use for a range.
        let is_static = matches!(self.rendezvous.numbering, Numbering::Told(..));
        self.rendezvous.size.map_or(1, |(least, most)| if is_static { most } else { least })
            as usize
    }

    pub fn welcomes_spares(&self) -> bool {
        matches!(self.rendezvous.numbering, Numbering::Dealt { has_use_for_spares: true, .. })
    }

    pub fn host_place(&self) -> Place {
        let given = self.rendezvous.host.as_ref().map(Text::place).unwrap_or_default();
        given.or(self.rendezvous.size_place.clone())
    }

    pub fn rank_place(&self) -> Place {
        let size = self.rendezvous.size_place.clone();
        match &self.rendezvous.numbering {
            Numbering::Told(_, place) => place.clone().or(size),
            Numbering::Dealt { .. } => size,
        }
    }
}
