//! Edits after which a script's `#SBATCH` lines, or sbatch's options, ask for something else.

use std::fmt::Display;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::quoting::quote;
use rankplan_model::source::{Edit, Place, Source, Text, Word};
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::arguments::{self, Argument, Parsed};
use super::directives;
use super::options::{self, Opt, Tool};
use super::plugins::Plugins;
use super::release::{NEWEST, Release};
use crate::header_editor::{HeaderEditor, count_in};
use crate::wanted::{Counts, Wanted};

/// A new option follows the last of those that come before it here.
const ORDER: [Opt; 15] = [
    Opt::Nodes,
    Opt::Ntasks,
    Opt::NtasksPerNode,
    Opt::NtasksPerSocket,
    Opt::NtasksPerCore,
    Opt::CpusPerTask,
    Opt::ThreadsPerCore,
    Opt::Hint,
    Opt::Gres,
    Opt::Gpus,
    Opt::GpusPerNode,
    Opt::GpusPerTask,
    Opt::Exclusive,
    Opt::Mem,
    Opt::MemPerCpu,
];

/// Nothing for a heterogeneous job.
pub fn ask_for(script: &Rc<Source>, options: &[Word], wanted: &Wanted) -> Option<Vec<Edit>> {
    let mut header = SbatchEditor::read(script, options)?;
    let counts = header.set_counts(wanted);
    if let Some(cpus) = wanted.cpus_per_task {
        header.set_cpus(cpus);
    }
    if let Some(gpus) = wanted.gpus_per_node {
        header.set_gpus(gpus, counts);
    }
    if wanted.whole_nodes {
        header.remove(Opt::Oversubscribe);
        header.set_flag(Opt::Exclusive);
    }
    if let Some(size) = wanted.memory_per_node {
        header.set_memory(size);
    }
    if let Some(limit) = wanted.time {
        header.set_unless_equal::<TimeLimit>(Opt::Time, limit);
    }
    for (option, name) in [(Opt::Partition, &wanted.partition), (Opt::Account, &wanted.account)] {
        name.iter().for_each(|name| header.set(option, name));
    }
    wanted.further.iter().for_each(|option| header.set_written(option));
    header.finish()
}

