//! The usual options of PALS for a plan.

use crate::plain::{Form, Setting, Shape};

/// `depth` gives one thread of each core, and `core` gives all.
pub fn forms(shape: &Shape) -> Vec<Form> {
    let counts =
        [Setting::spaced("-n", shape.ranks), Setting::spaced("--ppn", shape.ranks_per_node)];
    let form = |unit| {
        let binding =
            [Setting::joined("--depth", shape.cores), Setting::joined("--cpu-bind", unit)];
        Form::new(&counts, binding)
    };
    ["depth", "core"].map(form).into()
}
