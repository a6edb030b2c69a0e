//! The scheduler's directives at the top of a script.

mod gpus;
mod memory;
mod partition;
mod unaskable;

use std::str::FromStr;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::Job;
use rankplan_model::plan::Plan;
use rankplan_model::release::Launcher;
use rankplan_model::units::TimeLimit;

use self::memory::Memory;
use self::unaskable::Unaskable;
use super::{EmitError, Hosts, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum HeaderKind {
    /// #SBATCH lines, for Slurm
    #[value(alias = "slurm")]
    Sbatch,
    /// #PBS lines
    Pbs,
    /// #flux: lines, for flux batch
    Flux,
    /// A plain shell script
    None,
}

/// What the user asks of the scheduler, beside the job's nodes.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub kind: Option<HeaderKind>,
    pub account: Option<DirectiveText>,
    pub job_name: Option<DirectiveText>,
    pub time: Option<TimeLimit>,
}

#[derive(Clone, Debug)]
pub struct Header {
    pub kind: HeaderKind,
    partition: Option<DirectiveText>,
    account: Option<DirectiveText>,
    job_name: Option<DirectiveText>,
    time: Option<TimeLimit>,
    /// For each of the plan's machines, or empty.
    memory: Vec<Memory>,
    unaskable: Option<Unaskable>,
}

#[derive(Debug, thiserror::Error)]
pub enum HeaderError {
    #[error(transparent)]
    Directive(#[from] UnsafeDirective),
    #[error("{0} belongs in a batch header, and --header none writes none; drop one of them")]
    NoHeader(&'static str),
    #[error(
        "a {0} header cannot ask for unlimited time; give -t a limit, or leave it to the queue"
    )]
    Unlimited(&'static str),
    #[error(
        "{scheduler} takes one queue for a job, and not {queues}; give -p one that has all its nodes"
    )]
    SeveralQueues { scheduler: &'static str, queues: String },
    #[error("a Flux header needs --launcher flux, since no other launcher is told Flux's hosts")]
    FluxLauncher,
}

/// Text that a scheduler reads as one value.
#[derive(Clone, Debug)]
pub struct DirectiveText(String);

#[derive(Debug, thiserror::Error)]
#[error("`{}` cannot stand in a batch header: leave out quotes, backslashes and line breaks", .0.escape_debug())]
pub struct UnsafeDirective(String);

impl FromStr for DirectiveText {
    type Err = UnsafeDirective;

    fn from_str(text: &str) -> Result<Self, UnsafeDirective> {
        if text.is_empty() || text.chars().any(|c| c.is_control() || "\"'\\".contains(c)) {
            return Err(UnsafeDirective(text.to_owned()));
        }
        Ok(Self(rankplan_model::quoting::quote(text).into_owned()))
    }
}

