//! Programs for launchers that deal ranks to nodes in rank order, by counts of their own.

use itertools::Itertools;
use rankplan_launchers::{Dealing, NamedLauncher};
use rankplan_model::job::{Job, MAX_NODES, MAX_RANKS_PER_NODE};

use super::pack::{Demand, Mix, Size};

#[derive(Clone, Copy)]
pub struct InOrder(Dealing);

/// So many nodes, each with so many ranks.
type Run = (u32, u32);

impl InOrder {
    /// Nothing if the job's launcher can be told the node of every rank.
    pub fn of(job: &Job) -> Option<Self> {
        let launcher = NamedLauncher::of(&job.options.launch)?.writer(job.mpi);
        launcher.dealing(job.hosts_are_allocated).map(Self)
    }

    /// No packing takes fewer nodes than `least`.
    pub fn fewest_nodes(self, programs: &[Demand], room: Size, least: u32) -> Option<u32> {
        let ranks = total(programs);
        let fits =
            |runs: [Run; 2]| mixes(programs, runs).iter().all(|mix| holds(room, programs, mix));
        match self.0 {
            Dealing::Filling => {
                let mut counts = (1..=ranks.min(room.units as u32)).rev();
                counts.find(|&each| fits(filled(ranks, each))).map(|each| ranks.div_ceil(each))
            }
            Dealing::Spreading => {
                (least..=ranks.min(MAX_NODES)).find(|&nodes| fits(spread(ranks, nodes)))
            }
        }
    }

    /// Each way to use exactly `nodes`, the most even first. They need not fit.
    pub fn onto(self, programs: &[Demand], nodes: u32) -> impl Iterator<Item = Vec<Mix>> {
        let ranks = total(programs);
        let ways = match self.0 {
            Dealing::Filling => (ranks.div_ceil(nodes)..=ranks.min(MAX_RANKS_PER_NODE))
                .take_while(|&each| ranks.div_ceil(each) == nodes)
                .map(|each| filled(ranks, each))
                .collect_vec(),
            Dealing::Spreading => vec![spread(ranks, nodes)],
        };
        ways.into_iter().map(move |runs| mixes(programs, runs))
    }
}

fn total(programs: &[Demand]) -> u32 {
    programs.iter().map(|program| program.ranks).sum()
}

fn filled(ranks: u32, each: u32) -> [Run; 2] {
    [(ranks / each, each), (u32::from(!ranks.is_multiple_of(each)), ranks % each)]
}

fn spread(ranks: u32, nodes: u32) -> [Run; 2] {
    [(ranks % nodes, ranks / nodes + 1), (nodes - ranks % nodes, ranks / nodes)]
}

fn holds(room: Size, programs: &[Demand], mix: &Mix) -> bool {
    let asked = |part: fn(Size) -> usize| -> usize {
        programs.iter().zip(&mix.counts).map(|(it, &ranks)| part(it.size) * ranks as usize).sum()
    };
    asked(|size| size.units) <= room.units && asked(|size| size.gpus) <= room.gpus
}

/// What the nodes hold when each takes the next ranks.
fn mixes(programs: &[Demand], runs: [Run; 2]) -> Vec<Mix> {
    let mut left = programs.iter().map(|program| program.ranks).collect_vec();
    let mut all = Vec::new();
    for (mut nodes, each) in runs {
        while nodes > 0 {
            let mut places = each;
            let take = |&ranks: &u32| {
                let taken = ranks.min(places);
                places -= taken;
                taken
            };
            let counts = left.iter().map(take).collect_vec();
            let repeats = left.iter().zip(&counts).filter_map(|(all, &own)| all.checked_div(own));
            let alike = repeats.fold(nodes, u32::min);
            left.iter_mut().zip(&counts).for_each(|(ranks, taken)| *ranks -= taken * alike);
            nodes -= alike;
            all.push(Mix { nodes: alike, counts });
        }
    }
    all
}
