//! The value of `--cpu-bind`.

use rankplan_model::cpuset::{CpuSet, Index, IndexSet, RankSet};

use super::release::Release;
use super::values::List;
use crate::numbers;

/// The digits of glibc's `cpu_set_t`.
pub const MAX_MASK_DIGITS: usize = 256;

/// What Slurm widens each task's CPUs to, when it chooses them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    Threads,
    Cores,
    Sockets,
    NumaNodes,
}

/// A binding that Slurm does not choose. It outranks any [`Grain`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Explicit {
    Off,
    Cpus(List<CpuSet>),
    NumaNodes(List<RankSet>),
    CpuByRank,
    NumaNodeByRank,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuBind {
    pub explicit: Option<Explicit>,
    pub grain: Option<Grain>,
}

impl CpuBind {
    pub const FORMS: &str = "none, threads, cores, sockets, ldoms, map_cpu: with single decimal \
        numbers, or mask_cpu: with hexadecimal masks of up to 256 digits";

    /// The error is the clause that cannot be read.
    pub fn parse(text: &str, release: Release) -> Result<Self, &str> {
        let mut bind = Self::default();
        for clause in clauses(text) {
            bind.add(clause, release).ok_or(clause)?;
        }
        Ok(bind)
    }

    fn add(&mut self, clause: &str, release: Release) -> Option<()> {
        let (keyword, list) = clause.split_once([':', '=']).unwrap_or((clause, ""));
        match keyword.to_lowercase().replace('_', "").as_str() {
            "q" | "quiet" | "v" | "verbose" => {}
            "rank" if release.ignores_rank_binding => {}
            "thread" | "threads" => self.grain = Some(Grain::Threads),
            "core" | "cores" => self.grain = Some(Grain::Cores),
            "socket" | "sockets" => self.grain = Some(Grain::Sockets),
            "ldom" | "ldoms" => self.grain = Some(Grain::NumaNodes),
            other => {
                self.explicit = Some(match other {
                    "no" | "none" => Explicit::Off,
                    "rank" => Explicit::CpuByRank,
                    "rankldom" => Explicit::NumaNodeByRank,
                    "mapcpu" => Explicit::Cpus(List::parse(list, number)?),
                    "maskcpu" => Explicit::Cpus(List::parse(list, |text| cpu_mask(text, release))?),
                    "mapldom" => Explicit::NumaNodes(List::parse(list, number)?),
                    "maskldom" => Explicit::NumaNodes(List::parse(list, indexes)?),
                    _ => return None,
                })
            }
        }
        Some(())
    }

    pub fn says_nothing(&self) -> bool {
        *self == Self::default()
    }
}

/// A comma ends a clause, unless what follows looks like one more entry of its list.
fn clauses(text: &str) -> Vec<&str> {
    let mut clauses = Vec::new();
    let (mut start, mut end) = (0, 0);
    for item in text.split(',') {
        let is_entry = item.starts_with(|c: char| c.is_ascii_digit())
            || item.chars().all(|c| c.is_ascii_hexdigit());
        if end > 0 && !is_entry {
            clauses.push(&text[start..end - 1]);
            start = end;
        }
        end += item.len() + 1;
    }
    clauses.push(&text[start..]);
    clauses
}

fn number<T: Index>(text: &str) -> Option<IndexSet<T>> {
    let index = text.parse::<u16>().ok().filter(|_| !text.starts_with('+')).map(u32::from)?;
    Some(IndexSet::from_ranges([index..=index]))
}

/// The bits of a mask whose numbers are not CPUs.
pub fn indexes(text: &str) -> Option<RankSet> {
    Some(numbers::mask(text)?.iter().map(|bit| bit.0).collect())
}

fn cpu_mask(text: &str, release: Release) -> Option<CpuSet> {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    let is_too_wide = release.refuses_wide_masks && digits.len() > MAX_MASK_DIGITS;
    if is_too_wide { None } else { numbers::mask(text) }
}
