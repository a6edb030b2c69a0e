//! Ranks that get a far NIC, because a near one was down when the node was captured.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Binding;
use rankplan_model::prose::listed;
use rankplan_model::topology::Nic;

use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::NicFar, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let (mut ranks, mut far, mut down) = (Vec::new(), Vec::new(), Vec::new());
    let kinds = subject.kinds();
    for kind in &kinds {
        let nics = &kind.topology().nics;
        let near = |rank: &Binding| {
            nics.iter().filter(|nic| nic.cpus.intersects(&rank.cpus)).collect_vec()
        };
        for (rank, world) in kind.ranks.iter().zip(subject.ranks_of(kind)) {
            let (near, is_own) = (near(rank), |nic: &&Nic| rank.nics.contains(&nic.name));
            let lost = near.iter().filter(|nic| nic.was_down).map(|nic| &nic.name).collect_vec();
            if !lost.is_empty() && !rank.nics.is_empty() && !near.iter().any(is_own) {
                ranks.push(world);
                far.extend(&rank.nics);
                down.extend(lost);
            }
        }
    }
    if ranks.is_empty() {
        return Vec::new();
    }
    let [far, down] = [far, down].map(|names| listed(names.into_iter().unique(), 4));
    let message =
        format!("rank {} has a NIC that is not local to its cores: {far}", listed(ranks, 6));
    let finding =
        Code::NicFar.note(message).detail(format!("down when the node was captured: {down}"));
    vec![finding.advice("if that has been mended, capture the node again")]
}
