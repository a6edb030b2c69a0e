//! Host lists and hostfiles, with the slots of each host.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::files::{self, ReadError};
use crate::hostlist::{self, Host, HostError};
use crate::system::System;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostSlots {
    pub host: Host,
    /// How many ranks it takes, where that was said.
    pub slots: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum HostsError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{origin}: {cause}")]
    List { origin: &'static str, cause: EntryError },
    #[error("{}:{line}: {cause}", path.display())]
    Line { path: PathBuf, line: usize, cause: EntryError },
    #[error("{0} names no host")]
    Empty(String),
}

#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("`{0}` is not a number of slots from 1")]
    Slots(String),
}

/// Reads `n[1-4]`, `a,b` or `a:4,b:4`. `origin` names the list in errors.
pub fn from_list(list: &str, origin: &'static str) -> Result<Vec<HostSlots>, HostsError> {
    let mut hosts = Vec::new();
    for item in hostlist::items(list) {
        add(item, None, &mut hosts).map_err(|cause| HostsError::List { origin, cause })?;
    }
    merged(hosts, origin)
}

/// Reads the lines of Open MPI (`a slots=4`), Hydra (`a:4`), Slurm (`a*4`) and PBS (`a`, repeated).
pub fn from_file(system: &dyn System, path: &Path) -> Result<Vec<HostSlots>, HostsError> {
    let mut hosts = Vec::new();
    for (line, text) in (1..).zip(files::read_list(system, path)?.lines()) {
        let text = text.split('#').next().unwrap_or(text);
        let text = text.split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let setting =
            |word: &str| word.split_once('=').map(|(k, v)| (k.to_lowercase(), v.to_owned()));
        let slots = text.split_whitespace().filter_map(setting).find_map(|(key, value)| {
            ["slots", "cpu", "count"].contains(&key.as_str()).then_some(value)
        });
        for item in hostlist::items(&text).take_while(|item| !item.contains('=')) {
            let wrong = |cause| HostsError::Line { path: path.into(), line, cause };
            add(item, slots.as_deref(), &mut hosts).map_err(wrong)?;
        }
    }
    merged(hosts, &path.display().to_string())
}

fn add(item: &str, slots: Option<&str>, hosts: &mut Vec<HostSlots>) -> Result<(), EntryError> {
    let (names, slots) = item.split_once([':', '*']).map_or((item, slots), |(n, s)| (n, Some(s)));
    let count =
        |text: &str| text.parse().ok().filter(|&n| n > 0).ok_or(EntryError::Slots(text.into()));
    let slots = slots.map(count).transpose()?;
    for host in hostlist::names_after(hosts.len(), names)? {
        hosts.push(HostSlots { host: host?, slots });
    }
    Ok(())
}

/// One entry for each host, where it is first mentioned. If any is repeated, each mention is a slot.
fn merged(mut hosts: Vec<HostSlots>, origin: &str) -> Result<Vec<HostSlots>, HostsError> {
    // Sorting positions takes a small part of the memory that a map of the names would.
    let mut by_name: Vec<u32> = (0..hosts.len() as u32).collect();
    let name = |position: &u32| hosts[*position as usize].host.as_str();
    by_name.sort_by_key(name);
    let mentions = by_name.chunk_by(|a, b| name(a) == name(b));
    if mentions.clone().any(|positions| positions.len() > 1) {
        let in_order = mentions.sorted_by_key(|positions| positions[0]);
        let merge = |positions: &[u32]| {
            let slots = positions.iter().map(|&it| hosts[it as usize].slots.unwrap_or(1));
            let host = hosts[positions[0] as usize].host.clone();
            HostSlots { host, slots: slots.reduce(u32::saturating_add) }
        };
        hosts = in_order.map(merge).collect();
    }
    if hosts.is_empty() { Err(HostsError::Empty(origin.to_owned())) } else { Ok(hosts) }
}
