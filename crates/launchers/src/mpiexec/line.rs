//! Splits a command line into options and programs, by a launcher's table of options.

use std::ops::Range;

use rankplan_model::finding::Finding;
use rankplan_model::source::{Environment, Place, Text, Unknown, Word};

use super::outcome::{Outcome, not_modelled, positive, refused};
use crate::call::Call;

/// What an option means to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Ranks,
    RanksPerNode,
    RanksPerNuma,
    /// jsrun's resource sets.
    Sets,
    SetsPerNode,
    SetsPerPackage,
    RanksPerSet,
    /// The first of a job's tasks to use.
    Offset,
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
    GpusPerNode,
    RemoteShell,
    Scheduler,
    Variable,
    /// A variable as `NAME=VALUE` in one word.
    Export,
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
    /// `--nodes=2`, `-N2` or `-np 2`, and one program.
    Gnu,
}

pub struct Given<'a> {
    pub role: Role,
    /// As written, without dashes.
    pub name: &'a str,
    /// The variable that it sets, if it does.
    pub variable: String,
    pub value: Text,
    /// The program that it comes before.
    pub program: usize,
    /// Its words in the call.
    pub positions: Range<usize>,
    words: &'a [Word],
}

impl From<&Given<'_>> for Place {
    fn from(option: &Given) -> Self {
        option.words.into()
    }
}

/// Why the rest of a line cannot be read.
#[derive(Clone)]
pub enum WordError {
    UnknownOption { word: Word, position: usize },
    NoValue(Word),
    Unknown(Unknown),
}

impl From<Unknown> for WordError {
    fn from(unknown: Unknown) -> Self {
        Self::Unknown(unknown)
    }
}

/// For launchers whose tables may lack options.
impl From<WordError> for Box<Finding> {
    fn from(error: WordError) -> Self {
        match error {
            WordError::UnknownOption { word, .. } => {
                let effect = "so the program cannot be told from its value";
                not_modelled(format!("the option `{word}` is not modelled, {effect}"), &word)
            }
            WordError::NoValue(word) => refused(format!("`{word}` needs a value"), &word),
            WordError::Unknown(unknown) => unknown.into(),
        }
    }
}

#[derive(Default)]
pub struct Line<'a> {
    /// All before the error, if there is one.
    pub options: Vec<Given<'a>>,
    /// At least one, which may have no words.
    pub programs: Vec<Vec<Word>>,
    pub error: Option<WordError>,
}

impl<'a> Line<'a> {
    /// Reads `words` from position `start` on.
    pub fn read(words: &'a [Word], start: usize, table: &[Row], style: Style) -> Self {
        let mut line = Self::default();
        if let Err(error) = line.read_programs(words, start, table, style) {
            line.programs.push(Vec::new());
            line.error = Some(error);
        }
        line
    }

