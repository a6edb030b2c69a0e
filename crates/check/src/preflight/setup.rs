//! Sourced files and modules.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Word;
use rankplan_shell::{ModuleRefusal, State};

use super::examiner::{AFTER_UNKNOWN_SETUP, Examiner};
use super::fault::Fault;
use super::names::named;
use super::programs::Lookup;
use super::sight::Sought;

/// A variable with one of these in its name may tell modulefiles where other modules are.
const STEERS_MODULES: [&str; 5] = ["EBU_", "LMOD", "MODULE", "PREFIX", "SPACK"];

impl Examiner<'_> {
    /// bash looks for a bare name on PATH first.
    pub fn sourced(&self, state: &State, path: &Word) -> Option<Fault> {
        let is_bare = !path.shown().contains('/');
        if is_bare && !matches!(self.look_up(state, path, false), Lookup::Absent(_)) {
            return None;
        }
        self.input(state, path, &named("sourced file", path), Sought::Program)
    }

    pub fn module(&self, state: &State, words: &[Word], refusal: &ModuleRefusal) -> Vec<Fault> {
        let is_steered = state.exported().any(|(name, value)| {
            let is_own = value.stretches().any(|it| it.literal.is_some() || it.expansion.is_some());
            is_own && name != "MODULEPATH" && STEERS_MODULES.iter().any(|stem| name.contains(stem))
        });
        if is_steered || !self.knows_setup(state) {
            self.leave_out(AFTER_UNKNOWN_SETUP);
            return Vec::new();
        }
        let findings = match refusal {
            ModuleRefusal::Unknown(positions) => {
                positions.iter().map(|&at| unknown(&words[at])).collect()
            }
            ModuleRefusal::Other => vec![
                Code::UnknownModule
                    .error("the module system refuses this command")
                    .advice("run the script's module commands by hand, and it says why")
                    .at(words),
            ],
        };
        findings.into_iter().map(|it| Fault::from(it).of_search(true)).collect()
    }
}

fn unknown(name: &Word) -> Finding {
    Code::UnknownModule
        .error(format!("{} is not known, or cannot be loaded here", named("module", name)))
        .advice("`module spider` or `module avail` shows its versions and what they need")
        .at(name)
}
