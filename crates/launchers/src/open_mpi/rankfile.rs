//! A rankfile as mpirun reads it, slips included.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Mpi, Version};

use super::hardware::Hardware;
use super::host_lists::{HostList, Name, without_comment};
use super::pool::Pool;
use super::slot_list::{Dialect, Surprise};
use super::stop::ListFault;
use super::{Request, Stop};

/// The size of the buffers that hold a slot list.
const FIELD: usize = 64;
const SYNTAX: ListFault = ListFault::Syntax("rank 0=node1 slot=0-2");
/// A generated file repeats its mistake on every line.
const MOST_WARNINGS: usize = 3;

pub struct Rankfile<'a> {
    path: &'a str,
    /// In the order of the file.
    pub entries: Vec<Entry>,
    /// The last entry of each rank.
    by_rank: HashMap<usize, usize>,
}

pub struct Entry {
    line: usize,
    pub name: Name,
    pub slots: Option<String>,
    surprise: Option<Surprise>,
}

impl<'a> Rankfile<'a> {
    pub fn read(
        request: &Request,
        path: &'a str,
        remarks: &mut Vec<Finding>,
    ) -> Result<Self, Stop> {
        let text = request.read("rankfile", path)?;
        let mut file = Self { path, entries: Vec::new(), by_rank: HashMap::new() };
        let mut any_slots = false;
        for (line, text) in (1..).zip(text.split_inclusive('\n')) {
            let wrong = |fault: ListFault| fault.at(path, line);
            let content = without_comment(text).map_err(wrong)?;
            if content.contains("/*") {
                return Err(Stop::unmodelled("a /* comment */ in a rankfile"));
            }
            let spaced = content.replace('=', " = ");
            let Some(fields) = Fields::parse(&spaced).map_err(wrong)? else { continue };
            if fields.rank == 0 && fields.slots.is_some() && any_slots {
                return Err(wrong(ListFault::RankZeroLate));
            }
            any_slots |= fields.slots.is_some();

            let (slots, surprise) = fields.stored_slots(request.mpi).map_err(wrong)?;
            if let Some(earlier) = file.by_rank.insert(fields.rank, file.entries.len()) {
                let (rank, earlier) = (fields.rank, file.entries[earlier].line);
                file.warn(line, format!("this replaces line {earlier} for rank {rank}"), remarks);
            }
            file.entries.push(Entry { line, name: Name::parse(fields.host)?, slots, surprise });
        }
        Ok(file)
    }

    /// Each host with a slot for each of its lines.
    pub fn hosts(&self) -> Result<HostList, Stop> {
        let mut hosts = HostList::default();
        for entry in &self.entries {
            if let Name::Relative(index) = entry.name {
                return Err(self.fault(entry, ListFault::RelativeHost(index)));
            }
            hosts.add_slots(entry.name.clone(), 1);
        }
        Ok(hosts)
    }

    pub fn entry(&self, rank: usize) -> Result<&Entry, Stop> {
        let entry = self.by_rank.get(&rank).map(|&position| &self.entries[position]);
        let last_line = self.entries.last().map_or(1, |entry| entry.line);
        entry.ok_or_else(|| ListFault::MissingRank(rank).at(self.path, last_line))
    }

    /// The entry's node, which must be one of `usable`. `+n` counts these.
    pub fn node(&self, entry: &Entry, pool: &Pool, usable: &Usable) -> Result<usize, Stop> {
        let unlisted = |host: &str| self.fault(entry, ListFault::UnlistedHost(host.to_owned()));
        match (&entry.name, pool.find(&entry.name)) {
            (&Name::Relative(index), _) => usable.in_order.get(index).copied().ok_or_else(|| {
                self.fault(entry, ListFault::NoSuchNode { index, nodes: usable.in_order.len() })
            }),
            (_, Some(node)) if usable.sorted.binary_search(&node).is_ok() => Ok(node),
            (Name::Host(host), None) if pool.managed => Err(Pool::outside_allocation(host)),
            (Name::Host(host), _) => Err(unlisted(host.as_str())),
            (Name::Local, _) => Err(unlisted("localhost")),
        }
    }

