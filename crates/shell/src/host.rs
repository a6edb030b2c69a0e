//! What the interpreter may ask of the host on which a script will be submitted.

use rankplan_model::source::Word;

use crate::state::State;
use crate::trace::ModuleRefusal;

#[derive(Clone, Copy, Default)]
pub struct Host<'a> {
    pub modules: Option<&'a dyn ModuleSystem>,
    /// The trace is to have its `needs`.
    pub records_needs: bool,
}

pub trait ModuleSystem {
    /// Changes `state` as the command would, whose first word is `module` or `ml`.
    fn follow(&self, words: &[Word], state: &mut State) -> ModuleOutcome;
}

pub enum ModuleOutcome {
    Done,
    Refused(ModuleRefusal),
    /// It changes nothing, and its status is not known.
    OnlyAsks,
    /// It may have set anything.
    Unknown,
}
