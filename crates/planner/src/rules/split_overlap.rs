//! An `MPI_Comm_split_type` whose communicators overlap, or that never returns.

use itertools::Itertools;
use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Finding};

use super::proposal::Proposal;
use super::rule::Rule;
use super::{shapes, straddle};
use crate::predict::Communicator;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::SplitOverlap, find, propose };

/// Enough to show the pattern.
const SIZES_SHOWN: usize = 16;

fn find(subject: &Subject) -> Vec<Finding> {
    let broken = subject.splits().into_iter().find_map(|(split, kind, result)| {
        let (world, on) = (subject.ranks_of(&kind), subject.stack().title());
        let hanging: RankSet =
            result.ranks_with(&Communicator::Hang).iter().map(|&rank| world[rank]).collect();
        let mut finding = match split.noun() {
            level if !hanging.is_empty() => Code::SplitOverlap
                .error(format!("the {level} split never returns on {on}, for ranks {hanging}")),
            level if result.overlaps() => Code::SplitOverlap.error(format!(
                "the {level} communicators overlap on {on}, and a collective on them hangs"
            )),
            _ => return None,
        };
        finding.details = straddle::crossings(subject, &kind);
        let shown: RankSet = world.iter().take(SIZES_SHOWN).copied().collect();
        let sizes = result.0.iter().take(SIZES_SHOWN).map(Communicator::size_label).join(" ");
        Some(finding.detail(format!("sizes seen by ranks {shown}: {sizes}")))
    });
    broken.into_iter().collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let mut proposals = shapes::cleaner(subject);
    proposals.push(Proposal::preloading(subject, "puts each rank in the domain of its first core"));
    proposals
}
