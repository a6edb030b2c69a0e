//! Programs that bind a rank again.

use rankplan_emit::POSITIONS_VARIABLE;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::source::Word;
use rankplan_model::topology::Topology;
use rankplan_shell::State;

pub const BINDERS: [&str; 8] =
    ["taskset", "numactl", "hwloc-bind", "likwid-pin", "omplace", "dplace", "mpibind", "rankplan"];

/// Our own scripts leave it to the node to number a rank's CPUs, and say which those are.
pub fn by_position<'a>(
    words: &'a [Word],
    state: &State,
    topology: &Topology,
) -> Option<(Option<CpuSet>, &'a [Word])> {
    let positions = state.get(POSITIONS_VARIABLE)?.known().ok()?.parse().ok()?;
    let rest = words.get(3..).filter(|_| words[0] == "taskset")?;
    Some((Some(topology.cpus_at(&positions)?), rest))
}

/// The CPUs that a binder is given, if any, and the command after it. Nothing if that is not clear.
pub fn rebinding<'a>(
    binder: &str,
    arguments: &'a [Word],
    topology: &Topology,
) -> Option<(Option<CpuSet>, &'a [Word])> {
    match (binder, arguments) {
        ("taskset", [option, list, rest @ ..])
            if ["-c", "--cpu-list"].contains(&option.shown()) =>
        {
            Some((Some(list.known().ok()?.parse().ok()?), rest))
        }
        ("numactl", _) => {
            let (mut cpus, mut rest) = (None, arguments);
            while let [option, after @ ..] = rest
                && option.shown().starts_with('-')
            {
                rest = after;
                match option.shown().split_once('=').unwrap_or((option.shown(), "")) {
                    ("--" | "-l" | "--localalloc", _) => {}
                    ("--membind" | "--preferred" | "--interleave", value) if !value.is_empty() => {}
                    ("--physcpubind", list) => cpus = Some(list.parse().ok()?),
                    ("--cpunodebind", list) => cpus = Some(of_numa_nodes(list, topology)?),
                    ("-m" | "-p" | "-i", _) => rest = rest.get(1..)?,
                    (letter @ ("-C" | "-N"), _) => {
                        let list = rest.split_off_first()?.known().ok()?;
                        cpus = Some(if letter == "-C" {
                            list.parse().ok()?
                        } else {
                            of_numa_nodes(list, topology)?
                        });
                    }
                    _ => return None,
                }
            }
            (!rest.first()?.may_be_options()).then_some((cpus, rest))
        }
        _ => None,
    }
}

fn of_numa_nodes(list: &str, topology: &Topology) -> Option<CpuSet> {
    let cpus = |index: &str| {
        let node = topology.numa.iter().find(|node| index.parse() == Ok(node.os_index))?;
        Some(&node.cpus)
    };
    Some(CpuSet::union_of(list.split(',').map(cpus).collect::<Option<Vec<_>>>()?))
}
