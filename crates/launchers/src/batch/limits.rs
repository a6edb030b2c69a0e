//! What a job asks for beyond its nodes or its queue's limits, and the nearest job that does not.

use rankplan_model::finding::{Code, Finding, Loss};
use rankplan_model::job::Partition;
use rankplan_model::plan::Machine;
use rankplan_model::prose::count;
use rankplan_model::source::{Edit, Place, Span};

use super::request::{Chunk, Request};
use crate::policy::{self, Breach, JobSize, Measure};
use crate::wanted::{Wanted, few_more_nodes};

/// The edits after which a job's header asks for something else.
pub type AskFor<'a> = &'a dyn Fn(&Wanted) -> Option<Vec<Edit>>;

/// Why no node of a kind holds a chunk.
pub struct Misfit {
    asked: String,
    present: String,
    place: Place,
    /// Where the amount is written, and what would fit there.
    edit: Option<Edit>,
}

impl Misfit {
    pub fn of(chunk: &Chunk, kind: &Partition, machine: &Machine) -> Option<Self> {
        let topology = &machine.topology;
        // The scheduler may count hardware threads, and those that jobs are kept off.
        let cpus = (topology.pus.len() + topology.disallowed.len()) as u32;
        let gpus = topology.job_gpus().map(|gpu| gpu.ids(gpu.tiles > 0).count() as u32).sum();
        let misfit = |asked, present: String, written: &Option<Span>, suffix| {
            let edit = written.clone().map(|span| Edit::new(span, format!("{present}{suffix}")));
            Some(Self { asked, present, place: chunk.place.clone(), edit })
        };
        let written = &chunk.written;
        match (chunk.cpus, chunk.memory.zip(kind.memory)) {
            (Some(asked), _) if asked > cpus => {
                misfit(count(asked, "CPU"), cpus.to_string(), &written.cpus, "")
            }
            _ if (1..chunk.gpus).contains(&gpus) => {
                misfit(count(chunk.gpus, "GPU"), gpus.to_string(), &written.gpus, "")
            }
            (_, Some((asked, most))) if asked > most => {
                misfit(asked.to_string(), most.to_string(), &written.memory, "B")
            }
            _ => None,
        }
    }

    /// `is_unlisted` says that the profile lacks the job's queue.
    pub fn finding(self, is_unlisted: bool) -> Finding {
        let cause = format!("it asks for {} on one node, which has {}", self.asked, self.present);
        if is_unlisted {
            let doubt = format!("{cause}, unless the queue has other nodes");
            return Code::NotModelled.note(doubt).at(self.place);
        }
        let error = Code::JobPends.error(format!("the job would wait for ever: {cause}"));
        self.edit.into_iter().fold(error.at(self.place), |error, edit| {
            error.lossy_fix(Loss::Part, "ask for what a node has", vec![edit])
        })
    }
}

pub fn breaches(
    request: &Request,
    kind: &Partition,
    machine: &Machine,
    ask_for: AskFor,
) -> Vec<Finding> {
    let cores = machine.topology.threads_by_core().len() as u32;
    let cpus = |chunk: &Chunk| chunk.cpus.unwrap_or(cores);
    let size = JobSize {
        nodes: request.node_count(),
        cpus: request.total(cpus),
        cpus_per_node: request.chunks.iter().map(cpus).max().unwrap_or(0),
        gpus: request.total(|chunk| chunk.gpus),
        time: request.time.as_ref().map(|&(time, _)| time),
    };
    let finding = |breach: Breach| {
        let place = match breach.measure {
            Measure::Time => request.time.as_ref().map(|(_, place)| place.clone()),
            _ => request.chunks.first().map(|chunk| chunk.place.clone()),
        };
        let nearest = at_limit(&breach, size.nodes);
        match nearest.and_then(|(loss, summary, wanted)| Some((loss, summary, ask_for(&wanted)?))) {
            Some((loss, summary, edits)) => breach.finding.lossy_fix(loss, summary, edits),
            None => breach.finding,
        }
        .at(place)
    };
    let all = policy::breaches(&kind.limits, size, &format!("queue {}", kind.name));
    all.into_iter().map(finding).collect()
}

/// The job that just keeps a limit. Nothing if that has many more nodes.
fn at_limit(breach: &Breach, nodes: u32) -> Option<(Loss, String, Wanted)> {
    match breach.measure {
        Measure::Time => {
            let wanted = Wanted { time: Some(breach.limit.parse().ok()?), ..Wanted::default() };
            Some((Loss::Part, format!("ask for a time limit of {}", breach.limit), wanted))
        }
        Measure::Nodes => {
            let limit = breach.limit.parse().ok().filter(|it| it <= few_more_nodes(nodes).end())?;
            // A node that the job does not need is no better than one that it lacks.
            let loss = Loss::of(nodes.into(), u64::from(limit)).max(Loss::Part);
            let wanted = Wanted { nodes: Some(limit), ..Wanted::default() };
            Some((loss, format!("ask for {}", count(limit, "node")), wanted))
        }
        Measure::Cpus | Measure::Gpus => None,
    }
}
