//! Edits after which a script's `#BSUB` lines, or bsub's options, ask for something else.

use rankplan_model::source::{Edit, Text};
use rankplan_model::units::TimeLimit;

use super::request::{after, run_limit, written_limit};
use crate::batch::OptionEditor;
use crate::header_editor::count_in;
use crate::wanted::{Counts, Wanted};

const SHAPE: &[&str] = &["n", "nnodes", "R", "gpu"];

/// Memory is left alone, since its unit differs from site to site.
pub fn ask_for(mut editor: OptionEditor, wanted: &Wanted) -> Option<Vec<Edit>> {
    if editor.options.has(&["nnodes"]) {
        // Such a job has all of its nodes.
        editor.set(&["nnodes"], SHAPE, wanted.counts(Counts::default()).nodes);
    } else {
        set_slots(&mut editor, wanted);
    }
    let old_time = editor.options.last(&["W"]).and_then(|it| run_limit(it.value.known().ok()?));
    if let Some(TimeLimit::Minutes(minutes)) = wanted.time.filter(|_| wanted.time != old_time) {
        editor.set(&["W"], &[], Some(written_limit(minutes)));
    }
    editor.set_labels(wanted, &["q"], &["P"]);
    editor.header.finish()
}

fn set_slots(editor: &mut OptionEditor, wanted: &Wanted) {
    let within = |option: &str, key: &str| -> Option<Text> {
        editor.options.all(&[option]).rev().find_map(|it| after(&it.value, key))
    };
    let [tile, span, cores] = ["ptile=", "span[", "core("].map(|key| within("R", key));
    let gpus = within("gpu", "num=").map(|it| it.piece(it.shown().split('/').next().unwrap_or("")));
    let (tasks, tasks_per_node) = (editor.count(&["n"]), tile.as_ref().and_then(count_in));
    let new = wanted.counts(Counts { nodes: None, tasks, tasks_per_node });
    editor.set(&["n"], SHAPE, new.tasks.filter(|_| wanted.changes_counts()));
    match (new.tasks_per_node, tile, span) {
        (Some(each), Some(old), _) => editor.header.set(&old, each),
        (Some(_), _, Some(old)) if old == "hosts=1" && new.nodes == Some(1) => {}
        (Some(each), _, Some(old)) => editor.header.set(&old, format!("ptile={each}")),
        (Some(each), ..) => editor.add(SHAPE, format!("-R \"span[ptile={each}]\"")),
        (None, ..) => {}
    }
    match (wanted.cpus_per_task, cores) {
        (Some(each), Some(old)) => editor.header.set(&old, each),
        (Some(each @ 2..), None) => editor.add(SHAPE, format!("-R \"affinity[core({each})]\"")),
        _ => {}
    }
    let list = editor.options.last(&["gpu"]).map(|it| it.value.clone());
    let is_per_task = list.as_ref().is_some_and(|list| list.shown().contains("/task"));
    let takers = new.tasks_per_node.filter(|_| is_per_task).unwrap_or(1).max(1);
    match (wanted.gpus_per_node, gpus, list) {
        (Some(each), Some(old), _) => editor.header.set(&old, each.div_ceil(takers)),
        (Some(each), _, Some(list)) if list != "-" => {
            editor.header.append(&list, format!(":num={each}"))
        }
        (Some(each), ..) => editor.set(&["gpu"], SHAPE, Some(format!("num={each}"))),
        (None, ..) => {}
    }
    if wanted.whole_nodes {
        editor.set_flag(&["x"], SHAPE);
    }
}
