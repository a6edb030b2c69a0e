//! Which variables `--export` hands on, from sbatch to the script and from srun to its tasks.

use rankplan_model::source::{Environment, Text};

use super::options::Opt;
use super::request::Request;

/// The items of `--export`.
pub struct Exports(Vec<Text>);

impl Request {
    pub fn exports(&self) -> Exports {
        Exports(self.settings.value(Opt::Export).map_or(vec!["ALL".into()], items))
    }
}

/// Splits at the commas that are known.
fn items(list: &Text) -> Vec<Text> {
    let (mut items, mut start, mut offset) = (Vec::new(), 0, 0);
    for stretch in list.stretches() {
        for (comma, _) in stretch.text.match_indices(',').filter(|_| stretch.is_known) {
            items.push(list.slice(start..offset + comma));
            start = offset + comma + 1;
        }
        offset += stretch.text.len();
    }
    items.push(list.slice(start..offset));
    items
}

impl Exports {
    /// Whether an item may stand for any variables, as in `--export=$LIST`.
    pub fn has_unknown_names(&self) -> bool {
        self.0.iter().any(|item| !item.is_known() && !item.known_start().contains('='))
    }

    fn has_all(&self) -> bool {
        self.0.iter().any(|item| item.known().is_ok_and(|item| item.eq_ignore_ascii_case("all")))
    }

    /// The `NAME=VALUE` items. Beside `ALL`, the caller's own value wins.
    pub fn assignments(&self, own: &Environment) -> Environment {
        let has_all = self.has_all();
        let pairs = self.0.iter().filter_map(|item| item.split_once('='));
        pairs
            .map(|(name, value)| (name.to_string(), value))
            .filter(|(name, _)| !(has_all && own.contains_key(name)))
            .collect()
    }

    /// OpenMP's variables that are sure to be left behind.
    pub fn lost<'a>(&self, own: &'a Environment) -> Vec<&'a String> {
        if self.has_all() || self.has_unknown_names() {
            return Vec::new();
        }
        let is_listed = |name: &str| {
            self.0.iter().any(|item| item.known_start().split('=').next() == Some(name))
        };
        own.keys().filter(|name| name.starts_with("OMP_") && !is_listed(name)).collect()
    }

    /// Where the tasks' variables differ from srun's. A lost one is empty.
    pub fn changes(&self, own: &Environment) -> Environment {
        let lost = self.lost(own).into_iter().map(|name| (name.clone(), Text::default()));
        lost.chain(self.assignments(own)).collect()
    }
}
