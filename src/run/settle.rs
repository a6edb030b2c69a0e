//! Puts a plan into each node's own terms, and refuses it where the node cannot hold it.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::{Binding, Layout, Machine, Misfit, NodeRun, Plan};
use rankplan_model::prose::count;
use rankplan_model::topology::{GpuId, Topology};
use rankplan_planner::Subject;
use rankplan_planner::place;

use super::grant::NodeGrant;
use super::grants::Grants;

/// A plan that is ready to start.
pub struct Settled {
    pub plan: Plan,
    /// For each of its machines, whether its nodes were seen to be it.
    pub is_proven: Vec<bool>,
    /// The nodes cannot stand in for each other, or for others of the allocation.
    pub pins_hosts: bool,
}

pub struct Settler<'a> {
    pub subject: &'a Subject,
    pub plan: &'a Plan,
    /// The machine that the job names, for each of the plan's.
    pub named: &'a [Rc<Machine>],
    pub grants: &'a Grants,
    pub origin: Origin,
    /// A dry run may be for another machine, so there a difference is only a warning.
    pub is_excused: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// It was made on the grants.
    Replanned,
    /// The job chose its CPUs, but not its GPUs.
    Chosen,
    Saved,
}

/// Why a node cannot hold a plan, a line for each reason.
#[derive(Debug, thiserror::Error)]
enum Mismatch {
    #[error("{}", .0.join("\n"))]
    Hardware(Vec<String>),
    #[error("the topology gives no CPU numbers, and the node's cannot be read")]
    UnreadNumbers,
    #[error("the topology gives no CPU numbers, and {0} hides some CPUs")]
    HiddenNumbers(String),
    #[error("the plan uses CPUs {missing}, but {node} grants only {usable}")]
    Cpus { missing: CpuSet, node: String, usable: CpuSet },
    #[error("the plan uses GPUs {0}, which are not granted")]
    Gpus(String),
    #[error(transparent)]
    Devices(#[from] Misfit),
}

impl Settler<'_> {
    pub fn settle(&self) -> (Settled, Vec<Finding>) {
        let (plan, mut findings) = (self.plan, Vec::new());
        if self.grants.is_empty() {
            let is_proven = vec![false; plan.machines.len()];
            return (Settled { plan: plan.clone(), is_proven, pins_hosts: false }, findings);
        }
        let (mut machines, mut is_partial) = (Vec::<(Rc<Machine>, bool)>::new(), false);
        let layouts = plan.each_node().enumerate().map(|(node, run)| {
            let grant = self.grant_of(node);
            let settled = grant.and_then(|grant| {
                let settled = self.on(grant, run);
                let settled =
                    settled.map_err(|why| findings.push(self.refusal(grant, run, why))).ok()?;
                findings.extend(self.excess(grant, run));
                is_partial |= grant.counted_cores.is_some()
                    || !settled.1.reserved.is_empty()
                    || !settled.0.topology.disallowed.is_empty();
                Some(settled)
            });
            let is_proven = settled.is_some();
            let (machine, layout) =
                settled.map(|(machine, layout)| (Rc::new(machine), layout)).unwrap_or_else(|| {
                    let layout = self.layout(run);
                    (plan.machines[layout.machine].clone(), layout)
                });
            let is_same = |(other, proven): &(Rc<Machine>, bool)| {
                *proven == is_proven
                    && (Rc::ptr_eq(other, &machine) || other.topology.is_like(&machine.topology))
            };
            let known = machines.iter().rposition(is_same);
            if known.is_none() {
                machines.push((machine, is_proven));
            }
            Layout { machine: known.unwrap_or(machines.len() - 1), ..layout }
        });
        let mut plan = Plan::from_nodes(Vec::new(), layouts, plan.order.clone());
        plan.copies = self.plan.copies;
        let is_proven;
        (plan.machines, is_proven) = machines.into_iter().unzip();
        let findings = findings.into_iter().unique_by(|finding| finding.details.clone()).take(4);
        let pins_hosts = is_partial || plan.machines.len() > 1;
        (Settled { plan, is_proven, pins_hosts }, findings.collect())
    }

    fn grant_of(&self, node: usize) -> Option<&NodeGrant> {
        match self.subject.hosts.get(node) {
            None if self.plan.node_count() > 1 || self.subject.job.hosts().next().is_some() => None,
            host => self.grants.of(host),
        }
    }

    fn layout(&self, run: NodeRun) -> Layout {
        let Layout { machine, reserved, unit, ranks } = &self.plan.layouts[run.layout];
        let ranks = ranks[..run.ranks as usize].to_vec();
        Layout { machine: *machine, reserved: reserved.clone(), unit: *unit, ranks }
    }

