//! An srun line of several parts, or for some components of a heterogeneous job.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::RankSet;
use rankplan_model::source::{Environment, Word};

use super::batch_job::BatchJob;
use super::error::{Obstacle, StepError};
use super::job_resources::JobResources;
use super::options::{Opt, Tool};
use super::settings::{Origin, Settings};
use super::srun_call::Context;
use crate::{Call, Launched};

/// Slurm's own limit on the components of a job.
pub const MAX_COMPONENTS: usize = 128;

/// A later component has these from the one before, unless it gives them itself.
pub const CARRIED_OVER: [Opt; 13] = [
    Opt::Account,
    Opt::Exact,
    Opt::Exclude,
    Opt::Export,
    Opt::JobName,
    Opt::Mem,
    Opt::Mpi,
    Opt::Overlap,
    Opt::Qos,
    Opt::Reservation,
    Opt::Time,
    Opt::TimeMin,
    Opt::Whole,
];

/// Starts one part, as a line of its own.
type Start<'a> = &'a dyn Fn(&Call, Option<&BatchJob>) -> Launched;

/// What stands between two `:`.
struct Part {
    /// With srun's name, and without `--het-group`.
    options: Vec<Word>,
    program: Vec<Word>,
    groups: Option<RankSet>,
    names_nodes: bool,
}

pub fn applies(call: &Call, context: Context) -> bool {
    context.job.is_some_and(BatchJob::is_heterogeneous)
        || call.words.iter().any(|word| *word == ":")
        || context.settings(call).0.has(Opt::HetGroup)
}

pub fn launch(call: &Call, context: Context, start: Start) -> Launched {
    let launched = parts(call, context).and_then(|parts| match context.job {
        Some(job) if job.is_heterogeneous() => in_components(&parts, call, job, start),
        Some(job) => in_one_job(&parts, call, job, context, start),
        None => {
            Ok(parts.iter().map(|part| part.start(call, call.environment, None, start)).collect())
        }
    });
    launched.map_or_else(|it| Launched::stopped(it.finding(Tool::Srun)), Launched::side_by_side)
}

fn parts(call: &Call, context: Context) -> Result<Vec<Part>, Obstacle> {
    let (name, mut carried, mut parts) = (&call.words[..1], Vec::new(), Vec::new());
    for own in call.words[1..].split(|word| *word == ":") {
        let words = [name, &carried, own].concat();
        let (settings, program) = context.settings(&Call { words: &words, ..*call });
        // A faulty option is left for the part itself to report.
        let (options, program) =
            words[1..].split_at(words.len() - 1 - program.map_or(0, <[_]>::len));
        let without_groups = options
            .iter()
            .enumerate()
            .filter(|(at, _)| !is_among(&settings, &[Opt::HetGroup], *at));
        let groups =
            settings.read(Opt::HetGroup, "components such as 0,2-3", |text| text.parse().ok())?;
        parts.push(Part {
            options: name.iter().chain(without_groups.map(|(_, word)| word)).cloned().collect(),
            program: program.to_vec(),
            groups,
            names_nodes: settings.is_written(Opt::Nodes) || settings.has(Opt::Nodelist),
        });
        let kept =
            options.iter().enumerate().filter(|(at, _)| is_among(&settings, &CARRIED_OVER, *at));
        carried = kept.map(|(_, word)| word.clone()).collect();
        if parts.len() > MAX_COMPONENTS {
            return Err(Obstacle::not_modelled(format!(
                "a step of more than {MAX_COMPONENTS} parts"
            )));
        }
    }
    // A part without a program runs that of the next.
    for later in (1..parts.len()).rev() {
        if parts[later - 1].program.is_empty() {
            parts[later - 1].program = parts[later].program.clone();
        }
    }
    Ok(parts)
}

/// Whether the word at `position` after srun's name belongs to one of `options`.
fn is_among(settings: &Settings, options: &[Opt], position: usize) -> bool {
    let mut own = settings.all().filter(|setting| options.contains(&setting.option));
    own.any(|setting| matches!(&setting.origin, Origin::Words(range) if range.contains(&position)))
}

impl Part {
    fn start(
        &self,
        call: &Call,
        environment: &Environment,
        job: Option<&BatchJob>,
        start: Start,
    ) -> Launched {
        let words = &[self.options.as_slice(), &self.program].concat();
        start(&Call { words, environment, ..*call }, job)
    }
}

fn in_components(
    parts: &[Part],
    call: &Call,
    job: &BatchJob,
    start: Start,
) -> Result<Vec<Launched>, Obstacle> {
    let each = (0..).zip(parts).flat_map(|(position, part)| {
        let groups = part.groups.clone().unwrap_or_else(|| RankSet::from_iter([position]));
        groups.iter().take(MAX_COMPONENTS).map(|group| (group as usize, part)).collect_vec()
    });
    let launch = |(group, part): (usize, &Part)| {
        let missing = StepError::Component { group, components: job.components.len() };
        let component = job.components.get(group).ok_or(missing)?;
        let suffix = format!("_HET_GROUP_{group}");
        let own = call.environment.iter().filter_map(|(name, value)| {
            Some((name.strip_suffix(&suffix)?.to_owned(), value.clone()))
        });
        let environment = call.environment.clone().into_iter().chain(own).collect();
        Ok(part.start(call, &environment, Some(&job.part(component.clone())), start))
    };
    each.sorted_by_key(|&(group, _)| group).map(launch).collect()
}

/// Each part has nodes of its own, in turn.
fn in_one_job(
    parts: &[Part],
    call: &Call,
    job: &BatchJob,
    context: Context,
    start: Start,
) -> Result<Vec<Launched>, Obstacle> {
    if let [only] = parts {
        let group = only.groups.as_ref().and_then(RankSet::last).unwrap_or(0) as usize;
        return Err(StepError::NotHeterogeneous(group).into());
    }
    let mut environment = call.environment.clone();
    environment.remove("SLURM_JOB_NUM_NODES");
    let (whole, mut launched) = (job.first(), Vec::new());
    let mut free = (0..whole.hosts.len()).collect_vec();
    for part in parts {
        if free.is_empty() {
            return Err(StepError::Nodes { wanted: 1, available: 0 }.into());
        }
        let words = &[part.options.as_slice(), &part.program].concat();
        let request = context.request(&Call { words, environment: &environment, ..*call });
        let request =
            request.ok().flatten().filter(|_| !part.names_nodes).map(|(request, _)| request);
        let needed = request.and_then(|request| {
            let room =
                whole.shares[free[0]].cores.len() * whole.counted_threads / request.cpus_each();
            Some(request.tasks?.div_ceil(request.asked_per_node.unwrap_or(room).max(1)))
        });
        let offered = whole.on_nodes(&free[..needed.unwrap_or(free.len()).clamp(1, free.len())]);
        let own = part.start(call, &environment, Some(&job.part(offered)), start);
        free.retain(|&node| !own.hosts.contains(&whole.hosts[node]));
        launched.push(own);
    }
    Ok(launched)
}

impl JobResources {
    fn on_nodes(&self, nodes: &[usize]) -> Rc<Self> {
        let (hosts, shares) =
            nodes.iter().map(|&it| (self.hosts[it].clone(), self.shares[it].clone())).unzip();
        Rc::new(Self { hosts, shares, ..self.clone() })
    }
}
