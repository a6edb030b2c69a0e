//! `module` and `ml`.

use std::rc::Rc;

use rankplan_model::source::{Text, Word};

use crate::host::ModuleOutcome;
use crate::interpreter::{Shell, Status};
use crate::state::ModuleStep;
use crate::trace::Needed;

impl Shell<'_> {
    pub(crate) fn module(&mut self, name: &str, operands: &[Text]) {
        let words: Vec<&str> = operands.iter().map(|word| word.shown()).collect();
        let known = self.state.modules.len() + self.state.module_variables.len();
        if !self.spend(known * words.len() / 64) {
            return;
        }
        match words.as_slice() {
            ["purge" | "reset" | "restore", ..] => self.unload(|_| true),
            ["unload" | "rm", names @ ..] => {
                self.unload(|module| names.iter().any(|name| module.starts_with(name)))
            }
            ["swap" | "switch", old @ .., new] => {
                self.unload(|module| old.iter().any(|name| is_version_of(module, name)));
                self.load(new);
            }
            ["load" | "add", names @ ..] => names.iter().for_each(|name| self.load(name)),
            names if name == "ml" => names.iter().for_each(|name| self.load(name)),
            _ => {}
        }
    }

    /// Lets the host's module system change the variables, if there is one.
    pub(crate) fn ask_modules(&mut self, words: &[Word]) -> Status {
        let Some(modules) = self.host.modules.filter(|_| self.state.container.is_none()) else {
            self.lose_setup();
            return Status::True;
        };
        self.spend(self.state.size());
        match modules.follow(words, &mut self.state) {
            ModuleOutcome::Done => Status::True,
            ModuleOutcome::OnlyAsks => Status::Unknown,
            ModuleOutcome::Refused(refusal) => {
                self.need(|| Needed::Module(words.to_vec(), refusal));
                // What follows `&&` is checked too, since one fault hides no other.
                Status::Presumed
            }
            ModuleOutcome::Unknown => {
                self.state.module_step = ModuleStep::Lost;
                self.lose_setup();
                Status::True
            }
        }
    }

    fn load(&mut self, module: &str) {
        self.state.modules.push(module.to_owned());
        let table = Rc::clone(&self.state.module_variables);
        let settings = table.iter().filter(|(name, _)| is_version_of(module, name));
        for (name, value) in settings.flat_map(|(_, variables)| variables) {
            let hidden = self.state.save(name);
            Rc::make_mut(&mut self.state.hidden_by_modules)
                .entry(module.to_owned())
                .or_default()
                .push(hidden);
            self.state.export(name, value.as_str().into());
        }
    }

    fn unload(&mut self, is_meant: impl Fn(&str) -> bool) {
        let unloaded: Vec<_> =
            self.state.modules.extract_if(.., |module| is_meant(module)).collect();
        for module in unloaded.iter().rev() {
            let hidden = Rc::make_mut(&mut self.state.hidden_by_modules).remove(module);
            self.state.restore(hidden.unwrap_or_default());
        }
    }
}

/// `frameworks/2025.2` is one of `frameworks`.
fn is_version_of(module: &str, name: &str) -> bool {
    module.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether sourcing this file only defines `module`.
pub fn starts_modules(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_of_modules = path.contains("lmod") || path.contains("module");
    is_of_modules && (path.contains("/init/") || path.starts_with("/etc/profile.d/"))
}
