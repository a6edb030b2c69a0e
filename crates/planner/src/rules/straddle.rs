//! Ranks that cross the edge of a cache, a NUMA node or a package, and share it with others.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::level::Level;
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::{count, listed};

use super::rule::Rule;
use super::shapes;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::Straddle, find, propose: shapes::cleaner };

/// Threads lose little at the edge of a domain this small, such as POWER9's L3.
const SMALL_DOMAIN_CORES: usize = 2;

fn find(subject: &Subject) -> Vec<Finding> {
    let kinds = subject.kinds();
    let straddling = kinds.iter().map(|kind| (kind, kind.straddlers().len() * kind.nodes.len()));
    let straddling = straddling.filter(|&(_, ranks)| ranks > 0).collect_vec();
    let Some(&(first, _)) = straddling.first() else { return Vec::new() };

    let ranks: usize = straddling.iter().map(|(_, ranks)| ranks).sum();
    let verb = if ranks == 1 { "lies" } else { "lie" };
    let matters = subject.job.options.work.split.is_some()
        || straddling.iter().any(|(kind, _)| crosses_large_domain(kind));
    let severity = if matters { Severity::Warning } else { Severity::Note };
    let message = format!("{} {verb} across the edge of a shared domain", count(ranks, "rank"));
    let mut finding = Code::Straddle.finding(severity, message);
    finding.details = crossings(subject, first);
    vec![finding]
}

fn crosses_large_domain(kind: &NodeKind) -> bool {
    let (topology, cores) = (kind.topology(), kind.topology().threads_by_core());
    kind.straddlers().iter().map(|straddler| straddler.level).unique().any(|level| {
        topology.objects(level).iter().any(|domain| {
            cores.iter().filter(|core| domain.contains(core[0])).count() > SMALL_DOMAIN_CORES
        })
    })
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
