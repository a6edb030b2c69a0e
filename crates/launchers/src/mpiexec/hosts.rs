//! Lists of hosts with a number of ranks for each.

use rankplan_model::hostlist::Host;
use rankplan_model::source::{Place, Text};

use super::outcome::{Outcome, not_modelled};
use crate::call::{Call, Nodes};
use crate::numbers::atoi;

/// One entry of a list of hosts. A host may have several.
#[derive(Clone, Debug, Default)]
pub struct HostEntry {
    /// Nothing for a node whose name is not known.
    pub host: Option<Host>,
    /// The ranks that it takes in each round.
    pub slots: u32,
    /// A binding for this entry alone.
    pub binding: Option<Text>,
    pub place: Place,
}

impl HostEntry {
    pub fn unnamed(slots: u32) -> Self {
        Self { slots, ..Self::default() }
    }

    /// Reads `host` or `host:count`, which is a piece of `list`.
    pub fn parse(item: &str, list: &Text) -> Outcome<Self> {
        let place = list.place_of(item);
        let mut fields = item.split(':').filter(|field| !field.is_empty());
        let host = fields.next().unwrap_or_default().parse::<Host>();
        let host = host.map_err(|error| not_modelled(error.to_string(), place.clone()))?;
        Ok(Self { host: Some(host), slots: fields.next().map_or(1, atoi), binding: None, place })
    }
}

pub fn total_slots(entries: &[HostEntry]) -> u32 {
    entries.iter().fold(0, |sum, entry| sum.saturating_add(entry.slots))
}

pub fn granted(nodes: &Nodes) -> Vec<HostEntry> {
    let nodes = nodes.granted.iter();
    nodes
        .map(|node| HostEntry { host: Some(node.host.clone()), ..HostEntry::unnamed(node.slots) })
        .collect()
}

pub fn from_list(list: &Text) -> Outcome<Vec<HostEntry>> {
    let items = list.known()?.split(',').filter(|item| !item.is_empty());
    items.map(|item| HostEntry::parse(item, list)).collect()
}

pub fn read(call: &Call, path: &Text) -> Outcome<Text> {
    let file = (call.read_file)(path.known()?);
    file.ok_or_else(|| not_modelled(format!("the file `{path}` cannot be read"), path))
}

/// A file with one `host` or `host:count` on each line.
pub fn from_file(call: &Call, path: &Text) -> Outcome<Vec<HostEntry>> {
    let file = read(call, path)?;
    let lines = file.known()?.lines().filter_map(|line| line.split('#').next()).map(str::trim);
    lines.filter(|line| !line.is_empty()).map(|line| HostEntry::parse(line, &file)).collect()
}
