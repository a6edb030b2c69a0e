//! Words that the findings share. They stay short however large the job is.

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::prose::listed;

use crate::launch::SeatedRank;
use crate::scene::Scene;

const EXAMPLES: usize = 4;

/// `rank 3`, `ranks 0-1 of step 2 and rank 0 of step 3`, or `solver (process 345)`.
pub fn ranks_named<'a>(scene: &Scene, ranks: impl IntoIterator<Item = SeatedRank<'a>>) -> String {
    let by_launch = ranks.into_iter().chunk_by(|it| &it.launch.name);
    let names = by_launch.into_iter().flat_map(|(name, ranks)| {
        let ranks = ranks.dedup_by(|a, b| a.number == b.number).collect_vec();
        if !ranks[0].launch.is_numbered {
            let named = |it: &SeatedRank| {
                format!("{} (process {})", it.rank.program.replace('\n', " "), it.rank.pid)
            };
            return ranks.iter().map(named).collect();
        }
        let numbers = ranks.iter().map(|it| it.number).collect::<RankSet>().to_string();
        let plural = if ranks.len() == 1 { "" } else { "s" };
        let launch = if scene.launches.len() > 1 { format!(" of {name}") } else { String::new() };
        vec![format!("rank{plural} {}{launch}", listed(numbers.split(','), 6))]
    });
    listed(names, 3)
}

/// `CPU 3`, `CPUs 0-7`.
pub fn cpus_named(cpus: &CpuSet) -> String {
    format!("CPU{} {cpus}", if cpus.len() == 1 { "" } else { "s" })
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The first few lines, and how many more there are.
pub fn examples(mut lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut shown = lines.by_ref().take(EXAMPLES).collect_vec();
    shown.extend(
        Some(lines.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")),
    );
    shown
}
