//! `mdrun -pin on`, which deals a node's CPUs out in order, whatever the launcher has bound.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::count;
use rankplan_model::source::{Edit, Environment, Place, Span};

use crate::reading::Ranks;
use crate::simulation::flags::Flags;

/// mdrun leaves pinning to OpenMP if one is set. Releases up to 2022 heed only the first.
const OPENMP_PINNING: [&str; 3] = ["GOMP_CPU_AFFINITY", "OMP_PROC_BIND", "KMP_AFFINITY"];

pub struct Pinning {
    place: Place,
    /// Where `on` is written.
    value: Option<Span>,
    /// `-pinoffset` and `-pinstride`. Nothing if the threads' CPUs cannot be worked out.
    steps: Option<[usize; 2]>,
    /// A step of Slurm's may be held to its ranks' CPUs.
    is_in_step: bool,
}

impl Pinning {
    /// Nothing unless mdrun pins its threads.
    pub fn of(flags: &Flags, environment: &Environment) -> Option<Self> {
        let is_set = |name: &&str| environment.get(*name).is_some_and(|value| !value.is_empty());
        let flag =
            flags.get("pin").filter(|it| it.is("on") && !OPENMP_PINNING.iter().any(is_set))?;
        let number = |name| match flags.value(name) {
            Some(word) => word.known().ok()?.parse::<u16>().ok().map(usize::from),
            None => Some(0),
        };
        let is_even = flags.get("ntomp_pme").is_none()
            && flags.unknown("nt ntmpi ntomp").is_none()
            && environment.get("OMP_NUM_THREADS").is_none_or(|value| value.is_known());
        let steps = number("pinoffset").zip(number("pinstride")).filter(|_| is_even);
        Some(Self {
            place: flag.place(),
            value: flag.values[0].literal(),
            is_in_step: environment.contains_key("SLURM_LOCALID"),
            steps: steps.map(Into::into),
        })
    }

    /// `threads` are those of each process, unless mdrun chooses.
    pub fn judge(&self, ranks: &Ranks, threads: Option<u32>) -> Option<Finding> {
        let kinds = ranks.plan.kinds().into_iter().filter(|_| ranks.knows_cpus);
        kinds
            .filter_map(|kind| self.on_node(&kind, threads))
            .min_by_key(|it| it.severity == Severity::Note)
    }

    fn on_node(&self, kind: &NodeKind, threads: Option<u32>) -> Option<Finding> {
        let is_chosen = threads.is_some();
        let (pinned, threads) = self.cpus_of_ranks(kind, threads)?;
        let cores = kind.topology().threads_by_core();
        let whole_cores = |cpus: &CpuSet| -> CpuSet {
            let touched = cores.iter().filter(|core| core.iter().any(|&cpu| cpus.contains(cpu)));
            touched.flatten().copied().collect()
        };
        let moved = kind.ranks.iter().zip(&pinned).enumerate();
        let moved = moved
            .filter(|(_, (rank, cpus))| !rank.unbound && !cpus.is_subset(&whole_cores(&rank.cpus)))
            .collect_vec();
        let &(local, (first, cpus)) = moved.first()?;
        let bound = whole_cores(&CpuSet::union_of(kind.ranks.iter().map(|rank| &rank.cpus)));
        // Ranks that only swap their cores lose nothing, unless each has a GPU beside them.
        let is_swap = CpuSet::union_of(&pinned).is_subset(&bound)
            && kind.ranks.iter().map(|rank| &rank.gpus).all_equal();
        // Threads that a launcher's default would pile up are better off.
        let is_rescue = is_chosen && threads > first.cpus.len() && !self.is_in_step;
        let is_harmless = is_swap || is_rescue;
        let message = format!(
            "mdrun pins the threads of {} outside the launcher's binding",
            count(moved.len(), "rank")
        );
        let finding = Code::SilentlyChanged
            .finding(if is_harmless { Severity::Note } else { Severity::Warning }, message)
            .detail(format!(
                "local rank {local} on {} is bound to CPUs {}, and mdrun puts its {} on CPUs {cpus}",
                kind.label(),
                first.cpus,
                count(threads, "thread"),
            ))
            .detail("where a cgroup holds the ranks, mdrun deals out the CPUs of that")
            .at(self.place.clone());
        let edits = self.value.iter().map(|span| Edit::new(span.clone(), "off")).collect();
        Some(match threads <= first.cpus.len() {
            true => finding.fix(Safety::Safe, "keep the launcher's binding with -pin off", edits),
            false => finding
                .advice("start the ranks unbound, or fit -ntomp to their CPUs and use -pin off"),
        })
    }

    /// By local rank, and the threads of each. Nothing if mdrun gives up pinning.
    fn cpus_of_ranks(&self, kind: &NodeKind, threads: Option<u32>) -> Option<(Vec<CpuSet>, usize)> {
        let [offset, stride] = self.steps?;
        let mut cores = kind.topology().threads_by_core();
        cores.iter_mut().for_each(|core| core.retain(|&cpu| !kind.layout.reserved.contains(cpu)));
        let (width, cpus) = (cores.iter().map(Vec::len).max()?, cores.concat());
        let each =
            threads.map_or(cpus.len().checked_div(kind.ranks.len())?.max(1), |it| it as usize);
        let (all, room) = (each.checked_mul(kind.ranks.len())?, cpus.len().checked_sub(offset)?);
        let stride = match stride {
            _ if all > room => return None,
            0 if all * width <= room => width,
            0 => room / all,
            given => given,
        };
        let cpu = |thread: usize| cpus.get(offset + thread * stride).copied();
        let of_rank = |rank: usize| (rank * each..(rank + 1) * each).map(cpu).collect();
        Some(((0..kind.ranks.len()).map(of_rank).collect::<Option<_>>()?, each))
    }
}
