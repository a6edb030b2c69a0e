//! What an srun line does that its author is unlikely to want, and how to fix it.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::prose::listed;
use rankplan_model::source::{Edit, Text};

use super::cpu_bind::Explicit;
use super::gpus::GpuBind;
use super::options::{Opt, Tool};
use super::seating::Seating;
use super::srun_call::{Context, SrunCall};
use super::step::Step;
use super::{copies, editing, task_counts};
use crate::renumbered::{REORDER_METHOD, is_renumbered};
use crate::{Call, LineOption};

pub const OWN_ALLOCATION: &str =
    "run it inside `salloc --exclusive`; -N tells `rankplan check` of such a job";
const WHOLE_NODES: &str = "add `#SBATCH --exclusive`, or `exclusive = true` to the site profile if the partition shares no nodes";

/// The options that give each task its GPUs, strongest first.
const BIND_GPUS: [Opt; 6] = [
    Opt::AccelBind,
    Opt::GpuBind,
    Opt::TresBind,
    Opt::NtasksPerGpu,
    Opt::GpusPerTask,
    Opt::TresPerTask,
];

pub fn of_step(srun: &SrunCall, step: &Step, call: &Call, context: Context) -> Vec<Finding> {
    let findings = [
        wrapping_list(srun, step),
        hwloc_mask(srun, step),
        list_on_shared_nodes(srun, step),
        cpus_not_inherited(srun, step, call, context),
        ignored_tasks_per_node(srun, step, call, context),
        copies::unmeant_copies(srun, step, call, context),
        context.job.and_then(|_| task_counts::overridden_per_node(&srun.request, step.nodes.len())),
        ignored_hint(srun, call, context),
        hint_against_list(srun, call),
        hidden_gpus(srun, step, call),
        missing_gpus(srun, step),
        lost_variables(srun, call, context),
        reordered_ranks(call),
    ];
    findings.into_iter().flatten().chain(unmodelled(srun)).chain(unchecked(srun)).collect()
}

impl Step {
    fn distinct_seatings(&self) -> impl Iterator<Item = &Rc<Seating>> {
        self.seatings.iter().unique_by(|seating| Rc::as_ptr(seating))
    }

    fn most_tasks_on_a_node(&self) -> usize {
        self.seatings.iter().map(|seating| seating.tasks.len()).max().unwrap_or(0)
    }
}

fn reordered_ranks(call: &Call) -> Option<Finding> {
    let message = format!(
        "the ranks shown are Slurm's tasks; how {REORDER_METHOD} renumbers them is not modelled"
    );
    is_renumbered(call.environment).then(|| Code::NotModelled.note(message))
}

fn wrapping_list(srun: &SrunCall, step: &Step) -> Option<Finding> {
    let Some(Explicit::Cpus(list)) = &srun.request.bind.explicit else { return None };
    let (served, tasks) = (list.tasks_served(), step.most_tasks_on_a_node());
    (tasks > served).then(|| {
        Code::ListWraps
            .warning(format!("--cpu-bind has entries for {served} of a node's {tasks} tasks, and then starts over"))
            .advice("give one entry for each task of the fullest node").at(srun.request.settings.place(Opt::CpuBind))
    })
}

/// hwloc writes one mask as words of 32 bits with commas between them.
fn hwloc_mask(srun: &SrunCall, step: &Step) -> Option<Finding> {
    let (_, list) = srun.request.settings.if_known(Opt::CpuBind)?.split_once("mask_cpu:")?;
    let words = list.split(',').collect_vec();
    let is_blank = |word: &&str| ["", "0x0"].contains(word);
    let is_hwloc =
        words.iter().all(|word| is_blank(word) || word.len() == 10 && word.starts_with("0x"));
    let fits_tasks = words.len() <= step.most_tasks_on_a_node() && !words.iter().any(is_blank);
    (is_hwloc && words.len() > 1 && !fits_tasks).then(|| {
        Code::SilentlyChanged
            .warning(
                "these masks look like hwloc's, but to srun every comma starts another task's mask",
            )
            .advice("write each mask as one number, as `hwloc-calc --taskset` does")
            .at(srun.request.settings.place_in(Opt::CpuBind, list))
    })
}

fn list_on_shared_nodes(srun: &SrunCall, step: &Step) -> Option<Finding> {
    let Some(Explicit::Cpus(_)) = srun.request.bind.explicit else { return None };
    let shared = step.nodes.iter().filter(|&&node| !srun.job.is_whole(&srun.job.shares[node]));
    let finding = match shared.count() {
        0 => return None,
        1 => Code::PartialNode.warning("the --cpu-bind list holds only if the job happens to get these CPUs of its shared node"),
        nodes => Code::PartialNode.error(format!("one --cpu-bind list must hold on {nodes} shared nodes, each of which grants whichever CPUs are free")),
    };
    Some(finding.advice(way_to_whole_nodes(srun)).at(srun.request.settings.place(Opt::CpuBind)))
}

