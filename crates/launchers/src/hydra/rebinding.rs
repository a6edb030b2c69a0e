//! Other bindings for a line of Hydra's.

use itertools::Itertools;

use super::forms::forms;
use crate::plain::Setting;
use crate::rebinding::{Goal, Rebinding, with_forms};

pub fn rebindings(goal: Goal) -> Vec<Rebinding> {
    let bind_to = |what: String| {
        vec![Rebinding::of([Setting::spaced("-bind-to", what)]).replacing(&["map-by"])]
    };
    match goal {
        Goal::Shape(shape) => with_forms([], forms(shape)),
        Goal::List { ranks, .. } => {
            let entries = ranks.iter().map(|cpus| cpus.to_string().replace(',', "+"));
            bind_to(format!("user:{}", entries.format(",")))
        }
        Goal::Unbound => bind_to("none".into()),
        _ => Vec::new(),
    }
}
