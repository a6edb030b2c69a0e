//! Launches that run at the same time, and that each bind as if they had the node to themselves.

use std::ops::Range;

use itertools::Itertools;
use rankplan_launchers::plain::Part;
use rankplan_launchers::{Goal, Rebinding};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Fix, Safety};
use rankplan_model::plan::Plan;
use rankplan_model::release::Library;
use rankplan_model::source::{Assignment, Edit, Text};

use super::bench::Bench;
use super::candidate::{Candidate, Clearing, Spell};
use super::counting::Counter;
use super::layouts::Counts;
use super::line::{Line, is_no_worse};
use super::offer::Offer;
use super::ranks::Ranks;
use super::spelling::literally;

/// One of the launches, with the cores that it is to have.
struct Member {
    position: usize,
    /// By logical index.
    cores: Range<usize>,
    cores_per_rank: usize,
}

/// `positions` are of the launches that share a host.
pub fn offers(bench: &Bench, positions: &[usize]) -> Vec<Offer> {
    let lines = positions.iter().copied().into_group_map_by(|&at| bench.calls_of_line(at).next());
    let lines = lines.into_iter().sorted().map(|(_, turns)| turns).collect_vec();
    let launches = lines.iter().flat_map(|turns| bench.calls_of_line(turns[0])).collect_vec();
    let offer = |summary: &str, edits: Vec<(Vec<Edit>, Safety)>| {
        let safety = edits.iter().map(|it| it.1).max().unwrap_or_default();
        let edits = edits.into_iter().flat_map(|it| it.0).dedup().collect();
        let fix = Fix { summary: summary.into(), edits, safety, ..Fix::default() };
        Offer { fix, shrinks_job: false, launches: launches.clone() }
    };
    let apart = divisions(bench, positions).into_iter().find_map(|members| {
        let of_line = |turns: &Vec<usize>| {
            confine(bench, &members.iter().filter(|it| turns.contains(&it.position)).collect_vec())
        };
        lines.iter().map(of_line).collect()
    });
    let unbound = lines.iter().map(|turns| unbind(bench, turns[0])).collect::<Option<_>>();
    let unbound = unbound.filter(|_| !need_other_nodes(bench, positions));
    let apart = apart.map(|edits| offer("give each launch its own cores", edits));
    let summary = "leave the ranks unbound, so that the system spreads them";
    apart.into_iter().chain(unbound.map(|edits| offer(summary, edits))).collect()
}

/// The system moves no rank to another node, so unbinding would only hide that the first is too full.
fn need_other_nodes(bench: &Bench, positions: &[usize]) -> bool {
    let [first, _, ..] = &bench.nodes.granted[..] else { return false };
    let on_node = |&position: &usize| {
        let launch = bench.launch(position, &bench.invocations[position], bench.pass.scenario)?;
        Some(Counts::of(launch.plan()?).ranks_per_node as usize)
    };
    positions.iter().filter_map(on_node).sum::<usize>() > first.cpus.len()
}

/// Ways to share a node out: spread over all of it, and side by side.
fn divisions(bench: &Bench, positions: &[usize]) -> Vec<Vec<Member>> {
    let need = |&position: &usize| {
        let invocation = &bench.invocations[position];
        let launch = bench.launch(position, invocation, bench.pass.scenario)?;
        let ranks = Ranks::of(launch.subject.as_ref()?, invocation)?;
        // A program that was given no count of threads may fill what it has, so that is kept if it can be.
        let fair = (ranks.share() / positions.len() as u32).min(ranks.cores).max(1);
        let each = ranks.threads.or(ranks.asked).unwrap_or(fair) as usize;
        Some((position, ranks.on_node as usize * each, each))
    };
    let needs: Option<Vec<_>> = positions.iter().map(need).collect();
    let Some(needs) = needs.filter(|_| bench.may_list_cpus()) else { return Vec::new() };
    let cores = bench.nodes.machine.topology.threads_by_core().len();
    let room = cores / needs.iter().map(|it| it.1).sum::<usize>().max(1);
    let division = |spacing: usize| {
        let members = needs.iter().scan(0, |next, &(position, cores, cores_per_rank)| {
            let first = std::mem::replace(next, *next + spacing * cores);
            Some(Member { position, cores: first..first + cores, cores_per_rank })
        });
        members.collect()
    };
    [room, 1].into_iter().dedup().filter(|_| room > 0).map(division).collect()
}

