//! Finds the ranks among a node's processes.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;

use crate::node::Rank;
use crate::process::Process;
use crate::tree::Tree;
use crate::usage::{LIGHT, Thread};
use crate::variables::{Identity, Variables};

/// A wrapper such as `time` needs less CPU time than this to start its program.
const STARTING: Duration = Duration::from_millis(100);

struct Measured<'a> {
    process: &'a Process,
    /// The process, its parent, and so on.
    lineage: Vec<&'a Process>,
    identity: Option<Identity>,
    threads: Vec<Thread>,
    ended_use: f64,
}

impl Measured<'_> {
    fn is_busy(&self) -> bool {
        self.threads.iter().any(Thread::is_busy)
    }

    fn has_worked(&self) -> bool {
        self.threads.len() > 1 || self.process.tasks.iter().any(|it| it.counters.ran > STARTING)
    }

    /// A launcher started it as a rank, but its variables no longer tell.
    fn lost_its_number(&self) -> bool {
        self.process.lacks_variables() && self.lineage.get(1).is_some_and(|it| it.starts_ranks())
    }

    /// It is neither a launcher nor a shell that waits.
    fn is_program(&self) -> bool {
        let works = || self.is_busy() || self.ended_use >= LIGHT;
        !self.threads.is_empty()
            && !self.process.is_launcher()
            && (!self.process.is_shell() || works())
    }
}

/// The ranks among two listings of a job's processes, each with its variables.
///
/// A rank starts at the innermost process that a launcher numbered. Outside those, each outermost
/// program counts as a rank without a number.
pub fn ranks_among<'a>(
    before: &[Process],
    after: &'a [Process],
    interval: Duration,
) -> Vec<(Rank, Option<&'a Variables>)> {
    let (earlier, tree) = (Tree::new(before), Tree::new(after));
    let inherited = inherited_work(before, &earlier, &tree);
    let measure = |process: &'a Process| {
        let lineage = tree.lineage(process).collect_vec();
        let ancestors = lineage[1..].iter().filter_map(|it| it.variables.as_ref()).collect_vec();
        let identity =
            process.variables.as_ref().and_then(|own| own.identity(process.pid, &ancestors));
        // A process that was there before, but not yet below the target, has no counters to start from.
        let start = earlier.get(process.pid).or((process.age > 2 * interval).then_some(process));
        let inherited = inherited.get(&process.pid).copied().unwrap_or_default();
        let (threads, ended_use) = process.since(start, inherited, interval);
        Measured { process, lineage, identity, threads, ended_use }
    };
    let mut all = after.iter().map(measure).collect_vec();
    forget_echoes(&mut all);
    let tops = tops(&all);
    let owned = all.iter().filter_map(|it| {
        let top = it.lineage.iter().find_map(|above| tops.get(&above.pid))?;
        // A rank's child that has left it is still numbered as the rank is.
        let named = top.identity.filter(|identity| identity.world.name.is_some());
        Some((named.ok_or(top.process.pid), (*top, it)))
    });
    let is_here = |top: &Process| !top.is_elsewhere || top.is_slurm_task();
    let groups = owned.filter(|(_, (top, _))| is_here(top.process)).into_group_map();
    let mut ranks = groups.into_values().filter_map(|group| rank_of(&group)).collect_vec();
    ranks.sort_by_key(|(rank, _)| rank.pid);
    add_cpus_of_sleepers(&mut ranks);
    ranks
}

/// How many of the numbered ranks of the first listing are not in the second.
pub fn ended_ranks(before: &[Process], after: &[Process]) -> usize {
    let numbered = |all| -> HashSet<_> {
        let ranks = ranks_among(all, all, Duration::ZERO).into_iter();
        ranks.filter_map(|(rank, _)| Some((rank.identity?, rank.parent))).collect()
    };
    numbered(before).difference(&numbered(after)).count()
}

/// By the id of their nearest ancestor that is left, what the ended processes had run at the first
/// listing. The kernel adds a child's whole life to its parent at once.
fn inherited_work<'a>(
    before: &'a [Process],
    earlier: &Tree<'a>,
    later: &Tree,
) -> HashMap<i32, Duration> {
    let is_left = |process: &&Process| later.get(process.pid).is_some();
    let ended = before.iter().filter(|process| !is_left(process));
    let heirs = ended.filter_map(|it| Some((earlier.lineage(it).find(is_left)?.pid, it.ran)));
    heirs.into_grouping_map().sum()
}

/// A rank may copy its number into a worker's variables, which its children then seem to be given.
fn forget_echoes(all: &mut [Measured]) {
    let launched = all.iter().filter_map(|it| Some((it.process.pid, it.identity?)));
    let launched: HashMap<_, _> = launched.filter(|(_, it)| !it.is_workers()).collect();
    let workers = all.iter_mut().filter(|it| it.identity.is_some_and(Identity::is_workers));
    let by_rank = workers.into_group_map_by(|it| {
        it.lineage.iter().find_map(|above| Some((above.pid, launched.get(&above.pid)?.number)))
    });
    for (rank, workers) in by_rank {
        let number = rank.map(|(_, number)| number);
        if workers.iter().all(|it| it.identity.map(|own| own.number) == number) {
            workers.into_iter().for_each(|it| it.identity = None);
        }
    }
}

