//! Tells the ranks of a training framework where to meet.

use std::io::{self, Write};

use rankplan_launchers::write::Target;
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::quoting::quote;

use crate::environment::MASTER_PORTS;

pub const VARIABLES: [&str; 2] = ["MASTER_ADDR", "MASTER_PORT"];
/// Holds the port of copy 0.
pub const FIRST_PORT: &str = "first_port";

/// The shell's word for the host of rank 0.
pub enum Master {
    InScript(String),
    /// The launcher picks the nodes only when it starts the ranks.
    InRank(&'static str),
    /// The script's loop tells each copy, which has so many ranks.
    OfEachCopy(u32),
}

impl Master {
    /// `scales` says that the job may have more nodes than the plan.
    pub fn of(launcher: NamedLauncher, target: &Target, header: NamedHeader, scales: bool) -> Self {
        if target.plan.copies > 1 {
            return Self::OfEachCopy(target.plan.ranks_per_copy());
        }
        let node = target.plan.order.root_node() as usize;
        let properties = launcher.writer(Some(target.mpi)).properties();
        // A scheduler's own launcher runs in its jobs, whatever the header is.
        let of_launcher = NamedHeader::of_launcher(launcher).list_hosts();
        let certain = of_launcher.filter(|_| properties.part_of().is_some());
        let list_hosts = certain.or(header.list_hosts()).or(of_launcher);
        Self::InScript(match (properties.first_host_in_rank, target.hosts.names(), list_hosts) {
            _ if target.plan.node_count() == 1 && !scales => "127.0.0.1".into(),
            (Some(host), ..) => return Self::InRank(host),
            (_, Some(hosts), _) => quote(hosts[node].as_str()).into_owned(),
            (.., Some(list)) => format!("$({list} | sed -n {}p)", node + 1),
            // mpirun starts on the first node of an allocation.
            _ => "$HOSTNAME".into(),
        })
    }

    pub fn write_variables(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Self::InScript(host) = self {
            writeln!(out, "export MASTER_ADDR=${{MASTER_ADDR:-{host}}}")?;
        }
        let (first, ports) = (MASTER_PORTS.start, MASTER_PORTS.len());
        let name = if let Self::OfEachCopy(_) = self { FIRST_PORT } else { "export MASTER_PORT" };
        writeln!(out, "{name}=${{MASTER_PORT:-$(({first} + $$ % {ports}))}}")
    }

    pub fn write_in_rank(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Self::InRank(host) = self {
            writeln!(out, "    export MASTER_ADDR=${{MASTER_ADDR:-{host}}}")?;
        }
        match self {
            Self::OfEachCopy(ranks) => writeln!(out, "    export RANK=$((rank % {ranks}))"),
            _ => writeln!(out, "    export RANK=$rank"),
        }
    }
}
