//! Open MPI rankfiles, in the one form that every release reads alike: flat logical indexes.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet, Slot, SlotSet};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Unit;
use rankplan_model::plan::Plan;
use rankplan_model::topology::Topology;

use super::{EmitError, Hosts};

/// Open MPI formats `HOST slot=LIST` into 64 bytes.
const MAX_HOST_AND_SLOTS: usize = 57;

pub struct Rankfile<'a> {
    plan: &'a Plan,
    hosts: Hosts<'a>,
    /// What the slots count.
    pub unit: Unit,
    /// For each of [`Plan::bindings`].
    pub slots: Vec<String>,
    /// Whether two ranks of a node have a slot in common.
    pub overlaps: bool,
}

/// What a rankfile calls a node.
pub enum NodeName<'a> {
    Host(&'a Host),
    Localhost,
    /// By its position in the allocation.
    Relative(u32),
}

impl fmt::Display for NodeName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(host) => host.fmt(f),
            Self::Localhost => f.write_str("localhost"),
            Self::Relative(node) => write!(f, "+n{node}"),
        }
    }
}

/// Cores, unless some rank has only part of one.
pub fn exact_unit(plan: &Plan) -> Unit {
    let is_whole = plan.layouts.iter().all(|layout| {
        let cores = plan.topology_of(layout).threads_by_core();
        let numbering = numbering(plan.topology_of(layout), Unit::Core);
        layout.ranks.iter().all(|rank| {
            let threads: usize =
                slots(&numbering, &rank.cpus).iter().map(|slot| cores[slot.0 as usize].len()).sum();
            threads == rank.cpus.len()
        })
    });
    if is_whole { Unit::Core } else { Unit::Hwthread }
}

fn numbering(topology: &Topology, unit: Unit) -> HashMap<Cpu, Slot> {
    match unit {
        Unit::Hwthread => topology.pus.iter().copied().zip((0..).map(Slot)).collect(),
        Unit::Core => {
            let cores = topology.threads_by_core().into_iter().zip((0..).map(Slot));
            cores
                .flat_map(|(threads, slot)| threads.into_iter().map(move |cpu| (cpu, slot)))
                .collect()
        }
    }
}

fn slots(numbering: &HashMap<Cpu, Slot>, cpus: &CpuSet) -> SlotSet {
    cpus.iter().filter_map(|cpu| numbering.get(&cpu).copied()).collect()
}

impl<'a> Rankfile<'a> {
    /// In cores, a rank gets the whole of every core that it has a thread of.
    pub fn new(plan: &'a Plan, hosts: Hosts<'a>, unit: Unit) -> Result<Self, EmitError> {
        let mut rankfile = Self { plan, hosts, unit, slots: Vec::new(), overlaps: false };
        for layout in &plan.layouts {
            let numbering = numbering(plan.topology_of(layout), unit);
            let sets = layout.ranks.iter().map(|rank| slots(&numbering, &rank.cpus)).collect_vec();
            rankfile.overlaps |=
                SlotSet::union_of(&sets).len() < sets.iter().map(SlotSet::len).sum::<usize>();
            rankfile.slots.extend(sets.iter().map(SlotSet::to_string));
        }
        for deal in plan.deals() {
            let names = (deal.first_node..deal.first_node + deal.nodes)
                .map(|node| rankfile.name(node).to_string());
            let lists = &rankfile.slots[deal.first_binding..][..deal.ranks_each as usize];
            if let (Some(host), Some(slots)) =
                (names.max_by_key(String::len), lists.iter().max_by_key(|list| list.len()))
                && host.len() + slots.len() > MAX_HOST_AND_SLOTS
            {
                return Err(EmitError::LineTooLong { host, slots: slots.clone() });
            }
        }
        Ok(rankfile)
    }

    pub fn name(&self, node: u32) -> NodeName<'a> {
        match self.hosts {
            Hosts::Listed(hosts) | Hosts::Granted(hosts) => NodeName::Host(&hosts[node as usize]),
            Hosts::Unknown if self.plan.node_count() == 1 => NodeName::Localhost,
            Hosts::Unknown | Hosts::Pending => NodeName::Relative(node),
        }
    }

    /// What the numbers depend on, as comment lines.
    pub fn assumptions(&self) -> Vec<String> {
        let numbered = self.plan.machines.iter().map(|machine| {
            let (name, cpus) = (machine.name.escape_debug(), machine.topology.cpus());
            format!(
                "# Slots are logical {}s of {name}, with CPUs {cpus} granted.",
                self.unit.noun()
            )
        });
        [format!("# {}.", self.plan.summary())].into_iter().chain(numbered.unique()).collect()
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.assumptions().iter().try_for_each(|line| writeln!(out, "{line}"))?;
        let mut rank = 0_u32;
        for deal in self.plan.deals() {
            for node in deal.first_node..deal.first_node + deal.nodes {
                let middle = format!("={} slot=", self.name(node));
                for slots in &self.slots[deal.first_binding..][..deal.ranks_each as usize] {
                    writeln!(out, "rank {rank}{middle}{slots}")?;
                    rank += 1;
                }
            }
        }
        Ok(())
    }
}
