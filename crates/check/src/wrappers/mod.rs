//! What stands between the launcher and the program: `env`, `taskset`, `numactl` or a shell script.
//!
//! Each rank's command is followed with that rank's variables, up to the program that it becomes.

pub mod binders;
mod gpus;
mod main_command;
mod missing;
mod nested;
mod passing;

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::RankVariables;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Unit;
use rankplan_model::plan::{Binding, Layout, NodeKind, Plan};
use rankplan_model::source::{Environment, Text, Word};
use rankplan_model::topology::Topology;
use rankplan_shell::{Container, Disk, Invocation, State, steps_to_copy};

use binders::{BINDERS, by_position, rebinding};
use gpus::GPU_VARIABLES;
pub use main_command::innermost;
use missing::Deal;
pub use missing::hides_gpus;
pub use passing::{application_behind, is_observer};

/// In a larger job, the first node of each kind stands for all.
const MAX_RANKS_FOLLOWED: u32 = 2048;
const MAX_STEPS_OF_ALL_RANKS: usize = 4 * rankplan_shell::MAX_STEPS;

pub struct Wrapped {
    pub plan: Plan,
    /// By node and local rank. In a large job, only those of the first node of each kind.
    pub commands: Vec<RankCommand>,
    /// A wrapper may move the ranks to other CPUs than the plan's.
    pub may_move: bool,
    pub findings: Vec<Finding>,
}

/// What a rank ends up running.
#[derive(Clone)]
pub struct RankCommand {
    pub node: u32,
    pub local: u32,
    pub rank: u32,
    pub binding: Binding,
    /// Ranks with no wrapper share one, whose variables are those of the first of them.
    pub invocation: Rc<Invocation>,
}

#[derive(Clone)]
pub struct Follower<'a> {
    pub programs: &'a [Vec<Word>],
    /// For each program, what the launch line sets.
    pub passed: &'a [Environment],
    /// Of the script, at the launch line.
    pub state: &'a State,
    /// The launch line's standard input.
    pub input: &'a Rc<Text>,
    pub disk: Disk<'a>,
    pub variables: &'a [RankVariables],
    /// The one that the launcher starts each rank in.
    pub container: Option<Rc<Container>>,
    /// Where the ranks start, if not in the script's folder.
    pub folder: Option<Text>,
    /// What the launcher tells the ranks of a node about it.
    pub on_node: &'a dyn Fn(u32) -> Environment,
    /// Open MPI keeps the launcher's idea of where a rank is.
    pub keeps_locality: bool,
}

/// What following has found so far.
#[derive(Default)]
struct Seen {
    commands: Vec<RankCommand>,
    doubts: Vec<String>,
    may_move: bool,
    /// About the first wrapper that could not be read.
    missing: Option<Finding>,
    /// The programs that have no wrapper, and so are the same for every rank.
    unwrapped: HashMap<usize, Rc<Invocation>>,
    /// The last command that was searched for a launcher. Most ranks have the same.
    searched: Option<Rc<Invocation>>,
    /// Spent on all ranks so far.
    steps: usize,
}

