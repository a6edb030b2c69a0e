//! The paths that earlier commands named, and the programs that may have written anywhere.

use std::rc::Rc;

use glob::Pattern;
use itertools::Itertools;
use rankplan_model::source::Span;

/// Each is compared with every path that is asked about. Past this, anything may have changed.
const MAX_ENTRIES: usize = 512;
const MAX_PATH_BYTES: usize = 1024;
/// Matching takes time that grows with the power of this.
const MAX_WILDCARDS: usize = 4;

/// What a command may have done to a file, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    /// A command sets its permissions.
    Mode,
    /// A program that is known to leave its inputs alone may have created it.
    Output,
    /// A launched program may have created or rewritten it.
    Launch,
    /// So may a program that the script runs by itself, which may be one that builds.
    Program,
    /// A tool that builds, installs or unpacks may have.
    Build,
    /// A command names it as something to create, change or remove.
    Named,
    /// The script wrote all of it.
    Written,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Anywhere,
    /// A resolved path, in which `*` stands for any text.
    Path(String),
    /// The same, with all that is below it.
    Tree(String),
}

#[derive(Clone, Debug)]
struct Entry {
    scope: Scope,
    change: Change,
    command: Option<Span>,
}

/// In the order of the commands.
#[derive(Clone, Debug, Default)]
pub struct Changes(Rc<Vec<Rc<Entry>>>);

impl Changes {
    /// What may have happened to the file or folder at the `resolved` path, the latest first. Each
    /// comes with the script's command that did it.
    pub fn to<'a>(&'a self, resolved: &'a str) -> impl Iterator<Item = (Change, Option<&'a Span>)> {
        let entries = self.0.iter().rev();
        entries.filter_map(|entry| Some((entry.effect_on(resolved)?, entry.command.as_ref())))
    }

    /// The most that may have happened to a file since the script last wrote all of it.
    pub fn since_written(&self, resolved: &str) -> Option<Change> {
        self.to(resolved).map(|(change, _)| change).take_while(|&it| it != Change::Written).max()
    }

    /// The names that may be new in a folder. Nothing if its names cannot be told.
    pub fn new_names(&self, folder: &str) -> Option<Vec<String>> {
        let mut names = Vec::new();
        for Entry { scope, change, .. } in self.0.iter().map(Rc::as_ref) {
            let (path, is_tree) = match scope {
                _ if *change == Change::Mode => continue,
                Scope::Anywhere if *change == Change::Output => continue,
                Scope::Anywhere => return None,
                Scope::Path(path) => (path, false),
                Scope::Tree(path) => (path, true),
            };
            match below(folder, path).map(|rest| rest.split_once('/').ok_or(rest)) {
                // It may be one that is removed.
                Some(Err(_)) if is_tree => return None,
                Some(Ok((name, _)) | Err(name)) => names.push(name.to_owned()),
                None if is_tree && ancestors(folder).any(|it| matches(path, it)) => return None,
                None => {}
            }
        }
        Some(names.into_iter().filter(|name| !name.contains('*')).unique().collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// For a log that the scheduler opens. `pattern` is resolved, and may have wildcards.
    pub fn note_log(&mut self, pattern: String) {
        self.add(Scope::Path(pattern), Change::Output, None);
    }

    pub(crate) fn note_written(&mut self, resolved: String, is_whole: bool, command: Option<Span>) {
        let change = if is_whole { Change::Written } else { Change::Named };
        self.add(Scope::Path(resolved), change, command);
    }

    pub(super) fn add(&mut self, scope: Scope, change: Change, command: Option<Span>) {
        let is_too_long =
            |path: &str| path.len() > MAX_PATH_BYTES || path.matches('*').count() > MAX_WILDCARDS;
        self.push(Rc::new(match &scope {
            Scope::Path(path) | Scope::Tree(path) if is_too_long(path) => Entry::anything(),
            _ => Entry { scope, change, command },
        }));
    }

    fn push(&mut self, entry: Rc<Entry>) {
        let entry = if self.len() < MAX_ENTRIES { entry } else { Rc::new(Entry::anything()) };
        if self.0.last().is_some_and(|last| last.is_like(&entry)) {
            return;
        }
        let entries = Rc::make_mut(&mut self.0);
        entries.retain(|own| !own.is_like(&entry));
        entries.push(entry);
    }

    /// Adds what happened on another way through the script.
    pub(crate) fn merge(&mut self, other: &Self) {
        let shared = self.0.iter().zip(&*other.0).take_while(|(a, b)| Rc::ptr_eq(a, b)).count();
        other.0[shared..].iter().for_each(|entry| self.push(Rc::clone(entry)));
    }
}

impl Entry {
    fn anything() -> Self {
        Self { scope: Scope::Anywhere, change: Change::Named, command: None }
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.change, &self.scope) == (other.change, &other.scope)
            && (self.scope != Scope::Anywhere || self.command == other.command)
    }

    fn effect_on(&self, asked: &str) -> Option<Change> {
        let (path, is_tree) = match &self.scope {
            Scope::Anywhere => return Some(self.change),
            Scope::Path(path) if path == asked => return Some(self.change),
            Scope::Path(path) => (path, false),
            Scope::Tree(path) => (path, true),
        };
        let covered = ancestors(asked).take(if is_tree { usize::MAX } else { 1 });
        if start_of(path) == start_of(asked) {
            // A folder is there if anything in it is.
            let holds = covered.clone().any(|it| matches(path, it))
                || ancestors(path).any(|it| matches(it, asked));
            return holds.then_some(self.change.min(Change::Named));
        }
        // Paths that start at different places may still name one file.
        let holds = covered.into_iter().any(|it| matches(base_name(path), base_name(it)))
            || path.split('/').any(|name| name == base_name(asked));
        holds.then_some(self.change.min(Change::Program))
    }
}

/// The root, an unknown folder, or nothing for the folder in which the script starts.
fn start_of(path: &str) -> &str {
    match path.chars().next() {
        Some('/') => "/",
        Some('$' | '`' | '~' | '‹') => path.split('/').next().unwrap_or(path),
        _ => "",
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` itself first.
fn ancestors(path: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
        .filter(|path| !path.is_empty())
}

/// The rest of a `path` that is inside `folder`.
fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match folder {
        "" => Some(path).filter(|path| start_of(path).is_empty() && !path.starts_with("..")),
        _ => path.strip_prefix(folder)?.strip_prefix('/'),
    }
}

fn matches(pattern: &str, path: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
    pattern == path
        || pattern.contains(['*', '?', '['])
            && Pattern::new(pattern).is_ok_and(|it| it.matches_with(path, options))
}
