//! What a batch header asks for, beside the plan's nodes.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use rankplan_model::quoting::quote;
use rankplan_model::units::{Mebibytes, TimeLimit};

#[derive(Clone, Debug, Default)]
pub struct BatchRequest {
    pub job_name: Option<DirectiveText>,
    pub account: Option<DirectiveText>,
    /// Several are parted by commas.
    pub partition: Option<DirectiveText>,
    pub time: Option<TimeLimit>,
    /// For each of the plan's machines, or empty.
    pub memory: Vec<Memory>,
    pub qos: Option<DirectiveText>,
    /// How to get the planned kind of node in a partition that has others.
    pub selection: Option<Selection>,
    /// The threads of each core, if the job needs more than it would be given.
    pub threads_per_core: Option<u32>,
    /// The site gives a node's GPUs with the node, and may have no resource for them.
    pub has_gpus_unasked: bool,
    /// The site's `gpu-directive`.
    pub gpu_directive: Option<String>,
    /// The long options, without hyphens, that the site does not want in a header.
    pub unwanted: Vec<String>,
    /// The names of the job's launcher and of the site's, which tell what kind of cluster it is.
    pub launchers: Vec<String>,
    /// Further options, as they are written. Each displaces an earlier one for the same thing.
    pub further: Vec<DirectiveText>,
}

#[derive(Clone, Debug)]
pub enum Selection {
    Feature(DirectiveText),
    /// A host list.
    Without(String),
}

/// One option of a header, in the spelling that its writer uses.
#[derive(Clone, Debug)]
pub enum Directive {
    Account(DirectiveText),
    Partition(DirectiveText),
    Qos(DirectiveText),
    Time(TimeLimit),
    Other(DirectiveText),
}

impl BatchRequest {
    /// It displaces what was there for the same thing.
    pub fn add(&mut self, directive: Directive) {
        match directive {
            Directive::Account(name) => self.account = Some(name),
            Directive::Partition(name) => self.partition = Some(name),
            Directive::Qos(name) => self.qos = Some(name),
            Directive::Time(limit) => self.time = Some(limit),
            Directive::Other(option) => self.further.push(option),
        }
    }

    /// Those of the job's name, account and partition that are given, each after its option.
    pub(crate) fn labels(&self, options: [&str; 3]) -> Vec<String> {
        let each = options.into_iter().zip([&self.job_name, &self.account, &self.partition]);
        each.filter_map(|(option, text)| Some(format!("{option}{}", text.as_ref()?))).collect()
    }

    /// `own`, and then the further options.
    pub(crate) fn with_further(&self, own: Vec<String>) -> Vec<String> {
        let all = own.into_iter().chain(self.further.iter().map(|option| option.0.clone()));
        let mut last = all.rev().unique_by(|option| subject_of(option).to_owned()).collect_vec();
        last.reverse();
        last
    }

    pub(crate) fn minutes(&self) -> Option<u64> {
        match self.time? {
            TimeLimit::Minutes(minutes) => Some(minutes),
            TimeLimit::Unlimited => None,
        }
    }
}

/// `--qos` of `--qos=long`, `-q` of `-q debug`, and `-l place` of `-l place=scatter`.
fn subject_of(option: &str) -> &str {
    let ends = |c| c == '=' || c == ' ' && !option.starts_with("-l ");
    option.split(ends).next().unwrap_or(option)
}

/// What to ask of each node of one kind. A request is also a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Exactly(Mebibytes),
    /// Only part of the need is known. With the site's figure for all, else that part if the user
    /// gave a figure.
    All(Option<Mebibytes>),
}

impl Memory {
    pub(crate) fn size(self) -> Option<Mebibytes> {
        match self {
            Self::Exactly(size) => Some(size),
            Self::All(size) => size,
        }
    }
}

/// Text that a scheduler reads as one value.
#[derive(Clone, Debug)]
pub struct DirectiveText(String);

#[derive(Clone, Debug, thiserror::Error)]
pub enum BadDirective {
    #[error("`{}` cannot stand in a batch header: leave out quotes, backslashes and line breaks", .0.escape_debug())]
    Unsafe(String),
    #[error(
        "the directive `{0}` is no option; write one as the scheduler takes it, hyphens and all"
    )]
    NoOption(String),
    #[error("the directive `{0}` needs a value")]
    NoValue(String),
    #[error("the directive `{0}` has a value that its option does not take")]
    WrongValue(String),
}

impl FromStr for DirectiveText {
    type Err = BadDirective;

    fn from_str(text: &str) -> Result<Self, BadDirective> {
        if text.is_empty() || text.chars().any(|c| c.is_control() || "\"'\\".contains(c)) {
            return Err(BadDirective::Unsafe(text.to_owned()));
        }
        Ok(Self(text.to_owned()))
    }
}

impl DirectiveText {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Each option with its value, which runs up to the next word that starts with a hyphen.
    pub(crate) fn options(&self) -> Result<Vec<String>, BadDirective> {
        let words = self.0.split_whitespace().collect_vec();
        let options = words.chunk_by(|_, next| !next.starts_with('-'));
        let options = options.map(|words| words.join(" ")).collect_vec();
        let is_named = |option: &String| {
            let name = option.strip_prefix("--").or(option.strip_prefix('-'));
            name.is_some_and(|name| name.starts_with(char::is_alphanumeric))
        };
        match !options.is_empty() && options.iter().all(is_named) {
            true => Ok(options),
            false => Err(BadDirective::NoOption(self.0.clone())),
        }
    }
}

impl fmt::Display for DirectiveText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote(&self.0))
    }
}
