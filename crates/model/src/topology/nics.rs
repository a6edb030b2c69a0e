//! Which PCI functions are network adapters for MPI, and which of those form the fabric.

use itertools::Itertools;

use super::device::{Nic, NicKind};
use super::pci::{OsDevice, OsRole, PciFunction};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Network {
    InfiniBand,
    OmniPath,
    Slingshot,
    Efa,
    Bxi,
    /// RoCE, iWARP or usNIC. Often just the management port.
    RdmaEthernet,
}

pub fn is_nic(function: &PciFunction) -> bool {
    network(function).is_some()
}

/// The NICs, in the order given.
pub fn among(functions: &[PciFunction]) -> Vec<Nic> {
    let nics = functions.iter().filter_map(|nic| Some((nic, network(nic)?))).collect_vec();
    let is_up = |nic: &PciFunction| active_ports(nic).is_none_or(|ports| !ports.is_empty());
    let up = || nics.iter().filter(|(nic, _)| is_up(nic));
    let only_ethernet = up().all(|&(_, network)| network == Network::RdmaEthernet);
    let fastest = up().map(|(nic, _)| nic.link_speed).fold(0.0, f64::max);
    let is_slow = |nic: &PciFunction| nic.link_speed > 0.0 && nic.link_speed < fastest / 2.0;
    let describe = |(nic, network): (&PciFunction, Network)| Nic {
        pci: nic.address.clone(),
        names: nic.names(),
        cpus: nic.cpus.clone(),
        name: selected_by(nic).to_owned(),
        kind: kind(nic, network),
        port: active_ports(nic).and_then(|ports| ports.first().copied()),
        was_down: !is_up(nic),
        fabric: is_up(nic) && (network != Network::RdmaEthernet || only_ethernet && !is_slow(nic)),
        bridges: nic.bridges.clone(),
    };
    nics.iter().copied().map(describe).collect()
}

fn network(function: &PciFunction) -> Option<Network> {
    let has_subtype =
        |name| function.devices.iter().any(|device| device.subtype.as_deref() == Some(name));
    let id = function.id;
    Some(match (id.vendor, id.device, id.class) {
        // Slingshot presents itself as plain Ethernet.
        (0x17db, 0x0501, _) => Network::Slingshot,
        _ if has_subtype("Slingshot") || function.has_numbered("cxi") => Network::Slingshot,
        _ if has_subtype("BXI") => Network::Bxi,
        (0x1d0f, 0xefa0..=0xefaf, _) => Network::Efa,
        (.., 0x0208) => Network::OmniPath,
        (.., 0x0207 | 0x0c06) => Network::InfiniBand,
        _ if with_role(function, OsRole::OpenFabrics).is_none() => return None,
        // Cards that can run either protocol have a class that names neither.
        _ if function.devices.iter().any(is_ip_over_infiniband) => Network::InfiniBand,
        _ => Network::RdmaEthernet,
    })
}

/// Such an interface has an address of 20 bytes, where Ethernet's has 6.
fn is_ip_over_infiniband(device: &OsDevice) -> bool {
    match &device.address {
        Some(address) => address.split(':').count() == 20,
        None => device.role == OsRole::Network && device.name.starts_with("ib"),
    }
}

/// Omni-Path, EFA and BXI have OpenFabrics devices too, but MPI drives them by other means.
fn kind(function: &PciFunction, network: Network) -> NicKind {
    let has_verbs = with_role(function, OsRole::OpenFabrics).is_some();
    match network {
        Network::Slingshot => NicKind::Slingshot,
        Network::InfiniBand | Network::RdmaEthernet if has_verbs => NicKind::Verbs,
        _ => NicKind::Other,
    }
}

fn active_ports(function: &PciFunction) -> Option<&[u32]> {
    with_role(function, OsRole::OpenFabrics)?.active_ports.as_deref()
}

fn selected_by(function: &PciFunction) -> &str {
    with_role(function, OsRole::OpenFabrics)
        .or_else(|| with_role(function, OsRole::Network))
        .or(function.devices.first())
        .map_or(&function.address, |device| &device.name)
}

fn with_role(function: &PciFunction, role: OsRole) -> Option<&OsDevice> {
    function.devices.iter().find(|device| device.role == role)
}
