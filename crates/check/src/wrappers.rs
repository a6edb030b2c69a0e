//! What stands between the launcher and the program: `env`, `taskset`, `numactl` or a shell script.
//!
//! Each rank's command is followed with that rank's variables, up to the program that it becomes.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_emit::POSITIONS_VARIABLE;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Unit;
use rankplan_model::plan::{Binding, Layout, NodeKind, Plan};
use rankplan_model::source::Environment;
use rankplan_model::topology::{GpuId, Topology};
use rankplan_shell::{Disk, Invocation, State, Text, base_name};

/// In a larger job, the first node of each kind stands for all.
const MAX_RANKS_FOLLOWED: u32 = 2048;
const MAX_STEPS_OF_ALL_RANKS: usize = 4 * rankplan_shell::MAX_STEPS;
const GPU_VARIABLES: [&str; 5] = [
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "RANKPLAN_GPUS",
];
const BINDERS: [&str; 8] =
    ["taskset", "numactl", "hwloc-bind", "likwid-pin", "omplace", "dplace", "mpibind", "rankplan"];

/// The names under which a launcher tells a rank its number in the world and on its node.
pub type RankVariables = [&'static str; 2];

pub struct Wrapped {
    pub plan: Plan,
    /// `OMP_NUM_THREADS` of the ranks that have it.
    pub threads: HashMap<Binding, u32>,
    pub findings: Vec<Finding>,
}

pub struct Follower<'a> {
    pub programs: &'a [Vec<Text>],
    /// For each program, what the launch line sets.
    pub passed: &'a [Environment],
    /// Of the script, at the launch line.
    pub state: &'a State,
    pub disk: Disk<'a>,
    pub variables: &'a [RankVariables],
    /// Open MPI keeps the launcher's idea of where a rank is.
    pub keeps_locality: bool,
}

/// What following has found so far.
#[derive(Default)]
struct Seen {
    threads: HashMap<Binding, u32>,
    doubts: Vec<String>,
    /// Spent on all ranks so far.
    steps: usize,
}

