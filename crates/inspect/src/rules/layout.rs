//! What the rules of any plan say of each launch, and launches that lie on each other's cores.

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::{count, listed};
use rankplan_planner::rules::layout_findings;

use super::crowds::{Crowd, crowds};
use super::wording::{cpus_named, examples, ranks_named};
use crate::launch::Launch;
use crate::scene::Scene;

/// The planner's fixes are other options for a job that it planned, and these jobs it did not.
fn advice(code: Code) -> Option<&'static str> {
    Some(match code {
        Code::Straddle => {
            "give the ranks a number of cores that divides the domain, or let `rankplan run` place them"
        }
        Code::SharedCores => {
            "bind each rank to cores of its own: srun --cpu-bind=cores, mpirun --bind-to core, or `rankplan run`"
        }
        Code::GpuFar => {
            "give each rank the GPU beside its cores: srun --gpu-bind=closest, or `rankplan run --gpus-per-rank 1`"
        }
        Code::UnevenRanks => "give all ranks like cores, unless the program balances its work",
        _ => return None,
    })
}

pub fn of_launch(launch: &Launch) -> Vec<Finding> {
    let all = layout_findings(&launch.subject);
    let rests_on_gpus = all.iter().any(|finding| finding.code == Code::GpuFar);
    let kept = all.into_iter().filter_map(|finding| match advice(finding.code) {
        Some(advice) => Some(finding.advice(advice)),
        None => (finding.code == Code::Assumed && rests_on_gpus).then_some(finding),
    });
    kept.collect()
}

/// Of the launches that have one kind of finding, the first speaks for all.
pub fn find(scene: &Scene) -> Vec<Finding> {
    let each = scene
        .launches
        .iter()
        .flat_map(|it| of_launch(it).into_iter().map(move |found| (it, found)));
    let kind = |(_, it): &(&Launch, Finding)| (Reverse(it.severity), it.code.name());
    let each = each.sorted_by_key(kind).collect_vec();
    let firsts = each.chunk_by(|a, b| kind(a) == kind(b)).flat_map(|alike| {
        let (own, others): (Vec<_>, Vec<_>) =
            alike.iter().partition(|(it, _)| it.name == alike[0].0.name);
        let others = listed(others.iter().map(|(it, _)| &it.name).dedup(), 4);
        own.into_iter().map(move |(launch, finding)| {
            match (scene.launches.len(), others.as_str()) {
                (1, _) => finding.clone(),
                (_, "") => finding.clone().detail(format!("in {}", launch.name)),
                _ => {
                    finding.clone().detail(format!("in {}, and likewise in {others}", launch.name))
                }
            }
        })
    });
    firsts.chain(collisions(scene)).collect()
}

/// A launch that is not bound, such as a shell beside the job, collides with none.
fn collisions(scene: &Scene) -> Option<Finding> {
    let mut lines = Vec::new();
    for (node, mut ranks) in scene.by_node() {
        ranks.retain(|it| it.launch.is_numbered && !node.leaves_unbound(it.rank));
        let is_mixed =
            |crowd: &Crowd| !crowd.tenants.iter().map(|&it| &ranks[it].launch.name).all_equal();
        let found = crowds(&ranks.iter().map(|it| &it.rank.cpus).collect_vec(), is_mixed);
        lines.extend(found.into_iter().map(|Crowd { cpus, tenants }| {
            let named = ranks_named(scene, tenants.iter().map(|&it| ranks[it]));
            (tenants.len(), format!("on {}, {named} share {}", node.host, cpus_named(&cpus)))
        }));
    }
    let ranks = Some(lines.iter().map(|(ranks, _)| ranks).sum::<usize>()).filter(|&it| it > 0)?;
    let finding = Code::SharedCores.warning(format!(
        "{} of different launches are bound to the same CPUs",
        count(ranks, "rank")
    ));
    let details = examples(lines.into_iter().map(|(_, line)| line));
    Some(Finding { details, ..finding }.advice(
        "give each launch cores of its own, as `rankplan run --copies` and `srun --exact` do",
    ))
}
