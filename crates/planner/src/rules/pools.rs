//! Ranks that have the very same CPUs, with their threads. Several rules look at these.

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};

use crate::predict::threads::{Cause, Team};

pub struct Pool<'a> {
    pub cpus: &'a CpuSet,
    /// At least one.
    pub teams: Vec<Team<'a>>,
}

impl<'a> Pool<'a> {
    /// In the order of their first ranks.
    pub fn all(teams: &[Team<'a>]) -> impl Iterator<Item = Self> + use<'a> {
        let pools = teams.iter().copied().into_group_map_by(|team| &team.binding.cpus);
        let pools = pools.into_iter().map(|(cpus, teams)| Self { cpus, teams });
        pools.sorted_by_key(|pool| pool.teams[0].local_rank)
    }

    /// A rank that shows no sign of threads counts as one.
    pub fn threads(&self) -> u64 {
        self.teams.iter().map(|team| team.demand().map_or(1, |(count, _)| u64::from(count))).sum()
    }

    /// The rank that wants the most threads, if that is more than one.
    pub fn greediest(&self) -> Option<(&Team<'a>, u32, Cause<'a>)> {
        let each = self.teams.iter().rev().filter_map(|team| Some((team, team.demand()?)));
        let (team, (count, cause)) = each.max_by_key(|&(_, (count, _))| count)?;
        (count > 1).then_some((team, count, cause))
    }

    /// `ranks 0-3: CPUs 0-7`.
    pub fn label(&self) -> String {
        format!("{}: CPUs {}", ranks(&self.teams), self.cpus)
    }
}

/// `rank 2`, or `ranks 0-3`.
pub fn ranks<'a>(teams: impl IntoIterator<Item = &'a Team<'a>>) -> String {
    let ranks: RankSet = teams.into_iter().map(|team| team.rank).collect();
    format!("rank{} {ranks}", if ranks.len() == 1 { "" } else { "s" })
}
