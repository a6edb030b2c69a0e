//! Other shapes for a job's ranks, which several findings offer as fixes.

use itertools::Itertools;
use rankplan_model::job::{JobOptions, RankSize, Shape, Unit};
use rankplan_model::plan::Misfit;

use super::nearness::Size;
use super::proposal::Proposal;
use crate::place::{self, Capacities};
use crate::subject::Subject;

/// Trying every size would take quadratic time on a huge node.
const NEAR_SIZES: usize = 256;

/// The same ranks at the largest clean size, the same ranks filling their domains, fewer and
/// larger ranks, and the same ranks on more nodes.
pub fn cleaner(subject: &Subject) -> Vec<Proposal> {
    if subject.has_copies() {
        return super::copies::roomier(subject);
    }
    let Some(asked) = Asked::of(subject) else {
        return programs_on_more_nodes(subject, None).into_iter().collect();
    };
    let clean = asked.capacities.at(asked.size).clean;
    let spread = Size::of(subject).ranks.filter(|_| clean > 0);
    let spread = spread.and_then(|ranks| on_nodes(subject, ranks, ranks.div_ceil(clean)));
    let (smaller, filling) = (asked.same_ranks(RankSize::Max), asked.same_ranks(RankSize::Fill));
    // A job that fits its nodes needs no more, unless nothing else helps.
    let mut proposals = match spread {
        Some(spread) if subject.plan().is_some() => vec![smaller.or(spread), filling],
        _ => [smaller, filling].into_iter().chain(spread).collect(),
    };
    proposals.extend((1..asked.ranks).contains(&clean).then(|| asked.reshaped(clean)).flatten());
    proposals
}

/// The same ranks made larger or on fewer nodes, and the nearest rank counts that divide the node well.
pub fn fuller(subject: &Subject) -> Vec<Proposal> {
    let Some(asked) = Asked::of(subject) else { return Vec::new() };
    let units = asked.capacities.at(1).most;
    let clean_ranks = |size: u32| asked.capacities.at(size).clean;
    let fills_node = |&size: &u32| 10 * units.saturating_sub(clean_ranks(size) * size) < units;
    let larger = (asked.size + 1..=units.min(2 * asked.size)).take(NEAR_SIZES).find(fills_node);
    let not_larger = (1..=asked.size).rev().take(NEAR_SIZES).find(fills_node);
    let counts = larger.into_iter().chain(not_larger).map(clean_ranks);

    let mut proposals = vec![asked.same_ranks(RankSize::Max), asked.same_ranks(RankSize::Fill)];
    proposals.extend(on_fewer_nodes(subject));
    proposals.extend(counts.filter_map(|ranks| asked.reshaped(ranks)));
    proposals
}

/// The same ranks with a core for each of `threads`, or failing that a hardware thread.
pub fn for_threads(subject: &Subject, threads: u32) -> Vec<Proposal> {
    if subject.has_copies() {
        return vec![super::copies::sized(subject, RankSize::Exactly(threads))];
    }
    let Some(asked) = Asked::of(subject) else { return Vec::new() };
    let in_threads = asked.change(|options| {
        (options.node.cores_per_rank, options.node.cpus_per_task) = (None, Some(threads))
    });
    let has_cores = asked.capacities.at(threads).most >= asked.ranks;
    vec![if has_cores { asked.same_ranks(RankSize::Exactly(threads)) } else { in_threads }]
}

/// A job of several programs on more nodes: the next few counts, `likely`, and then ever more.
pub fn programs_on_more_nodes(subject: &Subject, likely: Option<u32>) -> Option<Proposal> {
    let options = &subject.job.options;
    let ranks = options.program.iter().map(|program| program.ranks).reduce(u32::saturating_add)?;
    let least = match &subject.placed {
        _ if !options.node_group.is_empty() => return None,
        Ok(plan) => plan.node_count() + 1,
        Err(Misfit::Nodes { needed, .. }) => (*needed)?,
        Err(_) => 2,
    };
    let growing = std::iter::successors(Some(least), |nodes| nodes.checked_add(nodes.div_ceil(2)));
    let counts = (least..least + 3).chain(likely).chain(growing.take(8)).chain([ranks]);
    let counts = counts.filter(|nodes| (least..=ranks).contains(nodes)).sorted().dedup();
    let on = |nodes| Proposal::new(subject, |options| options.node.nodes = Some(nodes));
    counts.map(on).reduce(Proposal::or)
}

/// How many ranks of their present size a node holds cleanly.
pub fn room_for_ranks(subject: &Subject) -> Option<u32> {
    Asked::of(subject).map(|asked| asked.capacities.at(asked.size).clean)
}

