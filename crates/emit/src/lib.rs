//! Text for launchers: rankfiles, command lines, environments and whole scripts.

mod environment;
mod gpus;
mod header;
mod hydra;
mod open_mpi;
mod others;
mod preload;
mod rankfile;
mod script;
mod srun;
mod wrapper;

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::job::{GpuVisibility, Job, NodeGroup, Reserve, Trainer};
use rankplan_model::plan::{Binding, Layout, Plan, Turn};
use rankplan_model::release::{Launcher, Library, Mpi};

pub use environment::{MASTER_PORTS, RankSetup, is_overridable, needs_rendezvous, rank_setups};
pub use gpus::{GRANT_MARKS, GpuSetup, Hierarchy, OWN_GPUS, VISIBILITY_VARIABLES};
pub use header::{DirectiveText, Header, HeaderError, HeaderKind, Submission};
pub use preload::{PreloadLibrary, UnloadablePath};
pub use script::{NODES_COMMENT, Script};
pub use srun::CPU_COUNTS;
pub use wrapper::POSITIONS_VARIABLE;

use self::rankfile::Rankfile;

/// Linux limits one argument or variable to 128 KiB.
pub const MAX_WORD: usize = 120_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EmitError {
    #[error(
        "the rankfile line `{host} slot={slots}` is too long for Open MPI, which would abort or cut it short"
    )]
    LineTooLong { host: String, slots: String },
    #[error("{} reads hardware-thread slots in a rankfile as cores", .0.title())]
    IgnoresThreads(Mpi),
    #[error("{0} cannot give the nodes these numbers of ranks")]
    Distribution(Launcher),
    #[error("a job on several nodes needs their names, and nothing here gives them")]
    NoHosts,
    #[error("the plan needs {planned} nodes, but the allocation has {granted}")]
    TooFewNodes { planned: u32, granted: usize },
    #[error("a batch header cannot ask for nodes of several kinds unless they are named")]
    MixedNodes,
    #[error("the ranks are bound in so many ways that the launcher's arguments would be too long")]
    TooLong,
    #[error("{0} picks its GPU by its local rank, which fails if a rank sees only its own")]
    HiddenGpus(Trainer),
    #[error(
        "the job allows or reserves CPUs by number, but the topology does not say which those are"
    )]
    UnnumberedCpus,
}

impl From<EmitError> for Finding {
    fn from(error: EmitError) -> Self {
        Code::LauncherLimit.error(error.to_string()).advice(match error {
            EmitError::LineTooLong { .. } => {
                "give ranks whole cores or the hosts shorter names, or use `rankplan script` or `rankplan run`"
            }
            EmitError::IgnoresThreads(_) => "use Open MPI 5.0.8 or later, or `rankplan script` or `rankplan run`",
            EmitError::Distribution(_) => "give every node the same number of ranks, or use --launcher mpirun or srun",
            EmitError::NoHosts => "name them with -w or --hostfile, or run inside an allocation; -N 1 --oversubscribe fits the job on one",
            EmitError::TooFewNodes { .. } => "ask the scheduler for more nodes, or plan fewer or smaller ranks",
            EmitError::TooLong => "give the nodes the same layout, or use `rankplan run`",
            EmitError::HiddenGpus(_) => "leave out --visible-gpus own",
            EmitError::UnnumberedCpus => "capture a node with lstopo, or number the last level: `pu:2(indexes=core)` if the first threads of all cores come first",
            EmitError::MixedNodes => "name the hosts with -w, or write the header yourself and give --header none",
        })
    }
}

/// Where the names of a job's nodes come from.
#[derive(Clone, Copy, Debug)]
pub enum Hosts<'a> {
    /// The user named them.
    Listed(&'a [Host]),
    /// The scheduler has granted them.
    Granted(&'a [Host]),
    /// A scheduler will grant them.
    Pending,
    /// Nobody has said.
    Unknown,
}

impl<'a> Hosts<'a> {
    pub fn names(self) -> Option<&'a [Host]> {
        match self {
            Self::Listed(hosts) | Self::Granted(hosts) => Some(hosts),
            Self::Pending | Self::Unknown => None,
        }
    }
}

pub const INTEL_BOOTSTRAP: &str = "I_MPI_HYDRA_BOOTSTRAP";

/// A plan, and what is to start it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub plan: &'a Plan,
    pub launcher: Launcher,
    pub mpi: Mpi,
    pub executable: Option<&'a Path>,
    pub hosts: Hosts<'a>,
    /// The value for srun's `--mpi`.
    pub srun_mpi: Option<&'a str>,
    /// Whether something of ours runs in each rank, and can bind where the launcher cannot.
    pub can_wrap: bool,
}

