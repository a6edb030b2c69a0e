//! The hosts that Hydra deals ranks to.

use std::cmp::Reverse;

use rankplan_model::release::Version;

use crate::Nodes;
use crate::plain::Call;
use crate::shared::hosts::{self, Entry};
use crate::shared::options::{Line, Role};
use crate::shared::{Outcome, atoi, not_modelled, refused};

const REFUSES_TRAILING_COMMENTS: Version = Version(5, 0, 0);

pub fn entries(call: &Call, line: &Line, nodes: &Nodes, version: Version) -> Outcome<Vec<Entry>> {
    let file = line.setting(Role::HostFile, call, "HYDRA_HOST_FILE");
    let mut entries = match (line.last(Role::Hosts), file) {
        (Some(list), _) => join_neighbours(hosts::from_list(list.value)?)?,
        (None, Some("HYDRA_USE_LOCALHOST")) => vec![Entry::unnamed(1)],
        (None, Some(path)) => join_neighbours(from_file(call, path, version)?)?,
        (None, None) => Vec::new(),
    };
    if entries.is_empty() && line.setting(Role::Scheduler, call, "HYDRA_RMK") != Some("user") {
        entries = hosts::granted(nodes);
    }
    if entries.is_empty() {
        entries.push(Entry::unnamed(1));
    }
    if entries.len() > 1 && line.setting(Role::RemoteShell, call, "HYDRA_LAUNCHER") == Some("fork")
    {
        return Err(not_modelled("several hosts under `-launcher fork` are not modelled"));
    }

    if let Some(per_node) = line.last(Role::RanksPerNode) {
        entries.iter_mut().for_each(|entry| entry.slots = atoi(per_node.value));
    }
    if entries.iter().any(|entry| entry.slots == 0) {
        return Err(refused("Hydra crashes when a host's count of ranks is 0 or not a number"));
    }
    match line.last(Role::HostOrder).map(|order| order.value) {
        None => {}
        Some("ascending" | "ASCENDING" | "up" | "UP") => entries.sort_by_key(|entry| entry.slots),
        Some("descending" | "DESCENDING" | "down" | "DOWN") => {
            entries.sort_by_key(|entry| Reverse(entry.slots));
        }
        Some(other) => {
            return Err(refused(format!("-order-nodes takes up or down, and not `{other}`")));
        }
    }
    Ok(entries)
}

/// The words on a line of a host file or a configuration file.
pub fn tokens(line: &str, version: Version) -> std::str::SplitWhitespace<'_> {
    let is_comment = |before: &str| version < REFUSES_TRAILING_COMMENTS || before.trim().is_empty();
    let before_comment = line.split('#').next().filter(|before| is_comment(before));
    before_comment.unwrap_or(line).split_whitespace()
}

fn from_file(call: &Call, path: &str, version: Version) -> Outcome<Vec<Entry>> {
    let text = hosts::read(call, path)?;
    let entries = text.lines().zip(1..).filter_map(|(line, number)| {
        let entry = read_entry(line, version).transpose()?;
        Some(entry.map_err(|finding| finding.in_file(path).at_line(number).into()))
    });
    entries.collect()
}

fn read_entry(line: &str, version: Version) -> Outcome<Option<Entry>> {
    let mut tokens = tokens(line, version);
    let Some(host) = tokens.next() else { return Ok(None) };
    if host.starts_with('\u{feff}') {
        let finding = refused("Hydra reads the byte-order mark as part of the first host's name");
        return Err(finding.advice("save the file as UTF-8 without a byte-order mark").into());
    }
    let mut entry = Entry::parse(host)?;
    for token in tokens {
        match token.split_once('=').unwrap_or((token, "")) {
            ("user", _) => {}
            ("binding", binding) if entry.binding.is_none() => entry.binding = Some(binding.into()),
            ("binding", _) => return Err(refused("the host has two bindings")),
            ("slots" | "cpu", count) => {
                let finding = refused(format!("Hydra's host files have no `{token}`"));
                return Err(finding.correction("use a colon", format!("{host}:{count}")).into());
            }
            _ if token.starts_with('#') => {
                let finding = refused(format!("MPICH {version} takes no comment after a host"));
                let bare = line.split('#').next().unwrap_or(line).trim();
                return Err(finding.correction("give it a line of its own", bare).into());
            }
            _ => return Err(refused(format!("`{token}` is neither binding= nor user="))),
        }
    }
    Ok(Some(entry))
}

/// A host that is named twice in a row is one entry. Named again later, it is another.
fn join_neighbours(entries: Vec<Entry>) -> Outcome<Vec<Entry>> {
    let mut joined: Vec<Entry> = Vec::new();
    for entry in entries {
        match joined.last_mut().filter(|last| last.host == entry.host) {
            None => joined.push(entry),
            Some(last) if last.binding.is_some() && entry.binding.is_some() => {
                return Err(refused("two lines in a row give the same host a binding"));
            }
            Some(last) => {
                last.slots = last.slots.saturating_add(entry.slots);
                last.binding = last.binding.take().or(entry.binding);
            }
        }
    }
    Ok(joined)
}
