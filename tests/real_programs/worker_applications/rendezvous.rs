//! Generated batch scripts, each checked and then run by Slurm with the real launcher.

use std::thread;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use rankplan_testing::rigs;

use super::rig::{CHECK, Folder, SUBMIT, codes, workers};

const TIMEOUTS: &str = "timeout=40,join_timeout=40,read_timeout=40,last_call_timeout=15";
/// Most of a job's time is spent waiting.
const JOBS_AT_ONCE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Srun,
    /// Each task expands the line.
    SrunShell,
    Bare,
}

#[derive(Clone, Debug)]
struct Job {
    nodes: usize,
    tasks_per_node: usize,
    way: Way,
    /// How many more nodes the line asks for than it has tasks.
    excess: isize,
    backend: &'static str,
    host: &'static str,
    rank: &'static str,
}

/// Mostly right in each respect, so that about half of the jobs run.
fn job() -> impl Strategy<Value = Job> {
    let size = (select(vec![1_usize, 2, 2, 2, 3]), select(vec![1_usize, 1, 1, 1, 2]));
    let way = select([vec![Way::SrunShell; 5], vec![Way::Srun, Way::Srun, Way::Bare]].concat());
    let excess = select([vec![0_isize; 8], vec![1, -1]].concat());
    let host = select([vec!["$first"; 7], vec!["localhost", "$last", "$(hostname)"]].concat());
    let rank =
        select(vec!["$SLURM_PROCID", "$SLURM_PROCID", "$SLURM_PROCID", "$SLURM_NODEID", "0"]);
    (size, way, excess, select(vec!["static", "c10d"]), host, rank).prop_map(
        |((nodes, tasks_per_node), way, excess, backend, host, rank)| {
            let tasks_per_node = if nodes == 3 { 1 } else { tasks_per_node };
            Job { nodes, tasks_per_node, way, excess, backend, host, rank }
        },
    )
}

impl Job {
    fn size(&self) -> usize {
        (self.nodes * self.tasks_per_node).saturating_add_signed(self.excess).max(1)
    }

    fn script(&self, line: &str) -> String {
        let Self { nodes, tasks_per_node, .. } = self;
        let line = match self.way {
            Way::Srun => format!("srun {line}"),
            Way::SrunShell => format!("srun bash -c '{line}'"),
            Way::Bare => line.to_owned(),
        };
        format!(
            "#!/bin/bash\n#SBATCH --nodes={nodes} --ntasks-per-node={tasks_per_node} -c2 --time=2\n\
             export SRUN_CPUS_PER_TASK=2 SLURM_KILL_BAD_EXIT=1 PET_RDZV_CONF={TIMEOUTS}\n\
             export first=$(scontrol show hostnames | head -n 1)\n\
             export last=$(scontrol show hostnames | tail -n 1)\n{line}\n"
        )
    }
}

fn torchrun() -> impl Strategy<Value = (String, String)> {
    let commands =
        ["torchrun", "python -u -m torch.distributed.run", "python -m torch.distributed.launch"];
    let workers = select(vec!["1", "1", "2", "cpu", "auto"]);
    let style = select(vec![
        "plain",
        "plain",
        "plain",
        "dashes",
        "dashes",
        "range",
        "standalone",
        "silent",
    ]);
    (job(), select(commands.to_vec()), workers, style).prop_map(|(job, command, workers, style)| {
        let (Job { backend, host, rank, .. }, size) = (&job, job.size());
        let nodes =
            if style == "range" { format!("{size}:{}", size + 1) } else { size.to_string() };
        let meeting = match (style, *backend) {
            ("standalone", _) => "--standalone".to_owned(),
            ("silent", _) => format!("--rdzv_backend {backend}"),
            (_, "static") => format!(
                "--nnodes {nodes} --master_addr {host} --master_port 2345 --node_rank {rank}"
            ),
            _ => format!("--nnodes {nodes} --rdzv_backend c10d --rdzv_endpoint {host}:2345"),
        };
        let options = format!("--nproc_per_node={workers} {meeting}");
        let spelt = |word: &str| match style == "dashes" && word.starts_with("--") {
            true => word.replace('_', "-"),
            false => word.to_owned(),
        };
        let options = options.split(' ').map(spelt).join(" ");
        (job.script(&format!("{command} {options} fit.py")), String::new())
    })
}

