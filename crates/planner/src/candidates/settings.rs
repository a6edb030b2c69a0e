//! What may make a job faster and leaves its ranks where they are.

use rankplan_model::job::{JobOptions, LaunchOptions, MemoryPolicy, ThreadBinding};
use rankplan_model::level::Level;

use super::Idea;
use crate::subject::Subject;

/// `is_pinned` says that the user's variables place the threads.
pub fn settings(subject: &Subject, is_pinned: bool) -> Vec<Idea> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let (own, kinds, mut ideas) = (&subject.job.options.launch, plan.kinds(), Vec::new());
    let mut offer = |reason: &str, launch| {
        let flags = JobOptions { launch, ..JobOptions::default() };
        ideas.push(Idea { reason: reason.to_owned(), flags });
    };
    let none = LaunchOptions::default;

    let pins_itself = subject.programs.iter().flatten().any(|it| it.threads.pins_itself);
    let has_threads = plan.bindings().any(|rank| rank.threads > 1);
    if has_threads && own.bind_threads.is_none() && !is_pinned && !pins_itself {
        offer(
            "pinned threads",
            LaunchOptions { bind_threads: Some(ThreadBinding::Close), ..none() },
        );
    }

    let has_numa = kinds.iter().any(|kind| kind.topology().domains(Level::Numa).len() > 1);
    if has_numa && own.mem_bind.is_none() {
        let spans = kinds.iter().any(|kind| {
            let nodes = kind.topology().domains(Level::Numa);
            kind.ranks.iter().any(|rank| !nodes.iter().any(|node| rank.cpus.is_subset(node)))
        });
        let (reason, policy) = match spans {
            true => ("interleaved memory", MemoryPolicy::Interleave),
            false => ("local memory only", MemoryPolicy::Local),
        };
        offer(reason, LaunchOptions { mem_bind: Some(policy), ..none() });
    }

    if plan.rank_count() > 1 && !own.preloads() {
        offer("rankplan's collectives", LaunchOptions { preload: true, ..none() });
    }
    ideas
}
