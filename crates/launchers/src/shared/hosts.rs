//! Lists of hosts with a number of ranks for each.

use rankplan_model::hostlist::Host;

use super::{Outcome, atoi, not_modelled};
use crate::Nodes;
use crate::plain::Call;

/// One entry of a list of hosts. A host may have several.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// Nothing for a node whose name is not known.
    pub host: Option<Host>,
    /// The ranks that it takes in each round.
    pub slots: u32,
    /// A binding for this entry alone.
    pub binding: Option<String>,
}

impl Entry {
    pub fn unnamed(slots: u32) -> Self {
        Self { slots, ..Self::default() }
    }

    /// Reads `host` or `host:count`.
    pub fn parse(text: &str) -> Outcome<Self> {
        let mut fields = text.split(':').filter(|field| !field.is_empty());
        let host = fields.next().unwrap_or_default().parse::<Host>();
        let host = host.map_err(|error| not_modelled(error.to_string()))?;
        Ok(Self { host: Some(host), slots: fields.next().map_or(1, atoi), binding: None })
    }
}

pub fn granted(nodes: &Nodes) -> Vec<Entry> {
    let nodes = nodes.granted.iter();
    nodes
        .map(|node| Entry { host: Some(node.host.clone()), ..Entry::unnamed(node.slots) })
        .collect()
}

pub fn from_list(list: &str) -> Outcome<Vec<Entry>> {
    list.split(',').filter(|item| !item.is_empty()).map(Entry::parse).collect()
}

pub fn read(call: &Call, path: &str) -> Outcome<String> {
    (call.read_file)(path).ok_or_else(|| not_modelled(format!("the file `{path}` cannot be read")))
}

/// A file with one `host` or `host:count` on each line.
pub fn from_file(call: &Call, path: &str) -> Outcome<Vec<Entry>> {
    let text = read(call, path)?;
    let lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
    lines.filter(|line| !line.is_empty()).map(Entry::parse).collect()
}
