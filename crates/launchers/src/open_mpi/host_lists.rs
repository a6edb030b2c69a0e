//! `-H` lists and hostfiles.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::source::{Place, Text};

use super::list_file::{ListFile, between, relative_node, split_comment, words};
use super::stop::{ListFault, Reason, Stop};
use super::values::{pieces, read_number};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HostName {
    /// The host that mpirun runs on.
    Local,
    Host(Host),
    /// `+n3`
    Relative(usize),
}

impl HostName {
    pub fn parse(word: &str) -> Result<Self, Reason> {
        let name = word.rsplit('@').next().unwrap_or(word);
        if let Some(index) = relative_node(name) {
            return Ok(Self::Relative(index));
        }
        let host: Host =
            name.parse().map_err(|_| Reason::unmodelled(format!("the host `{word}`")))?;
        Ok(match host.short() {
            "localhost" | "127.0.0.1" => Self::Local,
            short => Self::Host(short.parse().unwrap_or_else(|_| host.clone())),
        })
    }
}

#[derive(Clone, Debug)]
pub struct ListedHost {
    pub name: HostName,
    /// Nothing leaves the count to the machine or the scheduler.
    pub slots: Option<usize>,
    pub max_slots: Option<usize>,
    /// Its first mention.
    pub place: Place,
}

/// Hosts in the order of their first mention.
#[derive(Default)]
pub struct HostList {
    pub entries: Vec<ListedHost>,
    positions: HashMap<HostName, usize>,
}

impl HostList {
    /// The host's entry, and whether it is new.
    pub fn entry(&mut self, name: HostName, place: Place) -> (&mut ListedHost, bool) {
        let next = self.entries.len();
        let position = *self.positions.entry(name.clone()).or_insert(next);
        if position == next {
            self.entries.push(ListedHost { name, slots: None, max_slots: None, place });
        }
        (&mut self.entries[position], position == next)
    }

    pub fn add_slots(&mut self, name: HostName, place: Place, slots: usize) {
        *self.entry(name, place).0.slots.get_or_insert(0) += slots;
    }

    /// Each mention without a count is one slot.
    pub fn from_options<'a>(lists: impl Iterator<Item = &'a Text>) -> Result<Self, Stop> {
        let mut hosts = Self::default();
        for list in lists {
            for item in pieces(list.known()?, ',') {
                let (name, count) = item.split_once(':').unwrap_or((item, "1"));
                let place = list.place_of(name);
                let name = HostName::parse(name).map_err(|reason| reason.at(place.clone()))?;
                match count {
                    "*" | "auto" => _ = hosts.entry(name, place),
                    _ => hosts.add_slots(name, place, read_number(count)),
                }
            }
        }
        Ok(hosts)
    }

    /// A host that is named once and has no count gets its cores; one named twice gets two slots.
    pub fn from_file(file: &ListFile) -> Result<Self, Stop> {
        let mut hosts = Self::default();
        for line in file.lines() {
            let line = line?;
            let mut words = words(line);
            let Some(name) = words.next() else { continue };
            let place = file.place_of(name);
            if colon_count(line).is_some() {
                return Err(file.fault(ListFault::ColonCount(name.to_owned()), name));
            }
            if name == "rank" {
                return Err(Reason::unmodelled("a rankfile that is given as a hostfile").at(place));
            }

            let host = HostName::parse(name).map_err(|reason| reason.at(place.clone()))?;
            let (entry, is_new) = hosts.entry(host, place);
            if !is_new {
                entry.slots = Some(entry.slots.unwrap_or(1) + 1);
            }
            for (key, _, value) in words.tuple_windows().filter(|&(_, sign, _)| sign == "=") {
                let wrong = |fault| file.fault(fault, between(line, key, value));
                let syntax = || wrong(ListFault::Syntax("node1 slots=4"));
                let count = value.parse::<u32>().map(|count| count as usize).map_err(|_| syntax());
                match key.replace('-', "_").as_str() {
                    "slots" | "count" | "cpu" if entry.slots.is_some() => {
                        return Err(wrong(ListFault::SlotsTwice(name.to_owned())));
                    }
                    "slots" | "count" | "cpu" => entry.slots = Some(count?),
                    "max_slots" | "slots_max" | "max_count" | "count_max" | "max_cpu"
                    | "cpu_max" => entry.max_slots = Some(count?),
                    "username" | "user_name" | "port" => {}
                    _ => return Err(syntax()),
                }
            }
            entry.slots = entry.slots.or(entry.max_slots);
            if is_new && entry.max_slots.is_some() && entry.max_slots < entry.slots {
                return Err(file.fault(ListFault::MaxBelowSlots, line));
            }
        }
        Ok(hosts)
    }
}

/// The colon of a line such as `node1:4`, which is how Hydra's host files give a count.
pub fn colon_count(line: &str) -> Option<&str> {
    let name = words(split_comment(line).0).next()?;
    let colon = name.find(':').filter(|colon| name[colon + 1..].parse::<u32>().is_ok())?;
    Some(&name[colon..=colon])
}
