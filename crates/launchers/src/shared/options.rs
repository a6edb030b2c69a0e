//! Splits a command line into options and programs, by a launcher's table of options.

use std::ops::Range;

use rankplan_model::finding::Finding;

use super::{Outcome, not_modelled, refused};
use crate::plain::{Call, Environment};

/// What an option means to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Ranks,
    RanksPerNode,
    Nodes,
    Exclusive,
    Hosts,
    HostFile,
    /// Intel MPI's other kind of host file, whose counts it obeys.
    MachineFile,
    HostOrder,
    ConfigFile,
    Binding,
    Mapping,
    MemoryBinding,
    Depth,
    Gpus,
    RemoteShell,
    Scheduler,
    Variable,
    /// A `KEY=VALUE` for Flux's job shell.
    ShellOption,
    /// Prints something, and starts nothing.
    Informs,
    /// Has no bearing on where ranks run.
    Irrelevant,
    /// Moves ranks in a way that the model does not follow.
    NotModelled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value,
    /// `NAME VALUE` or `NAME=VALUE`.
    Variable,
}

/// Names without dashes and with spaces between them, what they take, and what they mean.
pub type Row = (&'static str, Takes, Role);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Any number of dashes, any letter case, and `:` between programs.
    Mpiexec,
    /// `--nodes=2` or `-N2`, and one program.
    Gnu,
}

pub struct Given<'a> {
    pub role: Role,
    /// As written, without dashes.
    pub name: &'a str,
    /// The variable that it sets, if it does.
    pub variable: &'a str,
    pub value: &'a str,
    /// The program that it comes before.
    pub program: usize,
    words: Range<usize>,
}

impl Given<'_> {
    /// The command line with other words in place of this option.
    pub fn replaced(&self, call: &Call, replacement: &[&str]) -> String {
        call.edited(|words| {
            words.splice(self.words.clone(), replacement.iter().map(|&word| word.to_owned()));
        })
    }

    pub fn span(&self) -> Range<usize> {
        self.words.clone()
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    #[error("the option `{word}` is not modelled, so the program cannot be told from its value")]
    Unknown { word: String, position: usize },
    #[error("`{0}` needs a value")]
    NoValue(String),
}

/// For launchers whose tables may lack options.
impl From<LineError> for Box<Finding> {
    fn from(error: LineError) -> Self {
        match error {
            LineError::Unknown { .. } => not_modelled(error.to_string()),
            LineError::NoValue(_) => refused(error.to_string()),
        }
    }
}

pub struct Line<'a> {
    pub options: Vec<Given<'a>>,
    /// At least one, which may have no words.
    pub programs: Vec<Vec<String>>,
}

impl<'a> Line<'a> {
    /// Reads `words` from position `next` on.
    pub fn read(
        words: &'a [String],
        mut next: usize,
        table: &[Row],
        style: Style,
    ) -> Result<Self, LineError> {
        let mut line = Self { options: Vec::new(), programs: Vec::new() };
        loop {
            while words.get(next).is_some_and(|word| word.starts_with('-')) {
                let option = read_option(words, next, table, style, line.programs.len())?;
                next = option.words.end;
                let is_last = option.name.is_empty() || option.role == Role::Informs;
                line.options.push(option);
                if is_last {
                    break;
                }
            }
            let rest = words.get(next..).unwrap_or_default();
            let colon = rest.iter().position(|word| style == Style::Mpiexec && word == ":");
            line.programs.push(rest[..colon.unwrap_or(rest.len())].to_vec());
            match colon {
                Some(length) => next += length + 1,
                None => return Ok(line),
            }
        }
    }

    pub fn all(&self, role: Role) -> impl DoubleEndedIterator<Item = &Given<'a>> {
        self.options.iter().filter(move |option| option.role == role)
    }

    pub fn last(&self, role: Role) -> Option<&Given<'a>> {
        self.all(role).next_back()
    }

    pub fn has(&self, role: Role) -> bool {
        self.last(role).is_some()
    }

    /// What each program's ranks get from `-genv` and `-env`.
    pub fn variables(&self) -> Vec<Environment> {
        let of_program = |program| {
            let (global, own): (Vec<_>, Vec<_>) =
                self.all(Role::Variable).partition(|option| option.name.starts_with('g'));
            let own = own.into_iter().filter(|option| option.program == program);
            global
                .into_iter()
                .chain(own)
                .map(|set| (set.variable.into(), set.value.into()))
                .collect()
        };
        (0..self.programs.len()).map(of_program).collect()
    }

    /// The option's value, or else that of the variable which stands in for it.
    pub fn setting(&self, role: Role, call: &Call<'a>, variable: &str) -> Option<&'a str> {
        let given = self.last(role).map(|option| option.value);
        given.or_else(|| call.environment.get(variable).map(String::as_str))
    }

    /// The value that each program has for an option.
    pub fn by_program(&self, role: Role) -> Vec<Option<&'a str>> {
        let mut values = vec![None; self.programs.len()];
        self.all(role).for_each(|option| values[option.program] = Some(option.value));
        values
    }

    /// Stops at an option that the model cannot follow, and at a missing program.
    pub fn ensure_launch(&self) -> Outcome<()> {
        if let Some(option) = self.last(Role::NotModelled) {
            return Err(not_modelled(format!("the option `{}` is not modelled", option.name)));
        }
        if self.programs.iter().any(Vec::is_empty) {
            return Err(refused("a program is missing after the launcher's options"));
        }
        Ok(())
    }
}

fn read_option<'a>(
    words: &'a [String],
    position: usize,
    table: &[Row],
    style: Style,
    program: usize,
) -> Result<Given<'a>, LineError> {
    let word = &words[position];
    let (name, attached) = name_and_value(word, style);
    let is_name = |known: &str| match style {
        Style::Mpiexec => known.eq_ignore_ascii_case(name),
        Style::Gnu => known == name,
    };
    let row = table.iter().find(|(names, ..)| names.split(' ').any(is_name));
    // Letters after a short flag are more flags, which may matter.
    let row = row.filter(|row| row.1 != Takes::Nothing || attached.is_none() || word.contains('='));
    let &(_, takes, role) =
        row.ok_or_else(|| LineError::Unknown { word: word.clone(), position })?;

    let mut end = position + 1;
    let mut take_word = || {
        end += 1;
        words.get(end - 1).map(String::as_str).ok_or_else(|| LineError::NoValue(word.clone()))
    };
    let (variable, value) = match takes {
        Takes::Nothing => ("", ""),
        Takes::Value => ("", attached.map_or_else(take_word, Ok)?),
        Takes::Variable => {
            let first = attached.map_or_else(&mut take_word, Ok)?;
            first.split_once('=').map_or_else(|| take_word().map(|value| (first, value)), Ok)?
        }
    };
    Ok(Given { role, name, variable, value, program, words: position..end })
}

fn name_and_value(word: &str, style: Style) -> (&str, Option<&str>) {
    let bare = word.trim_start_matches('-');
    let is_short = style == Style::Gnu && !word.starts_with("--");
    let parts = match bare.split_at_checked(1) {
        Some((letter, rest)) if is_short && !rest.is_empty() => {
            Some((letter, rest.strip_prefix('=').unwrap_or(rest)))
        }
        _ => bare.split_once('='),
    };
    parts.map_or((bare, None), |(name, value)| (name, Some(value)))
}
