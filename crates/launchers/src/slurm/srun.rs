//! One call of srun, inside a job or asking for its own.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::quoting::PASTED_DASHES;

use super::allocation::Allocation;
use super::arguments::Parser;
use super::error::{Obstacle, OptionError, ScriptError};
use super::options::Tool;
use super::request::Request;
use super::settings::Settings;
use super::step::Step;
use super::values::NodeCount;
use super::{BatchJob, Cluster, mending, pitfalls, since};
use crate::plain::Call;
use crate::{Launched, StartedRank};

/// Options that put the step somewhere else than in this job, or start none.
const UNMODELLED: [&str; 5] = ["het-group", "interactive", "jobid", "no-allocate", "test-only"];

/// Without a `job`, srun asks for an allocation itself.
pub fn srun(call: &Call, job: Option<&BatchJob>, cluster: &Cluster) -> Launched {
    let context = Context { job, cluster };
    let line = match context.read(call) {
        Ok(Some(line)) => line,
        Ok(None) => return Launched::default(),
        Err(obstacle) => {
            return Launched::stopped(mending::explain_words(&obstacle, call, context));
        }
    };
    let own_findings = if job.is_none() { line.job.findings.clone() } else { Vec::new() };
    let launched = match Step::plan(&line.request, &line.job) {
        Ok(step) => line
            .started(&step)
            .passing(vec![line.request.exports().changes(call.environment)])
            .with(pitfalls::of_step(&line, &step, call, context)),
        Err(obstacle) => Launched::stopped(mending::explain_step(&obstacle, &line, call, context)),
    };
    launched.with(own_findings).with(since::doubt(cluster.version).filter(|_| job.is_none()))
}

/// Where srun is called.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub job: Option<&'a BatchJob>,
    pub cluster: &'a Cluster<'a>,
}

/// A call that has been read, and has its allocation.
pub struct Line {
    pub request: Request,
    pub job: Rc<Allocation>,
    pub program: Vec<String>,
}

impl Context<'_> {
    pub fn read(&self, call: &Call) -> Result<Option<Line>, Obstacle> {
        let Some((request, program)) = self.request(call)? else { return Ok(None) };
        let job = match self.job {
            Some(job) => job.allocation.clone(),
            None => Rc::new(Allocation::grant(request.clone(), self.cluster)?),
        };
        Ok(Some(Line { request, job, program }))
    }

    /// What the call asks for, and its program. Nothing if srun only prints something.
    pub fn request(&self, call: &Call) -> Result<Option<(Request, Vec<String>)>, Obstacle> {
        let (version, words) = (self.cluster.version, call.words.get(1..).unwrap_or_default());
        let mut parser = Parser::new(Tool::Srun, version, words);
        let mut settings = Settings::default();
        settings.add_variables(Tool::Srun, version, call.environment);
        settings.add_arguments(parser.options()?);
        let program = words[parser.position..].to_vec();

        let asks_for_text = ["help", "usage", "version"].iter().any(|option| settings.has(option))
            || [("mpi", "list"), ("cpu-bind", "help"), ("hint", "help")]
                .iter()
                .any(|&(option, value)| settings.text(option) == Some(value));
        if asks_for_text {
            return Ok(None);
        }
        if let Some(option) = UNMODELLED.iter().find(|option| settings.has(option)) {
            return Err(Obstacle::not_modelled(format!("srun --{option}")));
        }
        if program.iter().any(|word| word == ":") {
            return Err(Obstacle::not_modelled("a heterogeneous step"));
        }
        let name = program.first().ok_or(OptionError::NoProgram)?;
        if name.starts_with(PASTED_DASHES) {
            return Err(ScriptError::PastedDash(name.clone()).into());
        }

        let mut request = Request::read(Tool::Srun, &settings, call.environment, version)?;
        request.name_hosts(call.environment, call.read_file)?;
        count_tasks(&mut request, self.job);
        Ok(Some((request, program)))
    }

    /// The step that another call would start here, to confirm a correction with.
    pub fn attempt(&self, call: &Call) -> Option<Step> {
        let line = self.read(call).ok()??;
        Step::plan(&line.request, &line.job).ok()
    }
}

/// Settles the counts of tasks and nodes, where options and inherited variables disagree.
fn count_tasks(request: &mut Request, job: Option<&BatchJob>) {
    if let (Some(sockets), Some(cores), Some(threads), None, None) = (
        request.sockets_per_node,
        request.cores_per_socket,
        request.threads_per_core,
        request.tasks,
        request.tasks_per_node,
    ) {
        let nodes = request.nodes.map_or(1, |nodes| nodes.least);
        request.tasks =
            Some((sockets * cores * threads).saturating_mul(nodes).min(i32::MAX as usize));
    }
    let inherits_nodes = request.settings.is_inherited("nodes");
    let packs = request.distribution.pack && inherits_nodes;
    let Some(nodes) = &mut request.nodes else {
        request.tasks = request.tasks.or(request.tasks_per_node);
        return;
    };
    if let Some(job) = job.filter(|_| inherits_nodes && nodes.most.is_some()) {
        let granted = job.allocation.hosts.len();
        *nodes = NodeCount { least: nodes.least.min(granted), most: nodes.most.min(Some(granted)) };
    }
    nodes.least = if packs { 1 } else { nodes.least.min(nodes.most.unwrap_or(usize::MAX)) };
    let is_ceiling = request.version >= since::TASKS_PER_NODE_IS_A_CEILING;
    let Some(each) = request.tasks_per_node else { return request.limit_nodes_to_tasks() };
    if request.tasks.is_none() && !nodes.is_range() {
        request.tasks = Some((nodes.least * each).min(i32::MAX as usize));
        return;
    }
    request.limit_nodes_to_tasks();
    let (Some(nodes), Some(tasks)) = (request.nodes, request.tasks) else { return };
    let honoured = if !is_ceiling {
        tasks / nodes.least == each
    } else if request.settings.is_inherited("ntasks") && !inherits_nodes && !request.is_arbitrary()
    {
        request.tasks = Some((nodes.least * each).min(i32::MAX as usize));
        true
    } else if packs {
        tasks <= each
    } else {
        job.is_none() || nodes.most.is_none_or(|most| tasks <= most * each)
    };
    request.tasks_per_node = honoured.then_some(each);
}

impl Line {
    fn started(&self, step: &Step) -> Launched {
        let mut seated = vec![0; step.nodes.len()];
        let rank = |&node: &usize| {
            let (seating, local) = (&step.seatings[node], seated[node]);
            seated[node] += 1;
            StartedRank {
                node,
                cpus: seating.cpus[local].clone(),
                unbound: seating.unbound,
                program: 0,
                gpus: seating.gpus[local].clone(),
            }
        };
        let ranks = step.order.iter().map(rank).collect();
        let hosts = step.nodes.iter().map(|&node| self.job.hosts[node].clone()).collect_vec();
        Launched::started(&self.job.node.machine, &hosts, ranks, vec![self.program.clone()])
    }
}