impl Follower<'_> {
    pub fn follow(&self, plan: &Plan) -> Wrapped {
        let mut seen = Seen::default();
        let kinds = plan.kinds();
        let mut firsts: HashMap<u32, Layout> = HashMap::new();
        let nodes = (0..plan.node_count()).filter_map(|node| {
            let kind = kinds.iter().find(|kind| kind.nodes.contains(node))?;
            let stand_in =
                if plan.rank_count() > MAX_RANKS_FOLLOWED { kind.first_node() } else { node };
            Some(
                firsts
                    .entry(stand_in)
                    .or_insert_with(|| self.node(kind, &plan.ranks_on(stand_in), &mut seen))
                    .clone(),
            )
        });
        let followed = Plan::from_nodes(plan.machines.clone(), nodes, plan.order.clone());
        let findings =
            seen.doubts.into_iter().unique().map(|doubt| Code::NotModelled.note(doubt)).collect();
        Wrapped { plan: followed, threads: seen.threads, findings }
    }

    fn node(&self, kind: &NodeKind, world: &[u32], seen: &mut Seen) -> Layout {
        let ranks = (0_u32..).zip(world).zip(kind.ranks).map(|((local, &rank), binding)| {
            let mut state = self.state.for_child();
            // GPUs that all ranks see are no rank's own.
            let passed = self.passed.get(binding.program).into_iter().flatten();
            for (name, value) in passed.filter(|(name, _)| !GPU_VARIABLES.contains(&name.as_str()))
            {
                state.export(name, value.shown().into());
            }
            for (name, number) in
                self.variables.iter().flat_map(|names| names.iter().zip([rank, local]))
            {
                state.export(name, number.to_string().into());
            }
            self.rank(binding.clone(), state, kind.topology(), seen)
        });
        Layout {
            machine: kind.layout.machine,
            reserved: kind.layout.reserved.clone(),
            unit: Unit::Core,
            ranks: ranks.collect(),
        }
    }

    /// A wrapper's last command is the one that it wraps.
    fn wrapped_command(
        &self,
        words: Vec<Text>,
        state: State,
        seen: &mut Seen,
    ) -> Option<Invocation> {
        if seen.steps <= MAX_STEPS_OF_ALL_RANKS {
            seen.steps += Text::size_of(&words);
            let mut trace = rankplan_shell::follow_command(words, state, self.disk, &|_| true);
            if trace.gave_up.is_none() {
                seen.steps += trace.steps;
                return trace.invocations.pop();
            }
            seen.steps = usize::MAX;
        }
        let doubt = "the wrapper is too long to follow for every rank, and may bind them again";
        seen.doubts.push(doubt.to_owned());
        None
    }

    fn rank(
        &self,
        mut binding: Binding,
        state: State,
        topology: &Topology,
        seen: &mut Seen,
    ) -> Binding {
        let Some(words) = self.programs.get(binding.program) else { return binding };
        let mut current = self.wrapped_command(words.clone(), state, seen);
        while let Some(Invocation { words, state, is_conditional, .. }) = &current
            && let name = base_name(&words[0].text)
            && BINDERS.contains(&name)
        {
            let found =
                rebinding(name, &words[1..]).or_else(|| by_position(words, state, topology));
            let Some((cpus, rest)) = found.filter(|_| !is_conditional) else {
                seen.doubts.push(format!(
                    "{name} may bind the ranks again; the plan shows the launcher's binding"
                ));
                break;
            };
            if let Some(cpus) =
                cpus.map(|cpus| cpus.intersection(&topology.cpus())).filter(|cpus| !cpus.is_empty())
            {
                if self.keeps_locality && !binding.unbound && !cpus.is_subset(&binding.cpus) {
                    seen.doubts.push(format!(
                        "{name} moves the ranks, and Open MPI splits by where mpirun put them"
                    ));
                }
                binding.unbound &= self.keeps_locality;
                binding.threads = topology
                    .threads_by_core()
                    .iter()
                    .filter(|core| core.iter().any(|&cpu| cpus.contains(cpu)))
                    .count() as u32;
                binding.cpus = cpus;
            }
            current = self.wrapped_command(rest.to_vec(), state.clone(), seen);
        }
        let Some(Invocation { state, .. }) = current else { return binding };

        let changed = |name| state.get(name).filter(|&value| Some(value) != self.state.get(name));
        match GPU_VARIABLES.into_iter().find_map(changed).map(|list| gpus(list, topology)) {
            Some(Some(gpus)) => binding.gpus = gpus,
            Some(None) => seen
                .doubts
                .push("the GPUs that the wrapper picks could not be worked out".to_owned()),
            None => {}
        }
        if let Some(nics) = state.get("RANKPLAN_NICS").and_then(Text::known) {
            binding.nics = nics.split(',').map(str::to_owned).collect();
        }
        let exported = state.exported().find(|(name, _)| *name == "OMP_NUM_THREADS");
        if let Some(threads) =
            exported.and_then(|(_, value)| value.known()?.split(',').next()?.trim().parse().ok())
        {
            seen.threads.insert(binding.clone(), threads);
        }
        binding
    }
}

fn gpus(list: &Text, topology: &Topology) -> Option<Vec<GpuId>> {
    list.known()?
        .split(',')
        .map(|id| id.parse().ok().filter(|&id| topology.gpu(id).is_some()))
        .collect()
}

/// Our own scripts leave it to the node to number a rank's CPUs, and say which those are.
fn by_position<'a>(
    words: &'a [Text],
    state: &State,
    topology: &Topology,
) -> Option<(Option<CpuSet>, &'a [Text])> {
    let positions = state.get(POSITIONS_VARIABLE)?.known()?.parse().ok()?;
    let rest = words.get(3..).filter(|_| words[0].text == "taskset")?;
    Some((Some(topology.cpus_at(&positions)?), rest))
}

/// The CPUs that a binder is given, if any, and the command after it. Nothing if that is not clear.
fn rebinding<'a>(binder: &str, arguments: &'a [Text]) -> Option<(Option<CpuSet>, &'a [Text])> {
    match (binder, arguments) {
        ("taskset", [option, list, rest @ ..])
            if ["-c", "--cpu-list"].contains(&option.text.as_str()) =>
        {
            Some((Some(list.known()?.parse().ok()?), rest))
        }
        ("numactl", _) => {
            let (mut cpus, mut rest) = (None, arguments);
            while let [option, after @ ..] = rest
                && option.text.starts_with('-')
            {
                rest = after;
                match option.text.split_once('=').unwrap_or((&option.text, "")) {
                    ("--" | "-l" | "--localalloc", _) => {}
                    ("--membind" | "--preferred" | "--interleave", value) if !value.is_empty() => {}
                    ("--physcpubind", list) => cpus = Some(list.parse().ok()?),
                    ("-m" | "-p" | "-i", _) => rest = rest.get(1..)?,
                    _ => return None,
                }
            }
            Some((cpus, rest))
        }
        _ => None,
    }
}
