//! Edits after which a script's `#PBS` lines, or qsub's options, ask for something else.

use std::fmt::Display;

use rankplan_model::source::{Edit, Text};
use rankplan_model::units::TimeLimit;

use super::resources::{Resources, items, size, walltime};
use crate::batch::{OptionEditor, Setting};
use crate::header_editor::{HeaderEditor, count_in};
use crate::wanted::{Counts, Wanted};

/// Nothing if the job's shape is to change, and it has several kinds of chunk.
pub fn ask_for(editor: OptionEditor, wanted: &Wanted) -> Option<Vec<Edit>> {
    let mut pbs = PbsEditor { resources: Resources::of(&editor.options), editor };
    if wanted.changes_shape() || wanted.memory_per_node.is_some() {
        pbs.set_shape(wanted)?;
    }
    if wanted.whole_nodes {
        pbs.take_whole_nodes();
    }
    let old_time = pbs.get("walltime").and_then(|it| walltime(it.known().ok()?));
    if let Some(TimeLimit::Minutes(minutes)) = wanted.time.filter(|_| wanted.time != old_time) {
        pbs.set("walltime", super::respelling::walltime(minutes));
    }
    pbs.editor.set_labels(wanted, &["q"], &["A"]);
    pbs.editor.header.finish()
}

struct PbsEditor {
    editor: OptionEditor,
    resources: Resources,
}

impl PbsEditor {
    fn get(&self, name: &str) -> Option<Text> {
        self.resources.0.last(&[name]).map(|it| it.value.clone())
    }

    fn set(&mut self, name: &str, new: impl Display) {
        match self.get(name) {
            Some(old) => self.editor.header.set(&old, new),
            None => self.editor.add(&["l"], format!("-l {name}={new}")),
        }
    }

    fn set_shape(&mut self, wanted: &Wanted) -> Option<()> {
        let total = self.resources.0.last(&["ncpus", "procs", "mppwidth"]).cloned();
        match (self.get("select"), self.get("nodes"), total) {
            (Some(list), ..) => set_chunk(Chunk::of(list, &mut self.editor.header)?, wanted),
            (_, Some(list), _) => set_nodes(Chunk::of(list, &mut self.editor.header)?, wanted),
            (.., Some(total)) => self.set_totals(&total, wanted)?,
            _ => self.set("select", new_chunk(wanted)),
        }
        Some(())
    }

    /// For a job that counts only its CPUs, wherever they are.
    fn set_totals(&mut self, total: &Setting, wanted: &Wanted) -> Option<()> {
        let Counts { nodes, tasks, .. } = wanted.counts(Counts::default());
        let cpus = tasks?.saturating_mul(wanted.cpus_per_task.unwrap_or(1));
        self.editor.header.set(&total.value, cpus);
        if let Some(each) = wanted.gpus_per_node {
            self.set("ngpus", each.saturating_mul(nodes?));
        }
        Some(())
    }

    /// PBS Pro refuses `place` beside Torque's `nodes`.
    fn take_whole_nodes(&mut self) {
        if self.resources.has_size() && self.get("select").is_none() {
            return self.set("naccesspolicy", "singlejob");
        }
        let Some(place) = self.get("place") else { return self.set("place", "scatter:excl") };
        let sharing = ["excl", "exclhost", "shared"];
        match place.shown().split(':').find(|word| sharing.contains(word)) {
            Some(word @ "shared") => self.editor.header.set(&place.piece(word), "excl"),
            Some(_) => {}
            None => self.editor.header.append(&place, ":excl"),
        }
    }
}

/// `2:ncpus=48:mpiprocs=16`, or Torque's `2:ppn=16`.
struct Chunk<'a> {
    list: Text,
    header: &'a mut HeaderEditor,
}

impl<'a> Chunk<'a> {
    fn of(list: Text, header: &'a mut HeaderEditor) -> Option<Self> {
        (!list.shown().contains('+')).then_some(Self { list, header })
    }

