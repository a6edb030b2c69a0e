//! IBM's `jsrun`. This follows OLCF's guide to Summit and the runs printed there; it was not run.

mod forms;
pub(crate) mod launcher;
mod sets;
mod tasks;
#[cfg(test)]
mod tests;
pub(crate) mod writer;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Binding;
use rankplan_model::prose::count;
use rankplan_model::source::Word;

use self::sets::SetShape;
use crate::call::{Call, Nodes};
use crate::launched::Launched;
use crate::launcher::RankVariables;
use crate::mpiexec::line::Takes::{Nothing, Value};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{Outcome, RoundRobin, conclude, counts, refused};

pub const RANK_VARIABLES: &[RankVariables] = &[
    ["JSM_NAMESPACE_RANK", "JSM_NAMESPACE_LOCAL_RANK"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"],
];

const OPTIONS: &[Row] = &[
    ("n nrs", Value, Role::Sets),
    ("r rs_per_host", Value, Role::SetsPerNode),
    ("K rs_per_socket", Value, Role::SetsPerPackage),
    ("a tasks_per_rs", Value, Role::RanksPerSet),
    ("p np", Value, Role::Ranks),
    ("c cpu_per_rs", Value, Role::Depth),
    ("g gpu_per_rs", Value, Role::Gpus),
    ("b bind", Value, Role::Binding),
    ("d launch_distribution", Value, Role::Mapping),
    ("E env F env_eval", Value, Role::Export),
    ("help usage V version", Nothing, Role::Informs),
    ("erf_input f appfile U use_resources J use_reservation", Value, Role::NotModelled),
    ("x exclude_hosts m memory_per_rs A allocate_only", Value, Role::NotModelled),
    ("M smpiargs l latency_priority h chdir D env_no_propagate", Value, Role::Irrelevant),
    (
        "e stdio_mode o stdio_stdout k stdio_stderr t stdio_input I stdin_rank",
        Value,
        Role::Irrelevant,
    ),
    (
        "X exit_on_error S save_resources erf_output P pre_post_exec L use_spindle",
        Value,
        Role::Irrelevant,
    ),
    ("i immediate", Nothing, Role::Irrelevant),
    // `--` ends the options.
    ("", Nothing, Role::Irrelevant),
];

pub fn launch(call: &Call, nodes: &Nodes) -> Launched {
    conclude(|findings| {
        let words = without_mpi_arguments(call.words, findings);
        let line = Line::read(&words, 1, OPTIONS, Style::Gnu);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let share = &counts::offered(nodes, 1)[0].cpus;
        let topology = nodes.machine.topology.restricted(share);
        let shape = SetShape::read(&line, &topology)?;
        let (total, each, guess) = set_counts(&line, &shape, nodes)?;
        let hosts = counts::filled(&counts::offered(nodes, total.div_ceil(each)), total, each);
        let sets = hosts
            .iter()
            .enumerate()
            .flat_map(|(node, host)| (0..host.slots as usize).map(move |local| (node, local)));
        let sets = sets.collect_vec();
        let seats = tasks::deal(&line, sets.len())?;

        let on_node = shape.lay_out(each.min(total) as usize, findings);
        let rule = on_node.and_then(|on_node| Ok((on_node, tasks::Bind::read(&line, &shape)?)));
        let binding = |rank: usize| {
            let (set, task) = seats[rank];
            match &rule {
                Ok((on_node, bind)) => bind.task(&on_node[sets[set].1], task),
                Err(_) => Binding { cpus: share.clone(), unbound: true, ..Binding::default() },
            }
        };
        let node_of_rank = seats.iter().map(|&(set, _)| sets[set].0).collect_vec();
        let host = |node: usize| Some(hosts[node].host.clone());
        let programs = line.programs.clone();
        let launched = Launched::by_rank(&nodes.machine, &node_of_rank, host, binding, programs);
        let launched = Launched { variables: vec![line.exports()], ..launched }.guessing(guess);
        Ok(rule.err().into_iter().fold(launched, |launched, why| launched.without_binding(*why)))
    })
}

/// Scripts keep `--smpiargs`, which moves no rank, in a variable that is named after it.
fn without_mpi_arguments(words: &[Word], findings: &mut Vec<Finding>) -> Vec<Word> {
    let line = Line::read(words, 1, OPTIONS, Style::Gnu);
    let stop = line.options.last().map_or(1, |option| option.positions.end);
    let is_named_so = |word: &&Word| {
        line.error.is_some()
            && word.may_be_options()
            && word.shown().to_lowercase().contains("smpi")
    };
    let Some(word) = words.get(stop).filter(is_named_so) else { return words.to_vec() };
    let assumption = format!("{word} cannot be known here, and is taken to hold only --smpiargs");
    findings.push(Code::Assumed.note(assumption).at(word));
    [&words[..stop], &words[stop + 1..]].concat()
}

/// The sets in all and on each node, and any guess behind those.
fn set_counts(
    line: &Line,
    shape: &SetShape,
    nodes: &Nodes,
) -> Outcome<(u32, u32, Option<Finding>)> {
    let node_count = nodes.granted.len().max(1) as u32;
    let per_package = line.count(Role::SetsPerPackage, "resource sets")?;
    let stated = line.count(Role::SetsPerNode, "resource sets")?;
    let stated = stated.or(per_package.map(|sets| sets.saturating_mul(shape.package_count())));
    let room = shape.sets_per_node();
    if stated.unwrap_or(1) > room {
        let sets = count(stated.unwrap_or(1), "resource set");
        let reason = format!("a node has no room for {sets} of {}", shape.describe());
        return Err(refused(reason, line.last(Role::SetsPerNode).or(line.last(Role::Depth))));
    }
    let each = stated.unwrap_or(room);
    let total = match line.last(Role::Sets) {
        Some(sets) if sets.value != "ALL_HOSTS" => line.count(Role::Sets, "resource sets")?,
        Some(_) => None,
        None if stated.is_some() || line.has(Role::RanksPerSet) => None,
        None => line.count(Role::Ranks, "tasks")?.map(|p| p.min(each.saturating_mul(node_count))),
    };
    let total = RoundRobin::total(&[total.unwrap_or(each.saturating_mul(node_count))])?;
    if !nodes.granted.is_empty() && total.div_ceil(each) > node_count {
        let (sets, held) = (count(total, "resource set"), count(node_count, "node"));
        let reason = format!("{sets} of {} do not fit on {held}, at {each} each", shape.describe());
        return Err(refused(reason, line.last(Role::Sets)));
    }
    if stated.is_none() && node_count > 1 && total > 1 && shape.lacks_gpus() {
        let doubt = "the topology shows no GPUs, so the resource sets are taken to spread evenly";
        let guess = Code::NotModelled.note(doubt).at(line.last(Role::Gpus));
        return Ok((total, total.div_ceil(node_count), Some(guess)));
    }
    let has_choice =
        stated.is_none() && node_count > 1 && total > 1 && total < each.saturating_mul(node_count);
    let doubt = "without -r, the resource sets are taken to fill one node after another";
    Ok((total, each, has_choice.then(|| Code::NotModelled.note(doubt).at(line.last(Role::Sets)))))
}
