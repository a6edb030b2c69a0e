//! The allocation that a script's `#PBS` lines ask for. Whether PBS would grant it is not checked.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::MAX_NODES;
use rankplan_model::plan::Machine;
use rankplan_model::source::Source;

use crate::call::{GrantedNode, Nodes};
use crate::launcher::Evidence;
use crate::scheduler::{Answer, Scheduler, Submission, has_directive};
use crate::surroundings::Grant;

pub const SCHEDULER: &dyn Scheduler = &Pbs;

const NODE_FILE: &str = "/var/spool/pbs/aux/job";

pub const NAME: &str = "PBS";

pub struct Pbs;

impl Scheduler for Pbs {
    fn name(&self) -> &'static str {
        NAME
    }

    fn submit_command(&self) -> Option<&'static str> {
        Some("qsub")
    }

    /// sbatch reads these directives too.
    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "PBS").then_some(Evidence::SharedOptions)
    }

    fn submit(&self, submission: &Submission) -> Answer {
        let script = submission.script.text().trim_start_matches('\u{feff}');
        Answer { grant: grant(script, submission.machine), findings: Vec::new() }
    }
}

/// Nodes that are asked for alike.
#[derive(Default)]
struct Chunk {
    count: u32,
    ranks: u32,
    threads: Option<String>,
    host: Option<Host>,
}

/// Each chunk is taken to get a whole node. Nothing if the script does not say how many.
fn grant(script: &str, machine: &Rc<Machine>) -> Option<Grant> {
    let directives = script.lines().filter_map(|line| shlex::split(line.strip_prefix("#PBS")?));
    let words = directives.flatten().collect_vec();
    let resources = words.iter().flat_map(|word| word.trim_start_matches("-l").split(','));
    let request = resources
        .filter_map(|item| item.strip_prefix("select=").or(item.strip_prefix("nodes=")))
        .next_back()?;
    let chunks: Vec<Chunk> = request.split('+').map(Chunk::parse).collect::<Option<_>>()?;
    let slots: u64 =
        chunks.iter().map(|chunk| u64::from(chunk.count) * u64::from(chunk.ranks)).sum();
    (1..=MAX_NODES.into()).contains(&slots).then_some(())?;

    let each = chunks.iter().flat_map(|chunk| std::iter::repeat_n(chunk, chunk.count as usize));
    let granted = each.enumerate().map(|(node, chunk)| {
        let host = chunk.host.clone().unwrap_or_else(|| Host::stand_in(node));
        GrantedNode { host, slots: chunk.ranks, cpus: machine.topology.cpus() }
    });
    let granted = granted.collect_vec();
    let lines: String =
        granted.iter().map(|node| format!("{}\n", node.host).repeat(node.slots as usize)).collect();
    let threads = chunks[0].threads.clone().map(|threads| ("OMP_NUM_THREADS", threads));
    let variables = threads.into_iter().chain([("PBS_NODEFILE", NODE_FILE.into())]);
    Some(Grant {
        nodes: Nodes { machine: machine.clone(), granted },
        environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
        withheld: &[],
        asked: Default::default(),
        files: vec![(NODE_FILE, lines.into())],
        record: None,
    })
}

impl Chunk {
    /// `2:ncpus=48:mpiprocs=16`, or Torque's `2:ppn=16`.
    fn parse(text: &str) -> Option<Self> {
        let mut chunk = Self { count: 1, ranks: 1, ..Self::default() };
        for field in text.split(':') {
            match field.split_once('=') {
                None => chunk.count = field.parse().ok()?,
                Some(("mpiprocs" | "ppn", ranks)) => {
                    chunk.ranks = ranks.parse().ok().filter(|&ranks| ranks > 0)?
                }
                Some(("ompthreads", threads)) => chunk.threads = Some(threads.to_owned()),
                Some(("host", name)) => chunk.host = Some(name.parse().ok()?),
                Some(_) => {}
            }
        }
        Some(chunk)
    }
}
