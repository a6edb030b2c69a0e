//! `flux run` and `flux submit`. This follows Flux's manual and source; it was not run.

pub(crate) mod launcher;
pub(crate) mod scheduler;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist;
use rankplan_model::prose::count;

use super::shared::hosts::{self, Entry};
use super::shared::options::Takes::{Nothing, Value};
use super::shared::options::{Line, Role, Row, Style};
use super::shared::{Job, Numbering, Outcome, conclude, lists, not_modelled, positive, refused};
use super::{Launched, Nodes};
use crate::plain::Call;

const OPTIONS: &[Row] = &[
    ("N nodes", Value, Role::Nodes),
    ("n ntasks", Value, Role::Ranks),
    ("tasks-per-node", Value, Role::RanksPerNode),
    ("x exclusive", Nothing, Role::Exclusive),
    ("requires", Value, Role::Hosts),
    ("o setopt", Value, Role::ShellOption),
    ("h help dry-run", Nothing, Role::Informs),
    ("taskmap cores tasks-per-core cc bcc", Value, Role::NotModelled),
    // These size the allocation. Only on whole nodes is the binding followed.
    ("c cores-per-task g gpus-per-task gpus-per-node", Value, Role::Irrelevant),
    ("t time-limit q queue B bank job-name urgency S setattr cwd flags", Value, Role::Irrelevant),
    ("env env-remove env-file rlimit input output error dependency", Value, Role::Irrelevant),
    ("begin-time signal add-file wait-event", Value, Role::Irrelevant),
    ("l label-io u unbuffered v verbose quiet debug wait watch", Nothing, Role::Irrelevant),
    // `--` ends the options.
    ("", Nothing, Role::Irrelevant),
];

pub fn launch(call: &Call, nodes: &Nodes) -> Launched {
    conclude(|findings| {
        if !matches!(call.words.get(1).map(String::as_str), Some("run" | "submit")) {
            return Err(not_modelled("only `flux run` and `flux submit` are modelled"));
        }
        let line = Line::read(call.words, 2, OPTIONS, Style::Gnu)?;
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let (node_count, ranks) = shape(&line)?;
        let entries = entries(&line, nodes, node_count, ranks)?;
        let list = cpu_list(&line, findings)?;
        let gpus = shell_option(&line, "gpu-affinity").filter(|&how| !matches!(how, "on" | "off"));
        let gpus = gpus.map_or(Vec::new(), |how| {
            lists::gpus(
                how.trim_start_matches("map:").split(';'),
                &nodes.machine.topology,
                findings,
            )
        });
        let (programs, ranks) = (line.programs, vec![ranks]);
        Job { entries, numbering: Numbering::ByHost, programs, ranks, gpus }.start(
            nodes,
            |station| match &list {
                Some(list) => lists::bind_in_turn(list, station, findings, lists::undocumented),
                None => Ok(vec![None; station.ranks]),
            },
        )
    })
}

/// The numbers of nodes and of ranks.
fn shape(line: &Line) -> Outcome<(u32, u32)> {
    let number = |role, what| line.last(role).map(|given| positive(what, given.value)).transpose();
    let nodes = number(Role::Nodes, "nodes")?;
    let nodes =
        nodes.ok_or_else(|| not_modelled("without -N, Flux's scheduler places the ranks"))?;
    let ranks = match (number(Role::Ranks, "tasks")?, number(Role::RanksPerNode, "tasks")?) {
        (Some(_), Some(_)) => return Err(not_modelled("-n with --tasks-per-node is not modelled")),
        (Some(ranks), None) => ranks,
        (None, per_node) => nodes.saturating_mul(per_node.unwrap_or(1)),
    };
    if ranks < nodes {
        return Err(refused(format!("{} cannot fill {nodes} nodes", count(ranks, "task"))));
    }
    Ok((nodes, Job::total(&[ranks])?))
}

/// Ranks spread evenly, and the fuller nodes come first.
fn entries(line: &Line, nodes: &Nodes, node_count: u32, ranks: u32) -> Outcome<Vec<Entry>> {
    let mut constraints = line.all(Role::Hosts).filter_map(|option| {
        ["host:", "hosts:", "hostlist:"].iter().find_map(|key| option.value.strip_prefix(key))
    });
    let offered = match constraints.next() {
        Some(list) => {
            let named = hostlist::expand(list).map_err(|error| not_modelled(error.to_string()))?;
            let named = named.into_iter().unique();
            named.map(|host| Entry { host: Some(host), ..Entry::default() }).collect()
        }
        None if nodes.granted.is_empty() => vec![Entry::default(); node_count as usize],
        None => hosts::granted(nodes),
    };
    if offered.len() < node_count as usize {
        let offered = offered.len();
        return Err(refused(format!(
            "the job asks for {node_count} nodes, and can have {offered}"
        )));
    }
    let slots = (0..node_count).map(|node| (ranks - node).div_ceil(node_count));
    Ok(offered.into_iter().zip(slots).map(|(entry, slots)| Entry { slots, ..entry }).collect())
}

fn shell_option<'a>(line: &Line<'a>, key: &str) -> Option<&'a str> {
    let mut options = line.all(Role::ShellOption).rev();
    options.find_map(|option| option.value.strip_prefix(key)?.strip_prefix('='))
}

/// The CPUs of each local rank, or nothing if all share the node.
fn cpu_list(line: &Line, findings: &mut Vec<Finding>) -> Outcome<Option<Vec<CpuSet>>> {
    // Nodes are whole unless the request is for a number of tasks.
    let is_whole = line.has(Role::Exclusive) || !line.has(Role::Ranks);
    let text = shell_option(line, "cpu-affinity").unwrap_or("on");
    let unknown = || not_modelled(format!("`cpu-affinity={text}` is not modelled"));
    match text.strip_prefix("verbose,").unwrap_or(text) {
        "off" => Ok(None),
        "on" | "verbose" if is_whole => Ok(None),
        "on" | "verbose" => Err(not_modelled("without --exclusive, Flux's scheduler picks cores")),
        other => {
            let entries = other.strip_prefix("map:").ok_or_else(unknown)?.split(';');
            let list: Option<Vec<_>> = entries.filter(|e| !e.is_empty()).map(cpu_set).collect();
            if !is_whole {
                let doubt = "without --exclusive, the job may not own the CPUs that it lists";
                findings.push(Code::NotModelled.note(doubt));
            }
            list.filter(|list| !list.is_empty()).map(Some).ok_or_else(unknown)
        }
    }
}

fn cpu_set(text: &str) -> Option<CpuSet> {
    if text.starts_with("0x") { lists::mask(text) } else { text.parse().ok() }
}
