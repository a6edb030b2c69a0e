//! What an agent finds where it starts, and what it sets out to do.

use std::net::IpAddr;

use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Machine;
use rankplan_model::source::{Environment, Place, Text, Word};
use rankplan_model::topology::GpuId;

use super::pinning::Pinning;

/// What the process of an agent has.
#[derive(Clone, Copy)]
pub struct Seat<'a> {
    pub machine: &'a Machine,
    pub cpus: &'a CpuSet,
    /// Those that its variables let it see, if they are known.
    pub gpus: Option<&'a [GpuId]>,
}

#[derive(Clone)]
pub struct Agent {
    /// Several if it starts the workers of other hosts too. The error is why they cannot be counted.
    pub teams: Result<Vec<Team>, Box<Finding>>,
    /// Nothing if it only runs its program, once.
    pub rendezvous: Option<Rendezvous>,
    /// The command of each worker.
    pub program: Vec<Word>,
    /// What it sets for the workers, beside their numbers.
    pub variables: Environment,
    pub pinning: Option<Pinning>,
    /// Whatever the program is, a worker fails without a GPU of its own.
    pub needs_gpu_each: bool,
    pub findings: Vec<Finding>,
}

/// The workers of one host.
#[derive(Clone, Default)]
pub struct Team {
    pub workers: u32,
    /// What gives that number.
    pub place: Place,
    /// Nothing for the agent's own.
    pub host: Option<String>,
    /// Positions among the job's GPUs on the host, in place of those that the agent sees.
    pub gpus: Option<Vec<usize>>,
}

/// Where and how agents find each other.
#[derive(Clone)]
pub struct Rendezvous {
    /// The fewest and the most agents that it takes. Nothing if that is not known.
    pub size: Option<(u32, u32)>,
    pub size_place: Place,
    pub numbering: Numbering,
    /// Of the agent that serves the others. Nothing where a service of its own does.
    pub host: Option<Text>,
    pub port: Port,
    pub names: &'static OptionNames,
    /// Nothing says how the agents meet, so variables from outside the script may.
    pub is_unsaid: bool,
}

#[derive(Clone)]
pub enum Numbering {
    /// Each agent is told its node rank, if that is known, and the one with 0 serves.
    Told(Option<u32>, Place),
    /// Agents with one `id` get their numbers as they come.
    Dealt { id: Text, has_use_for_spares: bool },
}

#[derive(Clone, PartialEq, Eq)]
pub enum Port {
    /// Any that is free, which no other agent knows.
    Free,
    Fixed(Text),
}

/// How a launcher spells its options, for findings.
pub struct OptionNames {
    pub launcher: &'static str,
    pub size: &'static str,
    pub rank: &'static str,
    pub host: &'static str,
}

impl Seat<'_> {
    /// For an option that asks for a worker on each GPU.
    pub(crate) fn gpu_count(&self, blamed: Place) -> Result<u32, Box<Finding>> {
        let topology = &self.machine.topology;
        let shows_devices = !(topology.gpus.is_empty() && topology.nics.is_empty())
            || self.machine.name == Machine::THIS_HOST;
        let finding = match self.gpus.map(<[_]>::len) {
            Some(count @ 1..) => return Ok(count as u32),
            Some(0) if shows_devices => Code::LauncherRefuses
                .error("a worker is to start on each GPU, and the launcher sees none"),
            _ => Code::NotModelled
                .note("a worker starts on each GPU, and how many the launcher sees is not known"),
        };
        Err(finding.at(blamed).into())
    }
}

impl Team {
    pub(crate) fn here(workers: u32, place: Place) -> Vec<Self> {
        vec![Self { workers, place, ..Self::default() }]
    }
}

impl Rendezvous {
    /// Of an agent that meets no other.
    pub(crate) fn private(names: &'static OptionNames) -> Self {
        Self {
            size: Some((1, 1)),
            size_place: Place::default(),
            numbering: Numbering::Dealt { id: Text::default(), has_use_for_spares: false },
            host: Some("localhost".into()),
            port: Port::Free,
            names,
            is_unsaid: false,
        }
    }

    /// Whether its host means each agent's own.
    pub fn is_at_localhost(&self) -> bool {
        let name = self.host.as_ref().map_or("", Text::shown);
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name == "localhost" || address.is_ok_and(|it| it.is_loopback() || it.is_unspecified())
    }

    /// Agents on several hosts meet although all are told the same.
    pub(crate) fn suits_all_nodes(&self) -> bool {
        matches!(self.numbering, Numbering::Dealt { .. })
            && self.port != Port::Free
            && !self.is_at_localhost()
    }
}

impl Port {
    pub(crate) fn of(text: Text) -> Self {
        if text == "0" { Self::Free } else { Self::Fixed(text) }
    }
}
