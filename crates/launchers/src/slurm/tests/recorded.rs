//! Replays what Slurm 22.05 and 24.11 were recorded to do.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::release::SlurmVersion;
use rankplan_model::source::Word;
use rankplan_model::topology::{Gpu, Vendor};
use rankplan_model::units::{Mebibytes, TimeLimit};
use rankplan_testing::{machine, recorded};
use serde_json::Value;

use super::{Bench, NEW, OLD, placed, reasons, srun_with};
use crate::slurm::error::Obstacle;
use crate::slurm::options::Opt;
use crate::slurm::request::Memory;

/// The recorded cluster. It has no features, and its GPUs have no type.
fn bench(version: SlurmVersion, cluster: &Value) -> Bench {
    let mut bench = Bench { version, site: None, machines: Vec::new(), host_file: None };
    let mut profile = String::new();
    for (name, partition) in cluster["partitions"].as_object().unwrap() {
        let mut topology = machine(partition["hwloc_synthetic"].as_str().unwrap());
        let of_cores = |list: &Value| {
            let cores: CpuSet = list.as_str().unwrap().parse().unwrap();
            CpuSet::union_of(cores.iter().map(|core| &topology.cores[core.0 as usize]))
        };
        let gpu = |(index, cores)| Gpu {
            pci: String::new(),
            names: Vec::new(),
            cpus: of_cores(cores),
            vendor: Vendor::Amd,
            indexes: vec![index],
            index_assumed: false,
            tiles: 0,
            bridges: Vec::new(),
            uuid: None,
            granted_as: None,
        };
        topology.gpus =
            (0..).zip(partition["gpu_cores"].as_array().into_iter().flatten()).map(gpu).collect();

        // CpuSpecList counts threads in logical order. CoreSpecCount takes each socket's last core.
        let listed: CpuSet =
            partition["CpuSpecList"].as_str().map(|list| list.parse().unwrap()).unwrap_or_default();
        let mut kept: CpuSet = listed.iter().map(|index| topology.pus[index.0 as usize]).collect();
        let sockets =
            topology.cores.chunks(partition["cores_per_socket"].as_u64().unwrap() as usize);
        for cores in sockets.take(partition["CoreSpecCount"].as_u64().unwrap_or(0) as usize) {
            kept = kept.union(cores.last().unwrap());
        }
        bench = bench.with(name, topology.restricted(&topology.cpus().without(&kept)));
        profile += &format!(
            "[partitions.{name}]\nnodes = {}\nmemory = {}\ndefault = {}\nmax-time = '{}'\nfeatures = []\ngpu-types = []\n",
            partition["nodes"],
            partition["mem_mib"],
            partition["default"] == true,
            partition["max_time"].as_str().unwrap_or("unlimited"),
        );
    }
    bench.at_site(&format!("plugin-options = []\n{profile}"))
}

fn replay(name: &str, differences: impl Fn(&mut Bench, &Value) -> Vec<String>) {
    let mut report = Vec::new();
    for version in [OLD, NEW] {
        let file = recorded(&format!("{name}-{version}.json"));
        let mut bench = bench(version, &file["cluster"]);
        let cases = file["cases"].as_array().unwrap();
        assert!(!cases.is_empty());
        for case in cases {
            let title = format!("{version} {} {} {}", case["script"], case["sbatch"], case["srun"]);
            report.extend(
                differences(&mut bench, case).iter().map(|text| format!("{title}: {text}")),
            );
        }
    }
    assert!(report.is_empty(), "{}", report.join("\n"));
}

fn differ<T: PartialEq + std::fmt::Debug>(what: &str, ours: T, theirs: T) -> Option<String> {
    (ours != theirs).then(|| format!("{what}: ours {ours:?}, Slurm's {theirs:?}"))
}

/// `said` has the names of the fields that hold Slurm's messages.
fn other_reason(obstacle: Option<Obstacle>, case: &Value, said: &[&str]) -> Option<String> {
    let reason = obstacle?.reason;
    let lines = |field: &Value| field.as_array().cloned().unwrap_or_else(|| vec![field.clone()]);
    let lines = said.iter().flat_map(|&field| lines(&case[field])).collect_vec();
    let message = lines.iter().filter_map(Value::as_str).join("\n");
    let agrees = reason.is_undecided() || reasons::agrees(&reason, &message);
    (!agrees).then(|| format!("reason: ours {reason}, Slurm's {message}"))
}

