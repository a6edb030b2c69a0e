//! What a script's directives are to ask for, under any scheduler.

#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use rankplan_model::units::{Mebibytes, TimeLimit};

/// What is left out stays as the script has it, unless that would contradict the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub nodes: Option<u32>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub gpus_per_node: Option<u32>,
    pub memory_per_node: Option<Mebibytes>,
    pub whole_nodes: bool,
    pub time: Option<TimeLimit>,
    pub partition: Option<String>,
    pub account: Option<String>,
    /// Other options, as they follow the scheduler's mark: `--qos=debug`. Each takes the place of
    /// the one with its name.
    pub further: Vec<String>,
}

/// The sizes that a job of `nodes` may grow to, and still be the job that its user had in mind.
pub fn few_more_nodes(nodes: u32) -> RangeInclusive<u32> {
    nodes.saturating_add(1)..=nodes.saturating_add(nodes.max(3))
}

/// Whether a task that is left `kept` of its CPUs loses too little to be worth another node.
pub fn is_nearly_all(kept: usize, asked: usize) -> bool {
    kept.saturating_mul(4) >= asked.saturating_mul(3)
}

/// The counts of a job, as far as they are known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub nodes: Option<u32>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
}

impl Wanted {
    pub(crate) fn changes_counts(&self) -> bool {
        self.nodes.or(self.tasks).or(self.tasks_per_node).is_some()
    }

    pub(crate) fn changes_shape(&self) -> bool {
        self.changes_counts() || self.cpus_per_task.or(self.gpus_per_node).is_some()
    }

    /// The counts of a job whose directives state `old`. Of those, the nodes stay if they can, and
    /// then the tasks.
    pub(crate) fn counts(&self, old: Counts) -> Counts {
        let spread = |tasks: Option<u32>, over: Option<u32>| Some(tasks?.div_ceil(over?.max(1)));
        let fill = |nodes: Option<u32>, each: Option<u32>| Some(nodes?.saturating_mul(each?));
        let nodes = self.nodes.or(spread(self.tasks, self.tasks_per_node)).or(old.nodes);
        let tasks = (self.tasks.or(fill(nodes, self.tasks_per_node)))
            .or(old.tasks)
            .or(fill(nodes, old.tasks_per_node));
        let needed = spread(tasks, nodes).filter(|_| self.changes_counts());
        let tasks_per_node = self.tasks_per_node.or(needed).or(old.tasks_per_node);
        Counts { nodes, tasks, tasks_per_node }
    }
}
