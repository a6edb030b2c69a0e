//! Steps that a script starts at the same time. One waits while others hold what it needs.

use itertools::{Itertools, izip};
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::source::Word;

use super::batch_job::BatchJob;
use super::heterogeneous;
use super::job_resources::{JobResources, Share};
use super::options::Opt;
use super::request::{Memory, Request};
use super::seating::Seating;
use super::srun_call::Context;
use crate::Call;
use crate::surroundings::Cluster;

/// Hardware threads, mebibytes and GPUs of one node.
type Resources = [u64; 3];
const NAMES: [&str; 3] = ["CPUs", "memory", "GPUs"];

/// What one step takes of each of its nodes.
struct Claim {
    held: Vec<Resources>,
    /// Without what it has only because it was not told otherwise.
    needed: Vec<Resources>,
    /// The job's nodes that it insists on.
    nodes: Option<Vec<usize>>,
}

/// The finding is about the first of the calls, and its fix edits them all.
pub fn srun_together(calls: &[Call], job: &BatchJob, cluster: &Cluster) -> Option<Finding> {
    let (context, job) = (Context { job: Some(job), cluster }, &**job.first());
    if calls.iter().any(|call| heterogeneous::applies(call, context)) {
        return None;
    }
    let claims = claims(calls, context, &[])?;
    let running = started(&claims, job, |claim| &claim.held);
    let possible = started(&claims, job, |claim| &claim.needed);
    if running >= possible {
        let is_part = |held: &Resources| held[0] > 0 && held[0] < granted(job, &job.shares[0])[0];
        let doubt =
            "steps that share a node get different CPUs, and each is shown as if it ran alone";
        let share_nodes = running > 1 && claims.iter().flat_map(|claim| &claim.held).any(is_part);
        return share_nodes.then(|| Code::Assumed.note(doubt));
    }

    let [cpus, memory, gpus] = [0, 1, 2].map(|kind| {
        let mut pairs = claims.iter().flat_map(|claim| claim.held.iter().zip(&claim.needed));
        pairs.any(|(held, needed)| held[kind] > needed[kind])
    });
    let hoarded = NAMES.iter().zip([cpus, memory, gpus]).filter(|&(_, is_hoarded)| is_hoarded);
    let mut finding = Code::StepsWait.warning(format!(
        "only {running} of these {} steps can run at a time, since each holds the job's {} on its nodes",
        calls.len(),
        hoarded.map(|(name, _)| name).join(" and ")
    ));
    let [all_cpus, all_memory, _] = granted(job, &job.shares[0]);
    let options = [
        cpus.then(|| "--exact".to_owned()),
        memory.then(|| format!("--mem-per-cpu={}M", (all_memory / all_cpus).max(1))),
    ];
    let options = options.into_iter().flatten().map(Word::from).collect_vec();
    let fixed = self::claims(calls, context, &options);
    if fixed.is_some_and(|claims| started(&claims, job, |claim| &claim.held) > running) {
        let edits = calls.iter().flat_map(|call| call.edits(&with_options(call, &options)));
        // The turns of a loop are calls of one line.
        let edits = edits.unique_by(|edit| (edit.span.source().name.clone(), edit.span.range()));
        // A step that is given a part of the memory may need more.
        let safety = if memory { Safety::Unsafe } else { Safety::Safe };
        let summary =
            format!("let each step take only its part, with {}", options.iter().join(" "));
        finding = finding.fix(safety, summary, edits.collect());
    }
    if gpus {
        finding = finding.advice("give each srun its own count of GPUs, or --gres=none");
    }
    Some(finding.advice("or let them share everything with --overlap"))
}

fn with_options(call: &Call, options: &[Word]) -> Vec<Word> {
    [&call.words[..1], options, &call.words[1..]].concat()
}

/// Nothing unless every call makes a step, whose nodes and memory are known.
fn claims(calls: &[Call], context: Context, options: &[Word]) -> Option<Vec<Claim>> {
    let claim = |call: &Call| {
        let srun = context.read(&Call { words: &with_options(call, options), ..*call }).ok()??;
        let (request, step) = (&srun.request, srun.step().ok()?);
        [Opt::Nodelist, Opt::Mem, Opt::MemPerCpu]
            .iter()
            .try_for_each(|&option| request.settings.needed(option).map(drop))
            .ok()?;
        let (held, needed) =
            step.seatings.iter().map(|seating| demands(request, seating, &srun.job)).unzip();
        let is_pinned = !request.hosts.is_empty() || request.settings.has(Opt::Relative);
        Some(Claim { held, needed, nodes: is_pinned.then_some(step.nodes) })
    };
    calls.iter().map(claim).collect()
}

/// What is held, and what is needed.
fn demands(request: &Request, seating: &Seating, job: &JobResources) -> (Resources, Resources) {
    let settings = &request.settings;
    if settings.has(Opt::Overlap) {
        return Default::default();
    }
    let cpus = seating.held_cpus as u64;
    let for_tasks = seating.tasks.len() * request.cpus_each();
    let for_tasks = for_tasks.next_multiple_of(job.node.threads_per_core) as u64;
    let is_per_node = matches!(request.memory, Some(Memory::OnNode(_)));
    let counts_memory = settings.is_written(Opt::Mem) || settings.is_written(Opt::MemPerCpu);
    let memory = request.memory_for(seating.held_cpus).filter(|_| is_per_node || counts_memory);
    let memory = memory.unwrap_or(0);
    let gpus = seating.held_gpus as u64;
    let counts_gpus =
        [Opt::Gres, Opt::Gpus, Opt::GpusPerNode].iter().any(|&option| settings.is_written(option))
            || request.gpus.per_task.is_some();
    let needed = [
        if request.is_exact() { cpus } else { for_tasks.min(cpus) },
        if counts_memory { memory } else { 0 },
        if counts_gpus { gpus } else { 0 },
    ];
    ([cpus, memory, gpus], needed)
}

fn granted(job: &JobResources, share: &Share) -> Resources {
    [share.cpus.len() as u64, job.memory_in(share).unwrap_or(u64::MAX), share.gpus as u64]
}

/// How many of the steps find room, each on the first nodes that have it.
fn started(claims: &[Claim], job: &JobResources, demand: fn(&Claim) -> &Vec<Resources>) -> usize {
    let mut free = job.shares.iter().map(|share| granted(job, share)).collect_vec();
    let starts = |claim: &&Claim| {
        let mut open = claim.nodes.clone().unwrap_or_else(|| (0..free.len()).collect()).into_iter();
        let node_for = |wanted: &Resources| {
            open.find(|&node| izip!(wanted, free[node]).all(|(&wanted, free)| wanted <= free))
        };
        let nodes: Option<Vec<usize>> = demand(claim).iter().map(node_for).collect();
        for (&node, wanted) in nodes.iter().flatten().zip(demand(claim)) {
            izip!(&mut free[node], wanted).for_each(|(free, wanted)| *free -= wanted);
        }
        nodes.is_some()
    };
    claims.iter().filter(starts).count()
}
