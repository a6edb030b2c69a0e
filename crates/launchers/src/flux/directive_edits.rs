//! Edits after which a script's `#flux:` lines, or the options of `flux batch`, ask for something else.

use rankplan_model::source::Edit;
use rankplan_model::units::TimeLimit;

use crate::batch::OptionEditor;
use crate::wanted::{Counts, Wanted};

const NODES: &[&str] = &["N", "nodes"];
const SLOTS: &[&str] = &["n", "nslots"];
const SHAPE: &[&str] = &["N", "nodes", "n", "nslots", "c", "cores-per-slot", "g", "gpus-per-slot"];

/// Flux has no option for memory.
pub fn ask_for(mut editor: OptionEditor, wanted: &Wanted) -> Option<Vec<Edit>> {
    let (has_nodes, has_slots) = (editor.options.has(NODES), editor.options.has(SLOTS));
    let (nodes, tasks) = (editor.count(NODES), editor.count(SLOTS));
    let new = wanted.counts(Counts { nodes, tasks, tasks_per_node: None });
    // Flux takes `--exclusive` only beside a number of nodes.
    let states_nodes = has_nodes || wanted.nodes.or(wanted.tasks_per_node).is_some();
    if wanted.whole_nodes && new.nodes.is_none() && !has_nodes {
        return None;
    }
    editor.set(NODES, SHAPE, new.nodes.filter(|_| states_nodes));
    // Without slots, a job has all of its nodes.
    if has_slots || !states_nodes {
        editor.set(SLOTS, SHAPE, new.tasks);
        editor.set(&["c", "cores-per-slot"], SHAPE, wanted.cpus_per_task);
        if let Some(gpus) = wanted.gpus_per_node {
            let slots = new.tasks?.div_ceil(new.nodes.unwrap_or(1).max(1));
            editor.set(&["g", "gpus-per-slot"], SHAPE, Some(gpus.div_ceil(slots.max(1))));
        }
    }
    if wanted.whole_nodes {
        editor.set_flag(&["x", "exclusive"], SHAPE);
    }
    if let Some(TimeLimit::Minutes(minutes)) = wanted.time {
        editor.set(&["t", "time-limit"], &[], Some(format!("{minutes}m")));
    }
    editor.set_labels(wanted, &["q", "queue"], &["B", "bank"]);
    editor.header.finish()
}
