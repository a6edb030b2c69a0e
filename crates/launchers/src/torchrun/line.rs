//! torchrun's options, and the workers that they ask for.

use rankplan_model::source::{Environment, Word};

use super::rendezvous;
use crate::agent::arguments::{Arguments, Grammar, Setting, clamped};
use crate::agent::python::Start;
use crate::agent::{Agent, Pinning, Seat, Team};
use crate::mpiexec::{Outcome, refused};

const OLD_MODULE: &str = "torch.distributed.launch";

pub const GRAMMAR: Grammar = Grammar {
    launcher: "torchrun",
    valued: "nnodes nproc_per_node rdzv_backend rdzv_endpoint rdzv_id rdzv_conf max_restarts \
        monitor_interval start_method event_log_handler role log_dir redirects tee \
        log_line_prefix_template local_ranks_filter duplicate_stdout_filters \
        duplicate_stderr_filters node_rank master_addr master_port local_addr logs_specs \
        numa_binding signals_to_handle shutdown_timeout print_completion",
    flags: "standalone module no_python run_path virtual_local_rank use_env",
    families: "",
    letters: &[('m', "module"), ('r', "redirects"), ('t', "tee"), ('h', "help")],
    takes_dashes: true,
    takes_abbreviations: true,
};

pub fn start(words: &[Word]) -> Option<Start<'_>> {
    Start::of(words)
        .filter(|it| ["torchrun", "torch.distributed.run", OLD_MODULE].contains(&it.name))
}

/// The line's options, over those of the `PET_` variables.
pub fn arguments<'a>(start: Start<'a>, variables: &Environment) -> Outcome<Option<Arguments<'a>>> {
    let Some(mut arguments) = GRAMMAR.read(start.arguments)? else { return Ok(None) };
    for (variable, value) in variables {
        let Some(name) = variable.strip_prefix("PET_").map(str::to_lowercase) else { continue };
        let is_off = *value == "0" && GRAMMAR.flags.split(' ').any(|flag| flag == name);
        if !is_off && !["numa_binding", "use_env"].contains(&name.as_str()) {
            arguments.add_default(&name, value.clone(), value.place());
        }
    }
    if arguments.has("use_env") && start.name != OLD_MODULE {
        let reason = format!("only {OLD_MODULE} has this option");
        return Err(refused(reason, arguments.place("use_env")));
    }
    Ok(Some(arguments))
}

pub fn agent(start: Start, variables: &Environment, seat: &Seat) -> Outcome<Option<Agent>> {
    let Some(arguments) = arguments(start, variables)? else { return Ok(None) };
    let workers = arguments.get("nproc_per_node").map_or(Ok(1), |it| workers(it, seat));
    let is_unset = !variables.contains_key("OMP_NUM_THREADS");
    let threads = (is_unset && workers.as_ref().is_ok_and(|&workers| workers > 1))
        .then(|| ("OMP_NUM_THREADS".to_owned(), "1".into()));
    let pinning = arguments.get("numa_binding").map(pinning).transpose()?;
    let (rendezvous, findings) = rendezvous::read(&arguments)?;
    Ok(Some(Agent {
        teams: workers.map(|workers| Team::here(workers, arguments.place("nproc_per_node"))),
        rendezvous: Some(rendezvous),
        program: program(start, &arguments)?,
        variables: threads.into_iter().collect(),
        needs_gpu_each: pinning.is_some(),
        pinning,
        findings,
    }))
}

/// Whether each worker gets its local rank as an argument.
pub fn passes_local_rank(start: Start, arguments: &Arguments) -> bool {
    start.name == OLD_MODULE && !arguments.has("use_env")
}

fn program(start: Start, arguments: &Arguments) -> Outcome<Vec<Word>> {
    let passes_rank = passes_local_rank(start, arguments);
    if passes_rank && arguments.has("no_python") {
        return Err(refused("this option needs --use-env", arguments.place("no_python")));
    }
    start.worker(arguments, passes_rank.then_some("--local-rank=0"))
}

/// The value of `--nproc-per-node`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workers {
    Count(u32),
    OnGpus,
    OnCpus,
    OnGpusOrCpus,
}

impl Workers {
    pub(super) fn read(setting: &Setting) -> Outcome<Self> {
        Ok(match (setting.known()?, setting.number()) {
            ("cpu", _) => Self::OnCpus,
            ("gpu" | "xpu", _) => Self::OnGpus,
            ("auto", _) => Self::OnGpusOrCpus,
            (_, Ok(count @ 1..)) => Self::Count(clamped(count)),
            _ => {
                let reason = "the workers must be a positive number, gpu, cpu or auto";
                return Err(refused(reason, setting.place.clone()));
            }
        })
    }
}

fn workers(setting: &Setting, seat: &Seat) -> Outcome<u32> {
    match (Workers::read(setting)?, seat.gpus) {
        (Workers::Count(count), _) => Ok(count),
        (Workers::OnCpus, _) | (Workers::OnGpusOrCpus, Some([])) => Ok(seat.cpus.len() as u32),
        (Workers::OnGpus | Workers::OnGpusOrCpus, _) => seat.gpu_count(setting.place.clone()),
    }
}

fn pinning(setting: &Setting) -> Outcome<Pinning> {
    let reason = "the binding must be node, socket, exclusive or core-complex";
    let mode = setting.known()?.parse().map_err(|_| refused(reason, setting.place.clone()))?;
    Ok(Pinning::NearGpu(mode, setting.place.clone()))
}