    fn first(&self) -> Text {
        self.list.piece(self.list.shown().split(':').next().unwrap_or_default())
    }

    fn count(&self) -> Option<u32> {
        let first = self.first();
        if first.shown().contains('=') { Some(1) } else { count_in(&first) }
    }

    fn set_count(&mut self, count: Option<u32>) {
        let first = self.first();
        match count.filter(|_| count != self.count()) {
            Some(count) if first.shown().contains('=') => {
                self.header.replace(first.place().span.map(|it| it.start()), format!("{count}:"));
            }
            Some(count) => self.header.set(&first, count),
            None => {}
        }
    }

    fn get(&self, name: &str) -> Option<Text> {
        items(&self.list, ':').filter(|item| item.name == name).last().map(|item| item.value)
    }

    fn number(&self, name: &str) -> Option<u32> {
        count_in(&self.get(name)?)
    }

    fn set(&mut self, name: &str, new: Option<impl Display>) {
        match (self.get(name), new) {
            (Some(old), Some(new)) => self.header.set(&old, new),
            (None, Some(new)) => self.header.append(&self.list, format!(":{name}={new}")),
            (_, None) => {}
        }
    }
}

/// `ncpus` is never lowered, since sites have rules for it.
fn set_chunk(mut chunk: Chunk, wanted: &Wanted) {
    let old = chunk.number("mpiprocs");
    let new = wanted.counts(Counts { nodes: chunk.count(), tasks: None, tasks_per_node: old });
    let tasks = new.tasks_per_node.unwrap_or(1);
    let threads = wanted.cpus_per_task.or(chunk.number("ompthreads")).unwrap_or(1);
    let cpus = tasks.saturating_mul(threads);
    let lacks_cpus = match chunk.get("ncpus") {
        Some(old) => count_in(&old) < Some(cpus),
        // The site's default may be the whole node.
        None => wanted.cpus_per_task.is_some(),
    };
    chunk.set_count(new.nodes);
    chunk.set("ncpus", lacks_cpus.then_some(cpus));
    chunk.set("mpiprocs", new.tasks_per_node);
    // Without it, OMP_NUM_THREADS is `ncpus` in every rank.
    chunk.set("ompthreads", wanted.cpus_per_task);
    chunk.set("ngpus", wanted.gpus_per_node);
    let old_memory = chunk.get("mem").and_then(|old| size(old.known().ok()?));
    let memory = wanted.memory_per_node.filter(|&new| Some(new) != old_memory);
    chunk.set("mem", memory.map(|size| format!("{}mb", size.0)));
}

/// Torque's `ppn` counts CPUs, and each is a slot.
fn set_nodes(mut chunk: Chunk, wanted: &Wanted) {
    let tasks_per_node = chunk.number("ppn");
    let new = wanted.counts(Counts { nodes: chunk.count(), tasks: None, tasks_per_node });
    let tasks = new.tasks_per_node.or(wanted.cpus_per_task.and(Some(1)));
    chunk.set_count(new.nodes);
    chunk.set("ppn", tasks.map(|tasks| tasks.saturating_mul(wanted.cpus_per_task.unwrap_or(1))));
    chunk.set("gpus", wanted.gpus_per_node);
}

fn new_chunk(wanted: &Wanted) -> String {
    let new = wanted.counts(Counts { nodes: Some(1), ..Counts::default() });
    let tasks = new.tasks_per_node.unwrap_or(1);
    let cpus = tasks.saturating_mul(wanted.cpus_per_task.unwrap_or(1));
    let further = [
        wanted.cpus_per_task.map(|threads| format!(":ompthreads={threads}")),
        wanted.gpus_per_node.map(|gpus| format!(":ngpus={gpus}")),
        wanted.memory_per_node.map(|size| format!(":mem={}mb", size.0)),
    ];
    let further: String = further.into_iter().flatten().collect();
    format!("{}:ncpus={cpus}:mpiprocs={tasks}{further}", new.nodes.unwrap_or(1))
}