/// The first process of each rank, by its id.
fn tops<'m, 'a>(all: &'m [Measured<'a>]) -> HashMap<i32, &'m Measured<'a>> {
    // What starts ranks, as `timeout mpirun` does, is no rank unless it computes too. Ranks
    // whose variables are hidden or lost show only by the launcher above them.
    let above_started = all.iter().flat_map(|it| {
        let is_foreign = it.process.variables.is_none();
        let is_lost = it.is_program() && it.lost_its_number();
        let launcher = || {
            it.lineage[1..].iter().position(|above| (is_foreign || is_lost) && above.is_launcher())
        };
        let nearest = it.identity.map(|_| 0).or_else(launcher).map_or(usize::MAX, |it| it + 1);
        it.lineage.iter().skip(nearest).map(|process| process.pid)
    });
    let starters: HashSet<i32> = above_started.collect();
    let mut tops = HashMap::new();
    for it in all.iter().sorted_by_key(|it| it.lineage.len()) {
        let is_owned = it.lineage.iter().any(|process| tops.contains_key(&process.pid));
        let only_starts = starters.contains(&it.process.pid) && !(it.is_program() && it.is_busy());
        if !only_starts && (it.identity.is_some() || it.is_program() && !is_owned) {
            tops.insert(it.process.pid, it);
        }
    }
    tops
}

/// With the CPUs that it works on, and its variables. Nothing if it has no program.
fn rank_of<'a>(group: &[(&Measured<'a>, &Measured<'a>)]) -> Option<(Rank, Option<&'a Variables>)> {
    let programs = group.iter().map(|&(_, member)| member).filter(|it| it.is_program());
    let main = programs.clone().max_by_key(|it| {
        let depth = it.lineage.len() as isize;
        // The outermost that computes; else the innermost, which the others only wrap.
        (
            it.is_busy(),
            it.is_busy() || it.has_worked(),
            if it.has_worked() { -depth } else { depth },
        )
    })?;
    let (top, _) = group.iter().min_by_key(|(top, _)| top.process.pid)?;
    let is_above =
        |it: &Measured| main.lineage[1..].iter().any(|above| above.pid == it.process.pid);
    let wraps = |it: &Measured| is_above(it) && !it.is_busy() && !it.has_worked();
    let threads = programs.filter(|it| !wraps(it)).flat_map(|it| it.threads.clone()).collect_vec();

    let busy = threads.iter().filter(|thread| thread.is_busy());
    let cpus = Some(CpuSet::union_of(busy.map(|thread| &thread.cpus))).filter(|it| !it.is_empty());
    // A wrapper keeps the variables that its program has lost.
    let mut own = main.lineage.iter().take_while(|it| it.pid != top.process.parent);
    let keeper = own.find(|it| !it.lacks_variables());
    let variables = keeper.unwrap_or(&main.process).variables.as_ref();
    let was_launched = top.identity.is_some() || top.lost_its_number();
    let rank = Rank {
        identity: top.identity,
        parent: top.process.parent,
        step: top.lineage.iter().rev().find_map(|it| it.variables.as_ref()?.step()),
        is_foreign: variables.is_none(),
        has_lost_variables: was_launched && keeper.is_none(),
        pid: main.process.pid,
        program: main.process.name.clone(),
        age_seconds: top.process.age.as_secs(),
        cpus: cpus.unwrap_or_else(|| main.threads[0].cpus.clone()),
        planned_cpus: variables.and_then(Variables::planned_cpus),
        threads,
        ended_use: group.iter().map(|(_, member)| member.ended_use).sum(),
        ..Rank::default()
    };
    Some((rank, variables))
}

/// A thread that is pinned and sleeps, as OpenMP's do in a serial part, keeps its CPUs for its
/// rank. Helper threads do not: they have the rank's CPUs and more, those that the rank started
/// with and has left, or those of other ranks.
fn add_cpus_of_sleepers<T>(ranks: &mut [(Rank, T)]) {
    let kept = |(rank, _): &(Rank, T)| {
        let threads = rank.threads.iter().map(|thread| &thread.cpus).counts();
        let pinned = threads.into_iter().filter(|&(cpus, threads)| {
            threads == 1 && !rank.cpus.is_subset(cpus) && Some(cpus) != rank.planned_cpus.as_ref()
        });
        CpuSet::union_of(pinned.map(|(cpus, _)| cpus).chain([&rank.cpus]))
    };
    let kept = ranks.iter().map(kept).collect_vec();
    let claims = ranks.iter().zip(&kept).filter(|((rank, _), _)| !rank.is_bystander());
    let disputed: CpuSet = claims.flat_map(|(_, kept)| kept.iter()).duplicates().collect();
    for ((rank, _), kept) in ranks.iter_mut().zip(kept) {
        rank.cpus = rank.cpus.union(&kept.without(&disputed));
    }
}