pub fn way_to_whole_nodes(srun: &SrunCall) -> &'static str {
    if srun.job.request.tool == Tool::Srun { OWN_ALLOCATION } else { WHOLE_NODES }
}

fn cpus_not_inherited(
    srun: &SrunCall,
    step: &Step,
    call: &Call,
    context: Context,
) -> Option<Finding> {
    let (request, job) = (&srun.request, &srun.job);
    let each = job.request.cpus_per_task.filter(|&each| each > 1)?;
    if !request.release.ignores_job_cpus
        || request.cpus_per_task.is_some()
        || request.bind.explicit.is_some()
    {
        return None;
    }
    let masks = || step.distinct_seatings().flat_map(|seating| seating.masks());
    let fewest = masks().map(CpuSet::len).min()?;
    let overlaps = |seating: &Rc<Seating>| {
        CpuSet::union_of(seating.masks()).len() < seating.masks().map(CpuSet::len).sum::<usize>()
    };
    if fewest >= each && !step.distinct_seatings().any(overlaps) {
        return None;
    }
    let words = call.changed(|words| words.insert(1, format!("--cpus-per-task={each}").into()));
    // A step that has no room for them was not meant to have them.
    context.attempt(call, &words).ok()?.filter(|fixed| fixed.tasks == step.tasks)?;

    let outcome = if fewest < each {
        format!("a task gets {fewest}")
    } else {
        "the tasks share theirs".into()
    };
    let message = format!(
        "srun {} does not inherit the job's {each} CPUs per task, and {outcome}",
        request.release.version
    );
    // With Slurm's variable, the line follows the header when that changes.
    let count = match call.environment.get("SLURM_CPUS_PER_TASK") {
        Some(own) if *own == *each.to_string() => Text::proposed("$SLURM_CPUS_PER_TASK", each),
        _ => each.to_string().into(),
    };
    let option = Text::joined([&"--cpus-per-task=".into(), &count], "");
    let edits = call.edits(&call.changed(|words| words.insert(1, option.into())));
    let summary = format!("give srun --cpus-per-task={each} too");
    Some(Code::CpusNotInherited.warning(message).fix(Safety::Safe, summary, edits))
}

fn ignored_tasks_per_node(
    srun: &SrunCall,
    step: &Step,
    call: &Call,
    context: Context,
) -> Option<Finding> {
    let settings = &srun.request.settings;
    let (asked, tasks, fullest) =
        (srun.request.asked_per_node?, step.tasks, step.most_tasks_on_a_node());
    (settings.is_written(Opt::NtasksPerNode) && fullest > asked).then(|| {
        let origin = settings.get(Opt::Ntasks).map_or(Opt::Ntasks.to_string(), |own| own.name());
        let message = format!("--ntasks-per-node={asked} gives way to the {tasks} tasks of {origin}, and a node gets {fullest}");
        let finding = Code::SilentlyChanged.warning(message).at(settings.place(Opt::NtasksPerNode));
        let agreeing = [format!("--ntasks={}", asked * step.nodes.len()), format!("--ntasks-per-node={fullest}")];
        agreeing.into_iter().fold(finding, |finding, option| {
            let edits = with_option(call, context, None, &option);
            finding.fix(Safety::Unsafe, format!("give srun {option}"), edits)
        })
    })
}

/// The edits that give the line `option`, in the place of `old`.
fn with_option(call: &Call, context: Context, old: Option<Opt>, option: &str) -> Vec<Edit> {
    let gives_way = |given: &LineOption| old.is_some_and(|old| given.name == old.name());
    let line = editing::editor(call, context.cluster);
    line.and_then(|line| line.replacing(gives_way, &[option.into()])?.edits()).unwrap_or_default()
}

/// The hint takes the list away, and leaves slurmd to look for it.
fn hint_against_list(srun: &SrunCall, call: &Call) -> Option<Finding> {
    let (settings, inherited) = (&srun.request.settings, call.environment.get("SLURM_CPU_BIND")?);
    let is_list = ["map_", "mask_"].iter().any(|kind| inherited.shown().contains(kind));
    let message =
        "--hint beside a list in SLURM_CPU_BIND is not modelled; on Slurm 22.05 the step fails";
    (is_list && settings.is_written(Opt::Hint) && !settings.is_written(Opt::CpuBind))
        .then(|| settings.not_modelled(Opt::Hint, message))
}

fn ignored_hint(srun: &SrunCall, call: &Call, context: Context) -> Option<Finding> {
    let request = &srun.request;
    let has_effect = request.settings.is_written(Opt::Hint)
        && request.settings.is(Opt::Hint, "nomultithread")
        && request.threads_per_core.is_none()
        && srun.job.counted_threads > 1;
    (has_effect && request.bind.explicit.is_none()).then(|| {
        Code::SilentlyChanged
            .warning("--hint=nomultithread is ignored beside --cpu-bind, --ntasks-per-core or -B")
            .fix(
                Safety::Safe,
                "use --threads-per-core=1 in its place",
                with_option(call, context, Some(Opt::Hint), "--threads-per-core=1"),
            )
            .at(request.settings.place(Opt::Hint))
    })
}

