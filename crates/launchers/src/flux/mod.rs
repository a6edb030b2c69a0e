//! `flux run` and `flux submit`. This follows Flux's manual and source; it was not run.

pub(crate) mod allocator;
pub(crate) mod header;
pub(crate) mod launcher;
pub(crate) mod scheduler;
pub(crate) mod writer;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist;
use rankplan_model::prose::count;
use rankplan_model::source::{Place, Text};

use crate::call::{Call, Nodes};
use crate::launched::Launched;
use crate::mpiexec::hosts::{self, HostEntry};
use crate::mpiexec::line::Takes::{Nothing, Value};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::lists::{self, CpuList};
use crate::mpiexec::{LocalRanks, Outcome, RoundRobin, conclude, not_modelled, positive, refused};
use crate::numbers::mask;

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
        let verb = call.words.get(1);
        if !verb.is_some_and(|verb| verb == "run" || verb == "submit") {
            return Err(not_modelled("only `flux run` and `flux submit` are modelled", verb));
        }
        let line = Line::read(call.words, 2, OPTIONS, Style::Gnu);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let (node_count, ranks) = shape(&line)?;
        let entries = entries(&line, nodes, node_count, ranks)?;
        let list = cpu_list(&line, findings);
        let gpus = match shell_option(&line, "gpu-affinity=")? {
            Some(how) if how != "on" && how != "off" => {
                let entries = how.known()?.trim_start_matches("map:").split(';');
                lists::gpus(&how, entries, &nodes.machine.topology, findings)
            }
            _ => Vec::new(),
        };
        let (programs, ranks) = (line.programs, vec![ranks]);
        let deal = RoundRobin { entries, local_ranks: LocalRanks::ByHost, programs, ranks, gpus };
        deal.start(nodes, |group| match list.as_ref().map_err(Clone::clone)? {
            Some(list) => list.bind_in_turn(group, findings, lists::undocumented),
            None => Ok(vec![None; group.ranks]),
        })
    })
}

/// The numbers of nodes and of ranks.
fn shape(line: &Line) -> Outcome<(u32, u32)> {
    let number = |role, what| line.last(role).map(|given| positive(what, &given.value)).transpose();
    let Some(nodes) = number(Role::Nodes, "nodes")? else {
        let doubt = "without -N, Flux's scheduler places the ranks";
        return Err(not_modelled(doubt, Place::default()));
    };
    let ranks = match (number(Role::Ranks, "tasks")?, number(Role::RanksPerNode, "tasks")?) {
        (Some(_), Some(_)) => {
            let both = "-n with --tasks-per-node is not modelled";
            return Err(not_modelled(both, line.last(Role::RanksPerNode)));
        }
        (Some(ranks), None) => ranks,
        (None, per_node) => nodes.saturating_mul(per_node.unwrap_or(1)),
    };
    if ranks < nodes {
        let reason = format!("{} cannot fill {nodes} nodes", count(ranks, "task"));
        return Err(refused(reason, line.last(Role::Ranks)));
    }
    Ok((nodes, RoundRobin::total(&[ranks])?))
}

/// Ranks spread evenly, and the fuller nodes come first.
fn entries(line: &Line, nodes: &Nodes, node_count: u32, ranks: u32) -> Outcome<Vec<HostEntry>> {
    let constraints = line.all(Role::Hosts).flat_map(|option| {
        ["host:", "hosts:", "hostlist:"].map(|key| after_key(&option.value, key).transpose())
    });
    let offered = match constraints.flatten().next().transpose()? {
        Some(list) => {
            let named = hostlist::expand(list.known()?);
            let named = named.map_err(|error| not_modelled(error.to_string(), &list))?;
            let named = named.into_iter().unique();
            named.map(|host| HostEntry { host: Some(host), ..HostEntry::default() }).collect()
        }
        None if nodes.granted.is_empty() => vec![HostEntry::default(); node_count as usize],
        None => hosts::granted(nodes),
    };
    if offered.len() < node_count as usize {
        let reason = format!("the job asks for {node_count} nodes, and can have {}", offered.len());
        return Err(refused(reason, line.last(Role::Nodes)));
    }
    let slots = (0..node_count).map(|node| (ranks - node).div_ceil(node_count));
    Ok(offered.into_iter().zip(slots).map(|(entry, slots)| HostEntry { slots, ..entry }).collect())
}

/// What follows `key`, if `setting` starts with it.
fn after_key(setting: &Text, key: &str) -> Outcome<Option<Text>> {
    if key.starts_with(setting.known_start()) {
        setting.known()?;
    }
    Ok(setting.strip_prefix(key))
}

fn shell_option(line: &Line, key: &str) -> Outcome<Option<Text>> {
    let mut options = line.all(Role::ShellOption).rev();
    options.find_map(|option| after_key(&option.value, key).transpose()).transpose()
}

/// Nothing if all ranks share the node.
fn cpu_list(line: &Line, findings: &mut Vec<Finding>) -> Outcome<Option<CpuList>> {
    // Nodes are whole unless the request is for a number of tasks.
    let is_whole = line.has(Role::Exclusive) || !line.has(Role::Ranks);
    let value = &shell_option(line, "cpu-affinity=")?.unwrap_or("on".into());
    let text = value.known()?;
    let unmodelled = || not_modelled(format!("`cpu-affinity={text}` is not modelled"), value);
    match text.strip_prefix("verbose,").unwrap_or(text) {
        "off" => Ok(None),
        "on" | "verbose" if is_whole => Ok(None),
        "on" | "verbose" => {
            Err(not_modelled("without --exclusive, Flux's scheduler picks cores", value))
        }
        other => {
            let entries = other.strip_prefix("map:").ok_or_else(unmodelled)?.split(';');
            if !is_whole {
                let doubt = "without --exclusive, the job may not own the CPUs that it lists";
                findings.push(Code::NotModelled.note(doubt).at(value));
            }
            let list = CpuList::read(value, entries.filter(|entry| !entry.is_empty()), cpu_set);
            list.map(Some).ok_or_else(unmodelled)
        }
    }
}

fn cpu_set(text: &str) -> Option<CpuSet> {
    if text.starts_with("0x") { mask(text) } else { text.parse().ok() }
}
