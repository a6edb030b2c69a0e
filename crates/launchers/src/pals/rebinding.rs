//! Other bindings for a line of PALS.

use itertools::Itertools;

use super::forms::forms;
use crate::plain::Setting;
use crate::rebinding::{Goal, Rebinding, with_forms};

pub fn rebindings(goal: Goal) -> Vec<Rebinding> {
    let cpu_bind = |what: &str| Setting::joined("--cpu-bind", what);
    let without_depth = |what: &str| vec![Rebinding::of([cpu_bind(what)]).replacing(&["d"])];
    match goal {
        Goal::Shape(shape) => {
            let mut all = with_forms([], forms(shape));
            all.push(Rebinding::of([Setting::joined("--depth", shape.cores), cpu_bind("core")]));
            all
        }
        Goal::List { ranks, .. } => without_depth(&format!("list:{}", ranks.iter().format(":"))),
        Goal::Unbound => without_depth("none"),
        _ => Vec::new(),
    }
}
