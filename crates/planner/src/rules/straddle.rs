//! Ranks that cross the edge of a cache, a NUMA node or a package, and share it with others.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::{count, listed};

use super::rule::Rule;
use super::shapes;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::Straddle, find, propose: shapes::cleaner };

fn find(subject: &Subject) -> Vec<Finding> {
    let kinds = subject.kinds();
    let straddling = kinds.iter().map(|kind| (kind, kind.straddlers().len() * kind.nodes.len()));
    let straddling = straddling.filter(|&(_, ranks)| ranks > 0).collect_vec();
    let Some(&(first, _)) = straddling.first() else { return Vec::new() };

    let ranks: usize = straddling.iter().map(|(_, ranks)| ranks).sum();
    let verb = if ranks == 1 { "lies" } else { "lie" };
    let mut finding = Code::Straddle
        .warning(format!("{} {verb} across the edge of a shared domain", count(ranks, "rank")));
    finding.details = crossings(subject, first);
    vec![finding]
}

/// A line for each level, naming the ranks of one node that straddle it.
pub fn crossings(subject: &Subject, kind: &NodeKind) -> Vec<String> {
    let (world, straddlers) = (subject.ranks_of(kind), kind.straddlers());
    let lines = Level::EDGES.into_iter().filter_map(|level| {
        let here =
            straddlers.iter().filter(|straddler| straddler.level == level).map(|s| s.local_rank);
        let named = here
            .map(|rank| format!("{} (CPUs {})", world[rank], kind.ranks[rank].cpus))
            .collect_vec();
        match named.len() {
            0 => None,
            1 => Some(format!("rank {} crosses {} edge", named[0], level.one())),
            _ => Some(format!("ranks {} each cross {} edge", listed(named, 4), level.one())),
        }
    });
    lines.collect()
}
