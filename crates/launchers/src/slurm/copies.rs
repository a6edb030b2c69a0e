//! Copies of a program that the script's author did not mean.

use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::prose::count;
use rankplan_model::source::Word;

use super::options::Opt;
use super::request::Request;
use super::srun_call::{Context, SrunCall};
use super::step::Step;
use crate::Call;

/// Any of these says how many tasks there are, or how they fill a node.
const COUNTS: [Opt; 7] = [
    Opt::Ntasks,
    Opt::NtasksPerNode,
    Opt::NtasksPerSocket,
    Opt::NtasksPerCore,
    Opt::NtasksPerGpu,
    Opt::GpusPerTask,
    Opt::MultiProg,
];

/// How a part of an MPI program's name starts or ends, as in `solver_mpi` and `mpi4py`.
const OF_MPI_NAMES: [&str; 4] = ["cp2k", "mpi", "namd", "vasp"];
const OF_SCRIPTS: [&str; 8] = ["jl", "julia", "matlab", "py", "python", "python3", "r", "rscript"];

/// With `--cpus-per-task` alone, srun starts as many tasks as the job's CPUs hold.
pub fn unmeant_copies(
    srun: &SrunCall,
    step: &Step,
    call: &Call,
    context: Context,
) -> Option<Finding> {
    let (request, nodes) = (&srun.request, step.nodes.len());
    let is_counted = |request: &Request| COUNTS.iter().any(|&option| request.settings.has(option));
    let each = request.cpus_per_task.filter(|_| step.tasks > nodes)?;
    let numbers_tasks =
        |word: &Word| ["SLURM_PROCID", "SLURM_LOCALID"].iter().any(|it| word.shown().contains(it));
    let is_of_mpi = |part: &str| {
        part != "nompi" && OF_MPI_NAMES.iter().any(|it| part.starts_with(it) || part.ends_with(it))
    };
    let has_plugin =
        request.settings.is_written(Opt::Mpi) && !request.settings.is(Opt::Mpi, "none");
    if srun.program.iter().any(numbers_tasks) || has_plugin || names(srun, is_of_mpi) {
        return None;
    }
    (!is_counted(request) && !is_counted(&srun.job.request) && !srun.job.request.is_size_open)
        .then_some(())?;
    let message =
        format!("no task count is given, so srun starts {} copies of the program", step.tasks);
    let detail = format!("that is as many tasks of {} as the job's CPUs hold", count(each, "CPU"));
    let with_count = |finding: Finding, tasks: usize, purpose: &str| {
        let words = call.changed(|words| words.insert(1, format!("--ntasks={tasks}").into()));
        let starts =
            context.attempt(call, &words).ok().flatten().is_some_and(|it| it.tasks == tasks);
        let edits = if starts { call.edits(&words) } else { Vec::new() };
        finding.fix(Safety::Unsafe, format!("add --ntasks={tasks}{purpose}"), edits)
    };
    // Who asks several nodes for a compiled program most likely fills them with its ranks.
    let is_spread = nodes > 1 && !names(srun, |part| OF_SCRIPTS.contains(&part));
    let is_open = may_have_implied_count(srun);
    let severity = if is_spread || is_open { Severity::Note } else { Severity::Warning };
    let mut finding = Code::UnmeantCopies
        .finding(severity, message)
        .detail(detail)
        .at(request.settings.place(Opt::CpusPerTask));
    if is_open {
        finding = finding
            .detail("it starts one on each node if the site gives sbatch --hint=nomultithread");
    }
    Some(with_count(
        with_count(finding, nodes, ""),
        step.tasks,
        ", if they are the ranks of one MPI program",
    ))
}

/// Beside `--nodes`, sbatch takes a count of threads per core for a count of tasks. A site's
/// default does so too, unless it is added only when the job is submitted.
fn may_have_implied_count(srun: &SrunCall) -> bool {
    let settings = &srun.job.request.settings;
    srun.job.policy.threads_per_core.is_some()
        && settings.has(Opt::Nodes)
        && !settings.has(Opt::Hint)
}

/// Whether a word of the program has such a part in its name, in lower case.
fn names(srun: &SrunCall, is_wanted: impl Fn(&str) -> bool) -> bool {
    let mut names = srun.program.iter().map(|word| word.base_name().to_lowercase());
    names.any(|name| {
        !name.starts_with('-') && name.split(|c: char| !c.is_alphanumeric()).any(&is_wanted)
    })
}
