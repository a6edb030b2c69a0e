//! A folder with a worker's script, and a private Slurm to run it in.

use std::path::Path;
use std::process::Output;
use std::{env, fs};

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_testing::rigs;
use serde_json::Value;
use tempfile::TempDir;

const NODE: &str = "pack:2 [numa] core:2 pu:1";
/// It stays long enough for a second launcher to find its port taken.
const WORKER: &str = r#"
import datetime, os, socket, time
import torch, torch.distributed as dist
dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=60))
world = torch.ones(1)
dist.all_reduce(world)
cpus = ",".join(map(str, os.sched_getaffinity(0)))
threads = os.environ.get("OMP_NUM_THREADS")
os.write(1, f"worker {dist.get_rank()} {int(world)} {socket.gethostname()} {cpus} {threads}\n".encode())
time.sleep(5)
"#;
/// Runs job.sh as a batch job, prints its output, and fails unless it completes.
pub const SUBMIT: &str = "job=$(sbatch --parsable --output=log job.sh); \
    while [[ -n $(squeue --noheader) ]]; do sleep 0.2; done; cat log; \
    [[ $(squeue --noheader --states=all --jobs=$job --format=%T) == COMPLETED ]]";

pub struct Folder(TempDir);

#[derive(Debug, PartialEq, Eq)]
pub struct Worker {
    pub rank: u32,
    /// As an all-reduce counted it.
    pub world: usize,
    pub host: String,
    pub cpus: CpuSet,
    pub threads: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        rigs::write_xml(NODE, &folder.0.path().join("node.xml"));
        folder.file("fit.py", WORKER)
    }

    pub fn file(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    /// On the head of a Slurm with three nodes of four cores.
    pub fn on_slurm(&self, commands: &str) -> Output {
        self.run("on-slurm.sh", "n:3:node.xml", commands)
    }

    /// On a host that has this one's CPUs, and a network of its own.
    pub fn alone(&self, commands: &str) -> Output {
        self.run("on-cluster.sh", "real", commands)
    }

    fn run(&self, rig: &str, nodes: &str, commands: &str) -> Output {
        let pytorch = env::var("RANKPLAN_TEST_PYTORCH").expect("it names PyTorch's prefix");
        let rankplan = Path::new(env!("CARGO_BIN_EXE_rankplan")).parent().unwrap().display();
        rigs::rig(rig, 300, [nodes, "--", "bash", "-c", commands])
            .current_dir(&self.0)
            .env("PATH", format!("{rankplan}:{pytorch}/bin:/usr/bin:/usr/sbin"))
            .envs(["HOME", "XDG_CACHE_HOME"].map(|name| (name, self.0.path())))
            .envs([("GLOO_SOCKET_IFNAME", "eth0"), ("DS_ACCELERATOR", "cpu")])
            .env_remove("RANKPLAN_ASK_SLURM")
            .env_remove("OMP_NUM_THREADS")
            .output()
            .unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// What `check` wrote to check.json.
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.read("check.json")).unwrap()
    }

    /// The CPUs of each rank in check.csv.
    pub fn predicted_cpus(&self) -> Vec<CpuSet> {
        let table = self.read("check.csv");
        let mut rows = csv::Reader::from_reader(table.as_bytes());
        rows.records().map(|row| row.unwrap()[3].parse().unwrap()).collect()
    }
}

/// Writes check.json and check.csv for job.sh.
pub const CHECK: &str = "rankplan check --format json job.sh >check.json; \
    rankplan check --format csv job.sh >check.csv 2>/dev/null";

/// Those that reported, by rank.
pub fn workers(output: &Output) -> Vec<Worker> {
    let text = String::from_utf8_lossy(&output.stdout);
    let each = text.lines().filter_map(|line| {
        let (rank, world, host, cpus, threads) =
            line.strip_prefix("worker ")?.split(' ').next_tuple()?;
        let (rank, world, cpus) = (rank.parse().ok()?, world.parse().ok()?, cpus.parse().ok()?);
        Some(Worker { rank, world, host: host.into(), cpus, threads: threads.into() })
    });
    each.sorted_by_key(|worker| worker.rank).collect()
}

/// The codes of a report's findings of this severity.
pub fn codes<'a>(report: &'a Value, severity: &str) -> Vec<&'a str> {
    let findings = report["findings"].as_array().unwrap().iter();
    let own = findings.filter(|finding| finding["severity"] == severity);
    own.map(|finding| finding["code"].as_str().unwrap()).collect()
}
