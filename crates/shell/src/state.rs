//! Variables, functions and files, with what is unknown about them.

use std::collections::BTreeMap;
use std::rc::Rc;

use brush_parser::ast::FunctionDefinition;

use super::Disk;
use super::limit::BYTES_PER_STEP;

type Environment = BTreeMap<String, String>;

/// Text, of which a part may be unknown. That part stands as the script wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub text: String,
    /// The first thing in it that is unknown, such as `$NP` or `$(date)`.
    pub unknown: Option<Rc<str>>,
}

impl Text {
    pub fn unknown(source: &str) -> Self {
        let source: String = source.chars().take(60).collect();
        Self { unknown: Some(source.as_str().into()), text: source }
    }

    pub fn known(&self) -> Option<&str> {
        self.unknown.is_none().then_some(&self.text)
    }

    pub fn push(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.unknown = self.unknown.take().or_else(|| other.unknown.clone());
    }

    pub fn joined(parts: &[Self]) -> Self {
        let mut whole = Self::default();
        for (position, part) in parts.iter().enumerate() {
            whole.text.extend((position > 0).then_some(' '));
            whole.push(part);
        }
        whole
    }

    /// The steps that a copy of `texts` costs.
    pub fn size_of(texts: &[Self]) -> usize {
        texts.iter().map(|text| 1 + text.text.len() / BYTES_PER_STEP).sum()
    }

    /// Applies `change` if all is known.
    pub fn map(self, change: impl FnOnce(&str) -> String) -> Self {
        self.known().map(change).map_or(self, Self::from)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self { text, unknown: None }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    /// One for a plain variable, and none after `unset`.
    pub items: Rc<Vec<Text>>,
    pub is_exported: bool,
}

#[derive(Debug)]
pub struct Function {
    pub definition: FunctionDefinition,
    /// It was defined in `eval` or in another file.
    pub is_foreign: bool,
}

/// What the script has written, by path.
pub type Files = BTreeMap<String, Rc<Text>>;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// A name that is missing may still be set outside the script.
    pub variables: BTreeMap<String, Variable>,
    pub functions: BTreeMap<String, Rc<Function>>,
    pub files: Rc<Files>,
    /// Nothing if the script's own arguments are not known.
    pub arguments: Option<Vec<Text>>,
    /// What `module load` was given, in order.
    pub modules: Vec<String>,
    /// The CPUs of the host that runs the script, for `nproc`.
    pub processors: Option<usize>,
}

impl State {
    pub fn with_environment(mut self, environment: &Environment) -> Self {
        environment.iter().for_each(|(name, value)| self.export(name, value.as_str().into()));
        self
    }

    /// The steps that a copy costs. Values are shared, and only names are copied.
    pub fn size(&self) -> usize {
        let names = self.variables.keys().chain(self.functions.keys()).chain(self.files.keys());
        let bytes: usize = names.chain(&self.modules).map(|name| 8 + name.len() / 4).sum();
        bytes / BYTES_PER_STEP + self.arguments.as_deref().map_or(0, Text::size_of) / 4
    }

    pub fn set_items(&mut self, name: &str, items: Vec<Text>) {
        self.variables.entry(name.to_owned()).or_default().items = Rc::new(items);
    }

    pub fn set(&mut self, name: &str, value: Text) {
        self.set_items(name, vec![value]);
    }

    pub fn export(&mut self, name: &str, value: Text) {
        self.variables
            .insert(name.to_owned(), Variable { items: Rc::new(vec![value]), is_exported: true });
    }

    pub fn get(&self, name: &str) -> Option<&Text> {
        self.variables.get(name)?.items.first()
    }

    pub fn exported(&self) -> impl Iterator<Item = (&String, &Text)> {
        let exported = self.variables.iter().filter(|(_, variable)| variable.is_exported);
        exported.filter_map(|(name, variable)| Some((name, variable.items.first()?)))
    }

    /// The exported variables whose values are known.
    pub fn environment(&self) -> Environment {
        self.exported()
            .filter_map(|(name, value)| Some((name.clone(), value.known()?.to_owned())))
            .collect()
    }

    /// What another process inherits.
    pub fn for_child(&self) -> Self {
        let mut child = Self { functions: BTreeMap::new(), ..self.clone() };
        child
            .variables
            .values_mut()
            .filter(|variable| !variable.is_exported)
            .for_each(|v| v.items = Rc::default());
        child
    }

    pub fn read_file(&self, path: &str, disk: Disk) -> Option<String> {
        match self.files.get(plain(path)) {
            Some(written) => written.known().map(str::to_owned),
            None => disk(path),
        }
    }

    /// Returns the bytes that had to be copied, because another state holds them too.
    pub fn write_file(&mut self, path: &str, text: &Text, append: bool) -> usize {
        let is_shared = Rc::strong_count(&self.files) > 1;
        let names = if is_shared { self.files.keys().map(|path| 64 + path.len()).sum() } else { 0 };
        let file = Rc::make_mut(&mut self.files).entry(plain(path).to_owned()).or_default();
        if !append {
            *file = Rc::default();
        }
        let content = if Rc::strong_count(file) > 1 { file.text.len() } else { 0 };
        Rc::make_mut(file).push(text);
        names + content
    }

    /// Keeps what holds whichever of two ways the script went.
    pub fn merge(&mut self, other: Self) {
        let names: Vec<String> =
            self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            let sides = [self.variables.get(&name), other.variables.get(&name)];
            if sides[0] != sides[1] {
                let is_exported = sides.iter().flatten().any(|variable| variable.is_exported);
                let items = Rc::new(vec![Text::unknown(&format!("${name}"))]);
                self.variables.insert(name, Variable { items, is_exported });
            }
        }
        for (path, theirs) in other.files.iter() {
            // A file that only one way writes is read only after that way, in a script that works.
            match self.files.get(path) {
                Some(ours) if ours == theirs => {}
                Some(_) => _ = self.write_file(path, &Text::unknown(path), false),
                None => _ = Rc::make_mut(&mut self.files).insert(path.clone(), theirs.clone()),
            }
        }
        self.functions.extend(other.functions);
    }
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./")
}
