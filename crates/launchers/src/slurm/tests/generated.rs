//! Random machines, headers and srun lines, weighted towards jobs that run.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;

const DISTRIBUTIONS: &str = "block cyclic block:block block:block block:cyclic cyclic:block \
    cyclic:cyclic block:fcyclic plane=2 plane=3 block,Pack";

#[derive(Clone, Debug)]
pub struct Case {
    /// Nothing for an srun that allocates by itself.
    pub header: Option<String>,
    pub srun: String,
}

/// With this chance, the option with one of the values.
fn maybe(chance: f64, option: &'static str, values: &'static str) -> BoxedStrategy<String> {
    let value = proptest::option::weighted(chance, select(values.split(' ').collect_vec()));
    value
        .prop_map(move |value| value.map(|value| format!("{option}{value}")).unwrap_or_default())
        .boxed()
}

fn line(options: Vec<BoxedStrategy<String>>) -> BoxedStrategy<String> {
    options.prop_map(|options| options.iter().filter(|word| !word.is_empty()).join(" ")).boxed()
}

/// An hwloc synthetic string.
pub fn node() -> impl Strategy<Value = String> {
    let shape = (select(&[1, 2, 2, 4]), select(&[3, 4, 6, 8]), select(&[1, 2, 2]), any::<bool>());
    shape.prop_map(|(sockets, cores, threads, siblings_far)| {
        let far = format!("(indexes=2*{}:1*2)", sockets * cores);
        let indexes = if siblings_far && threads == 2 { &far } else { "" };
        format!("pack:{sockets} [numa] core:{cores} pu:{threads}{indexes}")
    })
}

fn header() -> BoxedStrategy<String> {
    let tasks = || maybe(0.9, "-n", "2 3 4 6 8 10 12");
    let per_node = || maybe(0.9, "--ntasks-per-node=", "1 2 3 4");
    let threads = "hint=nomultithread hint=nomultithread hint=multithread threads-per-core=1 \
        ntasks-per-core=1 ntasks-per-socket=2";
    let gpus = "gpus-per-node=2 gres=gpu:4 gres=gpu:1 gres=gpu:5 gpus-per-task=1 gpus=4";
    let by_gpus = line(vec![maybe(0.95, "--", gpus), maybe(0.95, "--cpus-per-gpu=", "1 2 3")]);
    line(vec![
        maybe(0.8, "-N", "1 1 2 2 3"),
        maybe(0.55, "--exclusive", ""),
        prop_oneof![4 => tasks(), 4 => per_node(), 2 => line(vec![tasks(), per_node()])].boxed(),
        prop_oneof![15 => line(vec![maybe(0.4, "-c", "1 2 2 3 4"), maybe(0.15, "--", gpus)]), 1 => by_gpus].boxed(),
        maybe(0.25, "--", threads),
        maybe(0.12, "--", "mem=0 mem=2G mem=16G mem-per-cpu=500 mem-per-cpu=2000"),
        maybe(0.1, "-m", DISTRIBUTIONS),
        maybe(0.02, "--overcommit", ""),
    ])
}

fn srun() -> BoxedStrategy<String> {
    let binds = "none cores cores verbose,cores threads threads sockets rank map_cpu:0,1,2 \
        map_cpu:2*2,5 mask_cpu:0x3,0xc mask_cpu:f,30";
    let threads = "hint=nomultithread hint=nomultithread hint=multithread hint=compute_bound \
        hint=memory_bound threads-per-core=1 threads-per-core=2 ntasks-per-core=1 \
        ntasks-per-core=2 ntasks-per-socket=2";
    let gpus = "gpus-per-task=1 gres=gpu:1 gpus=2 gpu-bind=single:1 gpu-bind=map_gpu:1,0 \
        gpu-bind=closest gpu-bind=none";
    line(vec![
        maybe(0.15, "-N", "1 1 2"),
        maybe(0.45, "-n", "1 2 2 3 4 4 5 6 8"),
        maybe(0.12, "--ntasks-per-node=", "1 2 3"),
        maybe(0.4, "-c", "1 1 2 2 3 4"),
        maybe(0.45, "--cpu-bind=", binds),
        maybe(0.25, "-m", DISTRIBUTIONS),
        maybe(0.22, "--", threads),
        maybe(0.15, "--", "exact exact exclusive overcommit overlap whole"),
        maybe(0.06, "--", gpus),
        // No more than the rig gives a job by default, which the model does not know.
        maybe(0.03, "--", "mem=5 mem-per-cpu=5"),
        maybe(0.02, "-B", "1 1:2 1:2:1"),
    ])
}

pub fn case() -> impl Strategy<Value = Case> {
    (proptest::option::weighted(0.85, header()), srun())
        .prop_map(|(header, srun)| Case { header, srun })
}
