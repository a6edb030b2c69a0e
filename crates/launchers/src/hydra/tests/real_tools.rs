//! Compares the model with real launchers, on generated machines and command lines.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use rankplan_testing::rigs;

use super::reasons::REASONS;
use super::{NEW, OLD, launch};
use crate::testing::{Scene, Tally, compare_with_launcher};

#[derive(Clone, Debug)]
struct Case {
    machine: String,
    variables: String,
    options: String,
    /// The ranks of each program. 0 leaves the number to Hydra.
    ranks: Vec<u32>,
    hosts: Option<Hosts>,
}

#[derive(Clone, Debug)]
enum Hosts {
    List(String),
    File(String),
}

fn machines() -> impl Strategy<Value = String> {
    let shape = (1..=3u32, 1..=2u32, 1..=3u32, 1..=4u32, select(&[1u32, 1, 2, 2, 4][..]));
    (shape, 0..3, any::<bool>()).prop_map(|((packages, numa, l3, cores, threads), numbering, l2)| {
        let per_package = numa * l3 * cores;
        let number = |(core, thread): (u32, u32)| match numbering {
            0 => core * threads + thread,
            1 => thread * packages * per_package + core,
            _ => (thread * per_package + core % per_package) * packages + core / per_package,
        };
        let indexes = (0..packages * per_package).cartesian_product(0..threads).map(number).join(",");
        let cores = if l2 { format!("l2:{cores} l1d:1 core:1") } else { format!("core:{cores}") };
        format!("pack:{packages} group:{numa} [numa] l3:{l3} {cores} pu:{threads}(indexes={indexes})")
    })
}

fn objects() -> impl Strategy<Value = String> {
    let common = select(&["hwthread", "core", "core", "l3cache", "numa", "socket"][..]);
    let rare = select(&["machine", "package", "numanode", "l2cache", "l1dcache", "cores"][..]);
    let count = weighted(0.5, prop_oneof![8 => 1..=3, 2 => 0..=9]);
    (prop_oneof![6 => common, 1 => rare], count).prop_map(|(name, count)| match count {
        Some(count) => format!("{name}:{count}"),
        None => name.to_owned(),
    })
}

fn bindings() -> impl Strategy<Value = String> {
    let entry = prop_oneof![
        12 => "[0-5](-[3-9])?(\\+1?[0-9])?(x[0-3])?",
        1 => "|0x[1-9a-f]|[0-9]:[0-9]|[1-9][0-9]",
    ];
    let list = vec(entry, 1..7).prop_map(|entries| format!("user:{}", entries.join(",")));
    prop_oneof![12 => objects(), 4 => list, 1 => "rr|none"]
}

fn hosts() -> impl Strategy<Value = Hosts> {
    let entry = || "node[12](:[1-4])?";
    let line = (entry(), weighted(0.3, bindings()), weighted(0.05, " # remark| slots=2"));
    let line = line.prop_map(|(entry, binding, rest)| {
        let binding = binding.map(|binding| format!(" binding={binding}"));
        format!("{entry}{}{}\n", binding.unwrap_or_default(), rest.unwrap_or_default())
    });
    prop_oneof![
        vec(entry(), 1..5).prop_map(|entries| Hosts::List(entries.join(","))),
        vec(line, 1..5).prop_map(|lines| Hosts::File(lines.concat())),
    ]
}

fn cases() -> impl Strategy<Value = Case> {
    // The rigs have no memory binding, so the only memory policy is one that Hydra refuses.
    let other = "-genv A 1|-genv A=1|-env A 1|-wdir /|-membind local|-print-all-exitcodes|\
        -memory-alloc-kinds system|-dac|-oversubscribe|-np 2|-order-nodes (up|down)";
    let options = (weighted(0.3, "-ppn [1-5]"), weighted(0.3, other));
    let policy = (weighted(0.95, bindings()), weighted(0.6, objects()), prop::bool::weighted(0.1));
    let ranks = prop_oneof![4 => vec(0..=14u32, 1), 1 => vec(0..=5u32, 2..=3)];
    (machines(), options, policy, ranks, weighted(0.2, hosts())).prop_map(
        |(machine, (per_node, other), (binding, mapping, by_variable), ranks, hosts)| {
            let spell = |[bind, map]: [&str; 2]| {
                let settings = [(bind, &binding), (map, &mapping)].into_iter();
                settings
                    .filter_map(|(name, value)| Some(format!("{name}{}", value.as_ref()?)))
                    .join(" ")
            };
            let (variables, policy) = match by_variable && hosts.is_none() {
                true => (spell(["HYDRA_BINDING=", "HYDRA_MAPPING="]), None),
                false => (String::new(), Some(spell(["-bind-to ", "--map-by="]))),
            };
            let options = [per_node, other, policy].into_iter().flatten().join(" ");
            Case { machine, variables, options, ranks, hosts }
        },
    )
}

fn compare(launcher: &str, release: &str) {
    let cases = rigs::cases(cases(), 30);
    let program = rigs::show_affinity().display();
    let verdict = |case: &Case| {
        let (hosts, file) = match &case.hosts {
            None => (String::new(), ""),
            Some(Hosts::List(list)) => (format!("-hosts {list}"), ""),
            Some(Hosts::File(text)) => ("-f hosts".to_owned(), text.as_str()),
        };
        let programs = case.ranks.iter().map(|ranks| format!("-n {ranks} '{program}'")).join(" : ");
        let line = format!("{} {launcher} {hosts} {} {programs}", case.variables, case.options);
        let launched = launch(&Scene::on(&case.machine).with_file(file), release, &line);
        compare_with_launcher(&launched, &REASONS, &case.machine, &line, file)
    };
    cases.iter().map(verdict).collect::<Tally>().assert_differing_at_most(0, release);
}

#[test]
#[ignore = "needs MPICH 4.0 and the rigs"]
fn the_model_agrees_with_mpich_4() {
    compare("mpiexec.mpich", OLD);
}

#[test]
#[ignore = "needs MPICH 5.0 in RANKPLAN_TEST_MPICH5, and the rigs"]
fn the_model_agrees_with_mpich_5_from_conda() {
    let prefix = std::env::var("RANKPLAN_TEST_MPICH5").expect("RANKPLAN_TEST_MPICH5 is its prefix");
    compare(&format!("{prefix}/bin/mpiexec"), NEW);
}
