//! Generated jobs, on the model and on the installed Slurm.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::SlurmVersion;
use rankplan_testing::{machine, rigs};

use super::generated::{self, Case};
use super::{Bench, placed, reasons, srun_with};
use crate::Launched;
use crate::slurm::error::Obstacle;
use crate::testing::{Tally, Verdict};

const NODES: usize = 3;
const GPUS: usize = 4;
/// Each partition has a machine of its own, and runs its cases one by one, so that it is idle.
const PARTITIONS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const MAX_CASES_PER_PARTITION: usize = 16;

/// Shell lines that run a case, leave its output in `name`, and wait for the partition to empty.
fn commands(case: &Case, partition: &str, name: &str, folder: &Path) -> String {
    let program = format!("{} CUDA_VISIBLE_DEVICES", rigs::show_affinity().display());
    // --immediate ends a step that would wait for ever.
    let srun = format!("timeout 30 srun --immediate=4 {} {program}", case.srun);
    let start = match &case.header {
        Some(header) => {
            let script = format!("#!/bin/sh\n#SBATCH {header}\n{srun}\n");
            fs::write(folder.join(format!("{name}.sh")), script).unwrap();
            format!("sbatch -p {partition} -o {name} --open-mode=append {name}.sh >>{name} 2>&1")
        }
        None => format!("SLURM_PARTITION={partition} {srun} >{name} 2>&1"),
    };
    let busy = format!("squeue -hp {partition} -o %r | grep -qvE 'Partition|BadConstraints|Held'");
    let wait =
        format!("end=$((SECONDS + 40)); while ((SECONDS < end)) && {busy}; do sleep 0.3; done");
    format!(
        "{start}\n{wait}\nsqueue -hp {partition} -t PD -o pends:%r >>{name}\nscancel -p {partition}\n"
    )
}

/// Each rank's host, CPUs and GPUs; nothing if no rank starts.
fn observed(output: &str) -> Vec<(String, String, String)> {
    let gpus_of = |rank: usize| {
        let report = output.lines().find(|line| line.starts_with(&format!("{rank} ")))?;
        Some(report.split_once('=')?.1.to_owned())
    };
    // When one node refuses a binding, tasks on the others may report before the step ends.
    let ranks = rigs::ranks_in(if output.contains("launch failed") { "" } else { output });
    let ranks = ranks.into_iter().enumerate();
    ranks
        .map(|(rank, (host, cpus))| (host, cpus.to_string(), gpus_of(rank).unwrap_or_default()))
        .collect()
}

fn judge(launched: &Launched, obstacle: Option<Obstacle>, output: &str) -> Verdict {
    let (ours, theirs) = (placed(launched), observed(output));
    let refuses = ours.is_empty() && launched.findings.iter().any(Finding::is_error);
    let is_same = ours.len() == theirs.len()
        && ours.iter().zip(&theirs).all(|((host, binding), real)| {
            (*host, &*binding.cpus.to_string()) == (&*real.0, &*real.1)
                && (binding.gpus.is_empty() || binding.gpus.iter().join(",") == real.2)
        });
    match (refuses, theirs.is_empty()) {
        (true, true) if obstacle.is_some_and(|it| reasons::agrees(&it.reason, output)) => {
            Verdict::SameRefusal
        }
        (false, false) if is_same => Verdict::SameRanks,
        (false, _) if launched.findings.iter().any(|finding| finding.code == Code::NotModelled) => {
            Verdict::NotModelled
        }
        (_, true) => Verdict::OtherRefusal,
        (_, false) => Verdict::OtherRanks,
    }
}

fn print_both(launched: &Launched, output: &str) {
    let errors = launched.findings.iter().filter(|finding| finding.is_error());
    let complaint = output
        .lines()
        .filter(|line| line.contains("error") || line.starts_with("pends"))
        .take(2)
        .join(" ");
    let seat = |(host, cpus, gpus)| format!("{host}:{cpus}/{gpus}");
    println!("  model: {} {}", super::seats(launched), errors.map(|error| &error.message).join(""));
    println!("  Slurm: {} {complaint}", observed(output).into_iter().map(seat).join(" "));
}

/// The cases of one partition all run on the machine of the first.
fn verdicts_on_one_cluster(cases: &[(String, Case)], version: SlurmVersion) -> Vec<Verdict> {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let groups = cases.chunks(cases.len().div_ceil(PARTITIONS.len()));
    let groups = PARTITIONS.into_iter().zip(groups).collect_vec();
    let (mut arguments, mut script) = (Vec::new(), format!("cd {}\n", folder.display()));
    for &(partition, cases) in &groups {
        let xml = folder.join(format!("{partition}.xml"));
        rigs::write_xml(&cases[0].0, &xml);
        arguments.push(format!("{partition}:{NODES}:{}:{GPUS}", xml.display()));
        let mut runs = cases.iter().enumerate().map(|(index, (_, case))| {
            commands(case, partition, &format!("{partition}{index}"), folder)
        });
        script += &format!("{{\n{}}} &\n", runs.join(""));
    }
    arguments.extend(["--".into(), "bash".into(), "-c".into(), script + "wait"]);
    assert!(rigs::rig("on-slurm.sh", 400, arguments).status().unwrap().success());

    let mut verdicts = Vec::new();
    for (partition, cases) in groups {
        let profile = format!(
            "[partitions.{partition}]\nnodes = '{partition}[1-{NODES}]'\nmemory = 16000\ngpus = {GPUS}"
        );
        let node = &cases[0].0;
        let bench = Bench::without_site(version, machine(node)).at_site(&profile);
        for (index, (_, Case { header, srun })) in cases.iter().enumerate() {
            let output = fs::read_to_string(folder.join(format!("{partition}{index}"))).unwrap();
            let of_job = header.iter().flat_map(|header| bench.submit(header).findings);
            let doubts = of_job.filter(|finding| finding.code == Code::NotModelled);
            let (launched, obstacle) = bench.launch(header.as_deref(), &srun_with(srun), |_| {});
            let launched = launched.with(doubts);
            let verdict = judge(&launched, obstacle, &output);
            if verdict.differs() {
                println!("{verdict:?}: {node} | {header:?} | {srun}");
                print_both(&launched, &output);
            }
            verdicts.push(verdict);
        }
    }
    verdicts
}

#[test]
#[ignore = "needs Slurm and root"]
fn real_tools_slurm_places_generated_jobs_as_the_model_does() {
    let banner = Command::new("slurmd").arg("--version").output().unwrap().stdout;
    let version = String::from_utf8(banner).unwrap();
    let version = version.split_whitespace().last().unwrap().parse().unwrap();
    let cases = rigs::cases((generated::node(), generated::case()), 48);
    let clusters = cases.chunks(PARTITIONS.len() * MAX_CASES_PER_PARTITION);
    let tally: Tally = clusters.flat_map(|cases| verdicts_on_one_cluster(cases, version)).collect();
    // Only a long run may meet the corners that docs/check.md lists.
    tally.assert_differing_at_most(cases.len() / 50, &format!("Slurm {version}"));
    assert!(tally.count(Verdict::SameRefusal) > 0);
}
