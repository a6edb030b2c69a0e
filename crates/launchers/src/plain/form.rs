//! One way to say a plan, with its numbers marked so that a variable can stand for them.

use std::fmt;

use itertools::Itertools;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Form {
    /// How many ranks there are, and on which nodes. A job's header may say that already.
    pub counts: Vec<Setting>,
    /// Each rank's CPUs.
    pub binding: Vec<Setting>,
    /// For the launcher's environment.
    pub variables: Vec<Setting>,
}

/// An option or a variable, with its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: &'static str,
    /// Empty for an option that takes none.
    pub value: Vec<Part>,
    /// `name=value` is one word.
    pub is_joined: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Text(String),
    Number(Number),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub of: Quantity,
    pub value: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    Nodes,
    Ranks,
    RanksPerNode,
    CoresPerRank,
    /// Hardware threads. Where that is the number of cores, it is marked as those.
    CpusPerRank,
}

impl Form {
    pub fn new(counts: &[Setting], binding: impl IntoIterator<Item = Setting>) -> Self {
        Self { counts: counts.into(), binding: Vec::from_iter(binding), variables: Vec::new() }
    }

    /// The counts, and then the binding.
    pub fn options(&self) -> impl Iterator<Item = &Setting> {
        self.counts.iter().chain(&self.binding)
    }
}

impl Setting {
    /// `--name=value`, or a variable.
    pub fn joined(name: &'static str, value: impl Into<Part>) -> Self {
        Self { name, value: vec![value.into()], is_joined: true }
    }

    /// `--name value`.
    pub fn spaced(name: &'static str, value: impl Into<Part>) -> Self {
        Self { name, value: vec![value.into()], is_joined: false }
    }

    pub fn flag(name: &'static str) -> Self {
        Self { name, value: Vec::new(), is_joined: false }
    }

    /// With more at the end of its value.
    pub fn and(mut self, part: impl Into<Part>) -> Self {
        self.value.push(part.into());
        self
    }

    pub fn has(&self, quantity: Quantity) -> bool {
        self.value.iter().any(|part| matches!(part, Part::Number(it) if it.of == quantity))
    }

    pub fn grows_with_nodes(&self) -> bool {
        self.has(Quantity::Nodes) || self.has(Quantity::Ranks)
    }

    /// `spell` gives the text for each number, which may be a variable's name.
    pub fn value_with(&self, spell: impl Fn(Number) -> String) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Number(number) => spell(*number),
        };
        self.value.iter().map(text).collect()
    }

    /// Its one or two words, with the numbers spelt likewise.
    pub fn words_with(&self, spell: impl Fn(Number) -> String) -> Vec<String> {
        match self.value_with(spell) {
            _ if self.value.is_empty() => vec![self.name.into()],
            value if self.is_joined => vec![format!("{}={value}", self.name)],
            value => vec![self.name.into(), value],
        }
    }

    pub fn words(&self) -> Vec<String> {
        self.words_with(|number| number.value.to_string())
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.words().iter().format(" "))
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Number> for Part {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}
