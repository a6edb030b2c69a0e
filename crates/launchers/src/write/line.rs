//! How to call a launcher, up to the program.

use std::mem::take;
use std::path::Path;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;

use super::attachment::Attachment;
use super::copy_files::CopyFiles;
use super::properties::Properties;
use crate::plain::{Form, Setting};

/// Linux limits one argument or variable to 128 KiB.
pub const MAX_WORD: usize = 120_000;

pub struct LaunchLine {
    pub launcher: &'static Properties,
    /// Holds the world rank. Those of other launchers may be set too, and wrong.
    pub rank_variable: &'static str,
    pub unset: Vec<&'static str>,
    /// A sentence for the reader of a script.
    pub why_unset: &'static str,
    pub variables: Vec<(&'static str, Argument)>,
    /// The executable first.
    pub arguments: Vec<Argument>,
    pub attachment: Option<Box<dyn Attachment>>,
    /// For a line that starts one of several copies, and has no attachment.
    pub copy_files: CopyFiles,
    /// Launches at the same time race for one folder, unless this variable gives each its own.
    /// The launcher makes and removes that folder, but would not remove a new parent of it.
    pub session_variable: Option<&'static str>,
    /// The launcher leaves the ranks unbound or too wide, and each must bind itself.
    pub ranks_bind_themselves: bool,
    /// An MPI that learns the binding only from this launcher does not learn it from this line.
    pub hides_binding: bool,
    /// No rank can get CPUs outside its job's, even where no cgroup confines it.
    pub keeps_to_grant: bool,
    /// The tasks that a scheduler must announce for each node, if the launcher starts no more.
    pub slots_needed: Option<u32>,
    /// It says the plan in the launcher's usual options, with no list of CPUs.
    pub is_plain: bool,
    /// The launcher shows each rank its own GPUs, so nothing else has to.
    pub binds_gpus: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Text(String),
    /// The attachment's path, between two texts.
    Path(String, &'static str),
}

impl LaunchLine {
    pub(crate) fn new(
        launcher: &'static Properties,
        executable: Option<&Path>,
        rank_variable: &'static str,
    ) -> Self {
        let executable = executable.unwrap_or(Path::new(launcher.command));
        Self {
            launcher,
            rank_variable,
            unset: Vec::new(),
            why_unset: "",
            variables: Vec::new(),
            arguments: vec![Argument::Text(executable.display().to_string())],
            attachment: None,
            copy_files: CopyFiles::None,
            session_variable: None,
            ranks_bind_themselves: false,
            hides_binding: false,
            keeps_to_grant: false,
            slots_needed: None,
            is_plain: false,
            binds_gpus: false,
        }
    }

    /// Makes variables reach every rank.
    pub fn forward<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        if let Some(option) = self.launcher.export_option {
            names.into_iter().for_each(|name| self.push_option(option, name));
        }
    }

    /// Makes the line the program of `command`, which is not to see its variables.
    pub fn run_under(&mut self, command: Vec<String>) {
        let (own, variables) = (take(&mut self.arguments), take(&mut self.variables));
        self.push(command);
        for (name, value) in variables {
            self.push(["env"]);
            self.arguments.push(value.after(&format!("{name}=")));
        }
        self.arguments.extend(own);
    }

    /// Whether the launcher reads a file of host names.
    pub fn needs_host_names(&self) -> bool {
        self.attachment.as_ref().is_some_and(|file| file.needs_host_names())
    }

    /// The arguments, where the attachment is at `path`.
    pub fn words(&self, path: &str) -> impl Iterator<Item = String> {
        self.arguments.iter().map(move |argument| argument.with_path(path))
    }

    /// The variables, where the attachment is at `path`.
    pub fn environment(&self, path: &str) -> impl Iterator<Item = (&'static str, String)> {
        self.variables.iter().map(move |(name, value)| (*name, value.with_path(path)))
    }

    /// Stands for the attachment's path where the line is only shown.
    pub fn placeholder(&self) -> String {
        self.attachment.as_ref().map(|file| file.name().to_uppercase()).unwrap_or_default()
    }

    /// Whether Linux takes each of its words and variables.
    pub(crate) fn fits(&self) -> bool {
        let values = self.environment("").map(|(_, value)| value);
        self.words("").chain(values).all(|word| word.len() <= MAX_WORD)
    }

    pub(crate) fn push_form(&mut self, form: &Form) {
        self.push(form.options().flat_map(Setting::words));
        for variable in &form.variables {
            self.set(variable.name, variable.value_with(|number| number.value.to_string()));
        }
    }

    pub(crate) fn push(&mut self, words: impl IntoIterator<Item = impl ToString>) {
        self.arguments.extend(words.into_iter().map(|word| Argument::Text(word.to_string())));
    }

    pub(crate) fn push_option(&mut self, option: &str, value: impl ToString) {
        self.push([option.to_owned(), value.to_string()]);
    }

    /// An option whose value is the attachment's path.
    pub(crate) fn push_path(&mut self, option: &str) {
        self.push([option]);
        self.arguments.push(Argument::PATH);
    }

    /// The path of a copy's file of hosts, which the line then needs.
    pub(crate) fn hosts_of_copy(&mut self) -> Argument {
        self.copy_files = CopyFiles::Hosts;
        Argument::Path(String::new(), CopyFiles::HOSTS)
    }

    pub(crate) fn attach(&mut self, file: impl Attachment + 'static) {
        self.attachment = Some(Box::new(file));
    }

    pub(crate) fn set(&mut self, variable: &'static str, value: impl ToString) {
        self.variables.push((variable, Argument::Text(value.to_string())));
    }
}

impl Argument {
    /// The attachment's path alone.
    pub(crate) const PATH: Self = Self::Path(String::new(), "");

    fn after(self, prefix: &str) -> Self {
        match self {
            Self::Text(text) => Self::Text(format!("{prefix}{text}")),
            Self::Path(before, after) => Self::Path(format!("{prefix}{before}"), after),
        }
    }

    pub fn with_path(&self, path: &str) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Path(before, after) => format!("{before}{path}{after}"),
        }
    }
}

/// One hexadecimal number of any width. hwloc's form has commas, which launchers take to part ranks.
pub fn hex_mask(cpus: &CpuSet) -> String {
    let mut digits = vec![0; cpus.last().map_or(1, |cpu| cpu.0 as usize / 4 + 1)];
    cpus.iter().for_each(|cpu| digits[cpu.0 as usize / 4] |= 1 << (cpu.0 % 4));
    format!("0x{:x}", digits.iter().rev().format(""))
}