    fn refusal(&self, grant: &NodeGrant, run: NodeRun, mismatch: Mismatch) -> Finding {
        let details = mismatch.to_string().lines().map(str::to_owned).collect();
        let named = &self.named[self.plan.layouts[run.layout].machine];
        let severity = if self.is_excused { Severity::Warning } else { Severity::Error };
        Finding { severity, ..grant.refusal(named, details) }
    }

    /// The node's machine and layout, or why it cannot hold the plan.
    fn on(&self, grant: &NodeGrant, run: NodeRun) -> Result<(Machine, Layout), Mismatch> {
        let mut layout = self.layout(run);
        let (machine, named) = (&self.plan.machines[layout.machine], &self.named[layout.machine]);
        let needs_gpus = layout.ranks.iter().any(|rank| !rank.gpus.is_empty());
        // A job that names no machine is planned for whatever each node is.
        let is_open = self.origin == Origin::Replanned && named.name == Machine::THIS_HOST;
        let differences = if is_open { Vec::new() } else { grant.differences(named, needs_gpus) };
        if !differences.is_empty() {
            return Err(Mismatch::Hardware(differences));
        }

        let (planned, node) = (&machine.topology, grant.node(&named.topology));
        if planned.guesses_numbers() && grant.sighting.topology.is_err() {
            return Err(Mismatch::UnreadNumbers);
        }
        let on_node = |cpus: &CpuSet| {
            planned.cpus_on(node, cpus).ok_or_else(|| Mismatch::HiddenNumbers(grant.name.clone()))
        };
        let usable = grant.usable(&named.topology);
        let floats = grant.counted_cores.is_some() && !self.wants_binding();
        for rank in &mut layout.ranks {
            rank.cpus = if floats { usable.clone() } else { on_node(&rank.cpus)? };
        }
        let missing = CpuSet::union_of(layout.ranks.iter().map(|rank| &rank.cpus)).without(&usable);
        if !missing.is_empty() {
            return Err(Mismatch::Cpus { missing, node: grant.name.clone(), usable });
        }
        let offered = on_node(&planned.cpus().without(&layout.reserved))?.intersection(&usable);
        layout.reserved = node.cpus().without(if floats { &usable } else { &offered });

        let mut topology = planned.with_cpus_of(node);
        if (self.origin != Origin::Replanned || !needs_gpus)
            && let Some(gpus) = grant.gpus_of(&topology)
        {
            topology.gpus = gpus;
            self.keep_to_gpus(&topology, &mut layout)?;
        }
        Ok((Machine { name: machine.name.clone(), topology }, layout))
    }

    /// Where the scheduler only counts CPUs, a binding would put two jobs on the same ones.
    fn wants_binding(&self) -> bool {
        let job = &self.subject.job;
        self.origin != Origin::Replanned
            || job
                .groups
                .iter()
                .any(|it| it.shape.map.is_some() || it.options.allowed_cpus.is_some())
            || job.options.work.split.is_some()
            || job.options.launch.bind_threads.is_some()
    }

    fn keep_to_gpus(&self, granted: &Topology, layout: &mut Layout) -> Result<(), Mismatch> {
        let is_missing = |id: &&GpuId| granted.gpu(**id).is_none();
        let missing =
            layout.ranks.iter().flat_map(|rank| &rank.gpus).filter(is_missing).unique().join(",");
        if missing.is_empty() {
            return Ok(());
        }
        let group =
            self.subject.job.groups.get(layout.machine).filter(|_| self.origin == Origin::Chosen);
        let group = group.ok_or(Mismatch::Gpus(missing))?;
        for rank in &mut layout.ranks {
            *rank = Binding { gpus: Vec::new(), nics: Vec::new(), ..rank.clone() };
        }
        Ok(place::attach_devices(granted, &group.shape, &mut layout.ranks)?)
    }

    /// A warning if the ranks have more cores than the scheduler counted for the job.
    fn excess(&self, grant: &NodeGrant, run: NodeRun) -> Option<Finding> {
        let layout = self.layout(run);
        let used = CpuSet::union_of(layout.ranks.iter().map(|rank| &rank.cpus));
        let cores = self.plan.topology_of(&layout).restricted(&used).threads_by_core().len();
        let granted = grant.counted_cores.filter(|&granted| granted < cores)?;
        let message = format!(
            "the plan uses {} of {}, where the job has {granted}",
            count(cores, "core"),
            grant.name
        );
        Some(
            Code::WrongNode
                .warning(message)
                .advice("ask the scheduler for more CPUs, or plan fewer or smaller ranks"),
        )
    }
}
