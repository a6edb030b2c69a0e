//! One call of srun, read into a request and given its allocation.

use std::rc::Rc;

use rankplan_model::quoting::PASTED_DASHES;
use rankplan_model::source::Word;

use super::batch_job::BatchJob;
use super::error::{Obstacle, OptionError, Reason, ScriptError, StepError};
use super::job_resources::JobResources;
use super::options::{Opt, Tool};
use super::reader::Reader;
use super::release::Release;
use super::request::Request;
use super::settings::{Origin, Setting, Settings};
use super::step::Step;
use super::values::NodeCount;
use crate::Call;
use crate::surroundings::Cluster;

/// Options that put the step somewhere else than in this job, or start none.
const UNMODELLED: [Opt; 3] = [Opt::Interactive, Opt::NoAllocate, Opt::TestOnly];
/// These choose among the CPUs and GPUs of a step, and have no say in its size.
const ONLY_BIND: [Opt; 4] = [Opt::CpuBind, Opt::GpuBind, Opt::TresBind, Opt::AccelBind];

/// Where srun is called.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub job: Option<&'a BatchJob>,
    pub cluster: &'a Cluster<'a>,
}

pub struct SrunCall {
    pub request: Request,
    pub job: Rc<JobResources>,
    pub program: Vec<Word>,
}

impl SrunCall {
    pub fn step(&self) -> Result<Step, Obstacle> {
        Step::plan(&self.request, &self.job).map_err(|obstacle| {
            let wants_more = matches!(
                *obstacle.reason,
                Reason::Step(
                    StepError::Nodes { .. } | StepError::Cpus { .. } | StepError::Gpus { .. }
                )
            );
            if self.job.request.is_size_open && wants_more {
                Obstacle::not_modelled("a step of several nodes in a job of unknown size")
            } else if self.job.request.are_nodes_open && obstacle.reason.is_about_nodes() {
                Obstacle::not_modelled("a step on nodes of an unknown kind")
            } else if self.job.is_approximate && obstacle.reason.is_about_cpus() {
                Obstacle::not_modelled("a step on CPUs that the job may or may not have")
            } else {
                self.request.settings.blame(obstacle)
            }
        })
    }
}

impl<'c> Context<'c> {
    pub fn release(&self) -> Release {
        Release::of(self.cluster.version)
    }

    /// Nothing if srun only prints something.
    pub fn read(&self, call: &Call) -> Result<Option<SrunCall>, Obstacle> {
        let Some((request, program)) = self.request(call)? else { return Ok(None) };
        let job = match self.job {
            Some(job) => job.first().clone(),
            None => Rc::new(JobResources::grant(&request, self.cluster)?),
        };
        let request = request.as_step_under(&job.policy, self.job.is_none());
        Ok(Some(SrunCall { request, job, program }))
    }

    pub fn reader<'a>(&self, call: &Call<'a>) -> Reader<'a>
    where
        'c: 'a,
    {
        Reader::new(Tool::Srun, self.cluster, call.environment)
    }

    /// The settings as far as they can be read, and the program's words or why there are none.
    pub fn settings<'a>(&self, call: &Call<'a>) -> (Settings, Result<&'a [Word], Obstacle>) {
        let (release, words) = (self.release(), call.words.get(1..).unwrap_or_default());
        let parsed = self.reader(call).parse(words);
        let mut settings = Settings::default();
        settings.add_variables(Tool::Srun, release, call.environment);
        if let Some(job) = self.job {
            settings.point_at_line(&job.environment, &call.words.into());
        }
        settings.add_parsed(&parsed, Origin::Words);
        (settings, parsed.obstacle.map_or(Ok(&words[parsed.end..]), Err))
    }

    /// What the call asks for, and its program. Nothing if srun only prints something.
    pub fn request(&self, call: &Call) -> Result<Option<(Request, Vec<Word>)>, Obstacle> {
        let (reader, (mut settings, program)) = (self.reader(call), self.settings(call));
        let asks_for_text =
            [Opt::Help, Opt::Usage, Opt::Version].iter().any(|&option| settings.has(option))
                || settings.is(Opt::Mpi, "list")
                || settings.is(Opt::CpuBind, "help")
                || settings.is(Opt::Hint, "help");
        if asks_for_text {
            return Ok(None);
        }
        let program = program
            .and_then(|program| check_program(&settings, program, self.job).map(|()| program))
            .map_err(|obstacle| reader.first_fault(&settings, obstacle))?;
        let unknown_binding = ONLY_BIND.iter().find_map(|&option| settings.needed(option).err());
        for option in ONLY_BIND {
            let unknown = settings.get(option).filter(|_| settings.needed(option).is_err());
            if let Some(setting) = unknown.cloned() {
                settings.add(Setting { value: Some("none".into()), ..setting });
            }
        }
        let mut request = Request { unknown_binding, ..reader.request(&settings)? };
        request.name_hosts(call.environment, call.read_file)?;
        request.distribution.pack |=
            self.job.is_some_and(|job| request.is_packed_by(&job.first().policy));
        count_tasks(&mut request, self.job);
        Ok(Some((request, program.to_vec())))
    }

    /// The step that other words would start here, to confirm a fix with.
    pub fn attempt(&self, call: &Call, words: &[Word]) -> Result<Option<Step>, Obstacle> {
        self.read(&Call { words, ..*call })?.map(|srun| srun.step()).transpose()
    }
}

/// Whether the call is one program, for a step of this job.
fn check_program(
    settings: &Settings,
    program: &[Word],
    job: Option<&BatchJob>,
) -> Result<(), Obstacle> {
    if let Some(option) = UNMODELLED.into_iter().find(|&option| settings.has(option)) {
        return Err(Obstacle::not_modelled(format!("srun {option}")).at(settings.place(option)));
    }
    let own_id = job.and_then(|job| job.environment.get("SLURM_JOB_ID"));
    if settings.value(Opt::Jobid).is_some_and(|id| Some(id) != own_id) {
        return Err(Obstacle::not_modelled("a step of another job").at(settings.place(Opt::Jobid)));
    }
    let name = program.first().ok_or(OptionError::NoProgram)?;
    match name.known_start().starts_with(PASTED_DASHES) {
        true => Err(Obstacle::from(ScriptError::PastedDash(name.value.clone())).at(name)),
        false => Ok(()),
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
    let inherits_nodes = request.settings.is_inherited(Opt::Nodes);
    let packs = request.distribution.pack && inherits_nodes;
    let Some(nodes) = &mut request.nodes else {
        request.tasks = request.tasks.or(request.tasks_per_node);
        return;
    };
    if let Some(job) = job.filter(|_| inherits_nodes && nodes.most.is_some()) {
        let granted = job.first().hosts.len();
        *nodes = NodeCount { least: nodes.least.min(granted), most: nodes.most.min(Some(granted)) };
    }
    nodes.least = if packs { 1 } else { nodes.least.min(nodes.most.unwrap_or(usize::MAX)) };
    let is_ceiling = request.release.tasks_per_node_is_a_ceiling;
    let Some(each) = request.tasks_per_node else { return request.limit_nodes_to_tasks() };
    if request.tasks.is_none() && !nodes.is_range() {
        request.tasks = Some((nodes.least * each).min(i32::MAX as usize));
        return;
    }
    request.limit_nodes_to_tasks();
    let (Some(nodes), Some(tasks)) = (request.nodes, request.tasks) else { return };
    let honoured = if !is_ceiling {
        tasks / nodes.least == each
    } else if request.settings.is_inherited(Opt::Ntasks)
        && !inherits_nodes
        && !request.is_arbitrary()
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