impl Header {
    /// Unless its kind is given, the header is that of the launcher's scheduler, or none if nothing
    /// calls for one. `is_slurm` says that the site runs Slurm.
    pub fn new(
        submission: Submission,
        job: &Job,
        plan: &Plan,
        hosts: &[Host],
        launcher: Launcher,
        is_slurm: bool,
    ) -> Result<Self, HeaderError> {
        let Submission { kind, account, job_name, time } = submission;
        let flags = [("-t", time.is_some()), ("-A", account.is_some()), ("-J", job_name.is_some())];
        let flag = flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag));
        let groups = job.options.node_group.iter();
        let names_partition = groups.chain([&job.options.node]).any(|n| n.partition.is_some());
        let kind = kind.unwrap_or(match launcher {
            Launcher::Srun => HeaderKind::Sbatch,
            _ if is_slurm => HeaderKind::Sbatch,
            _ if flag.is_none() && !names_partition => HeaderKind::None,
            Launcher::Pals => HeaderKind::Pbs,
            Launcher::Flux => HeaderKind::Flux,
            _ => HeaderKind::Sbatch,
        });
        let queues = partition::holding(job, hosts).unwrap_or_default();
        let several = queues.clone().filter(|list| list.contains(','));
        match (kind, flag, several) {
            (HeaderKind::None, Some(flag), _) => Err(HeaderError::NoHeader(flag)),
            (HeaderKind::Pbs, ..) if time == Some(TimeLimit::Unlimited) => {
                Err(HeaderError::Unlimited("PBS"))
            }
            (HeaderKind::Flux, ..) if time == Some(TimeLimit::Unlimited) => {
                Err(HeaderError::Unlimited("Flux"))
            }
            (HeaderKind::Pbs, _, Some(queues)) => {
                Err(HeaderError::SeveralQueues { scheduler: "PBS", queues })
            }
            (HeaderKind::Flux, _, Some(queues)) => {
                Err(HeaderError::SeveralQueues { scheduler: "Flux", queues })
            }
            (HeaderKind::Flux, ..) if launcher != Launcher::Flux => Err(HeaderError::FluxLauncher),
            _ => {
                let partition = queues.map(|list| list.parse()).transpose()?;
                let (memory, unaskable) =
                    (Memory::of(job, plan), vet(kind, job, plan, hosts).err());
                Ok(Self { kind, partition, account, job_name, time, memory, unaskable })
            }
        }
    }

    /// Why this header must not be written.
    pub fn refusal(&self) -> Option<Finding> {
        self.unaskable.clone().map(Finding::from)
    }

    /// Why `salloc` must not be asked for the job's nodes.
    pub fn salloc_refusal(target: &Target, job: &Job) -> Option<Finding> {
        let hosts = target.hosts.names().unwrap_or_default();
        vet(HeaderKind::Sbatch, job, target.plan, hosts).err().map(Finding::from)
    }

    pub fn lines(&self, target: &Target) -> Result<Vec<String>, EmitError> {
        let is_named = matches!(target.hosts, Hosts::Listed(_));
        match self.kind {
            HeaderKind::None => Ok(Vec::new()),
            _ if target.plan.machines.len() > 1 && !is_named => Err(EmitError::MixedNodes),
            HeaderKind::Sbatch => {
                Ok(self.sbatch(target).map(|option| format!("#SBATCH {option}")).collect())
            }
            HeaderKind::Pbs => {
                Ok(self.pbs(target).map(|option| format!("#PBS {option}")).collect())
            }
            HeaderKind::Flux => {
                Ok(self.flux(target).map(|option| format!("#flux: {option}")).collect())
            }
        }
    }

    fn sbatch(&self, target: &Target) -> impl Iterator<Item = String> {
        let text = |option, value: &Option<DirectiveText>| {
            Some(format!("--{option}={}", value.as_ref()?.0))
        };
        let options = [
            text("job-name", &self.job_name),
            text("account", &self.account),
            text("partition", &self.partition),
            self.time.map(|time| format!("--time={time}")),
        ];
        options
            .into_iter()
            .flatten()
            .chain(slurm_nodes(target))
            .chain(Memory::slurm_option(&self.memory))
    }

    /// Flux does not schedule memory.
    fn flux(&self, target: &Target) -> impl Iterator<Item = String> {
        let text = |option, value: &Option<DirectiveText>| {
            Some(format!("--{option}={}", value.as_ref()?.0))
        };
        let options = [
            text("job-name", &self.job_name),
            text("bank", &self.account),
            text("queue", &self.partition),
            self.minutes().map(|minutes| format!("--time-limit={minutes}m")),
            Some(format!("--nodes={}", target.plan.node_count())),
            (target.hosts.names())
                .map(|hosts| format!("--requires=host:{}", hostlist::compress(hosts))),
            Some("--exclusive".to_owned()),
        ];
        options.into_iter().flatten()
    }

    fn minutes(&self) -> Option<u64> {
        match self.time? {
            TimeLimit::Minutes(minutes) => Some(minutes),
            TimeLimit::Unlimited => None,
        }
    }

    fn pbs(&self, target: &Target) -> impl Iterator<Item = String> {
        let plan = target.plan;
        let text = |option, value: &Option<DirectiveText>| {
            Some(format!("-{option} {}", value.as_ref()?.0))
        };
        let chunk = |run: rankplan_model::plan::NodeRun| {
            let layout = &plan.layouts[run.layout];
            let cores = plan.topology_of(layout).threads_by_core().len();
            // PBS sets OMP_NUM_THREADS from ompthreads, which would otherwise be all the cores.
            let threads = layout.ranks.iter().map(|rank| rank.threads).min().unwrap_or(1);
            let gpus = gpus::of_machine(plan, layout.machine);
            let gpus = gpus.map(|gpus| format!(":ngpus={gpus}")).unwrap_or_default();
            let memory = self.memory.get(layout.machine).and_then(|memory| memory.size());
            let memory = memory.map(|size| format!(":mem={}mb", size.0)).unwrap_or_default();
            format!("ncpus={cores}:mpiprocs={}:ompthreads={threads}{gpus}{memory}", run.ranks)
        };
        let select = match target.hosts.names() {
            Some(hosts) => plan
                .each_node()
                .zip(hosts)
                .map(|(run, host)| format!("1:host={host}:{}", chunk(run)))
                .join("+"),
            None => plan.nodes.iter().map(|&run| format!("{}:{}", run.count, chunk(run))).join("+"),
        };
        let walltime = self
            .minutes()
            .map(|minutes| format!("-l walltime={:02}:{:02}:00", minutes / 60, minutes % 60));
        let options = [
            text("N", &self.job_name),
            text("A", &self.account),
            text("q", &self.partition),
            walltime,
            Some(format!("-l select={select}")),
            Some("-l place=scatter:excl".to_owned()),
        ];
        options.into_iter().flatten()
    }
}