/// The edits of one line, whose turns are the `members`.
fn confine(bench: &Bench, members: &[&Member]) -> Option<(Vec<Edit>, Safety)> {
    let cores = bench.nodes.machine.topology.threads_by_core();
    let first = members.first()?;
    let own = CpuSet::from_iter(cores[first.cores.clone()].concat());
    let states = members.iter().map(|it| &bench.invocations[it.position].state).collect_vec();
    let turn = bench.turn_of(first.position);
    let has_later_turns = bench.calls_of_line(first.position).any(|at| !turn.contains(&at));
    let counter = Counter::of(&states, has_later_turns);
    Line::with(bench, first.position, |line| {
        let rebindings = |member: &&Member| {
            let firsts = member.cores.clone().step_by(member.cores_per_rank);
            let ranges = firsts.map(|first| first..first + member.cores_per_rank).collect_vec();
            let first_threads =
                |own: &Range<usize>| cores[own.clone()].iter().map(|it| it[0]).collect();
            let ranks = &ranges.iter().map(first_threads).collect_vec();
            let list = Goal::List { ranks, cpus_on_node: cores.concat().len() };
            let goals = [Goal::Within(&ranges), list].into_iter();
            goals.flat_map(|goal| line.launcher.rebindings(goal, &line.editor)).collect_vec()
        };
        let of_each = members.iter().map(rebindings).collect_vec();
        let is_inside = |plan: &Plan| plan.bindings().all(|rank| rank.cpus.is_subset(&own));
        (0..of_each[0].len()).find_map(|way| {
            let alike: Vec<&Rebinding> =
                of_each.iter().map(|all| all.get(way)).collect::<Option<_>>()?;
            let united = united_parts(&alike, counter.as_ref())?;
            let spell = |part: &Part| {
                let found = united.iter().find(|(own, _)| *own == part);
                found.map_or_else(|| literally(part), |(_, text)| text.clone())
            };
            edits(line, alike[0], &spell, &is_inside)
        })
    })?
}

/// Each part of the first's values in which the others differ, with the text that stands for them all.
fn united_parts<'a>(
    alike: &[&'a Rebinding],
    counter: Option<&Counter>,
) -> Option<Vec<(&'a Part, Text)>> {
    let parts = |rebinding: &&'a Rebinding| {
        let settings = rebinding.form.options().chain(&rebinding.form.variables);
        settings.flat_map(|setting| &setting.value).collect_vec()
    };
    let parts = alike.iter().map(parts).collect_vec();
    let column = |at: usize| parts.iter().filter_map(move |all| all.get(at).copied());
    let differing = (0..parts[0].len()).filter(|&at| !column(at).all_equal());
    let united = |at| counter?.unite(&column(at).map(|it| literally(it).to_string()).collect_vec());
    differing.map(|at| Some((parts[0][at], united(at)?))).collect()
}

fn unbind(bench: &Bench, position: usize) -> Option<(Vec<Edit>, Safety)> {
    Line::with(bench, position, |line| {
        let is_unbound = |plan: &Plan| plan.bindings().all(|rank| rank.unbound);
        let rebindings = line.launcher.rebindings(Goal::Unbound, &line.editor);
        rebindings.iter().find_map(|rebinding| edits(line, rebinding, &literally, &is_unbound))
    })?
}

/// Nothing unless the ranks keep their nodes, and `is_wanted` holds on every release.
fn edits(
    line: &Line,
    rebinding: &Rebinding,
    spell: Spell,
    is_wanted: &dyn Fn(&Plan) -> bool,
) -> Option<(Vec<Edit>, Safety)> {
    // Under Slurm, mpirun starts its helpers with srun, and one step would wait for the other.
    // Open MPI needs none on the script's own node.
    let is_local =
        line.launcher.library() == Some(Library::OpenMpi) && line.bench.nodes.granted.len() == 1;
    let starts_steps = line.bench.pass.input.is_judged_by_scheduler() && !is_local;
    let overlap = starts_steps.then(|| Assignment::new("SLURM_OVERLAP", "1"));
    let works_on = |candidate: &Candidate, release| {
        let before = line.attempt(&line.unchanged(), release)?;
        let Some(old) = before.plan() else { return Some(true) };
        let after = line.attempt(candidate, release)?;
        let new = after.plan()?;
        Some(is_no_worse(&before, &after) && new.order == old.order && is_wanted(new))
    };
    let mut candidates = Clearing::LEAST_FIRST
        .into_iter()
        .filter_map(|it| Candidate::of(&line.editor, rebinding, it, spell));
    let works = |it: &Candidate| {
        (0..line.releases.len()).all(|release| works_on(it, release) == Some(true))
    };
    let mut candidate = candidates.find(works)?;
    candidate.variables.extend(overlap);
    let safety = if line.ties_to_mpi(&candidate) { Safety::Unsafe } else { Safety::Safe };
    Some((candidate.edits(line.bench, line.position)?, safety))
}
