//! The `mpiexec` of HPE Cray's PALS. This follows its help text and ALCF's guides; it was not run.

pub(crate) mod launcher;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::prose::count;
use rankplan_model::topology::Topology;

use super::shared::hosts::{self, Entry};
use super::shared::options::Takes::{Nothing, Value, Variable};
use super::shared::options::{Line, Role, Row, Style};
use super::shared::{
    Job, Numbering, Outcome, Station, conclude, lists, not_modelled, positive, refused,
};
use super::{Launched, Nodes};
use crate::plain::Call;

const OPTIONS: &[Row] = &[
    ("n np", Value, Role::Ranks),
    ("ppn", Value, Role::RanksPerNode),
    ("hosts host hostlist", Value, Role::Hosts),
    ("f hostfile", Value, Role::HostFile),
    ("d depth", Value, Role::Depth),
    ("cpu-bind", Value, Role::Binding),
    ("gpu-bind", Value, Role::Gpus),
    ("env genv", Variable, Role::Variable),
    ("h help version", Nothing, Role::Informs),
    ("soft configfile", Value, Role::NotModelled),
    ("mem-bind envlist genvlist wdir path umask arch file pmi rlimits", Value, Role::Irrelevant),
    ("include-tasks exclude-tasks procinfo-file", Value, Role::Irrelevant),
    ("envall envnone genvall genvnone transfer no-transfer verbose", Nothing, Role::Irrelevant),
    ("l label no-label line-buffer no-line-buffer exclusive shared", Nothing, Role::Irrelevant),
    ("abort-on-failure no-abort-on-failure sstartup no-sstartup", Nothing, Role::Irrelevant),
    ("no-vni single-node-vni", Nothing, Role::Irrelevant),
    // `--` ends the options.
    ("", Nothing, Role::Irrelevant),
];

pub fn launch(call: &Call, nodes: &Nodes) -> Launched {
    conclude(|findings| {
        let line = Line::read(call.words, 1, OPTIONS, Style::Mpiexec)?;
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let ranks = line.by_program(Role::Ranks).into_iter().map(|count| {
            let count = count.or(call.environment.get("PALS_NRANKS").map(String::as_str));
            positive("ranks", count.ok_or_else(|| not_modelled("PALS without -n is not modelled"))?)
        });
        let ranks: Vec<u32> = ranks.try_collect()?;
        let entries = entries(call, &line, nodes, Job::total(&ranks)?)?;
        let binding = Binding::read(call, &line, findings)?;
        let gpus = line.last(Role::Gpus).filter(|option| option.value != "none");
        let gpus = gpus.map_or(Vec::new(), |option| {
            let list = option.value.trim_start_matches("verbose,").trim_start_matches("list:");
            lists::gpus(list.split(':'), &nodes.machine.topology, findings)
        });
        let programs = line.programs.clone();
        Job { entries, numbering: Numbering::ByHost, programs, ranks, gpus }
            .start(nodes, |station| binding.bind(station, findings))
            .map(|launched| launched.passing(line.variables()))
    })
}

fn entries(call: &Call, line: &Line, nodes: &Nodes, ranks: u32) -> Outcome<Vec<Entry>> {
    let list = line.setting(Role::Hosts, call, "PALS_HOSTLIST");
    let listed = match (list, line.setting(Role::HostFile, call, "PALS_HOSTFILE")) {
        (Some(list), _) => hosts::from_list(list)?,
        (None, Some(path)) => hosts::from_file(call, path)?,
        (None, None) => hosts::granted(nodes),
    };
    let listed = listed.into_iter().unique_by(|entry| entry.host.clone()).collect_vec();
    let slots = match line.setting(Role::RanksPerNode, call, "PALS_PPN") {
        Some(count) => positive("ranks per node", count)?,
        None if listed.len() <= 1 => ranks,
        None => return Err(not_modelled("PALS on several nodes without --ppn is not modelled")),
    };
    let needed = ranks.div_ceil(slots) as usize;
    if listed.is_empty() {
        // PALS runs inside an allocation, so one that was not described is taken to suffice.
        return Ok(vec![Entry::unnamed(slots); needed]);
    }
    if needed > listed.len() {
        let nodes = count(listed.len(), "node");
        return Err(refused(format!("{ranks} ranks at {slots} to a node do not fit on {nodes}")));
    }
    Ok(listed.into_iter().map(|entry| Entry { slots, ..entry }).collect())
}