/// How to call a launcher, up to the program.
pub struct LaunchLine<'a> {
    pub unset: Vec<&'static str>,
    pub variables: Vec<(&'static str, Word)>,
    pub words: Vec<Word>,
    pub attachment: Option<Attachment<'a>>,
    /// The launcher leaves the ranks unbound or too wide, and each must bind itself.
    pub ranks_bind_themselves: bool,
    /// Holds the world rank. Under mpirun inside Slurm, Slurm's variables are set but wrong.
    pub rank_variable: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    Text(String),
    /// The attachment's path, between two texts.
    Path(String, &'static str),
}

/// A file that the launcher reads.
pub enum Attachment<'a> {
    Rankfile(Rankfile<'a>),
    /// For each stretch of ranks, a line with its host, this character and its length.
    HostCounts(char),
    /// A line for each node.
    HostNames,
    /// A line for each rank.
    RankHosts,
}

impl<'a> Target<'a> {
    pub fn launch_line(&self) -> Result<LaunchLine<'a>, EmitError> {
        let line = match (self.launcher, self.mpi.library) {
            (Launcher::Mpirun, Library::OpenMpi) => open_mpi::launch_line(self),
            (Launcher::Mpirun, Library::Mpich) => hydra::mpich(self),
            (Launcher::Intel, _) | (Launcher::Mpirun, Library::Intel) => hydra::intel(self),
            (Launcher::Pals, _) | (Launcher::Mpirun, Library::Cray) => others::pals(self),
            (Launcher::Srun, _) => Ok(srun::launch_line(self)),
            (Launcher::Flux, _) => others::flux(self),
        }?;
        let mut words = line.words.iter().chain(line.variables.iter().map(|(_, value)| value));
        if words.any(|word| word.with_path("").len() > MAX_WORD) {
            return Err(EmitError::TooLong);
        }
        Ok(line)
    }

    /// Refuses what no launcher could do for `job`.
    pub fn check(&self, job: &Job) -> Result<(), EmitError> {
        let names_cpus = |group: &NodeGroup| {
            let is_list = |reserve: &Reserve| matches!(reserve, Reserve::Cpus(_));
            group.options.allowed_cpus.is_some() || group.shape.reserve.iter().any(is_list)
        };
        let mut groups = job.groups.iter().zip(&self.plan.machines);
        if groups.any(|(group, machine)| names_cpus(group) && machine.topology.guesses_numbers()) {
            return Err(EmitError::UnnumberedCpus);
        }
        self.check_visibility(job)
    }

    /// DeepSpeed and Megatron-LM call `set_device(local_rank)` themselves.
    fn check_visibility(&self, job: &Job) -> Result<(), EmitError> {
        let has_gpus = self.plan.bindings().any(|rank| !rank.gpus.is_empty());
        match job.work.trainer() {
            Some(trainer @ (Trainer::DeepSpeed | Trainer::Megatron))
                if has_gpus && self.fullest() > 1 && job.visible_gpus() == GpuVisibility::Own =>
            {
                Err(EmitError::HiddenGpus(trainer))
            }
            _ => Ok(()),
        }
    }

    pub fn guesses_numbers(&self) -> bool {
        self.plan.machines.iter().any(|machine| machine.topology.guesses_numbers())
    }

    /// The bindings by local rank, if one list of the system's CPU numbers serves every node.
    fn common_bindings(&self) -> Option<&'a [Binding]> {
        let lists = self.plan.layouts.iter().map(|layout| layout.ranks.as_slice());
        let longest = lists.clone().max_by_key(|list| list.len())?;
        let agrees = |list: &[Binding]| list.iter().zip(longest).all(|(a, b)| a.cpus == b.cpus);
        let list = &longest[..self.fullest() as usize];
        // srun refuses a mask outside a node's grant even if no rank there would use it.
        let cpus = CpuSet::union_of(list.iter().map(|rank| &rank.cpus));
        let is_granted = |layout: &Layout| {
            cpus.is_subset(&self.plan.topology_of(layout).cpus().without(&layout.reserved))
        };
        let serves = lists.into_iter().all(agrees) && self.plan.layouts.iter().all(is_granted);
        let applies = self.plan.order.local_ranks_follow_world_ranks() && !self.guesses_numbers();
        (serves && applies).then_some(list)
    }

    fn fullest(&self) -> u32 {
        self.plan.nodes.iter().map(|run| run.ranks).max().unwrap_or(0)
    }

    fn has_more_ranks_than_cpus(&self) -> bool {
        self.plan.kinds().iter().any(|kind| kind.ranks.len() > kind.topology().pus.len())
    }

    /// The ranks of each node, if every node holds one stretch of ranks, in node order.
    fn blocks(&self) -> Option<impl Iterator<Item = u32> + Clone + 'a> {
        self.plan.order.is_sequential().then(|| self.plan.each_node().map(|run| run.ranks))
    }

    /// Whether nodes fill in order with the same count, and only the last is short: 16/16/3.
    fn fills_in_order(&self) -> bool {
        let full_nodes = self.plan.node_count() as usize - 1;
        self.blocks()
            .is_some_and(|counts| counts.take(full_nodes).all(|count| count == self.fullest()))
    }

    /// Whether the counts differ by at most one, the fuller nodes first: 12/11/11.
    fn spreads_evenly(&self) -> bool {
        let least = self.fullest() - 1;
        self.blocks()
            .is_some_and(|counts| counts.tuple_windows().all(|(a, b)| a >= b && b >= least))
    }
}

