//! How far a fix takes a job from what was asked for.

use rankplan_model::plan::Misfit;

use crate::subject::Subject;

#[derive(Clone, Copy)]
pub struct Size {
    /// Nothing if the job does not fit, and leaves the count open.
    pub ranks: Option<u32>,
    pub nodes: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    Cure,
    /// The job runs, with less for each rank or with our library in it.
    Workaround,
    /// The fault is only allowed, or stays as a warning.
    Endurance,
}

/// The same ranks come first, on as few more nodes as can be. Then come the nearest other counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    leaves_fault: bool,
    /// The larger count of ranks in thousandths of the smaller.
    ranks: u64,
    remedy: Remedy,
    more_nodes: u32,
}

impl Size {
    pub fn of(subject: &Subject) -> Self {
        if let Some(plan) = subject.plan() {
            return Self { ranks: Some(plan.rank_count()), nodes: plan.node_count() };
        }
        if let Err(Misfit::Copies { copies, ranks, nodes, .. }) = subject.placed {
            return Self { ranks: copies.checked_mul(ranks), nodes };
        }
        let (mut nodes, mut ranks) = (0_u32, Some(0_u32));
        for group in &subject.job.groups {
            let (each, listed) = (group.shape.ranks, group.hosts.len().max(1) as u32);
            let implied = subject.job.ranks.zip(each).map(|(all, each)| all.div_ceil(each.max(1)));
            let own = group.options.nodes.or(implied).unwrap_or(listed);
            nodes = nodes.saturating_add(own);
            ranks = ranks.zip(each).and_then(|(sum, each)| sum.checked_add(own.checked_mul(each)?));
        }
        Self { ranks: subject.job.ranks.or(ranks), nodes }
    }

    /// Whether it is another job than the one `asked`, with a bill and a wait of its own.
    pub fn outgrows(self, asked: Self) -> bool {
        self.nodes > asked.nodes.saturating_mul(2).max(4)
    }

    pub fn distance_from(self, asked: Self, remedy: Remedy) -> Distance {
        let ratio =
            |(a, b): (u32, u32)| (1000 * u64::from(a.max(b))).div_ceil(a.min(b).max(1).into());
        Distance {
            leaves_fault: remedy == Remedy::Endurance,
            remedy,
            ranks: self.ranks.zip(asked.ranks).map_or(1000, ratio),
            more_nodes: self.nodes.saturating_sub(asked.nodes),
        }
    }
}
