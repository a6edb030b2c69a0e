//! `-H` lists and hostfiles.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::hostlist::Host;

use super::stop::ListFault;
use super::{Stop, leading_number, pieces};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// The host that mpirun runs on.
    Local,
    Host(Host),
    /// `+n3`
    Relative(usize),
}

impl Name {
    pub fn parse(word: &str) -> Result<Self, Stop> {
        let name = word.rsplit('@').next().unwrap_or(word);
        if let Some(index) = name.strip_prefix("+n").and_then(|index| index.parse().ok()) {
            return Ok(Self::Relative(index));
        }
        let host: Host =
            name.parse().map_err(|_| Stop::unmodelled(format!("the host `{word}`")))?;
        Ok(match host.short() {
            "localhost" | "127.0.0.1" => Self::Local,
            short => Self::Host(short.parse().unwrap_or_else(|_| host.clone())),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Name,
    /// Nothing leaves the count to the machine or the scheduler.
    pub slots: Option<usize>,
    pub max_slots: Option<usize>,
}

/// Hosts in the order of their first mention.
#[derive(Default)]
pub struct HostList {
    pub entries: Vec<Entry>,
    positions: HashMap<Name, usize>,
}

impl HostList {
    /// The host's entry, and whether it is new.
    pub fn entry(&mut self, name: Name) -> (&mut Entry, bool) {
        let next = self.entries.len();
        let position = *self.positions.entry(name.clone()).or_insert(next);
        if position == next {
            self.entries.push(Entry { name, slots: None, max_slots: None });
        }
        (&mut self.entries[position], position == next)
    }

    pub fn add_slots(&mut self, name: Name, slots: usize) {
        *self.entry(name).0.slots.get_or_insert(0) += slots;
    }

    /// Each mention without a count is one slot.
    pub fn from_options<'a>(lists: impl Iterator<Item = &'a str>) -> Result<Self, Stop> {
        let mut hosts = Self::default();
        for item in lists.flat_map(|list| pieces(list, ',')) {
            let (name, count) = item.split_once(':').unwrap_or((item, "1"));
            match count {
                "*" | "auto" => _ = hosts.entry(Name::parse(name)?),
                _ => hosts.add_slots(Name::parse(name)?, leading_number(count)),
            }
        }
        Ok(hosts)
    }

    /// A host that is named once and has no count gets its cores; one named twice gets two slots.
    pub fn from_file(path: &str, text: &str) -> Result<Self, Stop> {
        let mut hosts = Self::default();
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            let wrong = |fault: ListFault| fault.at(path, number);
            let line = without_comment(line).map_err(wrong)?.replace('=', " = ");
            let words = line.split_whitespace().collect_vec();
            let Some((&name, settings)) = words.split_first() else { continue };
            if name.split_once(':').is_some_and(|(_, count)| count.parse::<u32>().is_ok()) {
                return Err(wrong(ListFault::ColonCount(name.to_owned())));
            }
            if name == "rank" {
                return Err(Stop::unmodelled("a rankfile that is given as a hostfile"));
            }

            let (entry, is_new) = hosts.entry(Name::parse(name)?);
            if !is_new {
                entry.slots = Some(entry.slots.unwrap_or(1) + 1);
            }
            for (&key, _, value) in settings.iter().tuple_windows().filter(|(_, s, _)| **s == "=") {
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
                return Err(wrong(ListFault::MaxBelowSlots));
            }
        }
        Ok(hosts)
    }
}

/// What hostfiles and rankfiles read of a line, which comes with its newline if it has one.
pub fn without_comment(line: &str) -> Result<&str, ListFault> {
    let end = line.find('#').into_iter().chain(line.find("//")).min().unwrap_or(line.len());
    match line[..end].chars().find(|&c| c == '\r' || !c.is_ascii()) {
        Some('\r') => Err(ListFault::CarriageReturn),
        Some('\u{feff}') => Err(ListFault::ByteOrderMark),
        Some(other) => Err(ListFault::Character(other)),
        None if end < line.len() && !line.ends_with('\n') => Err(ListFault::OpenComment),
        None => Ok(&line[..end]),
    }
}
