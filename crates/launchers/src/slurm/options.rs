//! Every option of sbatch and srun.

use std::fmt;

use itertools::Itertools;

use super::release::Release;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    Sbatch,
    Srun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value,
    /// Only when joined to the option: `--exclusive=user`.
    OptionalValue,
}

/// How an option is written.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// Nothing for an option that the model passes over.
    pub option: Option<Opt>,
    pub letter: Option<char>,
    pub name: &'static str,
    pub takes: Takes,
}

const BOTH: &[Tool] = &[Tool::Sbatch, Tool::Srun];
const SBATCH: &[Tool] = &[Tool::Sbatch];
const SRUN: &[Tool] = &[Tool::Srun];

/// Declares each option once: its long name, any letter, what it takes, and who has it.
macro_rules! options {
    ($($option:ident $($letter:literal)?: $takes:ident, $tools:ident;)*) => {
        /// An option that the model reads.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
        #[strum(serialize_all = "kebab-case")]
        pub enum Opt {
            $($option,)*
        }

        const MODELLED: &[(Opt, &[char], Takes, &[Tool])] =
            &[$((Opt::$option, &[$($letter)?], Takes::$takes, $tools),)*];
    };
}

options! {
    AccelBind: Value, SRUN;
    Account 'A': Value, BOTH;
    Array 'a': Value, SBATCH;
    Clusters 'M': Value, BOTH;
    Constraint 'C': Value, BOTH;
    CoreSpec 'S': Value, BOTH;
    CoresPerSocket: Value, BOTH;
    CpuBind: Value, SRUN;
    CpusPerGpu: Value, BOTH;
    CpusPerTask 'c': Value, BOTH;
    Dependency 'd': Value, BOTH;
    Distribution 'm': Value, BOTH;
    Exact: Nothing, SRUN;
    Exclude 'x': Value, BOTH;
    Exclusive: OptionalValue, BOTH;
    Export: Value, BOTH;
    ExtraNodeInfo 'B': Value, BOTH;
    GpuBind: Value, BOTH;
    Gpus 'G': Value, BOTH;
    GpusPerNode: Value, BOTH;
    GpusPerSocket: Value, BOTH;
    GpusPerTask: Value, BOTH;
    Gres: Value, BOTH;
    GresFlags: Value, BOTH;
    Help 'h': Nothing, BOTH;
    HetGroup: Value, SRUN;
    Hint: Value, BOTH;
    IgnorePbs: Nothing, SBATCH;
    Interactive: Nothing, SRUN;
    JobName 'J': Value, BOTH;
    Jobid: Value, SRUN;
    KillOnInvalidDep: Value, SBATCH;
    MailType: Value, BOTH;
    Mem: Value, BOTH;
    MemBind: Value, BOTH;
    MemPerCpu: Value, BOTH;
    MemPerGpu: Value, BOTH;
    Mincpus: Value, BOTH;
    Mpi: Value, SRUN;
    MultiProg: Nothing, SRUN;
    NoAllocate 'Z': Nothing, SRUN;
    Nodefile 'F': Value, BOTH;
    Nodelist 'w': Value, BOTH;
    Nodes 'N': Value, BOTH;
    Ntasks 'n': Value, BOTH;
    NtasksPerCore: Value, BOTH;
    NtasksPerGpu: Value, BOTH;
    NtasksPerNode: Value, BOTH;
    NtasksPerSocket: Value, BOTH;
    OpenMode: Value, BOTH;
    Overcommit 'O': Nothing, BOTH;
    Overlap: OptionalValue, SRUN;
    Oversubscribe 's': Nothing, BOTH;
    Partition 'p': Value, BOTH;
    Prefer: Value, BOTH;
    Qos 'q': Value, BOTH;
    Quiet 'Q': Nothing, BOTH;
    Reboot: Nothing, BOTH;
    Relative 'r': Value, SRUN;
    Reservation: Value, BOTH;
    SocketsPerNode: Value, BOTH;
    SpreadJob: Nothing, BOTH;
    TestOnly: Nothing, BOTH;
    ThreadSpec: Value, BOTH;
    ThreadsPerCore: Value, BOTH;
    Time 't': Value, BOTH;
    TimeMin: Value, BOTH;
    Tmp: Value, BOTH;
    TresBind: Value, BOTH;
    TresPerTask: Value, BOTH;
    Usage: Nothing, BOTH;
    UseMinNodes: Nothing, BOTH;
    Verbose 'v': Nothing, BOTH;
    Version 'V': Nothing, BOTH;
    WaitAllNodes: Value, SBATCH;
    Whole: Nothing, SRUN;
    Wrap: Value, SBATCH;
}

