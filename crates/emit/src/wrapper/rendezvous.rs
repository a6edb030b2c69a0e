//! Tells the ranks of a training framework where to meet.

use std::io::{self, Write};

use rankplan_model::quoting::quote;
use rankplan_model::release::Launcher;

use crate::{HeaderKind, Hosts, MASTER_PORTS, Target};

pub const VARIABLES: [&str; 2] = ["MASTER_ADDR", "MASTER_PORT"];

/// The shell's word for the host of rank 0.
pub enum Master {
    InScript(String),
    /// Flux picks the nodes only when it starts the ranks.
    InRank(&'static str),
}

impl Master {
    pub fn of(target: &Target, header: HeaderKind) -> Self {
        let node = target.plan.order.root_node() as usize;
        let nth = |list: &str| Self::InScript(format!("$({list} | sed -n {}p)", node + 1));
        match (target.hosts, target.launcher, header) {
            _ if target.plan.node_count() == 1 => Self::InScript("127.0.0.1".into()),
            (_, Launcher::Flux, _) => Self::InRank("$(flux hostlist --nth=0 local)"),
            (Hosts::Listed(hosts) | Hosts::Granted(hosts), ..) => {
                Self::InScript(quote(hosts[node].as_str()).into_owned())
            }
            (_, Launcher::Srun, _) | (.., HeaderKind::Sbatch) => nth("scontrol show hostnames"),
            (_, Launcher::Pals, _) | (.., HeaderKind::Pbs) => nth("uniq \"$PBS_NODEFILE\""),
            // mpirun starts on the first node of an allocation.
            _ => Self::InScript("$HOSTNAME".into()),
        }
    }

    pub fn write_variables(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Self::InScript(host) = self {
            writeln!(out, "export MASTER_ADDR=${{MASTER_ADDR:-{host}}}")?;
        }
        let (first, ports) = (MASTER_PORTS.start, MASTER_PORTS.len());
        writeln!(out, "export MASTER_PORT=${{MASTER_PORT:-$(({first} + $$ % {ports}))}}")
    }

    pub fn write_in_rank(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Self::InRank(host) = self {
            writeln!(out, "    export MASTER_ADDR=${{MASTER_ADDR:-{host}}}")?;
        }
        writeln!(out, "    export RANK=$rank")
    }
}
