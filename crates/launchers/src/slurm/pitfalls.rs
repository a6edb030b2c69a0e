//! What an srun line does that its author is unlikely to want, and how to mend it.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::quoting;

use super::cpu_bind::Explicit;
use super::gpus::GpuBind;
use super::options::Tool;
use super::seating::Seating;
use super::srun::{Context, Line};
use super::step::Step;
use super::{exports, since};
use crate::plain::Call;

pub const OWN_ALLOCATION: &str =
    "run it inside `salloc --exclusive`; -N tells `rankplan check` of such a job";
const WHOLE_NODES: &str = "add `#SBATCH --exclusive`, or `exclusive = true` to the site profile if the partition shares no nodes";

pub fn of_step(line: &Line, step: &Step, call: &Call, context: Context) -> Vec<Finding> {
    let findings = [
        wrapping_list(line, step),
        hwloc_mask(line, step),
        list_on_shared_nodes(line, step),
        cpus_not_inherited(line, step, call, context),
        ignored_tasks_per_node(line, step),
        ignored_hint(line),
        hidden_gpus(line, step),
        missing_gpus(line, step),
        exports::lost_variables(&line.request, call),
    ];
    findings.into_iter().flatten().chain(unmodelled(line)).collect()
}

impl Step {
    fn distinct_seatings(&self) -> impl Iterator<Item = &Rc<Seating>> {
        self.seatings.iter().unique_by(|seating| Rc::as_ptr(seating))
    }

    fn most_tasks_on_a_node(&self) -> usize {
        self.seatings.iter().map(|seating| seating.cpus.len()).max().unwrap_or(0)
    }
}

fn wrapping_list(line: &Line, step: &Step) -> Option<Finding> {
    let Some(Explicit::Cpus(list)) = &line.request.bind.explicit else { return None };
    let (served, tasks) = (list.tasks_served(), step.most_tasks_on_a_node());
    (tasks > served).then(|| {
        Code::ListWraps
            .warning(format!("--cpu-bind has entries for {served} of a node's {tasks} tasks, and then starts over"))
            .advice("give one entry for each task of the fullest node")
    })
}

/// hwloc writes one mask as words of 32 bits with commas between them.
fn hwloc_mask(line: &Line, step: &Step) -> Option<Finding> {
    let (_, list) = line.request.settings.text("cpu-bind")?.split_once("mask_cpu:")?;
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
    })
}

fn list_on_shared_nodes(line: &Line, step: &Step) -> Option<Finding> {
    let Some(Explicit::Cpus(_)) = line.request.bind.explicit else { return None };
    let shared = step.nodes.iter().filter(|&&node| !line.job.is_whole(&line.job.shares[node]));
    let finding = match shared.count() {
        0 => return None,
        1 => Code::PartialNode.warning("the --cpu-bind list holds only if the job happens to get these CPUs of its shared node"),
        nodes => Code::PartialNode.error(format!("one --cpu-bind list must hold on {nodes} shared nodes, each of which grants whichever CPUs are free")),
    };
    Some(finding.advice(way_to_whole_nodes(line)))
}

pub fn way_to_whole_nodes(line: &Line) -> &'static str {
    if line.job.request.tool == Tool::Srun { OWN_ALLOCATION } else { WHOLE_NODES }
}

fn cpus_not_inherited(line: &Line, step: &Step, call: &Call, context: Context) -> Option<Finding> {
    let (request, job) = (&line.request, &line.job);
    let each = job.request.cpus_per_task.filter(|&each| each > 1)?;
    if since::reads_job_cpus(request.version)
        || request.cpus_per_task.is_some()
        || request.bind.explicit.is_some()
    {
        return None;
    }
    let masks = || step.distinct_seatings().flat_map(|seating| &seating.cpus);
    let fewest = masks().map(CpuSet::len).min()?;
    let overlaps = |seating: &Rc<Seating>| {
        CpuSet::union_of(&seating.cpus).len() < seating.cpus.iter().map(CpuSet::len).sum::<usize>()
    };
    if fewest >= each && !step.distinct_seatings().any(overlaps) {
        return None;
    }
    let mut words = call.words.to_vec();
    words.insert(1, format!("--cpus-per-task={each}"));
    // A step that has no room for them was not meant to have them.
    context
        .attempt(&Call { words: &words, ..*call })
        .filter(|mended| mended.order.len() == step.order.len())?;

    let threads = call
        .environment
        .get("OMP_NUM_THREADS")
        .and_then(|text| text.split(',').next()?.parse::<u32>().ok());
    let packages = &job.node.machine.topology.packages;
    let wanders =
        masks().any(|cpus| packages.iter().filter(|package| package.intersects(cpus)).count() > 1);
    let is_harmful = threads.map_or(fewest < each || wanders, |threads| threads > 1);
    let outcome = if fewest < each {
        format!("a task gets {fewest}")
    } else {
        "the tasks share theirs".into()
    };
    let message = format!(
        "srun {} does not inherit the job's {each} CPUs per task, and {outcome}",
        request.version
    );
    let severity = if is_harmful { Severity::Error } else { Severity::Warning };
    Some(
        Code::CpusNotInherited
            .finding(severity, message)
            .correction("repeat the count", quoting::join(words)),
    )
}

