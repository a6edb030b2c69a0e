//! What a `flux run` asks for, and the nodes that it gets.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist;
use rankplan_model::prose::count;
use rankplan_model::source::{Place, Text};
use rankplan_model::topology::Topology;

use crate::call::Nodes;
use crate::mpiexec::hosts::{self, HostEntry};
use crate::mpiexec::line::{Line, Role};
use crate::mpiexec::{Outcome, RoundRobin, not_modelled, refused};

pub struct Shape {
    pub nodes: u32,
    pub ranks: u32,
    /// The job has all cores of its nodes. Otherwise Flux's scheduler picks some.
    pub is_whole: bool,
    pub guess: Option<Finding>,
}

impl Shape {
    pub fn read(line: &Line, around: &Nodes) -> Outcome<Self> {
        let topology = &around.machine.topology;
        let share = around.granted.first().map(|node| topology.restricted(&node.cpus));
        let cores = share.as_ref().unwrap_or(topology).threads_by_core().len() as u32;
        let nodes = line.count(Role::Nodes, "nodes")?;
        let per_task =
            [Role::Ranks, Role::Depth, Role::Gpus].into_iter().find_map(|it| line.last(it));
        if let Some(option) =
            per_task.filter(|_| line.has(Role::RanksPerNode) || line.has(Role::GpusPerNode))
        {
            return Err(refused(
                "Flux takes no option for each task beside one for each node",
                option,
            ));
        }
        let Some(nodes) = nodes else { return Self::without_nodes(line, around, cores) };
        let tasks = line.count(Role::Ranks, "tasks")?;
        let per_node = line.count(Role::RanksPerNode, "tasks")?.unwrap_or(1);
        let ranks = RoundRobin::total(&[tasks.unwrap_or(nodes.saturating_mul(per_node))])?;
        if ranks < nodes {
            let reason = format!("{} cannot fill {nodes} nodes", count(ranks, "task"));
            return Err(refused(reason, line.last(Role::Ranks)));
        }
        let slots = if line.has(Role::RanksPerNode) { 1 } else { ranks.div_ceil(nodes) };
        let taken = cores_taken(line, topology, slots)?;
        let is_whole = line.has(Role::Exclusive) || tasks.is_none() || taken == Some(cores);
        Ok(Self { nodes, ranks, is_whole, guess: None })
    }

    fn without_nodes(line: &Line, around: &Nodes, cores: u32) -> Outcome<Self> {
        let needs_nodes = [Role::Exclusive, Role::RanksPerNode, Role::GpusPerNode];
        if let Some(option) = needs_nodes.into_iter().find_map(|role| line.last(role)) {
            return Err(refused(format!("Flux takes `{}` only with -N", option.name), option));
        }
        let ranks = RoundRobin::total(&[line.count(Role::Ranks, "tasks")?.unwrap_or(1)])?;
        cores_taken(line, &around.machine.topology, 1)?;
        let each = line.count(Role::Depth, "cores")?.unwrap_or(1);
        let (fitting, held) = ((cores / each).max(1), around.granted.len() as u32);
        let nodes = ranks.div_ceil(fitting);
        if (1..nodes).contains(&held) {
            let most = all_cores(&around.machine.topology) as u32;
            let is_certain = ranks > held.saturating_mul(most / each);
            let (tasks, held) = (count(ranks, "task"), count(held, "node"));
            if is_certain {
                let (each, most) = (count(each, "core"), count(most, "core"));
                let reason = format!("{tasks} of {each} do not fit on {held} of {most}");
                return Err(refused(reason, line.last(Role::Ranks)));
            }
            let doubt = format!("{tasks} of {} do not seem to fit on {held}", count(each, "core"));
            return Err(not_modelled(doubt, line.last(Role::Ranks)));
        }
        let is_whole = ranks.saturating_mul(each) == nodes.saturating_mul(cores) && nodes == held;
        let doubt = "without -N, the tasks are taken to run on as few nodes as hold them";
        let guess = (ranks > 1 && held != 1 && !is_whole).then(|| Code::NotModelled.note(doubt));
        Ok(Self { nodes, ranks, is_whole, guess })
    }

    /// Ranks spread evenly, and the fuller nodes come first.
    pub fn entries(&self, line: &Line, nodes: &Nodes) -> Outcome<Vec<HostEntry>> {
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
            None if nodes.granted.is_empty() => vec![HostEntry::default(); self.nodes as usize],
            None => hosts::granted(nodes),
        };
        if offered.len() < self.nodes as usize {
            let reason =
                format!("the job asks for {} nodes, and can have {}", self.nodes, offered.len());
            return Err(refused(reason, line.last(Role::Nodes)));
        }
        let is_cyclic = match line.last(Role::Mapping).map(|option| &option.value) {
            Some(map) if map != "block" && map != "cyclic" => {
                return Err(not_modelled(format!("`--taskmap={map}` is not modelled"), map));
            }
            map => map.is_some_and(|map| map == "cyclic"),
        };
        let share =
            |node: u32| if is_cyclic { 1 } else { (self.ranks - node).div_ceil(self.nodes) };
        let slots = (0..self.nodes).map(share);
        Ok(offered
            .into_iter()
            .zip(slots)
            .map(|(entry, slots)| HostEntry { slots, ..entry })
            .collect())
    }
}

/// The cores that `slots` tasks take of a node, if that is known and the node has them and their GPUs.
fn cores_taken(line: &Line, topology: &Topology, slots: u32) -> Outcome<Option<u32>> {
    let stated =
        |role| line.last(role).map(|option| option.value.known().ok()?.parse::<u32>().ok());
    let cores = stated(Role::Depth).unwrap_or(Some(1)).map(|each| each.saturating_mul(slots));
    let gpus = stated(Role::Gpus).flatten().map(|each| each.saturating_mul(slots));
    let gpus = gpus.or(stated(Role::GpusPerNode).flatten());
    let all_gpus = topology.job_gpus().flat_map(|gpu| gpu.ids(gpu.tiles > 0)).count();
    let demands =
        [(cores, all_cores(topology), "core", Role::Depth), (gpus, all_gpus, "GPU", Role::Gpus)];
    for (asked, present, noun, role) in demands {
        if let Some(asked) = asked.filter(|&asked| (1..asked as usize).contains(&present)) {
            let reason =
                format!("the job needs {} of a node, which has {present}", count(asked, noun));
            return Err(refused(reason, Place::from(line.last(role).or(line.last(Role::Ranks)))));
        }
    }
    Ok(cores)
}

/// Flux may have the cores that another scheduler keeps for the system.
fn all_cores(topology: &Topology) -> usize {
    let usable = topology.threads_by_core().len();
    usable + usable * topology.disallowed.len() / topology.pus.len().max(1)
}

/// What follows `key`, if `setting` starts with it.
pub fn after_key(setting: &Text, key: &str) -> Outcome<Option<Text>> {
    if key.starts_with(setting.known_start()) {
        setting.known()?;
    }
    Ok(setting.strip_prefix(key))
}
