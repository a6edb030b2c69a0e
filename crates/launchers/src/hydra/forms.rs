//! Hydra's usual options for a plan.

use crate::plain::{Form, Setting, Shape, object_name};

pub fn forms(shape: &Shape) -> Vec<Form> {
    let bind_to = |what: &str| Setting::spaced("-bind-to", what);
    let size = match shape.has_whole_cores {
        true => bind_to("core:").and(shape.cores),
        false => bind_to("hwthread:").and(shape.cpus),
    };
    let whole = shape.levels_of_one_rank().map(|level| vec![bind_to(object_name(level))]);
    let stride = shape.stride.filter(|&stride| stride > shape.cores.value);
    let steps = stride.map(|cores| format!("core:{cores}")).into_iter();
    let rounds = shape.ranks_per_domain.iter().map(|&(level, _)| object_name(level).to_owned());
    let spread = steps.chain(rounds).map(|by| vec![size.clone(), Setting::spaced("-map-by", by)]);
    let bindings = [vec![size.clone()]].into_iter().chain(whole).chain(spread);
    bindings.map(|binding| Form::new(&counts(shape), binding)).collect()
}

/// For any launcher that is built on Hydra.
pub fn counts(shape: &Shape) -> [Setting; 2] {
    [Setting::spaced("-np", shape.ranks), Setting::spaced("-ppn", shape.ranks_per_node)]
}
