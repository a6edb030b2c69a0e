//! Runs shell commands on one of the rigs, in a directory of their own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fmt, fs};

use itertools::Itertools;
use tempfile::TempDir;

use crate::mpi::Mpi;

pub const RIGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rigs");
const TIMEOUT_SECONDS: &str = "120";

/// 2 packages of 3 L3s of 8 cores.
pub const GENOA: &str = "genoa-2x24";
/// 8 L3s of 4 cores of 2 threads, and 4 NVIDIA GPUs.
pub const POLARIS: &str = "polaris";
/// 8 L3s of 8 cores, of which the first is not allowed, and 8 AMD GPUs.
pub const FRONTIER: &str = "frontier";
/// 2 packages, each with 3 Intel GPUs of 2 tiles.
pub const AURORA: &str = "aurora";

/// Makes rankplan read the GPU drivers' files below `root`, while hwloc keeps to the rig's machine.
pub const FAKE_DRIVERS: &str = "export HWLOC_FSROOT=$PWD/root HWLOC_COMPONENTS=xml";

/// Defines `submit`, which is `sbatch --wait` without its long sleeps and with the job's output.
const PRELUDE: &str = r#"
set -e
submit() {
    local id
    id=$(sbatch --parsable --output=job.out --error=job.err "$@") || return
    while [[ -n $(squeue --noheader --jobs="$id") ]]; do sleep 0.1; done
    cat job.out
    cat job.err >&2
    return "$(scontrol show job "$id" | sed -n 's/.* ExitCode=\([0-9]*\):.*/\1/p')"
}
"#;

/// Holds `show-affinity`, compiled once.
static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rigs");
    fs::create_dir_all(&tools).unwrap();
    let mut cc = Command::new("cc");
    cc.arg(format!("{RIGS}/show-affinity.c")).arg("-o").arg(tools.join("show-affinity"));
    assert!(cc.status().expect("cc is installed").success());
    tools
});

pub struct Rig {
    /// The command that the shell is started through.
    entry: Vec<String>,
    /// The names of the nodes, in order.
    pub hosts: Vec<String>,
    /// Further lines for `slurm.conf`.
    pub slurm_conf: &'static str,
    /// The lines of Slurm's `topology.conf`.
    pub switches: &'static str,
    path: Vec<PathBuf>,
    directory: TempDir,
}

pub fn xml(machine: &str) -> String {
    format!("{}/topologies/{machine}.xml", env!("CARGO_MANIFEST_DIR"))
}

impl Rig {
    /// This host as it is.
    pub fn real() -> Self {
        let rankplan = Path::new(env!("CARGO_BIN_EXE_rankplan")).parent().unwrap();
        let inherited = env::var_os("PATH").unwrap();
        Self {
            entry: Vec::new(),
            hosts: vec![gethostname::gethostname().into_string().unwrap()],
            slurm_conf: "",
            switches: "",
            path: [rankplan.into(), TOOLS.clone()]
                .into_iter()
                .chain(env::split_paths(&inherited))
                .collect(),
            directory: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
        }
    }

    /// This host as a built-in machine.
    pub fn machine(machine: &str) -> Self {
        Self { entry: vec![format!("{RIGS}/on-machine.sh"), xml(machine)], ..Self::real() }
    }

    pub fn cluster(machines: &[&str]) -> Self {
        let hosts = (1..=machines.len()).map(|number| format!("node{number}")).collect();
        Self::with_head("on-cluster.sh", machines.iter().map(|machine| xml(machine)), hosts)
    }

    /// Nodes of one machine, each in a cgroup that has these CPUs.
    pub fn confined_cluster(machine: &str, cgroups: &[&str]) -> Self {
        let mut rig = Self::cluster(&vec![machine; cgroups.len()]);
        for (node, cpus) in (1..).zip(cgroups) {
            let path = rig.file(&format!("node{node}.xml")).display().to_string();
            let whole = xml(machine);
            let sed = format!(
                r#"mask=$(hwloc-calc --input {whole} --physical-input pu:{cpus})
                   sed -E "s/allowed_cpuset=[^ ]+/allowed_cpuset=\"$mask\"/" {whole} >{path}"#
            );
            Self::real().shell(&sed).exits(0);
            rig.entry[node] = path;
        }
        rig
    }

    /// Each partition is a name, a number of nodes and their machine.
    pub fn slurm(partitions: &[(&str, u32, &str)]) -> Self {
        let described = partitions.iter().map(|&(name, nodes, machine)| {
            let gpus = if machine == POLARIS { ":4" } else { "" };
            format!("{name}:{nodes}:{}{gpus}", xml(machine))
        });
        let hosts = partitions
            .iter()
            .flat_map(|&(name, nodes, _)| (1..=nodes).map(move |number| format!("{name}{number}")));
        Self::with_head("on-slurm.sh", described, hosts.collect())
    }

    fn with_head(script: &str, nodes: impl Iterator<Item = String>, hosts: Vec<String>) -> Self {
        let entry = [format!("{RIGS}/{script}")].into_iter().chain(nodes).chain(["--".into()]);
        Self { entry: entry.collect(), hosts, ..Self::real() }
    }

    /// Puts an MPI first on PATH, as loading its module would.
    pub fn with(mut self, mpi: Mpi) -> Self {
        self.path.splice(..0, mpi.prefix().map(|prefix| prefix.join("bin")));
        self
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Starts the rig afresh. The commands stop at the first that fails.
    pub fn shell(&self, commands: &str) -> Outcome {
        // A process left behind would hold a pipe open, and hang the test.
        let [stdout, stderr] = ["shell.out", "shell.err"].map(|name| self.file(name));
        let status = Command::new("timeout")
            .args(["--kill-after=5", TIMEOUT_SECONDS])
            .args(&self.entry)
            .args(["bash", "-c", &format!("{PRELUDE}{commands}")])
            .current_dir(&self.directory)
            .env_clear()
            .env("PATH", env::join_paths(&self.path).unwrap())
            .env("HOME", self.directory.path())
            .env("SLURM_EXTRA_CONF", self.slurm_conf)
            .env("SLURM_SWITCHES", self.switches)
            // on-slurm.sh takes it away.
            .env("RANKPLAN_ASK_SLURM", "never")
            .env("RIG_CACHE", &*TOOLS)
            .env("SHOW_AFFINITY_LINGER_MS", "200")
            .envs(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"].map(|it| (it, "1")))
            .stdin(Stdio::null())
            .stdout(fs::File::create(&stdout).unwrap())
            .stderr(fs::File::create(&stderr).unwrap())
            .status()
            .unwrap();
        let [stdout, stderr] =
            [stdout, stderr].map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into());
        let outcome = Outcome { commands: commands.into(), status: status.code(), stdout, stderr };
        assert!(!matches!(outcome.status, None | Some(124 | 125)), "the rig gave up\n{outcome}");
        outcome
    }
}

pub struct Outcome {
    commands: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert_ne!(self.status, Some(0), "{self}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected `{text}`\n{self}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected `{text}`\n{self}");
        self
    }

    /// Asserts success, and that the ranks printed just these lines.
    #[track_caller]
    pub fn lists(self, lines: &[&str]) -> Self {
        assert_eq!(self.sorted_lines(), lines, "{self}");
        self.exits(0)
    }

    /// Ranks print in any order.
    pub fn sorted_lines(&self) -> Vec<&str> {
        self.stdout.lines().sorted().collect()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { commands, status, stdout, stderr } = self;
        write!(f, "$ {commands}\nstatus {status:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