impl Follower<'_> {
    pub fn follow(&self, plan: &Plan) -> Wrapped {
        let mut seen = Seen::default();
        let kinds = plan.kinds();
        let mut firsts: HashMap<u32, Layout> = HashMap::new();
        let mut first = 0;
        let mut runs = Vec::new();
        for run in &plan.nodes {
            let nodes = first..first + run.count;
            first = nodes.end;
            let Some(kind) = kinds.iter().find(|kind| kind.nodes.contains(nodes.start)) else {
                continue;
            };
            let mut layout = |node| self.node(kind, node, &plan.ranks_on(node), &mut seen);
            if plan.rank_count() > MAX_RANKS_FOLLOWED {
                runs.push((
                    run.count,
                    firsts
                        .entry(kind.first_node())
                        .or_insert_with_key(|&node| layout(node))
                        .clone(),
                ));
            } else {
                runs.extend(nodes.map(|node| (1, layout(node))));
            }
        }
        let followed = Plan::from_runs(plan.machines.clone(), runs, plan.order.clone());
        let followed = Plan { copies: plan.copies, ..followed };
        let findings = seen
            .doubts
            .into_iter()
            .unique()
            .map(|doubt| Code::NotModelled.note(doubt))
            .chain(seen.missing)
            .chain(nested::copies(
                seen.commands.iter().map(|it| &*it.invocation),
                plan.rank_count(),
            ))
            .collect();
        Wrapped { plan: followed, commands: seen.commands, may_move: seen.may_move, findings }
    }

    fn node(&self, kind: &NodeKind, node: u32, world: &[u32], seen: &mut Seen) -> Layout {
        let ranks = (0_u32..).zip(world).zip(kind.ranks).map(|((local, &rank), binding)| {
            let Some(words) = self.programs.get(binding.program) else { return binding.clone() };
            let command = match seen.unwrapped.get(&binding.program) {
                Some(command) => Some(command.clone()),
                None => self.wrapped_command(
                    words.clone(),
                    self.state_of(binding.program, node, [rank, local]),
                    seen,
                ),
            };
            if let Some(command) = command.as_ref().filter(|command| {
                command.words == *words && !BINDERS.contains(&words[0].base_name())
            }) {
                seen.unwrapped.insert(binding.program, command.clone());
            }
            let (binding, last) = self.rank(binding.clone(), local, command, kind.topology(), seen);
            let command = |invocation| RankCommand {
                node,
                local,
                rank,
                binding: binding.clone(),
                invocation,
            };
            seen.commands.extend(last.map(command));
            binding
        });
        Layout {
            machine: kind.layout.machine,
            reserved: kind.layout.reserved.clone(),
            unit: Unit::Core,
            ranks: ranks.collect(),
        }
    }

    /// What a rank starts with, whose numbers in the world and on its node are `numbers`.
    fn state_of(&self, program: usize, node: u32, numbers: [u32; 2]) -> State {
        let mut state = State { cleaned_by: None, ..self.state.for_child() };
        state.container = self.container.clone().or(state.container);
        self.folder.iter().for_each(|it| state.folders.change("cd", std::slice::from_ref(it)));
        // GPUs that all ranks see are no rank's own.
        let passed = self.passed.get(program).into_iter().flatten();
        for (name, value) in passed.filter(|(name, _)| !GPU_VARIABLES.contains(&name.as_str())) {
            state.export(name, value.clone());
        }
        (self.on_node)(node).into_iter().for_each(|(name, value)| state.export(&name, value));
        for (name, number) in self.variables.iter().flat_map(|names| names.iter().zip(numbers)) {
            state.export(name, number.to_string().into());
        }
        state
    }

    /// A wrapper's last command is the one that it wraps.
    fn wrapped_command(
        &self,
        words: Vec<Word>,
        state: State,
        seen: &mut Seen,
    ) -> Option<Rc<Invocation>> {
        if seen.steps <= MAX_STEPS_OF_ALL_RANKS {
            seen.steps += steps_to_copy(words.iter().map(|word| &word.value));
            let trace =
                rankplan_shell::follow_command(words, state, self.input, self.disk, &|_| true);
            if trace.gave_up.is_none() {
                seen.steps += trace.steps;
                return main_command::of(trace.invocations).map(Rc::new);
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
        local: u32,
        mut current: Option<Rc<Invocation>>,
        topology: &Topology,
        seen: &mut Seen,
    ) -> (Binding, Option<Rc<Invocation>>) {
        while let Some(Invocation { words, state, is_conditional, .. }) = current.clone().as_deref()
            && let name = words[0].base_name()
            && BINDERS.contains(&name)
        {
            let found = rebinding(words).and_then(|(to, rest)| Some((to.cpus(topology)?, rest)));
            let found = found.or_else(|| by_position(words, state, topology));
            let Some((cpus, rest)) = found.filter(|_| !is_conditional) else {
                seen.doubts.push(format!(
                    "{name} may bind the ranks again; the plan shows the launcher's binding"
                ));
                seen.may_move = true;
                break;
            };
            let cpus = cpus.intersection(&topology.cpus());
            if !cpus.is_empty() {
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
        let Some(Invocation { words, state, .. }) = current.as_deref() else {
            return (binding, None);
        };
        if seen.searched.as_ref().is_none_or(|last| last.words != *words) {
            seen.doubts.extend(nested::doubt(words));
            seen.missing = seen.missing.take().or_else(|| missing::note(words));
            seen.searched.clone_from(&current);
        }

        if let Some(gpu) = Deal::of(&words[0]).and_then(|deal| deal.gpu(local, topology)) {
            binding.gpus = vec![gpu];
        }
        let changed =
            |name| Some((name, state.get(name).filter(|&it| Some(it) != self.state.get(name))?));
        // Where the topology shows no GPUs, none is checked.
        let picked =
            GPU_VARIABLES.into_iter().find_map(changed).filter(|_| !topology.gpus.is_empty());
        match picked.map(|(name, list)| gpus::selected(name, list, state, topology)) {
            Some(Some(gpus)) => binding.gpus = gpus,
            Some(None) => seen
                .doubts
                .push("the GPUs that the wrapper picks could not be worked out".to_owned()),
            None => {}
        }
        if let Some(nics) = state.get("RANKPLAN_NICS").and_then(|nics| nics.known().ok()) {
            binding.nics = nics.split(',').map(str::to_owned).collect();
        }
        (binding, current)
    }
}
