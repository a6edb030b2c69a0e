//! Why a job or a step does not start, in the words that Slurm lacks.

use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::prose::count;
use rankplan_model::release::SlurmVersion;
use rankplan_model::source::{Place, Text, Unknown};

use super::misfit::{GPU_OPTIONS, Misfit};
use super::options::{Opt, Tool};

/// What stops the model, and the text that is to blame.
#[derive(Debug)]
pub struct Obstacle {
    pub reason: Box<Reason>,
    pub place: Place,
}

#[derive(Debug, thiserror::Error)]
pub enum Reason {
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
    /// A value that the model needs.
    #[error(transparent)]
    Unknown(#[from] Unknown),
    /// A word that may stand for any options.
    #[error(transparent)]
    UnknownOptions(Unknown),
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
    StrayWord(Text),
    #[error("`{0}` starts with a typographic dash where hyphens are needed")]
    PastedDash(Text),
}

#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error("{tool} {version} has no option `{option}`")]
    NoSuchOption { tool: Tool, version: SlurmVersion, option: Text },
    #[error("`--{prefix}` could be {matches}")]
    Ambiguous { prefix: String, matches: String },
    #[error("{0} needs a value")]
    MissingValue(String),
    #[error("--{0} takes no value")]
    UnwantedValue(&'static str),
    #[error("`{value:.200}` is not a value for {origin}, which takes {expected}")]
    Invalid { option: Opt, origin: String, value: Text, part: String, expected: &'static str },
    #[error("{0} and {1} exclude each other")]
    Conflict(Opt, Opt),
    #[error("--distribution=arbitrary and --nodes exclude each other")]
    NodesBesideArbitrary,
    #[error("{0} needs {1}")]
    Needs(Opt, &'static str),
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
    #[error(
        "the step wants {}, and has {available} of the job's to choose from",
        count(wanted, "node")
    )]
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
    #[error("the step is for component {group}, and the job's are 0 to {}", components - 1)]
    Component { group: usize, components: usize },
    #[error("the step is for component {0}, and the job is not heterogeneous")]
    NotHeterogeneous(usize),
    #[error("the step wants {wanted} threads per core, and the job has {available}")]
    Threads { wanted: usize, available: usize },
    #[error("the step wants {} where the job has {available}", count(wanted, "GPU"))]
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

impl<T: Into<Reason>> From<T> for Obstacle {
    fn from(reason: T) -> Self {
        Self { reason: Box::new(reason.into()), place: Place::default() }
    }
}

impl Obstacle {
    pub fn not_modelled(what: impl Into<String>) -> Self {
        Reason::NotModelled(what.into()).into()
    }

    /// Points at what is to blame, unless it points at something already.
    pub fn at(self, place: impl Into<Place>) -> Self {
        Self { place: self.place.or(place.into()), ..self }
    }

    pub fn finding(&self, tool: Tool) -> Finding {
        let message = self.reason.to_string();
        let refusal = if tool == Tool::Sbatch { Code::JobRefused } else { Code::LauncherRefuses };
        let finding = match &*self.reason {
            Reason::Unknown(unknown) | Reason::UnknownOptions(unknown) => unknown.clone().into(),
            Reason::NotModelled(_) => Code::NotModelled.note(message),
            Reason::Pends(_) => Code::JobPends.error(message),
            Reason::Misfit(Misfit::NoGpus) => Code::JobRefused.error(message).advice(
                "choose a GPU partition; if this is one, give it `gpus = N` in the site profile",
            ),
            Reason::Misfit(_) => Code::JobRefused.error(message),
            Reason::Step(StepError::OutsideStep { .. }) => Code::MaskOutsideStep.error(message),
            Reason::Script(_) | Reason::Option(_) | Reason::Step(_) => refusal.error(message),
        };
        finding.at(self.place.clone())
    }
}

impl Reason {
    /// Whether Slurm may well go on where the model stops.
    pub fn is_undecided(&self) -> bool {
        matches!(self, Self::NotModelled(_) | Self::Unknown(_) | Self::UnknownOptions(_))
    }

    /// Whether it is about how the script is saved.
    pub fn is_of_the_file(&self) -> bool {
        use ScriptError::{ByteOrderMark, DosLineEnds, NoInterpreter};
        matches!(self, Self::Script(ByteOrderMark | DosLineEnds | NoInterpreter))
    }

    /// Whether it holds whatever the other options are.
    pub fn is_of_one_word(&self) -> bool {
        use OptionError::{Ambiguous, Invalid, NoSuchOption, UnwantedValue};
        matches!(
            self,
            Self::Script(_)
                | Self::Option(
                    NoSuchOption { .. } | Ambiguous { .. } | UnwantedValue(_) | Invalid { .. }
                )
        )
    }

    /// Whether nodes of another kind might have been enough.
    pub fn is_about_nodes(&self) -> bool {
        let is_of_devices = matches!(
            self,
            Self::Step(
                StepError::Gpus { .. } | StepError::NoSuchMemory { .. } | StepError::Threads { .. }
            )
        );
        is_of_devices || self.is_about_cpus() || matches!(self, Self::Misfit(_) | Self::Pends(_))
    }

    /// Whether nodes with other CPUs might have been enough.
    pub fn is_about_cpus(&self) -> bool {
        let options =
            [Opt::CpusPerTask, Opt::CpuBind, Opt::Ntasks, Opt::NtasksPerNode, Opt::Mincpus];
        !matches!(self, Self::Option(_)) && self.culprits().iter().any(|it| options.contains(it))
    }

    /// The options that may be to blame, likeliest first.
    pub fn culprits(&self) -> Vec<Opt> {
        match self {
            Self::Option(error) => match *error {
                OptionError::Conflict(first, second) => vec![second, first],
                OptionError::Needs(option, _) => vec![option],
                OptionError::NodesBesideArbitrary => vec![Opt::Nodes],
                OptionError::CpuCountsDiffer(..) | OptionError::CpusAgainstGpus => {
                    vec![Opt::CpusPerTask]
                }
                OptionError::ThreadsAgainstHint => vec![Opt::ThreadsPerCore, Opt::ExtraNodeInfo],
                _ => Vec::new(),
            },
            Self::Misfit(misfit) | Self::Pends(misfit) => misfit.culprits().to_vec(),
            Self::Step(error) => error.culprits().to_vec(),
            _ => Vec::new(),
        }
    }
}

impl StepError {
    fn culprits(&self) -> &'static [Opt] {
        match self {
            Self::Nodes { .. } => &[Opt::Nodes, Opt::Nodelist, Opt::Relative, Opt::Exclude],
            Self::Component { .. } | Self::NotHeterogeneous(_) => &[Opt::HetGroup],
            Self::ForeignHost(_) => &[Opt::Nodefile, Opt::Nodelist],
            Self::HostCount { .. } => &[Opt::Ntasks, Opt::Nodefile, Opt::Nodelist],
            Self::Cpus { .. } | Self::Cores { .. } | Self::Unbindable { .. } => {
                &[Opt::CpusPerTask, Opt::Ntasks, Opt::NtasksPerNode, Opt::ThreadsPerCore, Opt::Hint]
            }
            Self::Threads { .. } => &[Opt::ThreadsPerCore, Opt::ExtraNodeInfo],
            Self::Gpus { .. } => GPU_OPTIONS,
            Self::GpusOverNodes { .. } => &[Opt::Gpus],
            Self::Memory { .. } => &[Opt::Mem, Opt::MemPerCpu],
            Self::NeedsWholeNode(_) | Self::OutsideStep { .. } => &[Opt::CpuBind],
            Self::NoSuchMemory { .. } => &[Opt::MemBind],
        }
    }
}