impl<'a> LaunchLine<'a> {
    fn new(target: &Target, usual_name: &str, rank_variable: &'static str) -> Self {
        let executable = target.executable.map_or(usual_name.into(), Path::to_string_lossy);
        let words = vec![Word::Text(executable.into_owned())];
        Self {
            unset: vec![],
            variables: vec![],
            words,
            attachment: None,
            ranks_bind_themselves: false,
            rank_variable,
        }
    }

    /// Makes variables reach every rank. Only Open MPI needs telling.
    pub fn forward(&mut self, names: &[&str]) {
        if self.is_open_mpis() {
            names.iter().for_each(|name| self.push_option("-x", name));
        }
    }

    /// Inside a Slurm job of `nodes` nodes, Open MPI starts no more ranks than the job asked for
    /// tasks. Allowing it to oversubscribe instead would make Open MPI 5 drop the binding.
    pub fn widen_slurm_slots(&mut self, target: &Target, nodes: usize) {
        if self.is_open_mpis() {
            let each = target.plan.nodes.iter().map(|&run| open_mpi::slots_on(target, run));
            let slots = format!("{}(x{nodes})", each.max().unwrap_or(1));
            self.variables.push(("SLURM_TASKS_PER_NODE", Word::Text(slots)));
        }
    }

    /// Given a file of hosts, Intel's launcher goes through ssh.
    pub fn start_intel_through_slurm(&mut self, target: &Target) {
        let is_intels = target.launcher == Launcher::Intel
            || target.launcher == Launcher::Mpirun && target.mpi.library == Library::Intel;
        if is_intels && self.attachment.is_some() {
            self.variables.push((INTEL_BOOTSTRAP, Word::Text("slurm".into())));
        }
    }

    /// Whether Open MPI's mpirun leaves the binding to the ranks, and so does not know it.
    pub fn blinds_open_mpi(&self) -> bool {
        matches!(self.attachment, Some(Attachment::RankHosts))
    }

    /// Whether the launcher reads a file of host names.
    pub fn needs_host_names(&self) -> bool {
        !matches!(self.attachment, None | Some(Attachment::Rankfile(_)))
    }

    fn is_open_mpis(&self) -> bool {
        self.rank_variable == open_mpi::RANK_VARIABLE
    }

    fn push(&mut self, words: impl IntoIterator<Item = impl ToString>) {
        self.words.extend(words.into_iter().map(|word| Word::Text(word.to_string())));
    }

    fn push_option(&mut self, option: &str, value: impl ToString) {
        self.push([option.to_owned(), value.to_string()]);
    }
}

impl Word {
    /// The attachment's path alone.
    const PATH: Self = Self::Path(String::new(), "");

    fn after(self, prefix: &str) -> Self {
        match self {
            Self::Text(text) => Self::Text(format!("{prefix}{text}")),
            Self::Path(before, after) => Self::Path(format!("{prefix}{before}"), after),
        }
    }

    pub fn with_path(&self, path: &str) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Path(before, after) => format!("{before}{path}{after}"),
        }
    }
}

impl Attachment<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Rankfile(_) => "rankfile",
            Self::HostCounts(_) | Self::HostNames | Self::RankHosts => "hostfile",
        }
    }

    pub fn write(&self, target: &Target, out: &mut dyn Write) -> io::Result<()> {
        match (self, target.hosts.names()) {
            (Self::Rankfile(rankfile), _) => rankfile.write(out),
            (_, None) => Err(io::Error::other(EmitError::NoHosts)),
            (Self::HostNames, Some(hosts)) => writeln!(out, "{}", hosts.iter().format("\n")),
            (Self::RankHosts, Some(hosts)) => target
                .plan
                .seats()
                .try_for_each(|seat| writeln!(out, "{}", hosts[seat.node as usize])),
            (Self::HostCounts(separator), Some(hosts)) => {
                target.plan.order.turns().try_for_each(|Turn { node, ranks, .. }| {
                    writeln!(out, "{}{separator}{ranks}", hosts[node as usize])
                })
            }
        }
    }
}

/// One hexadecimal number of any width. hwloc's form has commas, which launchers take to part ranks.
fn hex_mask(cpus: &CpuSet) -> String {
    let mut digits = vec![0; cpus.last().map_or(1, |cpu| cpu.0 as usize / 4 + 1)];
    cpus.iter().for_each(|cpu| digits[cpu.0 as usize / 4] |= 1 << (cpu.0 % 4));
    format!("0x{:x}", digits.iter().rev().format(""))
}
