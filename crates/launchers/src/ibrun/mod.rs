//! TACC's `ibrun`. Its guides say which node each rank gets, and not which CPUs.

pub(crate) mod launcher;

use itertools::Itertools;
use rankplan_model::finding::Code;
use rankplan_model::source::Place;

use crate::call::{Call, GrantedNode, Nodes};
use crate::launched::Launched;
use crate::mpiexec::line::Takes::{Nothing, Value};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{conclude, counts, not_modelled, positive};

const OPTIONS: &[Row] =
    &[("n np", Value, Role::Ranks), ("o", Value, Role::Offset), ("h help", Nothing, Role::Informs)];

const PER_NODE: [&str; 2] = ["IBRUN_TASKS_PER_NODE", "TACC_TASKS_PER_NODE"];

/// ibrun takes a stretch of a list that has an entry for each of the job's tasks.
fn launch(call: &Call, nodes: &Nodes) -> Launched {
    conclude(|_| {
        let line = Line::read(call.words, 1, OPTIONS, Style::Gnu);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        if nodes.granted.is_empty() {
            let doubt = "ibrun takes its tasks from a job, and none is described";
            return Err(not_modelled(doubt, Place::default()));
        }
        let each = PER_NODE.iter().find_map(|&name| call.environment.get(name));
        let each = each.map(|count| positive("tasks per node", count)).transpose()?;
        // It shares the job's tasks out by itself, on nodes that TACC gives whole.
        let asked = nodes.granted.iter().fold(0, |sum: u32, node| sum.saturating_add(node.slots));
        let node_count = nodes.granted.len() as u32;
        let listed = each.map_or(asked, |each| each.saturating_mul(node_count));
        let hosts = counts::spread(&nodes.granted, listed);
        let (listed, cpus) = (u64::from(listed), nodes.machine.topology.cpus());
        let offset = match line.last(Role::Offset) {
            Some(offset) if offset.value == "0" => 0,
            _ => line.count(Role::Offset, "tasks")?.map_or(0, u64::from),
        };
        let end = offset + line.count(Role::Ranks, "tasks")?.map_or(listed, u64::from);
        if end > listed {
            let doubt = format!(
                "the job has {listed} tasks, and what ibrun does past those is not modelled"
            );
            return Err(not_modelled(doubt, line.last(Role::Ranks)));
        }
        let mut next = 0;
        let used = hosts.into_iter().map(|node| {
            let first = next;
            next += u64::from(node.slots);
            GrantedNode {
                slots: next.min(end).saturating_sub(first.max(offset)) as u32,
                cpus: cpus.clone(),
                ..node
            }
        });
        let why = Code::NotModelled.note("how ibrun binds ranks is not modelled");
        Ok(Launched::counted(&nodes.machine, &used.collect_vec(), line.programs[0].clone(), why))
    })
}
