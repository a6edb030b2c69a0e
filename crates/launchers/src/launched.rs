//! What a launcher would do with a call.

use std::collections::HashMap;
use std::iter::repeat_n;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Unit;
use rankplan_model::plan::{Binding, Block, Layout, Machine, Plan, RankOrder};
use rankplan_model::source::{Environment, Word};

use crate::call::{GrantedNode, Nodes};

#[derive(Clone, Debug, Default)]
pub struct Launched {
    /// Nothing if no rank starts, or if that cannot be known.
    pub plan: Option<Plan>,
    /// Only each rank's node is known. The plan then has the ranks as unbound.
    pub is_binding_unknown: bool,
    /// How many ranks there are, or how many on each node, rests on a guess that a finding names.
    pub is_size_guessed: bool,
    /// One for each of the plan's nodes, or none.
    pub hosts: Vec<Host>,
    /// The words of each program.
    pub programs: Vec<Vec<Word>>,
    /// For each program, the variables that the line sets for its ranks. May be short.
    pub variables: Vec<Environment>,
    /// What only this launcher's model can know. Findings that follow from the plan come later.
    /// Those without a place get the call's.
    pub findings: Vec<Finding>,
}

impl Launched {
    /// Models hold every rank in memory, so a larger job is reported as not modelled.
    pub const MAX_RANKS: usize = 1 << 20;
    /// Ranks that are dealt round a node in turn have communicators that grow with their square.
    pub const MAX_RANKS_PER_NODE: usize = 4096;

    /// Nothing starts, for the reason in `finding`.
    pub fn stopped(finding: Finding) -> Self {
        Self { findings: vec![finding], ..Self::default() }
    }

    /// One process, on the script's own node.
    pub fn alone(nodes: &Nodes, program: &[Word]) -> Self {
        let (machine, first) = (&nodes.machine, nodes.granted.first());
        let cpus = first.map_or_else(|| machine.topology.cpus(), |node| node.cpus.clone());
        let binding = |_| Binding { cpus: cpus.clone(), unbound: true, ..Binding::default() };
        let host = |_| first.map(|node| node.host.clone());
        Self::by_rank(machine, &[0], host, binding, vec![program.to_vec()])
    }

    /// Each of `nodes` takes the next so many ranks, on CPUs that are not known for the reason in `why`.
    pub fn counted(
        machine: &Rc<Machine>,
        nodes: &[GrantedNode],
        program: Vec<Word>,
        why: Finding,
    ) -> Self {
        let ranks: u64 = nodes.iter().map(|node| u64::from(node.slots)).sum();
        if ranks > Self::MAX_RANKS as u64 {
            return Self::stopped(why);
        }
        let each = nodes.iter().enumerate();
        let node_of_rank =
            each.flat_map(|(index, node)| repeat_n(index, node.slots as usize)).collect_vec();
        let host = |node: usize| Some(nodes[node].host.clone());
        let binding = |rank: usize| {
            let cpus = nodes[node_of_rank[rank]].cpus.clone();
            Binding { cpus, unbound: true, ..Binding::default() }
        };
        Self::by_rank(machine, &node_of_rank, host, binding, vec![program]).without_binding(why)
    }

    /// For a plan whose unbound ranks stand for ranks on CPUs that are not known.
    pub fn without_binding(self, mut why: Finding) -> Self {
        if self.plan.is_some() {
            why.message =
                why.message.replace("this line is not checked", "the binding is not known");
        }
        Self { is_binding_unknown: true, ..self }.with([why])
    }

    /// For a plan whose numbers of ranks rest on the guess in `why`, if there is one.
    pub fn guessing(self, why: Option<Finding>) -> Self {
        Self { is_size_guessed: self.is_size_guessed || why.is_some(), ..self }.with(why)
    }

    /// For a model that places ranks one by one, on nodes that it numbers as it likes. Nodes
    /// without a rank are left out, and so are all hosts unless each of the others has one.
    pub fn by_rank(
        machine: &Rc<Machine>,
        node_of_rank: &[usize],
        host: impl Fn(usize) -> Option<Host>,
        binding: impl Fn(usize) -> Binding,
        programs: Vec<Vec<Word>>,
    ) -> Self {
        let by_node =
            (0..node_of_rank.len()).sorted_by_key(|&rank| node_of_rank[rank]).collect_vec();
        let (mut used, mut nodes) = (Vec::new(), Vec::<Rc<[Binding]>>::new());
        for ranks in by_node.chunk_by(|&a, &b| node_of_rank[a] == node_of_rank[b]) {
            let own = ranks.iter().map(|&rank| binding(rank)).collect_vec();
            let same = nodes.last().filter(|last| ***last == *own).cloned();
            nodes.push(same.unwrap_or_else(|| own.into()));
            used.push(node_of_rank[ranks[0]]);
        }
        let order =
            node_of_rank.iter().map(|node| used.partition_point(|other| other < node) as u32);
        let hosts = used.iter().map(|&node| host(node)).collect::<Option<_>>().unwrap_or_default();
        Self::on_nodes(machine, hosts, &nodes, RankOrder::from_nodes(order), programs)
    }

