//! jsrun's usual options for a plan: a resource set for each rank, or for each node.

use rankplan_model::level::Level;

use crate::plain::{Form, Setting, Shape};

pub fn forms(shape: &Shape) -> Vec<Form> {
    let per_package = shape.ranks_per_domain.iter().find(|(level, _)| *level == Level::Package);
    let per_package =
        per_package.map(|(_, sets)| Setting::spaced("--rs_per_socket", sets.to_string()));
    let form = |sets| {
        let binding =
            [Setting::spaced("--cpu_per_rs", shape.cores), Setting::spaced("--bind", "rs")];
        Form::new(&[Setting::spaced("--nrs", shape.ranks), sets], binding)
    };
    let per_node = Setting::spaced("--rs_per_host", shape.ranks_per_node);
    [per_node].into_iter().chain(per_package).map(form).chain([of_whole_nodes(shape)]).collect()
}

fn of_whole_nodes(shape: &Shape) -> Form {
    let counts = [Setting::spaced("--nrs", shape.nodes)];
    let binding = [
        Setting::spaced("--rs_per_host", "1"),
        Setting::spaced("--tasks_per_rs", shape.ranks_per_node),
        Setting::spaced("--cpu_per_rs", "ALL_CPUS"),
        Setting::spaced("--gpu_per_rs", "ALL_GPUS"),
        Setting::spaced("--bind", "packed:").and(shape.cores),
    ];
    Form::new(&counts, binding)
}
