//! Intel MPI's usual variables for a plan.

use rankplan_model::level::Level;

use crate::hydra::forms::counts;
use crate::plain::{Form, Part, Setting, Shape};

pub fn forms(shape: &Shape) -> Vec<Form> {
    let named = shape.levels_of_one_rank().filter_map(|level| match level {
        Level::Package => Some("socket"),
        Level::Numa => Some("numa"),
        _ => None,
    });
    let core = (shape.cores.value == 1).then_some("core");
    let node = (shape.ranks_per_node.value == 1).then_some("node");
    // A number counts hardware threads.
    let domains =
        core.into_iter().chain(named).chain(node).map(Part::from).chain([shape.cpus.into()]);
    let form = |domain| Form {
        variables: vec![Setting::joined("I_MPI_PIN_DOMAIN", domain)],
        ..Form::new(&counts(shape), [])
    };
    domains.map(form).collect()
}
