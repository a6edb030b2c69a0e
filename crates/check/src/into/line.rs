//! The launch line's counts and binding options, and the variables that it needs.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_emit::{Launch, is_overridable};
use rankplan_launchers::write::Argument;
use rankplan_launchers::{Call, Cluster, LineEditor, LineOption, Nodes, Purpose, Surroundings};
use rankplan_model::job::{Partition, Site};
use rankplan_model::release::SlurmVersion;
use rankplan_model::source::{Assignment, Edit, Span, Text, Word, assigned_value};
use rankplan_model::threads::OPEN_MP_COUNT;

use super::change::{Change, Step};
use super::goal::Goal;
use crate::checked::CheckedLine;

/// The launch as it reads under the edited header.
pub struct Line<'a> {
    pub launch: &'a CheckedLine,
    pub goal: &'a Goal<'a>,
    pub site: Option<&'a Site>,
    pub slurm: SlurmVersion,
    /// The script has other launches, whose variables must stay as they are.
    pub has_others: bool,
}

/// How much of the script's own line a first attempt keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeping {
    /// Its counts with the plan's numbers, and its hosts.
    Counts,
    /// Only what has nothing to do with placing ranks.
    Nothing,
}

impl Line<'_> {
    /// Nothing if the line's options cannot be read.
    pub fn with_editor<T>(&self, edit: impl FnOnce(LineEditor) -> Option<T>) -> Option<T> {
        let (launch, machine) = (self.launch, &self.goal.plan().machines[0]);
        let call =
            Call { words: &launch.words, environment: &launch.environment, read_file: &|_| None };
        let of_kind = |_: &Partition| Rc::clone(machine);
        let surroundings = Surroundings {
            cluster: Cluster::new(self.slurm, self.site, &of_kind),
            nodes: &Nodes { machine: Rc::clone(machine), granted: Vec::new() },
            grant: None,
            is_command_line: false,
            mpi: launch.mpi().unwrap_or(self.goal.launch.start().target.mpi),
        };
        edit(launch.launcher?.editor(&call, &surroundings)?)
    }

    /// The options of the plan's line, each with its words and with what the editor makes of it.
    fn planned(&self, editor: &LineEditor) -> Vec<(Vec<Word>, Option<LineOption>)> {
        let launch = self.goal.launch;
        let word = |argument: &Argument| match argument {
            Argument::Text(text) => Word::from(text.as_str()),
            path => Text::proposed(&launch.spelt(path), path.with_path("FILE")).into(),
        };
        let words = launch.line.arguments.iter().map(word).collect_vec();
        let options = words.chunk_by(|_, next| !next.shown().starts_with('-')).skip(1);
        let bare = editor.without(|_| true);
        let read = |words: &[Word]| bare.as_ref()?.with(words)?.options().last().cloned();
        options.map(|words| (words.to_vec(), read(words))).collect()
    }

    /// The CPUs that the plan's line asks for each task, if it names a number.
    pub fn planned_size(&self) -> Option<u32> {
        self.with_editor(|editor| {
            let mut options = self.planned(&editor).into_iter().filter_map(|(_, option)| option);
            options.find(|it| it.purpose == Purpose::Size)?.value?.known().ok()?.parse().ok()
        })
    }

    /// Whether the script's line has a number of ranks or nodes that no variable gives.
    pub fn has_total(&self) -> bool {
        let is_total = |option: &LineOption| {
            let is_plain = |value: &Text| value.stretches().all(|it| it.expansion.is_none());
            matches!(option.purpose, Purpose::Ranks | Purpose::Nodes)
                && option.value.as_ref().is_some_and(is_plain)
        };
        self.with_editor(|editor| Some(editor.options().iter().any(is_total))).unwrap_or(true)
    }

    /// All that makes the line the plan's, with what is to be taken back first at the front.
    pub fn steps(&self, keeping: Keeping) -> Option<Vec<Step>> {
        let Launch { line, wrapper, .. } = self.goal.launch;
        self.with_editor(|editor| {
            let is_of_wrapper = |(_, purpose): &(Step, Purpose)| {
                matches!(purpose, Purpose::Gpus | Purpose::GpuBinding) && !line.binds_gpus
            };
            let options = self.option_steps(&editor, keeping).into_iter();
            let (of_wrapper, options): (Vec<_>, Vec<_>) = options.partition(is_of_wrapper);
            let change = Change::Wrapper(of_wrapper.into_iter().map(|it| it.0.change).collect());
            let first = wrapper.is_needed().then(|| change.optional_if(wrapper.is_optional()));
            let options = options.into_iter().map(|(step, _)| step);
            Some(first.into_iter().chain(self.variable_steps(&editor)).chain(options).collect())
        })
    }

    /// Each with the purpose of its option.
    fn option_steps(&self, editor: &LineEditor, keeping: Keeping) -> Vec<(Step, Purpose)> {
        let has_gpus = self.goal.launch.start().target.has_gpus();
        let planned = self.planned(editor);
        let is_planned = |name: &str| planned.iter().flat_map(|it| &it.1).any(|it| it.name == name);
        let (mut steps, mut recounted) = (Vec::new(), Vec::new());
        for own in editor.options().iter().unique_by(|it| &it.name) {
            let (name, purpose) = (own.name.clone(), own.purpose);
            let gives_way = match purpose {
                Purpose::Gpus | Purpose::GpuBinding => has_gpus,
                Purpose::Hosts => keeping == Keeping::Nothing,
                _ => purpose.is_count() || purpose.is_binding(),
            };
            if purpose.is_count() && own.value.is_some() && keeping == Keeping::Counts {
                recounted.push(&own.name);
                steps.push((Change::Recount(name, purpose).optional_if(false), purpose));
            } else if gives_way && !is_planned(&name) {
                steps.push((Change::Drop(name).optional(), purpose));
            }
        }
        for (words, option) in planned.iter().rev() {
            let purpose = option.as_ref().map_or(Purpose::Other, |it| it.purpose);
            let is_needless = purpose == Purpose::Other && keeping == Keeping::Counts
                || option.as_ref().is_some_and(|it| recounted.contains(&&it.name));
            steps.extend(
                (!is_needless).then(|| (Change::Option(words.clone()).optional(), purpose)),
            );
        }
        steps
    }

    fn variable_steps(&self, editor: &LineEditor) -> Vec<Step> {
        let launch = self.goal.launch;
        let is_inherited =
            launch.line.unset.iter().any(|&it| self.launch.environment.contains_key(it));
        let mut steps = Vec::from_iter(is_inherited.then(|| Change::Unset.optional()));
        for (name, value) in &launch.line.variables {
            let value = match value {
                Argument::Text(text) => text.as_str().into(),
                path => Text::proposed(&launch.spelt(path), path.with_path("FILE")),
            };
            // Beside a file they ward off defaults of a site's, which the models do not have.
            let is_optional = launch.line.attachment.is_none();
            steps.push(Change::Variable(Assignment::new(*name, value)).optional_if(is_optional));
        }
        let variables = launch.wrapper.variables().into_iter();
        for (name, value) in variables.filter(|(name, _)| is_overridable(name)) {
            // The models follow no other variable to its effect.
            let is_optional = name == OPEN_MP_COUNT;
            let forwarding =
                launch.forwarding(vec![name.clone()]).into_iter().map(Word::from).collect_vec();
            if !forwarding.is_empty() && editor.get(&name).is_none() {
                steps.push(Change::Option(forwarding).optional_if(is_optional));
            }
            let value = shlex::split(&value).unwrap_or_default().concat();
            steps.push(Change::Variable(Assignment::new(name, value)).optional_if(is_optional));
        }
        steps
    }

    /// For all changes but those of directives and the wrapper's call. An option whose value is
    /// worked out inside a variable is left, since it may follow from others that change.
    pub fn edits<'s>(&self, steps: impl DoubleEndedIterator<Item = &'s Step>) -> Option<Vec<Edit>> {
        let (launch, command) = (self.goal.launch, self.launch.whole_span.as_ref()?);
        self.with_editor(|editor| {
            let (mut new, mut dropped, mut edits) = (Vec::new(), Vec::new(), Vec::new());
            let mut unset = None;
            for change in steps.flat_map(|step| step.change.parts()).rev() {
                match change {
                    Change::Option(words) => new.push(words.clone()),
                    Change::Drop(name) => dropped.push(name),
                    Change::Recount(name, purpose) => {
                        let count = |it| revalued(&editor, it, &self.count(it, *purpose));
                        new.extend(editor.get(name).and_then(count));
                    }
                    Change::Variable(variable) => match editor.get(&variable.name) {
                        Some(option) if option.value.is_some() => {
                            new.extend(revalued(&editor, option, &variable.value));
                        }
                        _ => edits.extend(self.assign(variable, command)),
                    },
                    Change::Unset => {
                        let name = self.launch.words[0].written.as_ref()?.start();
                        unset = Some(Edit::new(name, unsetting(&launch.line.unset)));
                    }
                    Change::Wrapper(_) => {
                        let facts = launch.wrapper.variables().into_iter().map(|(name, _)| name);
                        let facts = facts.filter(|name| !is_overridable(name));
                        let names = facts.chain(launch.wrapper.inputs());
                        let names = names.filter(|name| editor.get(name).is_none()).collect();
                        new.push(launch.forwarding(names).into_iter().map(Word::from).collect());
                    }
                    Change::Directive(_) => {}
                }
            }
            new.retain(|words| editor.with(words).is_some_and(|line| line.edits().is_some()));
            let line = editor.replacing(|option| dropped.contains(&&option.name), &new.concat())?;
            // A new line goes before what is put at the start of the command.
            edits.sort_by_key(|edit: &Edit| !edit.text.ends_with('\n'));
            Some(edits.into_iter().chain(unset).chain(line.edits()?).collect())
        })
    }

    /// A total that the script works out from its nodes stays such a product.
    fn count(&self, option: &LineOption, purpose: Purpose) -> Text {
        let target = &self.goal.launch.start().target;
        let count = match purpose {
            Purpose::Ranks => target.plan.rank_count(),
            Purpose::Nodes => target.plan.node_count(),
            _ => target.fullest(),
        };
        let product = || {
            let (value, nodes) = (option.value.as_ref()?, target.plan.node_count());
            let written = value.place().span?;
            let (start, factor) = written.text().strip_suffix("))")?.rsplit_once('*')?;
            let old: u32 = factor.trim().parse().ok()?;
            let is_total = value.known().ok()? == old.checked_mul(nodes)?.to_string()
                && count == nodes * target.fullest();
            let factor = factor.replace(factor.trim(), &target.fullest().to_string());
            is_total.then(|| Text::proposed(&format!("{start}*{factor}))"), count))
        };
        product().unwrap_or_else(|| count.to_string().into())
    }

    /// Nothing if the script gives the variable that value already.
    fn assign(&self, variable: &Assignment, command: &Span) -> Option<Edit> {
        let current = self.launch.environment.get(&*variable.name);
        let place = current.map(Text::place).unwrap_or_default();
        // A scheduler's own count of threads may change with the next directive.
        let is_unasked = variable.name == OPEN_MP_COUNT && place.span.is_none();
        if current == Some(&variable.value) && !is_unasked {
            return None;
        }
        let is_on_command = assigned_value(&variable.name, &place)
            .is_some_and(|value| command.continued_lines().contains(value));
        // Housekeeping steps must not find the plan's file of hosts.
        let names_file = variable.value.stretches().any(|it| it.is_proposed);
        Some(match (self.has_others || names_file) && !is_on_command {
            true => variable.for_command(command),
            false => variable.edit(current, command),
        })
    }
}

/// The words before a launcher that keep these variables from it, and leave them to the script.
fn unsetting(names: &[&str]) -> String {
    format!("env {} ", names.iter().map(|name| format!("-u {name}")).format(" "))
}

/// The words of `option` with another value. Nothing for a flag.
fn revalued(editor: &LineEditor, option: &LineOption, value: &Text) -> Option<Vec<Word>> {
    let mut words = editor.words()[option.positions.clone()].to_vec();
    let last = words.last_mut()?;
    let name = last.slice(0..last.len().checked_sub(option.value.as_ref()?.len())?);
    *last = Text::joined([&name, value], "").into();
    Some(words)
}
