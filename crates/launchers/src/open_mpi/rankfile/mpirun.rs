//! A rankfile as mpirun reads it, slips included.

use std::cell::Cell;
use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Mpi, Version};

use super::syntax::RankLine;
use crate::open_mpi::hardware::Hardware;
use crate::open_mpi::host_lists::{HostList, HostName};
use crate::open_mpi::list_file::{ListFile, between, words};
use crate::open_mpi::pool::Pool;
use crate::open_mpi::slot_list::{Dialect, Surprise};
use crate::open_mpi::stop::{ListFault, Reason, Stop};

/// The size of the buffers that hold a slot list.
const FIELD: usize = 64;
/// The first release whose buffers do not overflow.
const CUTS_LONG_LISTS: Version = Version(5, 0, 10);
/// A generated file repeats its mistake on every line.
const MOST_WARNINGS: usize = 3;

pub struct Rankfile<'a> {
    file: &'a ListFile,
    /// In the order of the file.
    pub entries: Vec<Entry<'a>>,
    /// The last entry of each rank.
    by_rank: HashMap<usize, usize>,
    warnings: Cell<usize>,
}

/// Each text is a piece of the file.
pub struct Entry<'a> {
    pub line: &'a str,
    host: &'a str,
    /// As much of the list as mpirun keeps.
    pub slots: Option<&'a str>,
    surprise: Option<Surprise>,
}

impl<'a> Rankfile<'a> {
    pub fn read(file: &'a ListFile, mpi: Mpi, findings: &mut Vec<Finding>) -> Result<Self, Stop> {
        let (entries, by_rank, warnings) = Default::default();
        let mut rankfile = Self { file, entries, by_rank, warnings };
        let mut any_slots = false;
        for line in file.lines() {
            let line = line?;
            let Some(fields) = rankfile.fields(line)? else { continue };
            if fields.rank == 0 && fields.slots.is_some() && any_slots {
                return Err(file.fault(ListFault::RankZeroLate, line));
            }
            any_slots |= fields.slots.is_some();

            let entry = rankfile.entry_of(line, &fields, mpi)?;
            rankfile.host_name(&entry)?;
            let rank = fields.rank as usize;
            if let Some(earlier) = rankfile.by_rank.insert(rank, rankfile.entries.len()) {
                let message = || {
                    let earlier = file.place_of(rankfile.entries[earlier].line).span;
                    let earlier = earlier.map(|span| format!("line {}", span.line()));
                    format!("this replaces {} for rank {rank}", earlier.unwrap_or("a line".into()))
                };
                rankfile.warn(line, message, findings);
            }
            rankfile.entries.push(entry);
        }
        Ok(rankfile)
    }

    /// Words that mean nothing are skipped, as mpirun does.
    fn fields(&self, line: &'a str) -> Result<Option<RankLine<'a>>, Stop> {
        if line.contains("/*") {
            let comment = Reason::unmodelled("a /* comment */ in a rankfile");
            return Err(comment.at(self.file.place_of(line)));
        }
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-,;:*@.+=".contains(c);
        if let Some(other) = line.matches(|c: char| !c.is_whitespace() && !is_allowed(c)).next() {
            return Err(self.file.fault(ListFault::Character(other.to_owned()), other));
        }
        let is_sound = |fields: &RankLine| {
            let list = fields.slots.and_then(|slots| words(slots).next());
            // `rank 0 = HOST`, and then `slot = LIST`.
            let mut rest = words(line).skip(if list.is_some() { 7 } else { 4 });
            fields.is_lower_case
                && list.is_none_or(|list| !list.contains(['.', '+']))
                && !rest.any(|word| matches!(word, "=" | "slot" | "slots"))
        };
        match RankLine::parse(line).filter(is_sound) {
            None if line.contains('=') => {
                Err(self.file.fault(ListFault::Syntax("rank 0=node1 slot=0-2"), line))
            }
            fields => Ok(fields),
        }
    }

    fn entry_of(&self, line: &'a str, fields: &RankLine<'a>, mpi: Mpi) -> Result<Entry<'a>, Stop> {
        let RankLine { host, slots, .. } = *fields;
        let Some(list) = slots.and_then(|slots| words(slots).next()) else {
            return Ok(Entry { line, host, slots: None, surprise: None });
        };
        let is_address = host.parse::<std::net::Ipv4Addr>().is_ok();
        let short_host = host.split('.').next().filter(|_| !is_address).unwrap_or(host);
        let length = short_host.len() + list.len();
        if mpi.version < CUTS_LONG_LISTS && length + " slot=".len() >= FIELD {
            return Err(self.file.fault(ListFault::TooLong(length), between(line, host, list)));
        }
        let (kept, surprise) = match list.get(..FIELD).filter(|kept| kept.len() < list.len()) {
            Some(kept) => (kept, Some(Surprise::Cut)),
            None => (list, (slots != Some(list)).then_some(Surprise::Space)),
        };
        Ok(Entry { line, host, slots: Some(kept), surprise })
    }