/// With its configuration file.
fn accelerate() -> impl Strategy<Value = (String, String)> {
    (job(), 1_usize..=2, any::<bool>()).prop_map(|(job, each, backend_is_in_file)| {
        let (Job { backend, host, rank, .. }, size) = (&job, job.size());
        let file = format!(
            "distributed_type: MULTI_GPU\nnum_machines: {size}\nnum_processes: {}\n\
             main_process_port: 2345\nrdzv_backend: {backend}\n",
            size * each
        );
        let backend =
            if backend_is_in_file { String::new() } else { format!("--rdzv_backend {backend}") };
        let line = format!(
            "accelerate launch --config_file many.yaml --rdzv_conf {TIMEOUTS} {backend} \
             --main_process_ip {host} --machine_rank {rank} fit.py"
        );
        (job.script(&line), file)
    })
}

/// Whether the job ran, or how it differs from what `check` said.
fn compare((script, configuration): &(String, String)) -> Result<bool, String> {
    let folder = Folder::new().file("job.sh", script).file("many.yaml", configuration);
    let output = folder.on_slurm(&format!("{CHECK}; {SUBMIT}"));
    let (report, workers) = (folder.report(), workers(&output));
    let ranks = report["launches"][0]["rank_count"].as_u64().unwrap_or(0) as usize;
    // A launcher that finds no room in the rendezvous may leave without a word.
    let ran = output.status.success() && workers.len() >= ranks;
    let is_one_world = workers.iter().all(|worker| worker.world == workers.len());
    let agrees = match codes(&report, "error").is_empty() {
        true => {
            let is_apart = codes(&report, "warning").contains(&"separate-jobs");
            ran && workers.len() == ranks && is_one_world != is_apart
        }
        false => !ran,
    };
    let log = String::from_utf8_lossy(&output.stdout);
    let last = log.lines().filter(|line| line.contains("rror")).tail(3).join("\n");
    let difference =
        || format!("{script}{configuration}{}\n{workers:?}\n{last}", report["findings"]);
    agrees.then_some(ran).ok_or_else(difference)
}

fn expect_agreement(jobs: &[(String, String)]) {
    let outcomes = thread::scope(|scope| {
        let shares = jobs.chunks(jobs.len().div_ceil(JOBS_AT_ONCE));
        let threads = shares.map(|share| scope.spawn(|| share.iter().map(compare).collect_vec()));
        threads.collect_vec().into_iter().flat_map(|it| it.join().unwrap()).collect_vec()
    });
    let (agreed, differences): (Vec<_>, Vec<_>) = outcomes.into_iter().partition_result();
    let ran = agreed.iter().filter(|&&ran| ran).count();
    println!("of {} jobs, {ran} ran and {} failed as foreseen", jobs.len(), agreed.len() - ran);
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    assert!(0 < ran && ran < jobs.len(), "the jobs are all of one kind");
}

#[test]
#[ignore = "needs PyTorch and Slurm; see tests/real.sh --applications"]
fn torchrun_fails_where_check_has_an_error_and_else_starts_its_workers() {
    expect_agreement(&rigs::cases(torchrun(), 30));
}

#[test]
#[ignore = "needs Accelerate and Slurm; see tests/real.sh --applications"]
fn accelerate_fails_where_check_has_an_error_and_else_starts_its_workers() {
    expect_agreement(&rigs::cases(accelerate(), 12));
}

#[test]
#[ignore = "needs PyTorch and Slurm; see tests/real.sh --applications"]
fn a_line_with_no_rendezvous_runs_only_with_variables_from_outside() {
    let script = format!(
        "#!/bin/bash\n#SBATCH --nodes=2 --ntasks-per-node=1 -c2 --time=2\n\
         export SLURM_KILL_BAD_EXIT=1 PET_RDZV_CONF={TIMEOUTS}\nsrun torchrun --nnodes 2 fit.py\n"
    );
    let folder = Folder::new().file("job.sh", &script);
    let alone = folder.on_slurm(&format!("{CHECK}; {SUBMIT}"));
    let report = folder.report();
    assert!(codes(&report, "error").is_empty() && report["partial"] == true, "{report}");
    assert!(codes(&report, "warning").contains(&"rendezvous-fails"), "{report}");
    assert!(!alone.status.success() && workers(&alone).is_empty(), "{alone:?}");

    let told =
        folder.on_slurm(&format!("export PET_RDZV_BACKEND=c10d PET_RDZV_ENDPOINT=n1; {SUBMIT}"));
    assert_eq!(workers(&told).iter().map(|it| it.world).collect_vec(), [2, 2], "{told:?}");
}
