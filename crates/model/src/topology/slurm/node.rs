//! The hardware that Slurm knows of a node.

use std::fmt;

use itertools::Itertools;

use super::gres::GpuGres;
use super::record::Record;
use crate::cpuset::{CpuSet, RankSet};
use crate::level::Level;
use crate::topology::device::{Gpu, Vendor};
use crate::topology::excerpt::excerpt;
use crate::topology::limits::Limit;
use crate::topology::listing::{Listing, ListingError};
use crate::topology::model::{Numbering, Topology};

const CPUS: &[&str] = &["CPUTot", "CPUs", "Procs"];
const SOCKET_PARAMETERS: [(&str, Level); 2] =
    [("l3cache_as_socket", Level::L3), ("numa_node_as_socket", Level::Numa)];

#[derive(Debug, thiserror::Error)]
pub enum SlurmNodeError {
    #[error("no `NodeName=` in it has CPUs, Sockets or CoresPerSocket")]
    NoShape,
    #[error("`{key}={value}` is not {wanted}")]
    Value { key: &'static str, value: String, wanted: &'static str },
    #[error(
        "its nodes are of several kinds, such as {0}; keep one, or write them all down with `rankplan site`"
    )]
    SeveralKinds(String),
    #[error(
        "its {cpus} CPUs are not its sockets, cores or threads, so Slurm would reset them to {reset}; \
         give Sockets, CoresPerSocket and ThreadsPerCore, as `slurmd -C` prints them"
    )]
    Cpus { cpus: u32, reset: u32 },
    #[error("it keeps all its cores for the system")]
    NoCores,
    #[error(transparent)]
    Listing(#[from] ListingError),
    #[error(transparent)]
    Limit(#[from] Limit),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SlurmNode {
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub threads_per_core: u32,
    /// Its `CPUs` is the number of cores, though those have several threads.
    pub counts_cores: bool,
    /// What its sockets really are.
    pub socket: Level,
    /// Specialised cores, by their place in logical order.
    pub kept_cores: Vec<u32>,
    pub gpus: Vec<GpuGres>,
}

impl SlurmNode {
    /// gres.conf has `NodeName=` lines too, and a login node's may have only its name.
    pub(super) fn is_in(record: &Record) -> bool {
        let shape = ["Sockets", "SocketsPerBoard", "CoresPerSocket"];
        CPUS.iter().chain(&shape).any(|key| record.get(key).is_some())
    }

    pub fn of(record: &Record) -> Result<Self, SlurmNodeError> {
        let wrong =
            |key, value, wanted| SlurmNodeError::Value { key, value: excerpt(value), wanted };
        let number = |key| {
            let Some(text) = record.get(key) else { return Ok(None) };
            let number = text.parse::<u16>().ok().filter(|&number| number > 0);
            number
                .map(|it| Some(u32::from(it)))
                .ok_or_else(|| wrong(key, text, "a number from 1 to 65535"))
        };
        let cores_per_socket = number("CoresPerSocket")?.unwrap_or(1);
        let threads_per_core = number("ThreadsPerCore")?.unwrap_or(1);
        let cpus = CPUS.iter().find_map(|&key| number(key).transpose()).transpose()?;
        let boards = number("Boards")?.unwrap_or(1);
        let sockets = (number("Sockets")?.or(number("SocketsPerBoard")?.map(|each| each * boards)))
            .unwrap_or((cpus.unwrap_or(1) / (cores_per_socket * threads_per_core)).max(1));
        let cores = sockets.saturating_mul(cores_per_socket);
        Limit::Cpus.check(cores.saturating_mul(threads_per_core) as usize)?;
        let counts_cores = threads_per_core > 1 && cpus == Some(cores);

        let kept_cores = match record.get("CPUSpecList") {
            Some(list) => {
                let kept: RankSet =
                    list.parse().map_err(|_| wrong("CPUSpecList", list, "a list of CPUs"))?;
                let kept = kept.iter().map(|cpu| cpu / threads_per_core);
                kept.dedup().take_while(|&core| core < cores).collect()
            }
            None => {
                // The last core of each socket from the last socket on, and then those before.
                let count = record.parsed("CoreSpecCount").unwrap_or(0).min(cores);
                let core = |turn| cores - 1 - turn % sockets * cores_per_socket - turn / sockets;
                (0..count).map(core).sorted().collect()
            }
        };
        let gpus = GpuGres::all(record.get("Gres").unwrap_or_default());
        let socket = Self::socket_in(record, "Parameters").unwrap_or(Level::Package);
        Ok(Self {
            sockets,
            cores_per_socket,
            threads_per_core,
            counts_cores,
            socket,
            kept_cores,
            gpus,
        })
    }

    /// Slurm derives no cores from a configured number of CPUs.
    pub(super) fn check_cpus(&self, record: &Record) -> Result<(), SlurmNodeError> {
        let cores = self.sockets * self.cores_per_socket;
        let reset = cores * self.threads_per_core;
        match record.parsed("CPUs").or(record.parsed("Procs")) {
            Some(cpus) if ![self.sockets, cores, reset].contains(&cpus) => {
                Err(SlurmNodeError::Cpus { cpus, reset })
            }
            _ => Ok(()),
        }
    }

    /// What slurmd's parameters under `key` make a socket.
    pub fn socket_in(record: &Record, key: &str) -> Option<Level> {
        SOCKET_PARAMETERS.iter().find(|(name, _)| record.has(key, name)).map(|&(_, level)| level)
    }

    pub fn gpu_count(&self) -> u32 {
        self.gpus.iter().map(|gres| gres.count).fold(0, u32::saturating_add)
    }

    pub fn topology(&self) -> Result<Topology, SlurmNodeError> {
        let mut listing =
            Listing::counting([self.sockets, self.cores_per_socket, self.threads_per_core])?;
        listing.add_even(self.socket, self.sockets as usize);
        listing.add_even(Level::Core, (self.sockets * self.cores_per_socket) as usize);
        let whole = listing.topology(Numbering::Logical)?;

        Limit::Devices.check(self.gpu_count() as usize)?;
        Limit::SetMembers.check(self.gpu_count() as usize * whole.pus.len())?;
        let (sockets, all) = (whole.domains(self.socket), whole.cpus());
        let each = self.gpus.iter().flat_map(|gres| (0..gres.count).map(move |gpu| (gres, gpu)));
        let gpus = each.zip(0..).map(|((gres, gpu), index)| {
            let near = gres.socket_of(gpu).and_then(|socket| sockets.get(socket as usize));
            let vendor = Vendor::of_model(gres.model.as_deref().unwrap_or_default());
            Gpu::counted(index, vendor, near.unwrap_or(&all).clone())
        });
        let kept =
            CpuSet::union_of(self.kept_cores.iter().map(|&core| &whole.cores[core as usize]));
        let node = Topology { gpus: gpus.collect(), ..whole }.restricted(&all.without(&kept));
        if node.pus.is_empty() { Err(SlurmNodeError::NoCores) } else { Ok(node) }
    }
}

/// As the rest of a `NodeName=` line.
impl fmt::Display for SlurmNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sockets, cores_per_socket: cores, threads_per_core: threads, .. } = *self;
        write!(f, "Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads}")?;
        if !self.kept_cores.is_empty() {
            let kept = self.kept_cores.iter().flat_map(|core| core * threads..(core + 1) * threads);
            write!(f, " CPUSpecList={}", kept.collect::<RankSet>())?;
        }
        if !self.gpus.is_empty() {
            write!(f, " Gres={}", self.gpus.iter().format(","))?;
        }
        let parameter = SOCKET_PARAMETERS.iter().find(|&&(_, level)| level == self.socket);
        parameter.iter().try_for_each(|(name, _)| write!(f, " Parameters={name}"))
    }
}
