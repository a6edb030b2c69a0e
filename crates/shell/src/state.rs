//! Variables, functions and files, with what is unknown about them.

use std::collections::BTreeMap;
use std::rc::Rc;

use brush_parser::ast::FunctionDefinition;
use rankplan_model::source::{Environment, Span, Text, Word};
use rankplan_model::topology::Vendor;

use crate::changes::Changes;
use crate::folders::Folders;
use crate::limit::{BYTES_PER_STEP, steps_to_copy};
use crate::script::Script;
use crate::tools::cpu_info;

/// Each is looked for in every value.
const MAX_SEPARATORS: usize = 32;

/// Reads a file from disk, if it is there and is text.
pub type Disk<'a> = &'a dyn Fn(&str) -> Option<Text>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    /// One for a plain variable, and none after `unset`.
    pub items: Rc<Vec<Text>>,
    pub is_exported: bool,
    /// It has, or is worked out from, the default of a variable that the script never sets.
    pub has_default: bool,
    /// It is an array with keys. Its items are variables of their own, such as `name[key]`.
    pub is_associative: bool,
}

/// Variables as they were, to be put back.
pub type Saved = Vec<(String, Option<Variable>)>;

/// For each module by its name, the variables that loading it sets.
pub type ModuleVariables = BTreeMap<String, BTreeMap<String, String>>;

/// The text that commands stand in.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub script: Rc<Script>,
    /// It is not the script's own: it is another file's, or is assembled.
    pub is_foreign: bool,
    /// It was put together from words, for `eval` or `bash -c`.
    pub is_assembled: bool,
    pub is_csh: bool,
}

#[derive(Debug)]
pub struct Function {
    pub definition: FunctionDefinition,
    pub context: Context,
}

/// What the script has written, by resolved path.
pub type Files = BTreeMap<String, Rc<Text>>;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// A name that is missing may still be set outside the script.
    pub variables: BTreeMap<String, Variable>,
    pub functions: BTreeMap<String, Rc<Function>>,
    pub files: Rc<Files>,
    /// What its commands may have done to files, whether their contents are known or not.
    pub changes: Changes,
    pub folders: Folders,
    /// What the script never sets is unknown even where the script has a default for it.
    pub doubts_defaults: bool,
    /// Nothing if the script's own arguments are not known.
    pub arguments: Option<Vec<Text>>,
    /// What `module load` was given, in order.
    pub modules: Vec<String>,
    pub module_variables: Rc<ModuleVariables>,
    /// For each of those modules that is loaded, what its variables hide.
    pub hidden_by_modules: Rc<BTreeMap<String, Saved>>,
    pub module_step: ModuleStep,
    /// The commands that may have set variables and functions in a way that is not followed. Nothing
    /// stands for one that has no place in the script.
    pub unknown_setups: Rc<Vec<Option<Span>>>,
    /// `set -e`, and `set -o pipefail`.
    pub exits_on_error: bool,
    pub pipes_fail: bool,
    /// For `flux resource`.
    pub resources: Option<JobResources>,
    /// The GPUs that the script sees, for `nvidia-smi`.
    pub gpus: Option<(Vendor, usize)>,
    pub processors: Option<Processors>,
    pub container: Option<Rc<Container>>,
    /// The option that has removed the variables from outside, as `env -i` does.
    pub cleaned_by: Option<Rc<Word>>,
}

/// The container that a command runs in.
#[derive(Clone, Debug, Default)]
pub struct Container {
    /// A command's name, or an option of srun's.
    pub started_by: Word,
    /// Nothing unless the line names a file or an address.
    pub image: Option<Word>,
    /// The host's own programs are not in it.
    pub hides_host: bool,
}

/// How far the host's module system has followed the script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ModuleStep {
    #[default]
    Start,
    /// The module system's own number for its state.
    After(usize),
    Lost,
}

/// The CPUs of the host that runs the script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processors {
    /// Those that the script may use, for `nproc`.
    pub granted: usize,
    pub online: usize,
}

/// Of all nodes of the job together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobResources {
    pub nodes: usize,
    pub cores: usize,
    pub gpus: usize,
}

impl State {
    pub fn with_environment(mut self, environment: &Environment) -> Self {
        environment.iter().for_each(|(name, value)| self.export(name, value.clone()));
        self
    }

    /// The steps that a copy costs. Values are shared, and only names are copied.
    pub fn size(&self) -> usize {
        let names = self.variables.keys().chain(self.functions.keys()).chain(self.files.keys());
        let bytes: usize = names.chain(&self.modules).map(|name| 8 + name.len() / 4).sum();
        bytes / BYTES_PER_STEP + self.arguments.as_deref().map_or(0, steps_to_copy) / 4
    }