pub struct SbatchEditor {
    /// Of one option, the last is in force.
    given: Vec<Argument>,
    passed_over: Vec<(&'static str, Text)>,
    editor: HeaderEditor,
}

impl SbatchEditor {
    /// A faulty line is read as far as it goes. Nothing for a heterogeneous job.
    pub fn read(script: &Rc<Source>, options: &[Word]) -> Option<Self> {
        let lines = directives::bodies(script).filter_map(|body| directives::plain_words(&body));
        let (mut given, mut passed_over, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for words in lines.chain([options.to_vec()]) {
            if words.iter().any(|word| *word == ":" || directives::starts_component(word)) {
                return None;
            }
            let parsed = parse(&words);
            // What the model passes over keeps a line from being empty, too.
            let is_read = |at: &usize| parsed.arguments.iter().any(|it| it.words.contains(at));
            places.extend((0..words.len()).filter(|at| !is_read(at)).map(|at| (&words[at]).into()));
            places.extend(parsed.arguments.iter().map(|argument| argument.place.clone()));
            given.extend(parsed.arguments);
            passed_over.extend(parsed.passed_over);
        }
        Some(Self {
            given,
            passed_over,
            editor: HeaderEditor::new(script, "#SBATCH", places.iter()),
        })
    }

    pub fn finish(self) -> Option<Vec<Edit>> {
        self.editor.finish()
    }

    pub fn remove(&mut self, option: Opt) {
        for argument in self.given.extract_if(.., |it| it.option == option) {
            self.editor.remove(&argument.place);
        }
    }

    pub fn set(&mut self, option: Opt, new: impl Display) {
        let new = new.to_string();
        match self.value(option) {
            Some(old) if old == *new => {}
            // The quotes around the old value are not known.
            Some(old) if !old.is_empty() && quote(&new) == new => self.editor.set(&old, new),
            _ => self.write_anew(option, Some(&quote(&new))),
        }
    }

    pub fn set_memory(&mut self, size: Mebibytes) {
        [Opt::MemPerCpu, Opt::MemPerGpu].into_iter().for_each(|other| self.remove(other));
        self.set_unless_equal(Opt::Mem, size);
    }

    fn set_flag(&mut self, option: Opt) {
        if self.get(option).is_none_or(|it| it.value.is_some()) {
            self.write_anew(option, None);
        }
    }

    /// `4G` is left as it is for 4096M.
    fn set_unless_equal<T: std::str::FromStr + PartialEq + Display>(
        &mut self,
        option: Opt,
        new: T,
    ) {
        let old = self.value(option).and_then(|old| old.known().ok()?.parse::<T>().ok());
        if old.is_none_or(|old| old != new) {
            self.set(option, new);
        }
    }

    /// For an option as it would follow `#SBATCH`.
    fn set_written(&mut self, option: &str) {
        let words = directives::plain_words(&Source::new(None, option).whole()).unwrap_or_default();
        let Parsed { arguments, passed_over, .. } = parse(&words);
        let old =
            |name: &str| self.passed_over.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
        match (&arguments[..], &passed_over[..]) {
            ([Argument { option, value: Some(new), .. }], []) => self.set(*option, new),
            ([Argument { option, value: None, .. }], []) => self.set_flag(*option),
            ([], [(name, new)]) => match old(name) {
                Some(old) if old == *new || quote(new.shown()) == new.shown() => {
                    self.editor.set(&old, new)
                }
                _ => self.editor.add(None, option),
            },
            _ => self.editor.add(None, option),
        }
    }

    fn set_counts(&mut self, wanted: &Wanted) -> Counts {
        let [nodes, tasks, tasks_per_node] =
            [Opt::Nodes, Opt::Ntasks, Opt::NtasksPerNode].map(|option| self.count(option));
        let new = wanted.counts(Counts { nodes, tasks, tasks_per_node });
        if !wanted.changes_counts() {
            return new;
        }
        let [has_nodes, has_tasks, has_per_node] =
            [Opt::Nodes, Opt::Ntasks, Opt::NtasksPerNode].map(|option| self.get(option).is_some());
        let states_nodes = has_nodes || wanted.nodes.is_some();
        let states_per_node = has_per_node || wanted.tasks_per_node.is_some();
        let by_nodes =
            new.nodes.zip(new.tasks_per_node).map(|(all, each)| all.saturating_mul(each));
        let are_tasks_implied = states_nodes && states_per_node && by_nodes == new.tasks;
        let states_tasks = has_tasks || wanted.tasks.is_some() && !are_tasks_implied;
        let each = [
            (Opt::Nodes, new.nodes.filter(|_| states_nodes)),
            (Opt::Ntasks, new.tasks.filter(|_| states_tasks)),
            (Opt::NtasksPerNode, new.tasks_per_node.filter(|_| states_per_node)),
        ];
        for (option, count) in each {
            count.into_iter().for_each(|count| self.set(option, count));
        }
        if states_per_node && new.tasks_per_node != tasks_per_node {
            self.remove(Opt::NtasksPerGpu);
            if has_per_node {
                self.remove(Opt::NtasksPerSocket);
            }
        }
        new
    }

    fn set_cpus(&mut self, cpus: u32) {
        self.remove(Opt::CpusPerGpu);
        let list = self.value(Opt::TresPerTask).unwrap_or_default();
        match list.shown().split(',').find_map(|item| item.strip_prefix("cpu")?.get(1..)) {
            Some(old) => self.editor.set(&list.piece(old), cpus),
            // That is the default.
            None if cpus == 1 && self.get(Opt::CpusPerTask).is_none() => {}
            None => self.set(Opt::CpusPerTask, cpus),
        }
    }

    /// In the script's own way of counting GPUs, where that can say it.
    fn set_gpus(&mut self, on_node: u32, counts: Counts) {
        let is_even = |tasks: &u32| *tasks > 0 && on_node.is_multiple_of(*tasks);
        let ways = [
            (Opt::Gres, Some(on_node)),
            (Opt::GpusPerNode, Some(on_node)),
            (Opt::Gpus, counts.nodes.map(|nodes| nodes.saturating_mul(on_node))),
            (Opt::GpusPerTask, counts.tasks_per_node.filter(is_even).map(|it| on_node / it)),
            (Opt::GpusPerSocket, None),
        ];
        let mut is_said = false;
        for (option, count) in ways {
            let Some(list) = self.value(option) else { continue };
            let mut items = list.shown().split(',');
            let own = items.find(|item| option != Opt::Gres || item.starts_with("gpu"));
            match (own.map(|item| list.piece(item)), count) {
                (None, _) => {}
                (Some(_), None) => self.remove(option),
                (Some(item), Some(count)) => {
                    is_said = true;
                    let last =
                        item.piece(item.shown().rsplit([':', '=']).next().unwrap_or_default());
                    match count_in(&last).is_some() || !last.is_known() {
                        true => self.editor.set(&last, count),
                        false => self.editor.append(&item, format!(":{count}")),
                    }
                }
            }
        }
        if !is_said {
            self.set(Opt::GpusPerNode, on_node);
        }
    }

    fn get(&self, option: Opt) -> Option<&Argument> {
        self.given.iter().rfind(|argument| argument.option == option)
    }

    fn value(&self, option: Opt) -> Option<Text> {
        self.get(option)?.value.clone()
    }

    fn count(&self, option: Opt) -> Option<u32> {
        count_in(&self.value(option)?)
    }

    /// In the place of the option, or else beside its kin, and spelt like those.
    fn write_anew(&mut self, option: Opt, value: Option<&str>) {
        let rank = |option: Opt| ORDER.iter().position(|&it| it == option);
        let kin = self.given.iter().filter(|it| rank(option).and(rank(it.option)).is_some());
        let earlier =
            kin.clone().rfind(|it| rank(it.option) <= rank(option)).or(kin.clone().next());
        let written = spelt(option, value, &self.given);
        match self.get(option).map(|own| own.place.span.clone()) {
            Some(span) => self.editor.replace(span, written),
            None => {
                let kin: Option<Place> = earlier.map(|it| it.place.clone());
                self.editor.add(kin.as_ref(), written);
            }
        }
    }
}

fn parse(words: &[Word]) -> Parsed {
    arguments::parse(Tool::Sbatch, Release::of(NEWEST), Plugins::default(), words)
}

/// Short or long, and joined to its value or not, as most of the `others` are.
fn spelt(option: Opt, value: Option<&str>, others: &[Argument]) -> String {
    let Some(value) = value else { return option.to_string() };
    let specs = options::of(Tool::Sbatch, Release::of(NEWEST));
    let letter = |option| specs.iter().find(|spec| spec.option == Some(option))?.letter;
    let is_long =
        |it: &&Argument| it.place.span.as_ref().is_some_and(|it| it.text().starts_with("--"));
    let (long, short): (Vec<_>, Vec<_>) =
        others.iter().filter(|it| it.value.is_some()).partition(is_long);
    let count_apart = |all: &[&Argument]| all.iter().filter(|it| it.words.len() > 1).count();
    let long_by_choice = long.iter().filter(|it| letter(it.option).is_some()).collect_vec();
    match letter(option).filter(|_| short.len() > long_by_choice.len()) {
        Some(letter) if 2 * count_apart(&short) >= short.len() => format!("-{letter} {value}"),
        Some(letter) => format!("-{letter}{value}"),
        None if 2 * count_apart(&long) > long.len() => format!("{option} {value}"),
        None => format!("{option}={value}"),
    }
}
