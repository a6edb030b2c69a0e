//! Why a job or a step does not start, in the words that Slurm lacks.

use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::prose::count;
use rankplan_model::release::SlurmVersion;

use super::misfit::Misfit;
use super::options::Tool;

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error(transparent)]
    Script(#[from] ScriptError),
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error(transparent)]
    Misfit(#[from] Misfit),
    #[error("the job would wait for ever: {0}")]
    Pends(Misfit),
    #[error(transparent)]
    Step(#[from] StepError),
    #[error("{0} is not modelled")]
    NotModelled(String),
}

#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    #[error("the script starts with a byte-order mark, and sbatch wants `#!` as its first bytes")]
    ByteOrderMark,
    #[error("the first line must be `#!` and an interpreter, with nothing before it")]
    NoInterpreter,
    #[error("the script has CRLF line ends, which sbatch refuses")]
    DosLineEnds,
    #[error("the script has a NUL character")]
    Nul,
    #[error("a {0} quote is never closed")]
    OpenQuote(char),
    #[error("`{0}` is neither an option nor the value of one")]
    StrayWord(String),
    #[error("`{0}` starts with a typographic dash where hyphens are needed")]
    PastedDash(String),
}

#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error("{tool} {version} has no option `{option}`")]
    Unknown { tool: Tool, version: SlurmVersion, option: String },
    #[error("`--{prefix}` could be {matches}")]
    Ambiguous { prefix: String, matches: String },
    #[error("--{0} needs a value")]
    MissingValue(&'static str),
    #[error("--{0} takes no value")]
    UnwantedValue(&'static str),
    #[error("`{value}` is not a value for {origin}, which takes {expected}")]
    Invalid { option: &'static str, origin: String, value: String, expected: &'static str },
    #[error("--{0} and --{1} exclude each other")]
    Conflict(&'static str, &'static str),
    #[error("--{0} needs {1}")]
    Needs(&'static str, &'static str),
    #[error(
        "SLURM_CPUS_PER_TASK says {0} and SLURM_TRES_PER_TASK says {1}, which srun takes for fatal"
    )]
    CpuCountsDiffer(usize, usize),
    #[error(
        "the job's --hint=multithread sets SLURM_NTASKS_PER_CORE=65535, beside which srun refuses --threads-per-core"
    )]
    ThreadsAgainstHint,
    #[error(
        "in a job with --gpus-per-task and --cpus-per-gpu, srun takes --cpus-per-task for fatal"
    )]
    CpusAgainstGpus,
    #[error("srun is given no program")]
    NoProgram,
}

#[derive(Debug, thiserror::Error)]
pub enum StepError {
    #[error("the step wants {wanted} nodes, and has {available} of the job's to choose from")]
    Nodes { wanted: usize, available: usize },
    #[error("the step names {0}, which is not among the job's nodes")]
    ForeignHost(Host),
    #[error("{hosts} hosts are listed for {tasks} tasks, and an arbitrary layout needs one each")]
    HostCount { hosts: usize, tasks: usize },
    #[error("the step needs {wanted} CPUs, and the job has {available} on the step's nodes")]
    Cpus { wanted: usize, available: usize },
    #[error(
        "the step needs {wanted} cores for {} of a node on which the job has {available}, so it fails or waits for ever",
        count(tasks, "task")
    )]
    Cores { tasks: usize, wanted: usize, available: usize },
    #[error("the step wants {wanted} threads per core, and the job has {available}")]
    Threads { wanted: usize, available: usize },
    #[error("the step wants {wanted} GPUs where the job has {available}")]
    Gpus { wanted: usize, available: usize },
    #[error("the step wants {} on {nodes} nodes, and needs one on each", count(gpus, "GPU"))]
    GpusOverNodes { gpus: usize, nodes: usize },
    #[error("the step wants {wanted}M of memory where the job has {available}M")]
    Memory { wanted: u64, available: u64 },
    #[error(
        "{tasks} tasks of {each} CPUs cannot be bound to the step's {available} CPUs of a node"
    )]
    Unbindable { tasks: usize, each: usize, available: usize },
    #[error("this --cpu-bind type needs every core of the node, and the step has only CPUs {0}")]
    NeedsWholeNode(CpuSet),
    #[error("--mem-bind names NUMA node {index}, and a node has only {present}")]
    NoSuchMemory { index: u32, present: RankSet },
    #[error("--cpu-bind names CPUs {outside}, and the step has only {step}")]
    OutsideStep { outside: CpuSet, step: CpuSet },
}

impl Obstacle {
    pub fn not_modelled(what: impl Into<String>) -> Self {
        Self::NotModelled(what.into())
    }

    /// The options that are to blame, likeliest first.
    pub fn culprits(&self) -> Vec<&'static str> {
        match self {
            Self::Option(
                OptionError::Invalid { option, .. }
                | OptionError::Conflict(_, option)
                | OptionError::Needs(option, _),
            ) => vec![option],
            Self::Misfit(misfit) | Self::Pends(misfit) => misfit.culprits().to_vec(),
            _ => Vec::new(),
        }
    }

    pub fn finding(&self, tool: Tool) -> Finding {
        let message = self.to_string();
        match (self, tool) {
            (Self::Misfit(Misfit::NoGpus), _) => Code::JobRefused.error(message).advice(
                "choose a GPU partition; if this is one, give it `gpus = N` in the site profile",
            ),
            (Self::Option(OptionError::Unknown { .. }), _) => {
                let code =
                    if tool == Tool::Sbatch { Code::JobRefused } else { Code::LauncherRefuses };
                code.error(message)
                    .detail("options that only a plugin of the site adds are not known here")
            }
            (Self::NotModelled(_), _) => Code::NotModelled.note(message),
            (Self::Pends(_), _) => Code::JobPends.error(message),
            (Self::Misfit(_), _) | (_, Tool::Sbatch) => Code::JobRefused.error(message),
            (Self::Step(StepError::OutsideStep { .. }), _) => Code::MaskOutsideStep.error(message),
            (_, Tool::Srun) => Code::LauncherRefuses.error(message),
        }
    }
}