    pub fn set_items(&mut self, name: &str, items: Vec<Text>) {
        let variable = self.variables.entry(name.to_owned()).or_default();
        (variable.items, variable.has_default) = (Rc::new(items), false);
    }

    pub fn set(&mut self, name: &str, value: Text) {
        self.set_items(name, vec![value]);
    }

    pub fn export(&mut self, name: &str, value: Text) {
        let variable =
            Variable { items: Rc::new(vec![value]), is_exported: true, ..Variable::default() };
        self.variables.insert(name.to_owned(), variable);
    }

    pub fn save(&self, name: &str) -> (String, Option<Variable>) {
        (name.to_owned(), self.variables.get(name).cloned())
    }

    pub fn restore(&mut self, saved: Saved) {
        for (name, before) in saved.into_iter().rev() {
            self.variables.remove(&name);
            self.variables.extend(before.map(|variable| (name, variable)));
        }
    }

    /// The word separators.
    pub fn separators(&self) -> &str {
        let own = self.get("IFS").and_then(|value| value.known().ok());
        own.filter(|own| own.len() <= MAX_SEPARATORS).unwrap_or(" \t\n")
    }

    pub fn get(&self, name: &str) -> Option<&Text> {
        self.variables.get(name)?.items.first()
    }

    pub fn exported(&self) -> impl Iterator<Item = (&String, &Text)> {
        let exported = self.variables.iter().filter(|(_, variable)| variable.is_exported);
        exported.filter_map(|(name, variable)| Some((name, variable.items.first()?)))
    }

    pub fn environment(&self) -> Environment {
        self.exported().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// What another process inherits.
    pub fn for_child(&self) -> Self {
        let mut child = Self { functions: BTreeMap::new(), ..self.clone() };
        (child.exits_on_error, child.pipes_fail) = (false, false);
        child
            .variables
            .iter_mut()
            .filter(|(name, variable)| !variable.is_exported && *name != "PWD")
            .for_each(|(_, v)| v.items = Rc::default());
        child
    }

    pub fn clear_environment(&mut self, option: &Word) {
        let cleared = self.variables.iter_mut().filter(|(name, _)| *name != "PWD");
        cleared.for_each(|(_, variable)| *variable = Variable::default());
        self.cleaned_by = Some(Rc::new(option.clone()));
    }

    pub fn read_file(&self, path: &str, disk: Disk) -> Option<Text> {
        match self.folders.resolve(path).as_str() {
            "/dev/null" => Some(Text::default()),
            "/proc/cpuinfo" => Some(cpu_info(self.processors?.online)),
            path => self.files.get(path).map(|it| Text::clone(it)).or_else(|| disk(path)),
        }
    }

    pub fn has_written(&self, path: &str) -> bool {
        self.files.contains_key(&self.folders.resolve(path))
    }

    /// Returns the bytes that had to be copied, because another state holds them too.
    pub fn write_file(&mut self, path: &str, text: &Text, append: bool) -> usize {
        let is_shared = Rc::strong_count(&self.files) > 1;
        let names = if is_shared { self.files.keys().map(|path| 64 + path.len()).sum() } else { 0 };
        let file = Rc::make_mut(&mut self.files).entry(self.folders.resolve(path)).or_default();
        if !append {
            *file = Rc::default();
        }
        let content =
            if Rc::strong_count(file) > 1 { BYTES_PER_STEP * steps_to_copy([&**file]) } else { 0 };
        Rc::make_mut(file).push(text);
        names + content
    }

    /// Keeps what holds whichever of two ways the script went.
    pub fn merge(&mut self, other: Self) {
        let names: Vec<String> =
            self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            let sides = [self.variables.get(&name), other.variables.get(&name)];
            let [ours, theirs] = sides.map(|side| side.map(|it| (&it.items, it.is_exported)));
            if ours != theirs {
                let is_exported = sides.iter().flatten().any(|variable| variable.is_exported);
                let items = Rc::new(vec![Text::unknown(&format!("${name}"))]);
                self.variables.insert(name, Variable { items, is_exported, ..Variable::default() });
            }
        }
        for (path, theirs) in other.files.iter() {
            // A file that only one way writes is read only after that way, in a script that works.
            match self.files.get(path) {
                Some(ours) if ours == theirs => {}
                ours => {
                    let text = ours.map_or_else(|| theirs.clone(), |_| Text::unknown(path).into());
                    Rc::make_mut(&mut self.files).insert(path.clone(), text);
                }
            }
        }
        if self.module_step != other.module_step {
            self.module_step = ModuleStep::Lost;
        }
        other.unknown_setups.iter().for_each(|command| self.add_unknown_setup(command.clone()));
        self.exits_on_error &= other.exits_on_error;
        self.changes.merge(&other.changes);
        if self.folders != other.folders {
            self.folders.merge(&other.folders);
            self.set("PWD", self.folders.working());
        }
        self.functions.extend(other.functions);
    }
}