    fn host_name(&self, entry: &Entry) -> Result<HostName, Stop> {
        HostName::parse(entry.host).map_err(|reason| reason.at(self.file.place_of(entry.host)))
    }

    /// Each host with a slot for each of its lines.
    pub fn hosts(&self) -> Result<HostList, Stop> {
        let mut hosts = HostList::default();
        for entry in &self.entries {
            match self.host_name(entry)? {
                HostName::Relative(index) => {
                    return Err(self.file.fault(ListFault::RelativeHost(index), entry.host));
                }
                name => hosts.add_slots(name, self.file.place_of(entry.host), 1),
            }
        }
        Ok(hosts)
    }

    pub fn entry(&self, rank: usize) -> Result<&Entry<'a>, Stop> {
        let entry = self.by_rank.get(&rank).map(|&position| &self.entries[position]);
        let last_line = self.entries.last().map_or("", |entry| entry.line);
        entry.ok_or_else(|| self.file.fault(ListFault::MissingRank(rank), last_line))
    }

    /// The entry's node, which must be one of `usable`. `+n` counts these.
    pub fn node(&self, entry: &Entry, pool: &Pool, usable: &Usable) -> Result<usize, Stop> {
        let fault = |fault| self.file.fault(fault, entry.host);
        let name = self.host_name(entry)?;
        match (&name, pool.find(&name)) {
            (&HostName::Relative(index), _) => {
                let beyond =
                    || fault(ListFault::NoSuchNode { index, nodes: usable.in_order.len() });
                usable.in_order.get(index).copied().ok_or_else(beyond)
            }
            (_, Some(node)) if usable.sorted.binary_search(&node).is_ok() => Ok(node),
            (HostName::Host(host), None) if pool.managed => {
                Err(Pool::outside_allocation(host).at(self.file.place_of(entry.host)))
            }
            (HostName::Host(host), _) => Err(fault(ListFault::UnlistedHost(host.to_string()))),
            (HostName::Local, _) => Err(fault(ListFault::UnlistedHost("localhost".to_owned()))),
        }
    }

    /// The hardware threads of the entry's slot list.
    pub fn threads(
        &self,
        entry: &Entry,
        dialect: Dialect,
        hardware: &Hardware,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<usize>, Stop> {
        let list = entry.slots.ok_or_else(|| self.fault(entry, ListFault::NoSlots))?;
        let selection = dialect.select(list, hardware).map_err(|fault| self.fault(entry, fault))?;
        if let Some(surprise) = entry.surprise.or(selection.surprise) {
            let message = || match hardware.cpus(selection.threads.iter().copied()) {
                cpus if cpus.is_empty() => {
                    format!("`slot={list}` leaves the rank unbound: {surprise}")
                }
                cpus => format!("`slot={list}` binds to CPUs {cpus}: {surprise}"),
            };
            self.warn(list, message, findings);
        }
        Ok(selection.threads)
    }

    /// Blames the entry's slot list, or without one its line.
    pub fn fault(&self, entry: &Entry, fault: ListFault) -> Stop {
        self.file.fault(fault, entry.slots.unwrap_or(entry.line))
    }

    fn warn(&self, piece: &str, message: impl FnOnce() -> String, findings: &mut Vec<Finding>) {
        if self.warnings.replace(self.warnings.get() + 1) < MOST_WARNINGS {
            findings.push(Code::SilentlyChanged.warning(message()).at(self.file.place_of(piece)));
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
