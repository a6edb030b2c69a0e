//! Calls without spans, for the models that do not take typed words yet.

use std::collections::BTreeMap;

use rankplan_model::quoting;

/// Exported variables.
pub type Environment = BTreeMap<String, String>;

/// A command after the shell has expanded it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The launcher's name first.
    pub words: &'a [String],
    pub environment: &'a Environment,
    /// The text of a file as the launcher would find it, with any byte-order mark and CRLF:
    /// written by the script so far, or on disk. Nothing if it cannot be known.
    pub read_file: &'a dyn Fn(&str) -> Option<String>,
}

impl Call<'_> {
    /// The command line after `edit`, for a correction.
    pub fn edited(&self, edit: impl FnOnce(&mut Vec<String>)) -> String {
        let mut words = self.words.to_vec();
        edit(&mut words);
        quoting::join(words)
    }
}

pub fn with<T>(call: &crate::Call, model: impl FnOnce(&Call) -> T) -> T {
    let words: Vec<String> = call.words.iter().map(ToString::to_string).collect();
    let read_file = &|path: &str| Some((call.read_file)(path)?.known().ok()?.to_owned());
    model(&Call { words: &words, environment: &environment(call.environment), read_file })
}

pub fn environment(typed: &rankplan_model::source::Environment) -> Environment {
    typed
        .iter()
        .filter_map(|(name, value)| Some((name.clone(), value.known().ok()?.into())))
        .collect()
}