fn submission_differences(bench: &mut Bench, case: &Value) -> Vec<String> {
    let options: Vec<String> = serde_json::from_value(case["argv"].clone()).unwrap_or_default();
    let options = options.into_iter().map(Word::from).collect_vec();
    let variables: BTreeMap<String, String> =
        serde_json::from_value(case["env"].clone()).unwrap_or_default();
    let environment = variables.into_iter().map(|(name, value)| (name, value.into())).collect();
    let (submission, obstacle) =
        bench.sbatch(case["script"].as_str().unwrap(), &options, &environment);
    let error = submission
        .findings
        .iter()
        .find(|finding| finding.is_error())
        .map(|finding| finding.code.name());
    let parsed = &case["parsed"][0];
    let expected = match case["submit"].as_str() {
        Some(outcome) if outcome.starts_with("pends") => Some("job-pends"),
        _ if case["test_only"] == "reject" => Some("job-refused"),
        // These were only held. The default partition has a limit, which they pass.
        None if parsed["TimeLimit"] == "UNLIMITED" => Some("job-pends"),
        _ => None,
    };
    let mut differences = vec![
        differ("verdict", error, expected),
        other_reason(obstacle, case, &["submit", "submit_stderr", "test_only_stderr"]),
    ];
    let is_accepted = case["test_only"] == "accept";
    differences.push(differ("lacks a job", is_accepted && submission.job.is_none(), false));
    if let Some(job) = submission.job.filter(|job| is_accepted && !job.is_heterogeneous()) {
        let (request, grant) = (&job.first().request, &case["would_get"][0]);
        let field = |name: &str| parsed[name].as_str();
        let number = |name| field(name).unwrap().parse::<usize>().unwrap();
        let size = |name| field(name).map(|text| text.parse::<Mebibytes>().unwrap().0);
        let cpus: usize = job.nodes.granted.iter().map(|node| node.cpus.len()).sum();
        let memory =
            size("MinMemoryNode").map(Memory::OnNode).or(size("MinMemoryCPU").map(Memory::PerCpu));
        let time: TimeLimit = field("TimeLimit").unwrap().parse().unwrap();
        differences.extend([
            differ(
                "nodes",
                job.environment["SLURM_JOB_NODELIST"].known().ok(),
                grant["nodes"].as_str(),
            ),
            differ("CPUs", Some(cpus as u64), grant["cpus"].as_u64()),
            differ("CPUs per task", request.cpus_each(), number("CPUs/Task")),
            differ(
                "name",
                request.settings.if_known(Opt::JobName).or(Some("j.sh")),
                field("JobName"),
            ),
            differ("memory", request.memory.or(Some(Memory::PerCpu(100))), memory),
            differ(
                "tasks",
                request.tasks.or(request.nodes.map(|nodes| nodes.least)).unwrap_or(1),
                number("NumTasks"),
            ),
            request.time.and_then(|ours| differ("time", ours, time)),
        ]);
    }
    differences.into_iter().flatten().collect()
}

fn step_differences(bench: &mut Bench, case: &Value) -> Vec<String> {
    bench.host_file = case["SLURM_HOSTFILE_content"].as_str().map(Into::into);
    let mut differences = Vec::new();
    let line = srun_with(case["srun"].as_str().unwrap());
    let (launched, obstacle) = bench.launch(case["sbatch"].as_str(), &line, |variables| {
        for (name, value) in case["batch_env"].as_object().into_iter().flatten() {
            differences.push(differ(
                name,
                variables.get(name).map(|ours| ours.known().unwrap()),
                value.as_str(),
            ));
        }
        for name in ["SLURM_NTASKS", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"] {
            differences.push(differ(
                name,
                variables.contains_key(name),
                case["batch_env"][name].is_string(),
            ));
        }
        for word in case["before_srun"].as_str().unwrap_or_default().split(' ').skip(1) {
            match word.split_once('=') {
                Some((name, value)) => variables.insert(name.into(), value.into()),
                None => variables.remove(word),
            };
        }
    });
    let (ours, theirs) = (placed(&launched), case["tasks"].as_array().unwrap());
    let fails = launched.plan.is_none() && launched.findings.iter().any(Finding::is_error);
    differences.push(differ("fails", fails, case["exit"] != 0));
    differences.push(other_reason(obstacle, case, &["messages"]));
    differences.push(differ("tasks", ours.len(), theirs.len()));
    for ((host, binding), task) in ours.into_iter().zip(theirs) {
        differences.push(differ("node", Some(host), task["node"].as_str()));
        differences.push(match task["cpus"].as_str() {
            Some(cpus) => differ("CPUs", &*binding.cpus.to_string(), cpus),
            None => differ("unbound", binding.unbound, true),
        });
        let own = task["CUDA_VISIBLE_DEVICES"].as_str().filter(|&gpus| gpus != "0,1,2,3,4,5,6,7");
        differences.push(differ("GPUs", &*binding.gpus.iter().join(","), own.unwrap_or_default()));
    }
    differences.into_iter().flatten().collect()
}

#[test]
fn scripts_are_read_and_fitted_as_sbatch_did() {
    replay("sbatch", submission_differences);
}

#[test]
fn steps_are_bound_as_srun_did() {
    replay("srun", step_differences);
}

#[test]
fn steps_inherit_from_their_job_as_srun_did() {
    replay("srun-in-sbatch", step_differences);
}
