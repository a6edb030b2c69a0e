//! Which variables `--export` hands on, from sbatch to the script and from srun to its tasks.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::listed;

use super::request::Request;
use crate::plain::{Call, Environment};

/// The value of `--export`.
pub struct Exports<'a>(&'a str);

impl Request {
    pub fn exports(&self) -> Exports<'_> {
        Exports(self.settings.text("export").unwrap_or("ALL"))
    }
}

impl Exports<'_> {
    fn items(&self) -> impl Iterator<Item = &str> {
        self.0.split(',')
    }

    fn has_all(&self) -> bool {
        self.items().any(|item| item.eq_ignore_ascii_case("all"))
    }

    /// The `NAME=VALUE` items. Beside `ALL`, the caller's own value wins.
    pub fn assignments(&self, own: &Environment) -> Environment {
        let pairs = self.items().filter_map(|item| item.split_once('='));
        pairs
            .filter(|(name, _)| !(self.has_all() && own.contains_key(*name)))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect()
    }

    /// OpenMP's variables that are left behind.
    fn lost<'a>(&self, own: &'a Environment) -> Vec<&'a String> {
        let is_listed = |name: &str| self.items().any(|item| item.split('=').next() == Some(name));
        own.keys()
            .filter(|name| name.starts_with("OMP_") && !self.has_all() && !is_listed(name))
            .collect()
    }

    /// Where the tasks' variables differ from srun's. A lost one is empty.
    pub fn changes(&self, own: &Environment) -> Environment {
        let lost = self.lost(own).into_iter().map(|name| (name.clone(), String::new()));
        lost.chain(self.assignments(own)).collect()
    }
}

/// `#SBATCH --export=NONE` also reaches srun.
pub fn lost_variables(request: &Request, call: &Call) -> Option<Finding> {
    let exports = request.exports();
    let lost = exports.lost(call.environment);
    (!lost.is_empty() && request.settings.is_inherited("export")).then(|| {
        let message = format!(
            "srun inherits the job's --export={}, so the tasks do not get {}",
            exports.0,
            listed(lost, 4)
        );
        let mended = call.edited(|words| words.insert(1, "--export=ALL".into()));
        Code::SilentlyChanged.warning(message).correction("pass the script's variables on", mended)
    })
}
