//! Whether Slurm refused for the reason that the model gives.

use crate::slurm::error::{OptionError as O, Reason as R, ScriptError, StepError as S};
use crate::slurm::misfit::{Limit, Misfit as M, Room};
use crate::slurm::options::Opt;

/// A piece of Slurm's message, and the model's reasons that it stands for.
type Meaning = (&'static str, fn(&R) -> bool);

macro_rules! meanings {
    ($($message:literal => $reason:pat,)*) => {
        &[$(($message, |reason| matches!(reason, $reason)),)*]
    };
}

/// Slurm may add a vague message to a precise one, so the first that is found counts.
const MEANINGS: &[Meaning] = meanings! {
    "does not look like a batch script" => R::Script(ScriptError::NoInterpreter | ScriptError::ByteOrderMark),
    "DOS line breaks" => R::Script(ScriptError::DosLineEnds),
    "Unmatched `" => R::Script(ScriptError::OpenQuote(_)),
    "Invalid directive found" => R::Script(ScriptError::StrayWord(_) | ScriptError::PastedDash(_)),
    "unrecognized option" => R::Option(O::NoSuchOption { .. }),
    "is ambiguous" => R::Option(O::Ambiguous { .. }),
    "for --ntasks." => R::Option(O::Invalid { option: Opt::Ntasks, .. }),
    "Invalid --mem specification" => R::Option(O::Invalid { option: Opt::Mem, .. }),
    "Invalid --time specification" => R::Option(O::Invalid { option: Opt::Time, .. }),
    "Failed to parse --cpu-bind" => R::Option(O::Invalid { option: Opt::CpuBind, .. }),
    "Failed to convert cpu bind" => R::Option(O::Invalid { option: Opt::CpuBind, .. }),
    "two different environment variables" => R::Option(O::CpuCountsDiffer(..)),
    "fatal: --mem, --mem-per-cpu" => R::Option(O::Conflict(Opt::Mem | Opt::MemPerCpu, _)),
    "mutually exclusive" => R::Option(O::Conflict(..) | O::CpusAgainstGpus | O::ThreadsAgainstHint),
    "{plane,node} distribution" => R::Option(O::Needs(Opt::Distribution, _)),
    "Failed to validate job spec" => R::Option(O::Needs(Opt::GpusPerTask | Opt::Gpus, _)),

    "invalid number of nodes" => R::Misfit(M::NamedNodes { .. }),
    "Invalid feature specification" => R::Misfit(M::Feature(_)),
    "Invalid node name" => R::Misfit(M::Host(_)),
    "CPU count per node" => R::Misfit(
        M::PerNode { options: [Opt::CpusPerTask | Opt::Mincpus | Opt::CpusPerGpu, ..], .. }
            | M::TasksPerNode { room: Room { limit: Limit::Cpus { .. }, .. }, .. }
    ),
    "Memory specification" => R::Misfit(M::Memory { .. }),
    "Socket, core and/or thread" => R::Misfit(M::PerNode {
        options: [Opt::SocketsPerNode | Opt::CoresPerSocket | Opt::ThreadsPerCore, ..],
        ..
    }),
    "pends:Partition" => R::Pends(_),
    "partition configuration not available now" => R::Pends(_),
    // Slurm says no more than this about most jobs that do not fit.
    "node configuration is not available" => R::Misfit(
        M::NoGpus | M::GpuType(_) | M::PerNode { .. } | M::Memory { .. } | M::TasksPerNode { .. }
            | M::Tasks { .. } | M::GpusOverNodes { .. } | M::Nodes { .. }
    ),

    "Only allocated" => R::Step(S::Nodes { .. }),
    "Too few NodeNames" => R::Step(S::HostCount { .. }),
    // A CPU counts only if there is a GPU left for its task.
    "More processors requested" => R::Step(S::Cpus { .. } | S::Gpus { available: 1.., .. }),
    "more threads per core" => R::Step(S::Threads { .. }),
    "job doesn't have GRES" => R::Step(S::Gpus { available: 0, .. }),
    "Invalid generic resource" => R::Step(S::Gpus { .. } | S::GpusOverNodes { .. }),
    "Memory required by task" => R::Step(S::Memory { .. }),
    // The step waits for CPUs that it will never get.
    "nodes are busy" => R::Step(S::Cores { .. } | S::Cpus { .. }),
    "failed to distribute tasks" => R::Step(S::Unbindable { .. }),
    "Entire node must be allocated" => R::Step(S::NeedsWholeNode(_)),
    "outside of job step allocation" => R::Step(S::OutsideStep { .. }),
};

/// A message that is not listed agrees with no reason.
pub fn agrees(reason: &R, message: &str) -> bool {
    MEANINGS
        .iter()
        .find(|(piece, _)| message.contains(piece))
        .is_some_and(|(_, means)| means(reason))
}
