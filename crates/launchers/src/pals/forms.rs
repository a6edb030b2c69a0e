//! The usual options of PALS for a plan.

use crate::plain::{Form, Setting, Shape};

/// `depth` hands out the first thread of every core before any second one.
pub fn forms(shape: &Shape) -> Vec<Form> {
    let counts =
        [Setting::spaced("-n", shape.ranks), Setting::spaced("--ppn", shape.ranks_per_node)];
    let binding = [Setting::joined("--depth", shape.cores), Setting::joined("--cpu-bind", "depth")];
    vec![Form::new(&counts, binding)]
}
