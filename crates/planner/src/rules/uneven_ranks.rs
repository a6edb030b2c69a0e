//! Ranks that have fewer or slower cores than others.

use itertools::Itertools;
use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::{Binding, NodeKind};

use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::UnevenRanks, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let kinds = subject.kinds();
    let sizes = kinds.iter().find_map(unequal_sizes);
    sizes.into_iter().chain(kinds.iter().find_map(|kind| unequal_speeds(subject, kind))).collect()
}

fn unequal_sizes(kind: &NodeKind) -> Option<Finding> {
    kind.ranks.chunk_by(|a, b| a.program == b.program).find_map(|ranks| {
        let (least, most) = ranks.iter().map(|rank| rank.threads).minmax().into_option()?;
        let unit = kind.layout.unit.noun();
        (least < most).then(|| {
            Code::UnevenRanks.note(format!(
                "ranks have {least} to {most} {unit}s, and the {least}-{unit} ranks set the pace"
            ))
        })
    })
}

fn unequal_speeds(subject: &Subject, kind: &NodeKind) -> Option<Finding> {
    let classes = |rank: &Binding| {
        kind.topology()
            .speed_classes
            .iter()
            .positions(|class| class.intersects(&rank.cpus))
            .collect_vec()
    };
    let ranks = kind.ranks.iter().map(classes).zip(subject.ranks_of(kind)).collect_vec();
    let those = |is_meant: &dyn Fn(&Vec<usize>) -> bool| -> RankSet {
        ranks.iter().filter(|(classes, _)| is_meant(classes)).map(|&(_, world)| world).collect()
    };
    let mixed = those(&|classes| classes.len() > 1);
    if !mixed.is_empty() {
        return Some(
            Code::UnevenRanks.note(format!("fast and slow cores are mixed in rank {mixed}")),
        );
    }
    let slowest = ranks.iter().map(|(classes, _)| classes).max()?;
    let slow = those(&|classes| classes == slowest);
    (slow.len() < ranks.len())
        .then(|| Code::UnevenRanks.note(format!("the slower cores of rank {slow} set the pace")))
}
