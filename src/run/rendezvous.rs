//! Tells the ranks of a training framework where to meet.

use std::hash::{BuildHasher, RandomState};

use rankplan_emit::MASTER_PORTS;
use rankplan_launchers::NamedLauncher;
use rankplan_launchers::write::Target;
use serde::{Deserialize, Serialize};

use super::user_variables::users_value;
use crate::system::RealSystem;

#[derive(Debug, Serialize, Deserialize)]
pub struct Rendezvous {
    /// Nothing if a scheduler has yet to pick the nodes.
    address: Option<String>,
    port: String,
    /// The node of rank 0.
    node: usize,
    launcher: NamedLauncher,
}

impl Rendezvous {
    /// Each of several copies meets on its own first node, at the port after that of the last `copy`.
    pub fn new(launcher: NamedLauncher, target: &Target, copy: Option<u32>) -> Self {
        let node = target.plan.order.root_node() as usize;
        let alone = (target.plan.node_count() == 1).then(|| "127.0.0.1".to_owned());
        let named = || Some(target.hosts.names()?.get(node)?.to_string());
        let picked =
            |seed: u64| u32::from(MASTER_PORTS.start) + (seed % MASTER_PORTS.len() as u64) as u32;
        let port = match (users_value("MASTER_PORT"), copy) {
            (Some(own), None) => own,
            (None, None) => picked(RandomState::new().hash_one(())).to_string(),
            (own, Some(copy)) => {
                let first = own.and_then(|port| port.parse::<u16>().ok()).map(u32::from);
                (first.unwrap_or(picked(std::process::id().into())) + copy).to_string()
            }
        };
        Self {
            address: users_value("MASTER_ADDR").filter(|_| copy.is_none()).or(alone).or_else(named),
            port,
            node,
            launcher,
        }
    }

    pub fn describe(&self) -> String {
        let address = self.address.as_deref().unwrap_or("the host of rank 0");
        format!("It sets RANK, MASTER_PORT to {} and MASTER_ADDR to {address}.", self.port)
    }

    /// In the rank. Nothing if it cannot tell the host of rank 0.
    pub fn variables(&self, rank: u32) -> Option<[(&'static str, String); 3]> {
        let hosts = || self.launcher.other()?.hosts_in_rank(&RealSystem);
        let address =
            self.address.clone().or_else(|| Some(hosts()?.get(self.node)?.to_string()))?;
        Some([
            ("RANK", rank.to_string()),
            ("MASTER_ADDR", address),
            ("MASTER_PORT", self.port.clone()),
        ])
    }
}
