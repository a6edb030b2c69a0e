//! Ranks with more threads than CPUs to run them on.

use rankplan_applications::Threading;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::count;

use super::pools::Pool;
use super::proposal::Proposal;
use super::rule::Rule;
use super::shapes;
use crate::predict::threads::{Cause, Seats};
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::TooManyThreads, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let crowded = subject.kinds().into_iter().find_map(|kind| {
        Pool::all(&subject.teams(&kind)).find_map(|pool| crowding(subject, &kind, &pool))
    });
    crowded.into_iter().collect()
}

fn crowding(subject: &Subject, kind: &NodeKind, pool: &Pool) -> Option<Finding> {
    let ((team, each, cause), threads) = (pool.greediest()?, pool.threads());
    let is_count_known = !subject.is_binding_unknown || !matches!(cause, Cause::EachCpu);
    // A runtime or the program may pin threads outside their rank's CPUs.
    let finds_room = |&runtime| Seats::of(&pool.teams, runtime, kind.topology()).crowd().is_none();
    let escapes = || {
        if team.pins_itself {
            let held = kind.topology().cpus().without(&kind.layout.reserved);
            return kind.ranks.len().saturating_mul(each as usize) <= held.len();
        }
        let is_all_pinned = each == team.count && !matches!(cause, Cause::Library(_));
        is_all_pinned && !team.runtimes().is_empty() && team.runtimes().iter().all(finds_room)
    };
    (threads > pool.cpus.len() as u64 && is_count_known && !escapes()).then_some(())?;

    let cpus = count(pool.cpus.len(), "hardware thread");
    let message = match cause {
        Cause::Library(origin) => format!("{} asks for {threads} threads on {cpus}", origin.name),
        _ => format!("{threads} OpenMP threads would share {cpus}"),
    };
    let cores = kind.topology().cores_of(pool.cpus).len();
    let is_guess = !cause.is_chosen() && team.threading != Threading::OpenMp;
    // A rank for each core is how a program without threads is run, whatever variables it is left.
    let is_pure_mpi = is_guess
        && pool.teams.len() >= cores
        && !team.given.is_some_and(|given| given.is_named_threaded);
    let severity = if is_pure_mpi { Severity::Note } else { Severity::Warning };
    let mut finding =
        Code::TooManyThreads.finding(severity, message).detail(pool.label()).at(cause.place());
    finding.details.extend(match cause {
        Cause::EachCpu => Some(format!(
            "OMP_NUM_THREADS gives no count, so each rank starts {each}: one for each of its CPUs"
        )),
        Cause::Scheduler => Some(format!("the scheduler sets OMP_NUM_THREADS to {each}")),
        Cause::OpenMp(_) if each > team.count => Some(format!(
            "a rank has {each} in nested parallel regions, and {} outside them",
            team.count
        )),
        Cause::Library(origin)
            if origin.name == "OPENBLAS_NUM_THREADS" && each as usize > pool.cpus.len() =>
        {
            Some("OpenBLAS starts no more of them than a rank has CPUs".to_owned())
        }
        _ => None,
    });
    finding.details.extend(is_guess.then(|| "this holds if the program uses OpenMP".to_owned()));
    Some(cause.offer_count(finding, (cores / pool.teams.len()).max(1)))
}

pub fn propose(subject: &Subject) -> Vec<Proposal> {
    subject.most_threads().map(|threads| shapes::for_threads(subject, threads)).unwrap_or_default()
}