fn ignored_tasks_per_node(line: &Line, step: &Step) -> Option<Finding> {
    let settings = &line.request.settings;
    let asked: usize = settings.text("ntasks-per-node")?.parse().ok()?;
    let (tasks, fullest) = (step.order.len(), step.most_tasks_on_a_node());
    (settings.is_written("ntasks-per-node") && fullest > asked).then(|| {
        let origin = settings.origin("ntasks");
        let message = format!("--ntasks-per-node={asked} gives way to the {tasks} tasks of {origin}, and a node gets {fullest}");
        Code::SilentlyChanged.warning(message).advice("give --ntasks a count that agrees with it")
    })
}

fn ignored_hint(line: &Line) -> Option<Finding> {
    let request = &line.request;
    let hint = request.settings.text("hint").filter(|_| request.settings.is_written("hint"))?;
    let has_effect = hint == "nomultithread"
        && request.threads_per_core.is_none()
        && line.job.counted_threads > 1;
    (has_effect && request.bind.explicit.is_none()).then(|| {
        Code::SilentlyChanged
            .warning("--hint=nomultithread is ignored beside --cpu-bind, --ntasks-per-core or -B")
            .advice("use --threads-per-core=1 in its place")
    })
}

fn hidden_gpus(line: &Line, step: &Step) -> Option<Finding> {
    let bind = line.request.gpus.bind.as_ref()?;
    let is_per_task = matches!(bind, GpuBind::PerTask(_) | GpuBind::Single(_));
    let differ = step.distinct_seatings().any(|seating| !seating.gpus.iter().all_equal());
    let would_differ =
        line.job.node.gpus.is_none() && is_per_task && step.most_tasks_on_a_node() > 1;
    let message = "under device cgroups, each task sees only its own GPUs, which breaks direct transfers between them";
    (differ || would_differ).then(|| {
        Code::GpuIsolation
            .finding(if is_per_task { Severity::Warning } else { Severity::Note }, message)
            .advice("if tasks exchange GPU buffers, use --gpus-per-node with --gpu-bind=none, and choose the GPU in a wrapper")
    })
}

fn missing_gpus(line: &Line, step: &Step) -> Option<Finding> {
    let Some(GpuBind::Listed(list)) = &line.request.gpus.bind else { return None };
    line.job.node.gpus.as_ref()?;
    let granted = step.nodes.iter().map(|&node| line.job.shares[node].gpus).min()?;
    let highest =
        list.by_task(step.most_tasks_on_a_node()).filter_map(|indexes| indexes.last()).max()?;
    (highest as usize >= granted).then(|| {
        Code::SilentlyChanged.warning(format!(
            "--gpu-bind names GPU {highest} of a node on which the job has {granted}; a task left without one gets the first"
        ))
    })
}

fn unmodelled(line: &Line) -> impl Iterator<Item = Finding> {
    let request = &line.request;
    let notes = [
        (request.settings.has("multi-prog"), "the programs of --multi-prog are not read"),
        (request.gpus.per_socket.is_some(), "which GPUs --gpus-per-socket chooses is not modelled"),
        (
            !request.excluded.is_empty()
                && !line.job.has_real_hosts()
                && request.settings.is_written("exclude"),
            "--exclude is not applied to nodes whose names are unknown",
        ),
    ];
    notes
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, message)| Code::NotModelled.note(message))
}
