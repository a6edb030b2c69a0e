//! srun's usual options for a plan.

use itertools::{Itertools, iproduct};
use rankplan_model::level::Level;

use crate::plain::{Form, Setting, Shape};

pub fn forms(shape: &Shape) -> Vec<Form> {
    let counts = [
        Setting::joined("--nodes", shape.nodes),
        Setting::joined("--ntasks", shape.ranks),
        Setting::joined("--ntasks-per-node", shape.ranks_per_node),
    ];
    let all = iproduct!(distributions(shape), grains(shape), sizes(shape));
    let bindings = all.map(|(distribution, grain, mut options)| {
        options.extend(distribution);
        options.extend(grain.map(|it| Setting::joined("--cpu-bind", it)));
        options
    });
    let bindings = bindings.sorted_by_key(|options| options.iter().map(rarity).sum::<u32>());
    bindings.map(|binding| Form::new(&counts, binding)).collect()
}

/// Centres' guides would rather say `--hint` or `--cpu-bind`.
fn rarity(option: &Setting) -> u32 {
    if option.name == "--threads-per-core" { 2 } else { 1 }
}

/// A CPU is a core at some sites and a hardware thread at others. The count is always given,
/// since srun did not inherit the job's from 22.05 to 23.02.
fn sizes(shape: &Shape) -> Vec<Vec<Setting>> {
    let size = |number| Setting::joined("--cpus-per-task", number);
    let mut sizes = vec![vec![size(shape.cores)]];
    if shape.threads_per_core > 1 {
        sizes.push(vec![size(shape.cores), Setting::joined("--hint", "nomultithread")]);
    }
    if shape.cpus != shape.cores {
        // With `--cpu-bind=cores`, that is whole cores whatever the site counts.
        sizes.push(vec![size(shape.cores), Setting::joined("--threads-per-core", "1")]);
        let threads = (shape.cpus.value / shape.cores.value).to_string();
        sizes.push(vec![size(shape.cpus)]);
        sizes.push(vec![size(shape.cpus), Setting::joined("--threads-per-core", threads)]);
    }
    sizes
}

/// Unasked, Slurm deals the tasks of a node round its sockets.
fn distributions(shape: &Shape) -> Vec<Option<Setting>> {
    let named = |name| Some(Setting::joined("--distribution", name));
    if shape.is_cyclic {
        return ["cyclic", "cyclic:block", "cyclic:cyclic"].map(named).into();
    }
    let mut all = vec![None, named("block:block"), named("block:cyclic")];
    if !shape.is_even {
        // Only these fill each node before the next.
        all.push(named("block:block,Pack"));
        all.push(named("plane=").map(|plane| plane.and(shape.ranks_per_node)));
    }
    all
}

fn grains(shape: &Shape) -> Vec<Option<&'static str>> {
    let unit = if shape.has_whole_cores { "cores" } else { "threads" };
    let has_numa_node = shape.levels_of_one_rank().contains(&Level::Numa);
    [None, Some(unit)].into_iter().chain(has_numa_node.then_some(Some("ldoms"))).collect()
}