enum Binding {
    None,
    Listed(Vec<CpuSet>),
    /// This many hardware threads for each rank.
    Depth(usize),
    /// One object for each rank.
    Objects(Level),
}

impl Binding {
    /// `[verbose,]KEYWORD[:ARGUMENTS]`.
    fn read(call: &Call, line: &Line, findings: &mut Vec<Finding>) -> Outcome<Self> {
        if !line.all(Role::Depth).map(|option| option.value).all_equal()
            || line.all(Role::Depth).next().is_some_and(|first| first.program > 0)
        {
            return Err(not_modelled("a different --depth for each program is not modelled"));
        }
        let depth = line.setting(Role::Depth, call, "PALS_DEPTH");
        let depth = depth.map_or(Ok(1), |depth| positive("CPUs per rank", depth))?;

        let text = line.setting(Role::Binding, call, "PALS_CPU_BIND");
        let text = text.filter(|&text| text != "verbose");
        let text = text.ok_or_else(|| not_modelled("PALS's default binding is not modelled"))?;
        let bare = text.strip_prefix("verbose,").unwrap_or(text);
        let listed = |sets: Option<Vec<CpuSet>>| sets.map(Self::Listed);
        let binding = match bare.split_once(':').unwrap_or((bare, "")) {
            ("none", "") => Some(Self::None),
            ("depth", "") => Some(Self::Depth(depth as usize)),
            ("list", list) => listed(list.split(':').map(|cpus| cpus.parse().ok()).collect()),
            ("mask", masks) => listed(masks.split(',').map(lists::mask).collect()),
            ("thread", "") if depth == 1 => Some(Self::Depth(1)),
            ("core", "") if depth == 1 => Some(Self::Objects(Level::Core)),
            ("numa", "") => Some(Self::Objects(Level::Numa)),
            ("socket", "") => Some(Self::Objects(Level::Package)),
            _ => None,
        };
        if bare == "thread" || matches!(binding, Some(Self::Objects(_))) {
            let message = format!("PALS does not document which {bare} each rank gets");
            findings.push(Code::NotModelled.note(message).detail("they are assumed to go in turn"));
        }
        binding.ok_or_else(|| {
            not_modelled(format!("`--cpu-bind {text}` with a depth of {depth} is not modelled"))
        })
    }

    fn bind(&self, station: &Station, findings: &mut Vec<Finding>) -> Outcome<Vec<Option<CpuSet>>> {
        match *self {
            Self::None => Ok(vec![None; station.ranks]),
            Self::Listed(ref list) => {
                lists::bind_in_turn(list, station, findings, lists::undocumented)
            }
            Self::Depth(depth) => {
                let (cpus, ranks) = (first_threads_first(station.topology), station.ranks);
                if cpus.len() / depth < ranks {
                    let (ranks, usable) = (count(ranks, "rank"), cpus.len());
                    let problem = format!("a node's {usable} CPUs do not hold {ranks} x {depth}");
                    return Err(lists::undocumented(problem, findings));
                }
                let shares = cpus.chunks(depth).take(ranks);
                Ok(shares.map(|share| Some(share.iter().copied().collect())).collect())
            }
            Self::Objects(level) => match station.topology.domains(level).as_slice() {
                [] => Err(not_modelled(format!("the topology lacks {}", level.one()))),
                all => Ok(all.iter().cycle().take(station.ranks).cloned().map(Some).collect()),
            },
        }
    }
}

/// The order in which `depth` hands out CPUs. Those kept for the system are not counted:
/// on Aurora, rank 0 starts at CPU 1.
fn first_threads_first(topology: &Topology) -> Vec<Cpu> {
    let threads = topology.threads_by_core().into_iter().flat_map(|core| core.into_iter().zip(0..));
    threads.sorted_by_key(|&(_, thread): &(Cpu, u32)| thread).map(|(cpu, _)| cpu).collect()
}
