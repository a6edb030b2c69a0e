//! Machines compiled into the program. `topologies/generate.py` draws them.

struct Builtin {
    name: &'static str,
    description: &'static str,
    xml: &'static str,
}

macro_rules! machines {
    ($($name:literal: $description:literal,)*) => {
        &[$(Builtin {
            name: $name,
            description: $description,
            xml: include_str!(concat!("../../../../topologies/", $name, ".xml")),
        }),*]
    };
}

const MACHINES: &[Builtin] = machines! {
    "genoa-2x24": "2 x 24-core AMD EPYC Genoa, 8 cores per L3, no SMT",
    "genoa-2x96": "2 x 96-core AMD EPYC Genoa, 8 cores per L3, no SMT",
    "archer2": "ARCHER2: 2 x 64-core AMD EPYC 7742, 4 cores per L3",
    "perlmutter-cpu": "NERSC Perlmutter: 2 x 64-core AMD EPYC 7763",
    "perlmutter-gpu": "NERSC Perlmutter: 64-core AMD EPYC 7763, 4 NVIDIA A100",
    "frontier": "OLCF Frontier: 64-core AMD EPYC (56 usable), 8 MI250X dies",
    "lumi-g": "LUMI-G: 64-core AMD EPYC (56 usable), 8 MI250X dies",
    "aurora": "ALCF Aurora: 2 x 52-core Intel Xeon Max (102 usable), 6 GPUs of 2 tiles",
    "polaris": "ALCF Polaris: 32-core AMD EPYC 7543P, 4 NVIDIA A100",
    "alps": "CSCS Alps: 4 NVIDIA GH200, each with 72 cores and a GPU",
    "lassen": "LLNL Lassen: 2 x 22-core IBM POWER9 (40 usable), 4 NVIDIA V100",
};

/// The name and a one-line description of each built-in machine.
pub fn builtins() -> impl Iterator<Item = (&'static str, &'static str)> {
    MACHINES.iter().map(|machine| (machine.name, machine.description))
}

pub fn xml(name: &str) -> Option<&'static str> {
    MACHINES.iter().find(|machine| machine.name.eq_ignore_ascii_case(name)).map(|found| found.xml)
}
