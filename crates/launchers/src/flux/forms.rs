//! The usual options of `flux run` for a plan.

use crate::plain::{Form, Setting, Shape};

/// The job shell divides the cores of a node among its tasks.
pub fn forms(shape: &Shape) -> Vec<Form> {
    let mut counts = vec![
        Setting::flag("--exclusive"),
        Setting::joined("--nodes", shape.nodes),
        Setting::joined("--ntasks", shape.ranks),
    ];
    counts.extend(shape.is_cyclic.then(|| Setting::joined("--taskmap", "cyclic")));
    vec![Form::new(&counts, [Setting::spaced("-o", "cpu-affinity=per-task")])]
}
