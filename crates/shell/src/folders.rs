//! The working directory, and which file a path names.

use std::rc::Rc;

use rankplan_model::source::{SUBMIT_FOLDER, Text};

/// Unknown values that name the folder in which the script starts. A `cd` gives `PWD` another value.
const START: [&str; 5] = ["PWD", "SLURM_SUBMIT_DIR", "PBS_O_WORKDIR", "LS_SUBCWD", "SGE_O_WORKDIR"];
/// How an unknown value starts, which may be an absolute path.
const UNKNOWN: [char; 4] = ['$', '`', '~', '‹'];
const SOMEWHERE: &str = "$(cd)";
const MAX_PATH_BYTES: usize = 1024;
const MAX_PUSHED: usize = 32;

/// Each is absolute, or unknown, or relative to where the script starts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Folders {
    current: Rc<str>,
    previous: Option<Rc<str>>,
    pushed: Vec<Rc<str>>,
}

impl Folders {
    /// The one spelling of `path`, wherever the script is. No file on disk is in an unknown folder.
    pub fn resolve(&self, path: &str) -> String {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let is_start =
            first.starts_with('$') && START.contains(&first.trim_matches(['$', '{', '}']));
        let (base, path) = match path.strip_prefix(SUBMIT_FOLDER) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => ("", rest),
            _ if is_start => ("", rest),
            _ if path.starts_with('/') => ("/", path),
            _ if path.starts_with(UNKNOWN) => ("", path),
            _ => (&*self.current, path),
        };
        let mut names: Vec<&str> = Vec::new();
        for name in base.split('/').chain(path.split('/')) {
            match name {
                "" | "." => {}
                ".." if names.last().is_some_and(|it| *it != ".." && !it.starts_with(UNKNOWN)) => {
                    names.pop();
                }
                name => names.push(name),
            }
        }
        format!("{}{}", if base.starts_with('/') { "/" } else { "" }, names.join("/"))
    }

    /// [`Self::resolve`] for a path that is known, or starts in the folder in which the script does.
    pub fn locate(&self, path: &Text) -> Option<String> {
        let mut stretches = path.stretches();
        let starts_well = stretches.next()?.is_known || path.shown().starts_with('$');
        let resolved = self.resolve(path.shown());
        let is_plain = !resolved.contains(['$', '`', '‹', '*', '?', '[', '{', '\r'])
            && !resolved.starts_with('~');
        (starts_well && stretches.all(|it| it.is_known) && is_plain).then_some(resolved)
    }

    /// The working directory, resolved.
    pub fn current(&self) -> &str {
        &self.current
    }

    /// A path by which the script finds the file that is `resolved`.
    pub fn spell(&self, resolved: &str) -> String {
        match resolved.strip_prefix(&*self.current).and_then(|rest| rest.strip_prefix('/')) {
            _ if self.current.is_empty() => resolved.to_owned(),
            Some(rest) => rest.to_owned(),
            None if is_anchored(resolved) => resolved.to_owned(),
            None => format!("{SUBMIT_FOLDER}/{resolved}"),
        }
    }

    /// `cd`, `pushd` or `popd`.
    pub fn change(&mut self, command: &str, arguments: &[Text]) {
        let is_option = |word: &&Text| ["-L", "-P", "--"].contains(&word.shown());
        let target = match (command, arguments.iter().find(|word| !is_option(word))) {
            ("popd" | "pushd", None) => self.pushed.pop(),
            ("cd", Some(path)) if *path == "-" => self.previous.clone(),
            (_, Some(path)) if !path.is_known() && !path.shown().contains(UNKNOWN) => None,
            (_, Some(path)) if !path.shown().starts_with(['-', '+']) => {
                Some(self.resolve(path.shown()).into())
            }
            _ => None,
        };
        if command == "pushd" {
            self.pushed.drain(..self.pushed.len().saturating_sub(MAX_PUSHED));
            self.pushed.push(self.current.clone());
        }
        let target = target.filter(|it| it.len() <= MAX_PATH_BYTES).unwrap_or(SOMEWHERE.into());
        self.previous = Some(std::mem::replace(&mut self.current, target));
    }

    /// Keeps what holds whichever of two ways the script went.
    pub fn merge(&mut self, other: &Self) {
        if self.current != other.current {
            self.current = SOMEWHERE.into();
        }
        self.previous.take_if(|own| Some(&*own) != other.previous.as_ref());
        if self.pushed != other.pushed {
            self.pushed.clear();
        }
    }

    /// What `pwd` gives.
    pub fn working(&self) -> Text {
        let path = &*self.current;
        let own = if path.contains(UNKNOWN) { Text::unknown(path) } else { path.into() };
        match path {
            "" => Text::unknown("$PWD"),
            _ if is_anchored(path) => own,
            _ => Text::joined([&Text::unknown("$PWD"), &own], "/"),
        }
    }
}

fn is_anchored(path: &str) -> bool {
    path.starts_with('/') || path.starts_with(UNKNOWN)
}
