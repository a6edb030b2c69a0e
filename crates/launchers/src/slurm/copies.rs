//! Copies of a program that the script's author did not mean.

use rankplan_model::finding::{Code, Finding, Safety};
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
    if srun.program.iter().any(numbers_tasks) {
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
    let finding = Code::UnmeantCopies
        .warning(message)
        .detail(detail)
        .at(request.settings.place(Opt::CpusPerTask));
    Some(with_count(
        with_count(finding, nodes, ""),
        step.tasks,
        ", if they are the ranks of one MPI program",
    ))
}