/// The same ranks on only the nodes that they need, if the job has more.
pub fn on_fewer_nodes(subject: &Subject) -> Option<Proposal> {
    let plan = subject.plan()?;
    let nodes = plan.rank_count().div_ceil(room_for_ranks(subject).filter(|&room| room > 0)?);
    on_nodes(subject, plan.rank_count(), nodes).filter(|_| nodes < plan.node_count())
}

/// Other counts, for ranks of the same size unless that follows from the counts alone.
pub fn on_nodes(subject: &Subject, ranks: u32, nodes: u32) -> Option<Proposal> {
    let asked = Asked::of(subject)?;
    Some(asked.change(|options| {
        let node = &mut options.node;
        let was_stated = node.ranks_per_node.take().is_some() | node.map.take().is_some();
        if was_stated && subject.plan().is_some() && asked.shape.size.exact().is_none() {
            asked.set_size(options, RankSize::Exactly(asked.size));
        }
        (options.ranks, options.node.nodes) = (Some(ranks), Some(nodes));
    }))
}

/// What a job of one program on one kind of node asks of its fullest node.
struct Asked<'a> {
    subject: &'a Subject,
    shape: &'a Shape,
    ranks: u32,
    size: u32,
    capacities: Capacities,
}

impl<'a> Asked<'a> {
    fn of(subject: &'a Subject) -> Option<Self> {
        let [group] = subject.job.groups.as_slice() else { return None };
        let options = &subject.job.options;
        let is_plain = options.program.is_empty() && options.node_group.is_empty();
        (is_plain && !subject.has_copies()).then_some(())?;
        let (ranks, size) = match &subject.placed {
            Ok(plan) => {
                let fullest = plan.layouts.iter().map(|layout| layout.ranks.len()).max()?;
                (fullest as u32, plan.bindings().map(|rank| rank.threads).min()?)
            }
            Err(Misfit::Units { ranks, size, .. }) => {
                let stated = place::stated_ranks(&subject.machines[0], &group.shape).ok()?;
                (stated.unwrap_or(*ranks as u32), *size as u32)
            }
            Err(Misfit::Gpus { .. }) => (u32::MAX, group.shape.size.exact().unwrap_or(1)),
            Err(_) => return None,
        };
        let capacities = Capacities::new(&subject.machines[0], &group.shape).ok()?;
        Some(Self { subject, shape: &group.shape, ranks, size, capacities })
    }

    /// A change to the job, after any binding that was chosen already has become plain counts.
    fn change(&self, change: impl FnOnce(&mut JobOptions)) -> Proposal {
        Proposal::new(self.subject, |options| {
            let was_bound =
                options.rankfile.take().is_some() | options.node.rank_cpus.take().is_some();
            if let Some(plan) = self.subject.plan().filter(|_| was_bound) {
                options.node.ranks_per_node = Some(self.ranks);
                options.ranks = (plan.rank_count() != self.ranks).then(|| plan.rank_count());
                options.node.cores_per_rank = Some(RankSize::Exactly(self.size));
            }
            change(options);
        })
    }

    fn same_ranks(&self, size: RankSize) -> Proposal {
        self.change(|options| {
            // Without a count, the size would decide how many ranks there are.
            if options.ranks.is_none() && options.node.map.is_none() && self.ranks < u32::MAX {
                options.node.ranks_per_node = Some(self.ranks);
            }
            let shape = Shape { size, ..self.shape.clone() };
            let largest =
                (size == RankSize::Max).then(|| self.largest_size(&shape, self.ranks)).flatten();
            self.set_size(options, largest.unwrap_or(size));
        })
    }

    /// `ranks` on every node, as large as they can be.
    fn reshaped(&self, ranks: u32) -> Option<Proposal> {
        let shape = Shape { size: RankSize::Max, map: None, ..self.shape.clone() };
        let size = self.largest_size(&shape, ranks)?;
        Some(self.change(|options| {
            let nodes =
                self.subject.plan().map(|plan| plan.node_count()).filter(|&nodes| nodes > 1);
            options.node.nodes = options.node.nodes.or(nodes);
            (options.ranks, options.node.map, options.node.ranks_per_node) =
                (None, None, Some(ranks));
            self.set_size(options, size);
        }))
    }

    /// What `max` comes to, so that a fix can say the number.
    fn largest_size(&self, shape: &Shape, ranks: u32) -> Option<RankSize> {
        let shape = Shape { rank_cpus: None, ..shape.clone() };
        place::size_of_ranks(&self.subject.machines[0], &shape, ranks).map(RankSize::Exactly)
    }

    fn set_size(&self, options: &mut JobOptions, size: RankSize) {
        match (options.node.cpus_per_task.take(), size) {
            (Some(_), RankSize::Exactly(threads)) => options.node.cpus_per_task = Some(threads),
            _ => {
                options.node.cores_per_rank = Some(size);
                options.node.use_hwthreads = self.shape.unit == Unit::Hwthread;
            }
        }
    }
}