    /// `nodes` has the ranks of each node that has any, by local rank; their `threads` are filled
    /// in here. Neighbours that share one `Rc` cost as one node. `hosts` may be empty.
    pub fn on_nodes(
        machine: &Rc<Machine>,
        hosts: Vec<Host>,
        nodes: &[Rc<[Binding]>],
        order: RankOrder,
        programs: Vec<Vec<Word>>,
    ) -> Self {
        let most = Self::MAX_RANKS_PER_NODE;
        if nodes.iter().any(|ranks| ranks.len() > most) {
            let limit = format!("a node with more than {most} ranks is not modelled");
            return Self::stopped(Code::NotModelled.note(limit));
        }
        let cores = machine.topology.threads_by_core().into_iter().enumerate();
        let core_of: HashMap<Cpu, usize> =
            cores.flat_map(|(core, cpus)| cpus.into_iter().map(move |cpu| (cpu, core))).collect();
        let mut core_counts = HashMap::new();
        let count_cores =
            |cpus: &CpuSet| cpus.iter().map(|cpu| core_of.get(&cpu)).unique().count() as u32;
        let runs = nodes.chunk_by(Rc::ptr_eq).map(|run| {
            let mut ranks = run[0].to_vec();
            for rank in &mut ranks {
                rank.threads =
                    *core_counts.entry(rank.cpus.clone()).or_insert_with_key(count_cores);
            }
            let layout =
                Layout { machine: 0, reserved: CpuSet::default(), unit: Unit::Core, ranks };
            (run.len() as u32, layout)
        });
        let plan = (!nodes.is_empty()).then(|| Plan::from_runs(vec![machine.clone()], runs, order));
        Self { plan, hosts, programs, ..Self::default() }
    }

    /// One world of the ranks of all `parts`, each of which is one program on nodes of its own.
    pub fn side_by_side(parts: Vec<Self>) -> Self {
        let findings = parts.iter().flat_map(|part| part.findings.clone()).collect();
        let plans: Option<Vec<&Plan>> = parts.iter().map(|part| part.plan.as_ref()).collect();
        let ranks = plans.iter().flatten().map(|plan| plan.rank_count() as usize).sum::<usize>();
        let Some(plans) = plans else { return Self { findings, ..Self::default() } };
        if ranks > Self::MAX_RANKS {
            let limit = format!("a job of more than {} tasks is not modelled", Self::MAX_RANKS);
            return Self::stopped(Code::NotModelled.note(limit));
        }
        let (mut machines, mut runs, mut blocks) =
            (Vec::<Rc<Machine>>::new(), Vec::new(), Vec::new());
        let mut first_node = 0;
        for (program, plan) in plans.into_iter().enumerate() {
            let known = machines.iter().position(|it| Rc::ptr_eq(it, &plan.machines[0]));
            let machine = known.unwrap_or(machines.len());
            machines.extend(known.is_none().then(|| plan.machines[0].clone()));
            for run in &plan.nodes {
                let mut layout = Layout { machine, ..plan.layouts[run.layout].clone() };
                layout.ranks.truncate(run.ranks as usize);
                layout.ranks.iter_mut().for_each(|rank| rank.program = program);
                runs.push((run.count, layout));
            }
            blocks.extend(
                plan.order
                    .blocks()
                    .map(|it| Block { first_node: first_node + it.first_node, ..it }),
            );
            first_node += plan.node_count();
        }
        let hosts = parts.iter().flat_map(|part| part.hosts.clone()).collect_vec();
        Self {
            is_size_guessed: parts.iter().any(|part| part.is_size_guessed),
            plan: Some(Plan::from_runs(machines, runs, RankOrder::from_blocks(blocks))),
            is_binding_unknown: parts.iter().any(|part| part.is_binding_unknown),
            hosts: if hosts.iter().all_unique() { hosts } else { Vec::new() },
            programs: parts.iter().flat_map(|part| part.programs.clone()).collect(),
            variables: parts.into_iter().flat_map(|part| part.variables).collect(),
            findings,
        }
    }

    pub fn with(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        self.findings.extend(findings);
        self
    }
}
