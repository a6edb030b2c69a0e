//! What could not be read. Each makes the result partial.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::{count, listed};

use super::wording::ranks_named;
use crate::scene::Scene;

pub fn find(scene: &Scene) -> Vec<Finding> {
    [silent(scene), unread(scene), foreign(scene), lost(scene), detached(scene)]
        .into_iter()
        .flatten()
        .collect()
}

fn silent(Scene { survey, .. }: &Scene) -> Option<Finding> {
    let mut finding =
        Code::NotModelled.note(format!("{} did not answer", listed(&survey.silent, 4)));
    finding.details.extend(Some(survey.complaint.clone()).filter(|it| !it.is_empty()));
    let advice = "see that rankplan is at the same path there, or wait longer with --timeout";
    (!survey.silent.is_empty()).then(|| finding.advice(advice))
}

fn unread(scene: &Scene) -> Option<Finding> {
    let nodes = scene.survey.nodes.iter().filter(|node| node.unread.is_some());
    let cause = nodes.clone().find_map(|node| node.unread.clone())?;
    let hosts = listed(nodes.map(|node| &node.host), 4);
    let message = format!("the cores, caches, NUMA nodes and GPUs of {hosts} are not known");
    Some(Code::NotModelled.note(message).detail(cause).advice("put hwloc's lstopo on PATH"))
}

fn foreign(scene: &Scene) -> Option<Finding> {
    let ranks = Some(scene.ranks().filter(|it| it.rank.is_foreign).count()).filter(|&it| it > 0)?;
    let message =
        format!("the rank numbers, memory and GPUs of {} may not be read", count(ranks, "program"));
    Some(Code::NotModelled.note(message).advice("inspect them as the user who started them"))
}

fn lost(scene: &Scene) -> Option<Finding> {
    let ranks = scene.ranks().filter(|it| it.rank.has_lost_variables);
    let named = Some(ranks_named(scene, ranks)).filter(|it| !it.is_empty())?;
    let message = format!("the variables that the launcher gave {named} are gone");
    let finding = Code::NotModelled
        .note(message)
        .detail("they tell a rank's number, its GPUs and the CPUs that `run` gave it")
        .detail("a program overwrites them when it changes its title, and `env -i` drops them");
    Some(finding.advice("start the program below a wrapper that stays, such as `time`"))
}

fn detached(scene: &Scene) -> Option<Finding> {
    let client = scene.survey.nodes.iter().find_map(|node| node.client.as_ref())?;
    let message = format!("the ranks that {client} starts are not below {}", scene.survey.target);
    let advice = match client.as_str() {
        "srun" => "name the job with --jobid",
        _ => "give --pid the launcher's daemon, on a node of the job",
    };
    Some(Code::NotModelled.note(message).advice(advice))
}
