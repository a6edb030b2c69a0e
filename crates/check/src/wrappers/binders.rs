//! Programs that bind a rank again.

use rankplan_emit::POSITIONS_VARIABLE;
use rankplan_launchers::numbers;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::source::Word;
use rankplan_model::topology::Topology;
use rankplan_shell::State;

pub const BINDERS: [&str; 8] =
    ["taskset", "numactl", "hwloc-bind", "likwid-pin", "omplace", "dplace", "mpibind", "rankplan"];

/// Where a binder puts its command.
pub enum Target<'a> {
    Unchanged,
    Cpus(&'a str),
    Mask(&'a str),
    NumaNodes(&'a str),
}

impl Target<'_> {
    /// Nothing if that is not clear. Empty if the CPUs stay as they are.
    pub fn cpus(&self, topology: &Topology) -> Option<CpuSet> {
        match *self {
            Self::Unchanged => Some(CpuSet::default()),
            Self::Cpus(list) => list.parse().ok(),
            Self::Mask(mask) => numbers::mask(mask),
            Self::NumaNodes("all") => Some(topology.cpus()),
            Self::NumaNodes(list) => of_numa_nodes(list, topology),
        }
    }
}

/// Our own scripts leave it to the node to number a rank's CPUs, and say which those are.
pub fn by_position<'a>(
    words: &'a [Word],
    state: &State,
    topology: &Topology,
) -> Option<(CpuSet, &'a [Word])> {
    let positions = state.get(POSITIONS_VARIABLE)?.known().ok()?.parse().ok()?;
    let rest = words.get(3..).filter(|_| words[0] == "taskset")?;
    Some((topology.cpus_at(&positions)?, rest))
}

/// What a binder is told, and the command after it. Nothing for a line that is not understood.
pub fn rebinding(words: &[Word]) -> Option<(Target<'_>, &[Word])> {
    match (words.first()?.base_name(), &words[1..]) {
        ("taskset", [option, list, rest @ ..])
            if ["-c", "--cpu-list"].contains(&option.shown()) =>
        {
            Some((Target::Cpus(list.shown()), rest))
        }
        ("taskset", [mask, rest @ ..]) if !mask.shown().starts_with('-') => {
            Some((Target::Mask(mask.shown()), rest))
        }
        ("numactl", arguments) => numactl(arguments),
        _ => None,
    }
}

fn numactl(mut rest: &[Word]) -> Option<(Target<'_>, &[Word])> {
    let mut target = Target::Unchanged;
    while let Some(option) = rest.first().map(|it| it.shown()).filter(|it| it.starts_with('-')) {
        rest = &rest[1..];
        let (name, attached) = match option.split_once('=') {
            Some(long) => long,
            None if option.starts_with("--") => (option, ""),
            None => option.split_at_checked(2)?,
        };
        let mut value = || match attached {
            "" => rest.split_off_first().map(|word| word.shown()),
            attached => Some(attached),
        };
        match name {
            "--" | "-l" | "--localalloc" | "-b" | "--balancing" => {}
            "-m" | "--membind" | "-p" | "--preferred" | "-i" | "--interleave" => _ = value()?,
            "-C" | "--physcpubind" => target = Target::Cpus(value()?),
            "-N" | "--cpunodebind" => target = Target::NumaNodes(value()?),
            _ => return None,
        }
    }
    (!rest.first()?.may_be_options()).then_some((target, rest))
}

fn of_numa_nodes(list: &str, topology: &Topology) -> Option<CpuSet> {
    let indexes: CpuSet = list.parse().ok()?;
    let cpus = |index| {
        let node = topology.numa.iter().find(|node| Cpu(node.os_index) == index)?;
        Some(&node.cpus)
    };
    Some(CpuSet::union_of(indexes.iter().map(cpus).collect::<Option<Vec<_>>>()?))
}
