//! Threads that their OpenMP runtime pins to the same CPUs or cores, while their ranks have others.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::count;
use rankplan_model::threads::{Pinned, Runtime};
use rankplan_model::topology::Topology;

use super::proposal::Proposal;
use super::rule::Rule;
use super::{pools, thread_setting};
use crate::predict::threads::{Crowd, Seats, Team};
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::PiledThreads, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let found = subject.kinds().into_iter().filter_map(|kind| on_node(subject, &kind));
    found.rev().max_by_key(|finding| finding.severity).into_iter().collect()
}

fn on_node(subject: &Subject, kind: &NodeKind) -> Option<Finding> {
    let mut teams = subject.teams(kind);
    if subject.is_binding_unknown {
        teams.retain(|team| team.given.is_some_and(|it| it.settings.pinning.is_on_one_place()));
        teams.retain(|team| team.cause.is_chosen());
        teams.truncate(1);
    }
    let runtimes = teams.iter().flat_map(Team::runtimes).copied().unique().collect_vec();
    let piles = runtimes.iter().filter_map(|&runtime| Pile::of(&teams, runtime, kind.topology()));
    let piles = piles.collect_vec();
    let (first, is_certain) = (piles.first()?, piles.len() == runtimes.len());
    let severity = if is_certain { Severity::Warning } else { Severity::Note };
    let mut finding = first.finding(severity, kind.topology(), subject.is_binding_unknown);
    finding.details.push(match runtimes[..] {
        [only] => format!("this holds with {only}, which the variable is for"),
        _ if is_certain => {
            format!("the CPUs are those that {} picks; others pile them too", first.runtime)
        }
        _ => format!("this holds with {}, and not with others", first.runtime),
    });
    Some(finding)
}

struct Pile<'a> {
    runtime: Runtime,
    crowd: Crowd,
    /// `CPU` or `core`.
    unit: &'static str,
    /// Of those that the crowd's ranks have.
    idle: usize,
    teams: Vec<&'a Team<'a>>,
    /// The first rank that is pinned.
    first: (&'a Team<'a>, Pinned<'a>),
}

impl<'a> Pile<'a> {
    fn of(teams: &'a [Team<'a>], runtime: Runtime, topology: &Topology) -> Option<Self> {
        let seats = Seats::of(teams, runtime, topology);
        let pile = |seats: &Seats, unit, units_of: &dyn Fn(&CpuSet) -> CpuSet| {
            let crowd = seats.crowd()?;
            let teams = teams.iter().filter(|it| crowd.local_ranks.contains(it.local_rank));
            let teams = teams.collect_vec();
            let own = units_of(&CpuSet::union_of(teams.iter().map(|team| &team.binding.cpus)));
            let fits = teams.iter().map(|it| u64::from(it.count)).sum::<u64>() <= own.len() as u64;
            let idle = own.without(&seats.used()).len();
            // More threads than cores have to share some.
            (fits || idle > 0 && unit == "CPU").then_some(())?;
            let first = teams.iter().find_map(|&it| Some((it, it.pinned(runtime, topology)?)))?;
            Some(Self { runtime, crowd, unit, idle, teams, first })
        };
        let on_cores = pile(&seats.by_core(topology), "core", &|cpus| topology.cores_of(cpus));
        on_cores.or_else(|| pile(&seats, "CPU", &CpuSet::clone))
    }

    fn finding(
        &self,
        severity: Severity,
        topology: &Topology,
        is_binding_unknown: bool,
    ) -> Finding {
        let Self { crowd, unit, first: (team, pinned), .. } = self;
        let (threads, room) = (crowd.threads, count(crowd.cpus.len(), unit));
        let mut message = format!("{} pins {threads} threads to {room}", pinned.origin.name);
        if self.idle > 0 && !is_binding_unknown {
            message += &format!(", and leaves {} idle", self.idle);
        }
        let mut finding =
            Code::PiledThreads.finding(severity, message).at(pinned.origin.beside_launch());
        let used = CpuSet::union_of(&pinned.cpus);
        let is_on_same_cpus = |other: &&&Team| {
            other
                .pinned(self.runtime, topology)
                .is_some_and(|it| CpuSet::union_of(&it.cpus) == used)
        };
        let alike = self.teams.iter().filter(is_on_same_cpus).copied().collect_vec();
        if !is_binding_unknown {
            finding
                .details
                .push(format!("the threads of {} run on CPUs {used}", pools::ranks(alike)));
        }
        if team.count == 1 {
            finding
                .details
                .push("a program that is linked with OpenMP pins its one thread too".into());
        }
        let is_in_pool =
            self.teams.iter().filter(|it| it.binding.cpus == team.binding.cpus).count() > 1;
        if is_in_pool {
            finding = finding
                .detail("each rank pins its threads as if it had its CPUs to itself")
                .advice("bind each rank to cores of its own, or leave the threads unpinned");
        }
        let is_on_one_place = team.given.is_some_and(|it| it.settings.pinning.is_on_one_place());
        match pinned.cure {
            _ if is_in_pool && !is_on_one_place => finding,
            Some(value) => {
                let summary = format!("set {}={value}", pinned.origin.name);
                finding.fix(Safety::Safe, summary, pinned.origin.edits(value))
            }
            None => thread_setting::with_places_of_cores(finding, pinned.origin),
        }
    }
}