const OLDER_NAMES: [(&str, Opt); 4] = [
    ("cpu_bind", Opt::CpuBind),
    ("ntasks-per-tres", Opt::NtasksPerGpu),
    ("pack-group", Opt::HetGroup),
    ("tasks-per-node", Opt::NtasksPerNode),
];

/// The options that the model passes over. `o/output=` is `-o` or `--output` with a value, and
/// `?` marks an optional one. `release` adds those of later releases.
const OTHERS: &str = "acctg-freq= bb= bbf= b/begin= D/chdir= cluster= \
    cluster-constraint= comment= container= context= contiguous cpu-freq= deadline= \
    delay-boot= e/error= gid= gpu-freq= H/hold i/input= L/licenses= mail-user= mcs-label= \
    network= nice? k/no-kill? o/output= power= priority= profile= propagate? signal= \
    switches= uid= wckey=";
const OTHERS_OF_SBATCH: &str = "batch= export-file= get-user-env? no-requeue parsable requeue \
    W/wait";
const OTHERS_OF_SRUN: &str = "bcast? bcast-exclude= compress? debugger-test X/disable-status \
    epilog= I/immediate? K/kill-on-bad-exit? l/label msg-timeout= E/preserve-env prolog= pty \
    quit-on-interrupt resv-ports? send-libs? slurmd-debug= task-epilog= task-prolog= T/threads= \
    u/unbuffered W/wait= x11?";

impl Opt {
    /// The long name, without its hyphens.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// `SLURM_MEM_BIND` for `--mem-bind`.
    pub fn variable(self, prefix: &str) -> String {
        format!("{prefix}_{}", self.name().to_uppercase().replace('-', "_"))
    }

    fn exists_in(self, release: Release) -> bool {
        match self {
            Self::TresBind => release.has_tres_bind,
            Self::TresPerTask => release.has_tres_per_task,
            _ => true,
        }
    }
}

impl fmt::Display for Opt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{}", self.name())
    }
}

impl Spec {
    fn passed_over(entry: &'static str) -> Self {
        let (letter, rest) = entry.split_once('/').unwrap_or(("", entry));
        let takes = match rest.chars().last() {
            Some('=') => Takes::Value,
            Some('?') => Takes::OptionalValue,
            _ => Takes::Nothing,
        };
        let name = rest.trim_end_matches(['=', '?']);
        Self { option: None, letter: letter.chars().next(), name, takes }
    }
}

/// By name.
pub fn of(tool: Tool, release: Release) -> Vec<Spec> {
    let mut specs = Vec::new();
    for &(option, letter, takes, tools) in MODELLED {
        if tools.contains(&tool) && option.exists_in(release) {
            let letter = letter.first().copied();
            let spec = Spec { option: Some(option), letter, name: option.name(), takes };
            let older = OLDER_NAMES.iter().filter(|&&(_, meant)| meant == option);
            specs.push(spec);
            specs.extend(older.map(|&(name, _)| Spec { name, ..spec }));
        }
    }
    let is_srun = tool == Tool::Srun;
    let added = release.added_options(is_srun);
    let others = added.chain([OTHERS, if is_srun { OTHERS_OF_SRUN } else { OTHERS_OF_SBATCH }]);
    specs.extend(others.flat_map(str::split_whitespace).map(Spec::passed_over));
    // Of two with one name, the newer comes first and is kept.
    specs.into_iter().sorted_by_key(|spec| spec.name).dedup_by(|a, b| a.name == b.name).collect()
}
