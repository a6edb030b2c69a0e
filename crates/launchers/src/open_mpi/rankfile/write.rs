//! Writes rankfiles, in the one form that every release reads alike: flat logical indexes.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet, Slot, SlotSet};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Unit;
use rankplan_model::plan::{Deal, Plan};
use rankplan_model::quoting::wrap;
use rankplan_model::release::Mpi;
use rankplan_model::topology::Topology;

use crate::write::{Attachment, CopyFiles, Hosts, LineError, Target, excuse_appends};

/// Open MPI formats `HOST slot=LIST` into 64 bytes.
const MAX_HOST_AND_SLOTS: usize = 57;
/// A script writes a larger job's rankfile by loops, so that it stays short.
const MAX_RANKS_WRITTEN_OUT: usize = 8;
const LINES_OF_A_LOOP: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum RankfileLimit {
    #[error(
        "the rankfile line `{host} slot={slots}` is too long for Open MPI, which would abort or cut it short"
    )]
    LineTooLong { host: String, slots: String },
    #[error("{} reads hardware-thread slots in a rankfile as cores", .0.title())]
    IgnoresThreads(Mpi),
}

impl From<RankfileLimit> for LineError {
    fn from(limit: RankfileLimit) -> Self {
        let advice = match limit {
            RankfileLimit::LineTooLong { .. } => {
                "give ranks whole cores or the hosts shorter names, or use `rankplan script` or `rankplan run`"
            }
            RankfileLimit::IgnoresThreads(_) => {
                "use Open MPI 5.0.8 or later, or `rankplan script` or `rankplan run`"
            }
        };
        Self::Own { cause: limit.into(), advice }
    }
}

/// What a rankfile calls a node.
pub enum NodeName<'a> {
    Host(&'a Host),
    Localhost,
    /// By its position in the allocation.
    Relative(u32),
}

impl<'a> NodeName<'a> {
    pub fn of(target: &Target<'a>, node: u32) -> Self {
        match target.hosts {
            Hosts::Listed(hosts) | Hosts::Granted(hosts) => Self::Host(&hosts[node as usize]),
            Hosts::Unknown if target.plan.node_count() == 1 => Self::Localhost,
            Hosts::Unknown | Hosts::Pending => Self::Relative(node),
        }
    }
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

/// A plan's bindings as a rankfile gives them.
pub struct Slots {
    /// What the slots count.
    pub unit: Unit,
    /// For each of [`Plan::bindings`].
    lists: Vec<String>,
    /// Whether two ranks of a node have a slot in common.
    pub overlap: bool,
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

fn names<'a>(target: &Target<'a>, deal: Deal) -> impl Iterator<Item = NodeName<'a>> {
    (deal.first_node..deal.first_node + deal.nodes).map(|node| NodeName::of(target, node))
}

impl Slots {
    /// In cores, a rank gets the whole of every core that it has a thread of.
    pub fn new(target: &Target, unit: Unit) -> Result<Self, RankfileLimit> {
        let (plan, mut all) = (target.plan, Self { unit, lists: Vec::new(), overlap: false });
        for layout in &plan.layouts {
            let numbering = numbering(plan.topology_of(layout), unit);
            let sets = layout.ranks.iter().map(|rank| slots(&numbering, &rank.cpus)).collect_vec();
            all.overlap |=
                SlotSet::union_of(&sets).len() < sets.iter().map(SlotSet::len).sum::<usize>();
            all.lists.extend(sets.iter().map(SlotSet::to_string));
        }
        for deal in plan.deals() {
            let host = names(target, deal).map(|name| name.to_string()).max_by_key(String::len);
            if let Some((host, slots)) = host.zip(all.of(deal).iter().max_by_key(|it| it.len()))
                && host.len() + slots.len() > MAX_HOST_AND_SLOTS
            {
                return Err(RankfileLimit::LineTooLong { host, slots: slots.clone() });
            }
        }
        Ok(all)
    }

    pub fn into_copy_files(self, plan: &Plan) -> CopyFiles {
        CopyFiles::Ranks { assumptions: self.assumptions(plan), slots: self.lists }
    }

    fn of(&self, deal: Deal) -> &[String] {
        &self.lists[deal.first_binding..][..deal.ranks_each as usize]
    }

    /// What the numbers depend on, as comment lines.
    fn assumptions(&self, plan: &Plan) -> Vec<String> {
        let each = plan.machines.iter().map(|machine| {
            let (name, cpus) = (machine.name.escape_debug(), machine.topology.cpus());
            let unit = self.unit.noun();
            format!("# Slots are logical {unit}s of {name}, with CPUs {cpus} granted.")
        });
        each.unique().collect()
    }
}

impl Attachment for Slots {
    fn name(&self) -> &'static str {
        "rankfile"
    }

    fn needs_host_names(&self) -> bool {
        false
    }

    fn write(&self, target: &Target, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "# {}.", target.plan.summary())?;
        self.assumptions(target.plan).iter().try_for_each(|line| writeln!(out, "{line}"))?;
        let mut rank = 0_u32;
        for deal in target.plan.deals() {
            for name in names(target, deal) {
                let middle = format!("={name} slot=");
                for slots in self.of(deal) {
                    writeln!(out, "rank {rank}{middle}{slots}")?;
                    rank += 1;
                }
            }
        }
        Ok(())
    }

    fn loops(&self, target: &Target, _: &str) -> Option<Vec<String>> {
        let (plan, ranks) = (target.plan, target.plan.rank_count() as usize);
        if ranks <= MAX_RANKS_WRITTEN_OUT.max(plan.deals().count() * LINES_OF_A_LOOP) {
            return None;
        }
        let mut lines = self.assumptions(plan);
        lines.push("rank=0".into());
        lines.extend(excuse_appends(target));
        for deal in plan.deals() {
            let (first, last) = (deal.first_node, deal.first_node + deal.nodes - 1);
            let hosts = match NodeName::of(target, first) {
                NodeName::Relative(_) if first < last => vec![format!("+n{{{first}..{last}}}")],
                _ => names(target, deal).map(|name| name.to_string()).collect(),
            };
            let slots = self.of(deal).to_vec();
            if hosts.len() == 1 || slots.len() == 1 {
                lines.push("# shellcheck disable=SC2043".into());
            }
            lines.extend([
                format!("for host in {}; do", wrap(hosts, " \\\n        ")),
                format!("    for slots in {}; do", wrap(slots, " \\\n            ")),
                r#"        echo "rank $((rank++))=$host slot=$slots""#.into(),
                "    done".into(),
                r#"done >> "$rankfile""#.into(),
            ]);
        }
        Some(lines)
    }

    fn loop_over(&self, count: &str, target: &Target) -> Option<Vec<String>> {
        let slots = self.of(target.plan.deals().next()?).to_vec();
        let mut lines = self.assumptions(target.plan);
        lines.extend((slots.len() == 1).then(|| "# shellcheck disable=SC2043".into()));
        lines.extend([
            format!("for ((node = 0, rank = 0; node < {count}; node++)); do"),
            format!("    for slots in {}; do", wrap(slots, " \\\n            ")),
            r#"        echo "rank $((rank++))=+n$node slot=$slots""#.into(),
            "    done".into(),
            r#"done > "$rankfile""#.into(),
        ]);
        Some(lines)
    }
}