fn vet(kind: HeaderKind, job: &Job, plan: &Plan, hosts: &[Host]) -> Result<(), Unaskable> {
    if kind == HeaderKind::Sbatch {
        gpus::per_slurm_node(plan)?;
    }
    if matches!(kind, HeaderKind::Sbatch | HeaderKind::Pbs) {
        Memory::vet(job, plan)?;
    }
    if kind != HeaderKind::None {
        partition::holding(job, hosts)?;
    }
    Ok(())
}

/// What `salloc` must ask for, as a script's header would.
pub fn slurm_resources(target: &Target, job: &Job) -> impl Iterator<Item = String> + use<> {
    let partition = partition::holding(job, target.hosts.names().unwrap_or_default());
    let partition = partition.unwrap_or_default().map(|name| format!("--partition={name}"));
    let memory = Memory::slurm_option(&Memory::of(job, target.plan));
    partition.into_iter().chain(slurm_nodes(target)).chain(memory)
}

/// Whole nodes, because one list of CPUs must hold on all of them.
fn slurm_nodes(target: &Target) -> impl Iterator<Item = String> + use<> {
    let plan = target.plan;
    let options = [
        Some(format!("--nodes={}", plan.node_count())),
        target.hosts.names().map(|hosts| format!("--nodelist={}", hostlist::compress(hosts))),
        Some(format!("--ntasks-per-node={}", slurm_tasks_per_node(target))),
        gpus::per_slurm_node(plan)
            .unwrap_or_default()
            .map(|gpus| format!("--gpus-per-node={gpus}")),
        plan.shares_cpus().then(|| "--overcommit".to_owned()),
        Some("--exclusive".to_owned()),
    ];
    options.into_iter().flatten()
}

/// Slurm refuses more than the smallest node has CPUs, even with `--overcommit`.
pub fn slurm_tasks_per_node(target: &Target) -> u32 {
    let cpus = target.plan.machines.iter().map(|machine| machine.topology.pus.len() as u32);
    cpus.fold(target.fullest(), u32::min)
}