    fn read_programs(
        &mut self,
        words: &'a [Word],
        mut next: usize,
        table: &[Row],
        style: Style,
    ) -> Result<(), WordError> {
        let is_option = |word: &Word| word.known_start().starts_with('-') || word.may_be_options();
        loop {
            while words.get(next).is_some_and(is_option) {
                let option = read_option(words, next, table, style, self.programs.len())?;
                next = option.positions.end;
                let is_last = option.name.is_empty() || option.role == Role::Informs;
                self.options.push(option);
                if is_last {
                    break;
                }
            }
            let rest = words.get(next..).unwrap_or_default();
            let colon = rest.iter().position(|word| style == Style::Mpiexec && word == ":");
            self.programs.push(rest[..colon.unwrap_or(rest.len())].to_vec());
            match colon {
                Some(length) => next += length + 1,
                None => return Ok(()),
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

    /// The last value of an option that counts `what`.
    pub fn count(&self, role: Role, what: &str) -> Outcome<Option<u32>> {
        self.last(role).map(|option| positive(what, &option.value)).transpose()
    }

    pub fn exports(&self) -> Environment {
        let set = self.all(Role::Export).filter_map(|option| option.value.split_once('='));
        set.map(|(name, value)| (name.to_string(), value)).collect()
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
                .map(|set| (set.variable.clone(), set.value.clone()))
                .collect()
        };
        (0..self.programs.len()).map(of_program).collect()
    }

    /// The option's value, or else that of the variable which stands in for it.
    pub fn setting<'s>(&'s self, role: Role, call: &Call<'s>, variable: &str) -> Option<&'s Text> {
        self.last(role).map(|option| &option.value).or_else(|| call.environment.get(variable))
    }

    /// The value that each program has for an option.
    pub fn by_program(&self, role: Role) -> Vec<Option<&Text>> {
        let mut values = vec![None; self.programs.len()];
        self.all(role).for_each(|option| values[option.program] = Some(&option.value));
        values
    }

    /// Stops at what cannot be read, at an option that has no model, and at a missing program.
    pub fn ensure_launch(&self) -> Outcome<()> {
        if let Some(error) = &self.error {
            return Err(error.clone().into());
        }
        if let Some(option) = self.last(Role::NotModelled) {
            let name = option.name;
            return Err(not_modelled(format!("the option `{name}` is not modelled"), option));
        }
        if self.programs.iter().any(Vec::is_empty) {
            let missing = "a program is missing after the launcher's options";
            return Err(refused(missing, Place::default()));
        }
        Ok(())
    }
}

fn read_option<'a>(
    words: &'a [Word],
    position: usize,
    table: &[Row],
    style: Style,
    program: usize,
) -> Result<Given<'a>, WordError> {
    let word = &words[position];
    let bare = word.known().ok().and_then(|text| text.strip_prefix('-'));
    let whole = bare.filter(|bare| {
        bare.len() > 1 && table.iter().any(|row| row.0.split(' ').any(|name| name == *bare))
    });
    let (name, attached) =
        whole.map_or_else(|| name_and_value(word, style), |it| Ok((it, None)))?;
    let is_name = |known: &str| match style {
        Style::Mpiexec => known.eq_ignore_ascii_case(name),
        Style::Gnu => known == name,
    };
    let row = table.iter().find(|(names, ..)| names.split(' ').any(is_name));
    // Letters after a short flag are more flags, which may matter.
    let has_more_flags = attached.is_some() && !word.known_start().contains('=');
    let row = row.filter(|row| row.1 != Takes::Nothing || !has_more_flags);
    let &(_, takes, role) =
        row.ok_or_else(|| WordError::UnknownOption { word: word.clone(), position })?;

    let mut end = position + 1;
    let mut take_word = || {
        end += 1;
        let value = words.get(end - 1).map(|word| word.value.clone());
        value.ok_or_else(|| WordError::NoValue(word.clone()))
    };
    let (variable, value) = match takes {
        Takes::Nothing => Default::default(),
        Takes::Value => (String::new(), attached.map_or_else(take_word, Ok)?),
        Takes::Variable => {
            let first = attached.map_or_else(&mut take_word, Ok)?;
            match first.split_once('=') {
                Some((variable, value)) => (variable.to_string(), value),
                None => (first.known()?.to_owned(), take_word()?),
            }
        }
    };
    let (positions, words) = (position..end, &words[position..end]);
    Ok(Given { role, name, variable, value, program, positions, words })
}

fn name_and_value(word: &Word, style: Style) -> Result<(&str, Option<Text>), Unknown> {
    let start = word.known_start();
    let bare = start.trim_start_matches('-');
    let is_short = style == Style::Gnu && !start.starts_with("--");
    let parts = match bare.split_at_checked(1) {
        Some((letter, rest)) if is_short && !(rest.is_empty() && word.is_known()) => {
            Some((letter, rest.strip_prefix('=').unwrap_or(rest)))
        }
        _ => bare.split_once('='),
    };
    match parts {
        Some((name, rest)) => Ok((name, Some(word.slice(start.len() - rest.len()..word.len())))),
        None => word.known().map(|_| (bare, None)),
    }
}
