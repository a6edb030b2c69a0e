//! Every option of sbatch and srun.

use rankplan_model::release::SlurmVersion;

use super::since::ALWAYS;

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

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub letter: Option<char>,
    pub name: &'static str,
    pub takes: Takes,
}

const BOTH: &[Tool] = &[Tool::Sbatch, Tool::Srun];

/// `n/ntasks=` is `-n` or `--ntasks` with a value; `?` marks an optional one. A later entry
/// replaces an earlier one of the same name.
const TABLE: [(&[Tool], SlurmVersion, &str); 9] = [
    (
        BOTH,
        ALWAYS,
        "A/account= acctg-freq= bb= bbf= b/begin= D/chdir= cluster= cluster-constraint= \
         M/clusters= comment= C/constraint= container= context= contiguous S/core-spec= \
         cores-per-socket= cpu-freq= cpus-per-gpu= c/cpus-per-task= deadline= delay-boot= \
         d/dependency= m/distribution= e/error= x/exclude= exclusive? export= B/extra-node-info= \
         gid= gpu-bind= gpu-freq= G/gpus= gpus-per-node= gpus-per-socket= gpus-per-task= gres= \
         gres-flags= h/help hint= H/hold i/input= J/job-name= L/licenses= mail-type= mail-user= \
         mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu= mincpus= network= nice? k/no-kill? \
         F/nodefile= w/nodelist= N/nodes= n/ntasks= ntasks-per-core= ntasks-per-gpu= \
         ntasks-per-node= ntasks-per-socket= ntasks-per-tres= open-mode= o/output= O/overcommit \
         s/oversubscribe p/partition= power= prefer= priority= profile= propagate? q/qos= Q/quiet \
         reboot reservation= signal= sockets-per-node= spread-job switches= tasks-per-node= \
         test-only thread-spec= threads-per-core= t/time= time-min= tmp= uid= usage \
         use-min-nodes v/verbose V/version wckey=",
    ),
    (
        &[Tool::Sbatch],
        ALWAYS,
        "a/array= batch= export-file= get-user-env? ignore-pbs kill-on-invalid-dep= no-requeue \
         parsable requeue W/wait wait-all-nodes= wrap=",
    ),
    (
        &[Tool::Srun],
        ALWAYS,
        "accel-bind= bcast? bcast-exclude= compress? cpu-bind= cpu_bind= debugger-test \
         X/disable-status epilog= exact het-group= I/immediate? interactive jobid= \
         K/kill-on-bad-exit? l/label mpi= msg-timeout= multi-prog Z/no-allocate overlap? \
         pack-group= E/preserve-env prolog= pty quit-on-interrupt r/relative= resv-ports? \
         send-libs? slurmd-debug= task-epilog= task-prolog= T/threads= u/unbuffered W/wait= \
         whole x11?",
    ),
    (BOTH, SlurmVersion(23, 2), "autocomplete= container-id= extra= tres-per-task="),
    (&[Tool::Srun], SlurmVersion(23, 2), "pty?"),
    (BOTH, SlurmVersion(23, 11), "tres-bind="),
    (&[Tool::Srun], SlurmVersion(23, 11), "external-launcher? treewidth="),
    (BOTH, SlurmVersion(24, 5), "resv-ports? segment= stepmgr"),
    (BOTH, SlurmVersion(24, 11), "oom-kill-step?"),
];

/// Options of widespread plugins: Pyxis, Shifter and uenv. A site may or may not have them, so
/// they count only when spelt in full.
const PLUGINS: &str = "container-image= container-mounts= container-workdir= container-name= \
    container-save= container-env= container-mount-home no-container-mount-home \
    container-remap-root no-container-remap-root container-entrypoint no-container-entrypoint \
    container-writable container-readonly image= module= volume= environment= uenv= view=";

impl Spec {
    fn read(entry: &'static str) -> Self {
        let (letter, rest) = entry.split_once('/').unwrap_or(("", entry));
        let takes = match rest.chars().last() {
            Some('=') => Takes::Value,
            Some('?') => Takes::OptionalValue,
            _ => Takes::Nothing,
        };
        Self { letter: letter.chars().next(), name: rest.trim_end_matches(['=', '?']), takes }
    }

    /// The name that an option and its older spellings are kept under.
    pub fn key(&self) -> &'static str {
        match self.name {
            "cluster" => "clusters",
            "cpu_bind" => "cpu-bind",
            "ntasks-per-tres" => "ntasks-per-gpu",
            "pack-group" => "het-group",
            "tasks-per-node" => "ntasks-per-node",
            name => name,
        }
    }
}

/// Newest entries first.
pub fn of(tool: Tool, version: SlurmVersion) -> Vec<Spec> {
    let groups =
        TABLE.iter().filter(|(tools, since, _)| tools.contains(&tool) && version >= *since);
    groups.rev().flat_map(|(.., entries)| entries.split_whitespace()).map(Spec::read).collect()
}

pub fn of_plugins() -> impl Iterator<Item = Spec> {
    PLUGINS.split_whitespace().map(Spec::read)
}
