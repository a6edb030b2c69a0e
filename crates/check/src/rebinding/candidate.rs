//! A launch line with other options and variables.

use std::fmt;

use itertools::Itertools;
use rankplan_launchers::plain::{Part, Setting};
use rankplan_launchers::{LineEditor, LineOption, Purpose, Rebinding};
use rankplan_model::source::{Assignment, Edit, Text, Word};
use rankplan_shell::Invocation;

use super::bench::Bench;

/// How many of the line's own binding options give way to new ones.
#[derive(Clone, Copy)]
pub enum Clearing {
    Nothing,
    AllButMapping,
    All,
}

impl Clearing {
    pub const LEAST_FIRST: [Self; 3] = [Self::Nothing, Self::AllButMapping, Self::All];

    fn clears(self, option: &LineOption) -> bool {
        match self {
            Self::Nothing => false,
            Self::AllButMapping => matches!(option.purpose, Purpose::Size | Purpose::Binding),
            Self::All => option.purpose.is_binding(),
        }
    }
}

/// Gives the text for a part of an option's value, which may be written as a variable.
pub type Spell<'a> = &'a dyn Fn(&Part) -> Text;

#[derive(Clone)]
pub struct Candidate<'a> {
    pub editor: LineEditor<'a>,
    pub variables: Vec<Assignment>,
    /// A new variable takes the place of one of these.
    replaced: &'static [&'static str],
}

impl<'a> Candidate<'a> {
    pub fn new(editor: LineEditor<'a>) -> Self {
        Self { editor, variables: Vec::new(), replaced: &[] }
    }

    /// Nothing if this release of the launcher lacks one of the options.
    pub fn of(
        line: &LineEditor<'a>,
        Rebinding { form, replaced }: &Rebinding,
        clearing: Clearing,
        spell: Spell,
    ) -> Option<Self> {
        let value = |it: &Setting| Text::joined(&it.value.iter().map(spell).collect_vec(), "");
        let words = |setting: &Setting| -> Vec<Word> {
            match (Text::from(setting.name), value(setting)) {
                (name, value) if value.is_empty() => vec![name.into()],
                (name, value) if setting.is_joined => {
                    vec![Text::joined([&name, &value], "=").into()]
                }
                (name, value) => vec![name.into(), value.into()],
            }
        };
        // What the line itself gives its ranks would override the environment.
        let (on_line, variables): (Vec<_>, Vec<_>) =
            form.variables.iter().partition(|it| line.get(it.name).is_some());
        let passed =
            on_line.into_iter().flat_map(|it| ["-genv".into()].into_iter().chain(words(it)));
        let new = form.options().flat_map(words).chain(passed).collect_vec();
        let gives_way =
            |it: &LineOption| clearing.clears(it) || replaced.contains(&it.name.as_str());
        Some(Self {
            editor: line.replacing(gives_way, &new)?,
            replaced,
            variables: variables
                .into_iter()
                .map(|it| Assignment::new(it.name, value(it)))
                .collect(),
        })
    }

    pub fn applied_to(&self, invocation: &Invocation) -> Invocation {
        let mut changed = Invocation { words: self.editor.words().to_vec(), ..invocation.clone() };
        self.variables.iter().for_each(|it| changed.state.export(&it.name, it.value.clone()));
        changed
    }

    /// For the launch at `position`.
    pub fn edits(&self, bench: &Bench, position: usize) -> Option<Vec<Edit>> {
        let state = &bench.invocations[position].state;
        let is_set =
            |new: &Assignment| state.exported().any(|it| *it.0 == new.name && *it.1 == new.value);
        let new = self.variables.iter().filter(|it| !is_set(it));
        let needless = state.exported().find_map(|(name, value)| {
            Some((*self.replaced.iter().find(|&&it| it == name)?, value.place()))
        });
        let edits = |(order, new): (usize, &Assignment)| {
            let other = needless.as_ref().filter(|_| order == 0 && state.get(&new.name).is_none());
            let renamed = other.and_then(|(name, place)| new.in_place_of(name, place));
            renamed.or_else(|| Some(vec![assignment(bench, position, new)?]))
        };
        let assignments: Option<Vec<_>> = new.enumerate().map(edits).collect();
        Some([assignments?.concat(), self.editor.edits()?].concat())
    }
}

/// The edit that gives the launch at `position` a variable, and reaches no other that lacks it.
pub fn assignment(bench: &Bench, position: usize, new: &Assignment) -> Option<Edit> {
    let Invocation { state, command, .. } = &bench.invocations[position];
    let current = state.exported().find(|(name, _)| **name == new.name);
    let is_only_line = || bench.calls_of_line(position).count() == bench.invocations.len();
    current.and_then(|(_, value)| new.in_place(&value.place())).or_else(|| {
        let command = command.span.as_ref()?;
        Some(if is_only_line() { new.exported_before(command) } else { new.for_command(command) })
    })
}

/// The same for candidates that mean the same.
impl fmt::Display for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.variables.iter().try_for_each(|it| write!(f, "{}={} ", it.name, it.value))?;
        write!(f, "{}", self.editor.words().iter().format(" "))
    }
}