fn hidden_gpus(srun: &SrunCall, step: &Step, call: &Call) -> Option<Finding> {
    let bind = srun.request.gpus.bind.as_ref()?;
    let is_per_task = matches!(bind, GpuBind::PerTask(_) | GpuBind::Single(_));
    let differ = step
        .distinct_seatings()
        .any(|seating| !seating.tasks.iter().map(|task| &task.gpus).all_equal());
    let would_differ =
        srun.job.node.gpus.is_none() && is_per_task && step.most_tasks_on_a_node() > 1;
    let message = "under device cgroups, each task sees only its own GPUs, which breaks direct transfers between them";
    let isolates = srun.job.policy.isolates_gpus;
    let sends_buffers =
        call.environment.get("MPICH_GPU_SUPPORT_ENABLED").is_some_and(|it| *it == "1");
    let is_harmful = is_per_task && sends_buffers && isolates == Some(true);
    ((differ || would_differ) && isolates != Some(false)).then(|| {
        Code::GpuIsolation
            .finding(if is_harmful { Severity::Warning } else { Severity::Note }, message)
            .advice("if tasks exchange GPU buffers, use --gpus-per-node with --gpu-bind=none, and choose the GPU in a wrapper").at(srun.request.settings.place_of_any(&BIND_GPUS))
    })
}

fn missing_gpus(srun: &SrunCall, step: &Step) -> Option<Finding> {
    let Some(GpuBind::Listed(list)) = &srun.request.gpus.bind else { return None };
    srun.job.node.gpus.as_ref()?;
    let granted = step.nodes.iter().map(|&node| srun.job.shares[node].gpus).min()?;
    let highest =
        list.by_task(step.most_tasks_on_a_node()).filter_map(|indexes| indexes.last()).max()?;
    (highest as usize >= granted).then(|| {
        Code::SilentlyChanged.warning(format!(
            "--gpu-bind names GPU {highest} of a node on which the job has {granted}; a task left without one gets the first"
)).at(srun.request.settings.place_of_any(&BIND_GPUS))
    })
}

/// `#SBATCH --export=NONE` also reaches srun.
fn lost_variables(srun: &SrunCall, call: &Call, context: Context) -> Option<Finding> {
    let setting = srun.request.settings.get(Opt::Export).filter(|own| own.is_inherited())?;
    let lost =
        Some(srun.request.exports().lost(call.environment)).filter(|lost| !lost.is_empty())?;
    let message = format!(
        "srun inherits the job's --export={}, so the tasks do not get {}",
        setting.value.as_ref()?,
        listed(lost, 4)
    );
    let words = call.changed(|words| words.insert(1, "--export=ALL".into()));
    context.attempt(call, &words).ok()?;
    let summary = "pass the script's variables on with --export=ALL";
    Some(Code::SilentlyChanged.warning(message).at(setting.place.clone()).fix(
        Safety::Safe,
        summary,
        call.edits(&words),
    ))
}

fn unmodelled(srun: &SrunCall) -> impl Iterator<Item = Finding> {
    let (request, settings) = (&srun.request, &srun.request.settings);
    let excludes = !request.excluded.is_empty() && settings.is_written(Opt::Exclude);
    let notes = [
        (settings.has(Opt::MultiProg), Opt::MultiProg, "the programs of --multi-prog are not read"),
        (
            request.gpus.per_socket.is_some(),
            Opt::GpusPerSocket,
            "which GPUs --gpus-per-socket chooses is not modelled",
        ),
        (
            excludes && !srun.job.has_real_hosts(),
            Opt::Exclude,
            "--exclude is not applied to nodes whose names are unknown",
        ),
    ];
    let notes = notes.into_iter().filter(|(applies, ..)| *applies);
    notes.map(|(_, option, message)| settings.not_modelled(option, message))
}

/// Unknown values that leave the plan as it is, but might have changed the verdict.
fn unchecked(srun: &SrunCall) -> impl Iterator<Item = Finding> {
    let (request, job) = (&srun.request, &srun.job);
    let limits_memory = job.memory_in(&job.shares[0]).is_some();
    let options = [
        (Opt::Nodelist, true),
        (Opt::MemBind, true),
        (Opt::Export, request.exports().has_unknown_names()),
        (Opt::Mem, limits_memory),
        (Opt::MemPerCpu, limits_memory),
    ];
    options
        .into_iter()
        .filter(|&(_, matters)| matters)
        .filter_map(|(option, _)| request.settings.unchecked(option))
}
