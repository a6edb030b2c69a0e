//! Open MPI's usual options for a plan.

use crate::plain::{Form, Setting, Shape, object_name};

pub fn forms(shape: &Shape) -> Vec<Form> {
    let size = if shape.has_whole_cores { shape.cores } else { shape.cpus };
    let map_by = |how: &str| Setting::spaced("--map-by", how);
    let of_domains = shape
        .ranks_per_domain
        .iter()
        .map(|&(level, ranks)| map_by(&format!("ppr:{ranks}:{}", object_name(level))));
    let mappings = [
        map_by(if shape.is_cyclic { "node" } else { "slot" }),
        map_by("ppr:").and(shape.ranks_per_node).and(":node"),
    ];
    let mappings: Vec<Setting> = mappings.into_iter().chain(of_domains).collect();
    let ranking = Setting::spaced("--rank-by", if shape.is_cyclic { "node" } else { "slot" });
    let threads = (!shape.has_whole_cores).then(|| Setting::flag("--use-hwthread-cpus"));

    let counts = [Setting::spaced("-np", shape.ranks)];
    let all = itertools::iproduct!([None, Some(ranking)], mappings);
    let form = |(ranking, mapping): (Option<Setting>, Setting)| {
        let binding = [Some(mapping.and(":pe=").and(size)), ranking, threads.clone()];
        Form::new(&counts, binding.into_iter().flatten())
    };
    // Open MPI 5 keeps a rank's `pe` cores inside one package.
    let alone = [map_by("ppr:1:node"), Setting::spaced("--bind-to", "none")];
    let alone = (shape.ranks_per_node.value == 1).then(|| Form::new(&counts, alone));
    all.map(form).chain(alone).collect()
}
