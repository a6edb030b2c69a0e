//! Asks Lmod or Environment Modules what a script's module commands set.
//!
//! The module system gets this host's variables and those of its own earlier answers. It gets none of
//! the script's, so the script chooses no code that runs.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use itertools::Itertools;
use rankplan_model::once::OncePer;
use rankplan_model::source::{Source, Text, Word};
use rankplan_model::system::{System, Variables};
use rankplan_shell::{Change, ModuleOutcome, ModuleRefusal, ModuleStep, ModuleSystem, State};

use super::module_command::ModuleCommand;
use super::search_path;

const PATIENCE: Duration = Duration::from_secs(15);
/// For each script.
const MAX_CALLS: usize = 100;
const MODULEPATH: &str = "MODULEPATH";
/// Lmod then speaks English, and writes no cache into the user's home.
const SETTINGS: [(&str, &str); 2] = [("LMOD_LANG", "en"), ("LMOD_SHORT_TIME", "86400")];
/// The module systems' notes to themselves start so.
const BOOKKEEPING: [&str; 4] = ["_ModuleTable", "__LMOD", "__MODULES", "_LMFILES_"];
/// What they say of a name that they cannot load.
const NO_SUCH_MODULE: [&str; 3] =
    ["module(s) are unknown", "cannot be loaded as requested", "Unable to locate a modulefile"];

pub struct Modules<'a> {
    system: &'a dyn System,
    program: PathBuf,
    /// The first is this host as it is.
    steps: RefCell<Vec<Rc<Step>>>,
    /// The step that follows a step and a call's arguments.
    next: OncePer<(usize, Vec<String>), usize>,
    calls: Cell<usize>,
    has_failed: Cell<bool>,
}

/// The module system after one call.
#[derive(Default)]
struct Step {
    variables: Variables,
    /// Those that the call sets, or unsets.
    changed: BTreeMap<String, Option<String>>,
    /// All that modules have defined so far.
    functions: Vec<String>,
    /// A modulefile has the shell run commands, which may set more.
    runs_commands: bool,
    /// What a call that failed said, on one line.
    complaint: Option<String>,
}

/// Why a call was not answered.
struct Unanswered;

impl<'a> Modules<'a> {
    pub fn find(system: &'a dyn System) -> Option<Self> {
        let named = ["LMOD_CMD", "MODULES_CMD"].into_iter().find_map(|name| system.variable(name));
        let older = || {
            system.variable("MODULESHOME").and_then(|_| system.find_program(Path::new("modulecmd")))
        };
        let program = named.map(PathBuf::from).or_else(older).filter(|path| path.is_absolute())?;
        let start = Step { variables: system.variables(), ..Step::default() };
        let (steps, next) = (RefCell::new(vec![Rc::new(start)]), OncePer::default());
        Some(Self {
            system,
            program,
            steps,
            next,
            calls: Cell::new(0),
            has_failed: Cell::new(false),
        })
    }

    pub fn begin_script(&self) {
        self.calls.set(0);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }

    pub fn defines_function(&self, name: &str, state: &State) -> bool {
        number_of(state).is_some_and(|it| self.step(it).functions.iter().any(|own| own == name))
    }

    fn step(&self, number: usize) -> Rc<Step> {
        Rc::clone(&self.steps.borrow()[number])
    }

    fn ask(&self, number: usize, call: &[String]) -> Result<usize, Unanswered> {
        self.next.get(&(number, call.to_vec()), || {
            if self.has_failed() || self.calls.replace(self.calls.get() + 1) >= MAX_CALLS {
                return Err(Unanswered);
            }
            let step = self.call(&self.step(number), call);
            self.has_failed.set(step.is_none());
            let mut steps = self.steps.borrow_mut();
            steps.push(Rc::new(step.ok_or(Unanswered)?));
            Ok(steps.len() - 1)
        })
    }