    /// The hardware threads of the entry's slot list.
    pub fn threads(
        &self,
        entry: &Entry,
        dialect: Dialect,
        hardware: &Hardware,
        remarks: &mut Vec<Finding>,
    ) -> Result<Vec<usize>, Stop> {
        let list = entry.slots.as_ref().ok_or_else(|| self.fault(entry, ListFault::NoSlots))?;
        let selection = dialect.select(list, hardware).map_err(|fault| self.fault(entry, fault))?;
        if let Some(surprise) = entry.surprise.or(selection.surprise) {
            let outcome = match hardware.cpus(selection.threads.iter().copied()) {
                cpus if cpus.is_empty() => "leaves the rank unbound".to_owned(),
                cpus => format!("binds to CPUs {cpus}"),
            };
            self.warn(entry.line, format!("`slot={list}` {outcome}: {surprise}"), remarks);
        }
        Ok(selection.threads)
    }

    pub fn fault(&self, entry: &Entry, fault: ListFault) -> Stop {
        fault.at(self.path, entry.line)
    }

    fn warn(&self, line: usize, message: String, remarks: &mut Vec<Finding>) {
        if remarks.iter().filter(|remark| remark.file.is_some()).count() < MOST_WARNINGS {
            remarks.push(Code::SilentlyChanged.warning(message).in_file(self.path).at_line(line));
        }
    }
}

/// The nodes that one program's ranks may name.
pub struct Usable {
    in_order: Vec<usize>,
    sorted: Vec<usize>,
}

impl FromIterator<usize> for Usable {
    fn from_iter<T: IntoIterator<Item = usize>>(nodes: T) -> Self {
        let in_order = nodes.into_iter().collect_vec();
        Self { sorted: in_order.iter().copied().sorted_unstable().collect(), in_order }
    }
}

struct Fields<'a> {
    rank: usize,
    host: &'a str,
    slots: Option<&'a str>,
    /// Words follow the slot list.
    has_more: bool,
}

impl<'a> Fields<'a> {
    /// `line` has spaces round each `=`. Words that mean nothing are skipped, as mpirun does.
    fn parse(line: &'a str) -> Result<Option<Self>, ListFault> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-,;:*@.+=".contains(c);
        if let Some(other) = line.chars().find(|&c| !c.is_whitespace() && !allowed(c)) {
            return Err(ListFault::Character(other));
        }
        let words = line.split_whitespace().collect_vec();
        let ["rank", rank, "=", host, rest @ ..] = words.as_slice() else {
            return if words.contains(&"=") { Err(SYNTAX) } else { Ok(None) };
        };
        let rank = rank.parse::<u32>().or(Err(SYNTAX))? as usize;
        let (slots, more) = match rest {
            ["slot" | "slots", "=", list, more @ ..] if !list.contains(['.', '+']) => {
                (Some(*list), more)
            }
            _ => (None, rest),
        };
        if more.iter().any(|&word| matches!(word, "=" | "slot" | "slots")) {
            return Err(SYNTAX);
        }
        Ok(Some(Self { rank, host, slots, has_more: !more.is_empty() }))
    }

    /// As much of the slot list as survives the release's buffers.
    fn stored_slots(&self, mpi: Mpi) -> Result<(Option<String>, Option<Surprise>), ListFault> {
        let Some(slots) = self.slots else { return Ok((None, None)) };
        let is_address = self.host.parse::<std::net::Ipv4Addr>().is_ok();
        let host = self.host.split('.').next().filter(|_| !is_address).unwrap_or(self.host);
        let length = host.len() + slots.len();
        if mpi.version < Version(5, 0, 10) && length + " slot=".len() >= FIELD {
            return Err(ListFault::TooLong(length));
        }
        Ok(match slots.get(..FIELD).filter(|kept| kept.len() < slots.len()) {
            Some(kept) => (Some(kept.to_owned()), Some(Surprise::Cut)),
            None => (Some(slots.to_owned()), self.has_more.then_some(Surprise::Space)),
        })
    }
}
