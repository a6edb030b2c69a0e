//! Tells the ranks of a training framework where to meet.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::process::{Command, Stdio};

use rankplan_emit::{MASTER_PORTS, Target};
use rankplan_model::hostlist::{self, Host};
use serde::{Deserialize, Serialize};

use super::user_variables::users_value;

#[derive(Debug, Serialize, Deserialize)]
pub struct Rendezvous {
    /// Nothing if a scheduler has yet to pick the nodes.
    address: Option<String>,
    port: String,
    /// The node of rank 0.
    node: usize,
}

impl Rendezvous {
    pub fn new(target: &Target) -> Self {
        let node = target.plan.order.root_node() as usize;
        let alone = (target.plan.node_count() == 1).then(|| "127.0.0.1".to_owned());
        let named = || Some(target.hosts.names()?.get(node)?.to_string());
        let offset = RandomState::new().hash_one(()) % MASTER_PORTS.len() as u64;
        Self {
            address: users_value("MASTER_ADDR").or(alone).or_else(named),
            port: users_value("MASTER_PORT")
                .unwrap_or((MASTER_PORTS.start + offset as u16).to_string()),
            node,
        }
    }

    pub fn describe(&self) -> String {
        let address = self.address.as_deref().unwrap_or("the host of rank 0");
        format!("It sets RANK, MASTER_PORT to {} and MASTER_ADDR to {address}.", self.port)
    }

    /// In the rank. Nothing if it cannot tell the host of rank 0.
    pub fn variables(&self, rank: u32) -> Option<[(&'static str, String); 3]> {
        let address = self
            .address
            .clone()
            .or_else(|| Some(launchers_hosts()?.get(self.node)?.to_string()))?;
        Some([
            ("RANK", rank.to_string()),
            ("MASTER_ADDR", address),
            ("MASTER_PORT", self.port.clone()),
        ])
    }
}

fn launchers_hosts() -> Option<Vec<Host>> {
    let list = if env::var_os("FLUX_TASK_RANK").is_some() {
        let flux = Command::new("flux").args(["hostlist", "local"]).stdin(Stdio::null()).output();
        String::from_utf8(flux.ok()?.stdout).ok()?
    } else {
        env::var("SLURM_STEP_NODELIST").ok()?
    };
    hostlist::expand(list.trim()).ok()
}