    fn call(&self, before: &Step, call: &[String]) -> Option<Step> {
        let mut variables = before.variables.clone();
        variables.extend(SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let arguments = ["bash"].into_iter().chain(call.iter().map(String::as_str)).collect_vec();
        let output = self.system.run_with(&variables, &self.program, &arguments, PATIENCE).ok()?;
        // The answer is shell text, which is followed like any other and is not run.
        let is_failure = |line: &str| ["false", "test 0 = 1"].contains(&line.trim_end_matches(';'));
        let complaint = output.stderr.split_whitespace().join(" ");
        let is_refused = output.stdout.lines().any(is_failure)
            || NO_SUCH_MODULE.iter().any(|phrase| complaint.contains(phrase));
        (output.succeeded || is_refused).then_some(())?;
        let text = Source::private("the module system's answer".into(), output.stdout).whole();
        let parsed = rankplan_shell::parse(text.into()).ok().filter(|it| it.fault.is_none())?;
        let may_set =
            |words: &[Word]| !["alias", "unalias", "complete"].contains(&words[0].shown());
        let trace = rankplan_shell::follow(&parsed, State::default(), &|_| None, &may_set);

        let (mut changed, mut variables) = (BTreeMap::new(), before.variables.clone());
        for name in trace.last_state.variables.keys() {
            let value = trace.last_state.get(name).map(|value| value.shown().to_owned());
            match &value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
            if !BOOKKEEPING.iter().any(|start| name.starts_with(start)) {
                changed.insert(name.clone(), value);
            }
        }
        let functions = before.functions.iter().chain(trace.last_state.functions.keys());
        Some(Step {
            variables,
            changed,
            functions: functions.unique().cloned().collect(),
            runs_commands: !trace.invocations.is_empty() || !trace.unread.is_empty(),
            complaint: is_refused.then_some(complaint),
        })
    }

    /// Whether a folder that the script adds to MODULEPATH may have one of `names`. Such a modulefile
    /// may be the script's own code.
    fn may_be_own(&self, names: &[String], step: &Step, state: &State) -> bool {
        let usual = step.variables.get(MODULEPATH).map_or("", String::as_str);
        let folders = state.get(MODULEPATH).into_iter().flat_map(search_path::entries);
        let mut own = folders.filter(|folder| {
            let is_inherited = folder.shown().trim_matches(['$', '{', '}']) == MODULEPATH;
            !folder.is_empty() && !is_inherited && !usual.split(':').any(|it| *folder == it)
        });
        own.any(|folder| {
            let path = state.folders.locate(&folder);
            let path = path.filter(|path| state.changes.since_written(path) < Some(Change::Build));
            let listed = path.and_then(|path| self.system.list_folder(&Path::new(".").join(path)));
            listed.is_none_or(|listed| {
                let is_asked = |file: &str| {
                    let file = file.trim_end_matches(".lua");
                    names.iter().any(|name| name.split(['/', '@']).next() == Some(file))
                };
                listed.iter().any(|file| file.starts_with(".modulerc") || is_asked(file))
            })
        })
    }
}

fn number_of(state: &State) -> Option<usize> {
    match state.module_step {
        ModuleStep::Start => Some(0),
        ModuleStep::After(number) => Some(number),
        ModuleStep::Lost => None,
    }
}

impl ModuleSystem for Modules<'_> {
    fn follow(&self, words: &[Word], state: &mut State) -> ModuleOutcome {
        let (calls, mut number, before_all) = match (ModuleCommand::of(words), number_of(state)) {
            (ModuleCommand::OnlyAsks, _) => return ModuleOutcome::OnlyAsks,
            (ModuleCommand::Call(call), Some(number)) => (vec![call], number, None),
            (ModuleCommand::AllOrNothing(calls), Some(number)) => {
                (calls, number, Some(state.clone()))
            }
            (ModuleCommand::Uses(folders), Some(_)) => {
                let inherited = Text::unknown("$MODULEPATH");
                let old = state.get(MODULEPATH).unwrap_or(&inherited);
                let folders = folders.iter().map(|&position| &words[position].value);
                state.export(MODULEPATH, Text::joined(folders.chain([old]), ":"));
                return ModuleOutcome::Done;
            }
            _ => return ModuleOutcome::Unknown,
        };
        for call in calls {
            let before = self.step(number);
            let next = (!self.may_be_own(&call, &before, state)).then(|| self.ask(number, &call));
            let Some(Ok(next)) = next else { return ModuleOutcome::Unknown };
            let step = self.step(next);
            for (name, new) in &step.changed {
                let old = before.variables.get(name).map(String::as_str);
                search_path::apply(name, old, new.as_deref(), state);
            }
            (number, state.module_step) = (next, ModuleStep::After(next));
            if step.runs_commands {
                state.add_unknown_setup(None);
            }
            // With no default collection these fail, and that harms nobody.
            let is_harmless = ["reset", "restore", "r"].contains(&call[call.len() - 1].as_str());
            if let Some(complaint) = step.complaint.as_ref().filter(|_| !is_harmless) {
                if let Some(before) = before_all {
                    *state = before;
                }
                return ModuleOutcome::Refused(refusal(complaint, words));
            }
        }
        ModuleOutcome::Done
    }
}

fn refusal(complaint: &str, words: &[Word]) -> ModuleRefusal {
    let is_named = |word: &Word| {
        complaint.contains(&format!("\"{word}\"")) || complaint.contains(&format!("'{word}'"))
    };
    let named = words.iter().positions(is_named).collect_vec();
    match NO_SUCH_MODULE.iter().any(|phrase| complaint.contains(phrase)) && !named.is_empty() {
        true => ModuleRefusal::Unknown(named),
        false => ModuleRefusal::Other,
    }
}
