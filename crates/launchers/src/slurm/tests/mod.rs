mod any_input;
mod blame;
mod generated;
mod jobs;
mod parts;
mod policy;
mod real_tools;
mod reasons;
mod recorded;
mod steps;
mod unknowns;

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::job::{Partition, Site};
use rankplan_model::plan::{Binding, Machine, Plan};
use rankplan_model::release::SlurmVersion;
use rankplan_model::source::{Environment, Source, Word};
use rankplan_model::system::MemorySystem;
use rankplan_model::topology::Topology;
use rankplan_testing::commands::{command, file, fixed};

use super::error::Obstacle;
use super::sbatch_call::SbatchCall;
use super::srun_call::Context;
use super::{Submission, srun, submit};
use crate::surroundings::Cluster;
use crate::{Call, Launched};

const OLD: SlurmVersion = SlurmVersion(22, 5);
const NEW: SlurmVersion = SlurmVersion(24, 11);

/// Two sockets of four cores. The threads of core `n` are CPUs `n` and `n + 8`.
const SMALL: &str = "pack:2 [numa] core:4 pu:2(indexes=2*8:1*2)";

/// A cluster to submit to.
struct Bench {
    version: SlurmVersion,
    site: Option<Site>,
    /// The first is the default.
    machines: Vec<(String, Rc<Machine>)>,
    host_file: Option<String>,
}

impl Bench {
    fn without_site(version: SlurmVersion, topology: Topology) -> Self {
        Self { version, site: None, machines: Vec::new(), host_file: None }.with("main", topology)
    }

    /// Three small nodes, with four GPUs each.
    fn small(version: SlurmVersion) -> Self {
        Self::without_site(version, rankplan_testing::machine(SMALL)).at_site(
            "[partitions.main]\nnodes = 'n[1-3]'\nmemory = 16000\nmax-time = '60'\ngpus = 4",
        )
    }

    fn with(mut self, partition: &str, topology: Topology) -> Self {
        let machine = Machine { name: partition.into(), topology };
        self.machines.push((partition.into(), Rc::new(machine)));
        self
    }

    fn at_site(self, profile: &str) -> Self {
        let system = MemorySystem::new().with_file("site.toml", profile);
        Self { site: Some(Site::read(&system, "site.toml".as_ref()).unwrap()), ..self }
    }

    fn on_cluster<T>(&self, act: impl FnOnce(&Cluster) -> T) -> T {
        let machine = |kind: &Partition| {
            let named = self.machines.iter().find(|(partition, _)| *partition == kind.name);
            named.unwrap_or(&self.machines[0]).1.clone()
        };
        act(&Cluster::new(self.version, self.site.as_ref(), &machine))
    }

    fn submit_script(&self, script: &str) -> Submission {
        self.sbatch(script, &[], &Environment::new()).0
    }

    /// What becomes of the script, and the obstacle behind any refusal.
    fn sbatch(
        &self,
        script: &str,
        options: &[Word],
        environment: &Environment,
    ) -> (Submission, Option<Obstacle>) {
        let script = &Source::new(None, script);
        self.on_cluster(|cluster| {
            let obstacle =
                SbatchCall { script, options, environment, cluster, skipped: &[] }.allocate().err();
            (submit(script, options, environment, cluster), obstacle)
        })
    }

    fn submit(&self, header: &str) -> Submission {
        self.submit_script(&script_with(header))
    }

    /// What an srun line does, and the obstacle behind any refusal. It runs in a job with this
    /// header, after the script has changed its variables.
    fn launch(
        &self,
        header: Option<&str>,
        line: &str,
        change: impl FnOnce(&mut Environment),
    ) -> (Launched, Option<Obstacle>) {
        let job = match header
            .map(|header| self.sbatch(&script_with(header), &[], &Environment::new()))
        {
            Some((Submission { job: None, findings }, obstacle)) => {
                return (Launched::default().with(findings), obstacle);
            }
            submitted => submitted.and_then(|(submission, _)| submission.job),
        };
        let (own, words) = command(line);
        let mut environment = job.as_ref().map(|job| job.environment.clone()).unwrap_or_default();
        environment
            .extend(self.host_file.iter().map(|_| ("SLURM_HOSTFILE".into(), "hosts".into())));
        environment.extend(own);
        change(&mut environment);
        let read_file = &|path: &str| Some(file(path, self.host_file.as_ref()?));
        let call = &Call { words: &words, environment: &environment, read_file };
        self.on_cluster(|cluster| {
            let obstacle = Context { job: job.as_ref(), cluster }.attempt(call, &words).err();
            (srun(call, job.as_ref(), cluster), obstacle)
        })
    }

    fn run(&self, header: &str, options: &str) -> Launched {
        self.launch(Some(header), &srun_with(options), |_| {}).0
    }

    fn run_outside_a_job(&self, options: &str) -> Launched {
        self.launch(None, &srun_with(options), |_| {}).0
    }
}

fn script_with(header: &str) -> String {
    format!("#!/bin/bash\n#SBATCH {header}\n")
}

fn srun_with(options: &str) -> String {
    ["srun", options, "app"].iter().filter(|words| !words.is_empty()).join(" ")
}

/// The host and the binding of each rank.
fn placed(launched: &Launched) -> Vec<(&str, &Binding)> {
    let seats = launched.plan.iter().flat_map(Plan::seats);
    seats.map(|seat| (launched.hosts[seat.node as usize].as_str(), seat.binding)).collect()
}

/// `n1:0,8 n2:1/3`: the host, CPUs and any GPUs of each rank.
fn seats(launched: &Launched) -> String {
    let seat = |(host, rank): (&str, &Binding)| match rank.gpus.as_slice() {
        [] => format!("{host}:{}", rank.cpus),
        gpus => format!("{host}:{}/{}", rank.cpus, gpus.iter().join(",")),
    };
    placed(launched).into_iter().map(seat).join(" ")
}

/// `error job-refused`, for each finding.
fn verdicts(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|finding| format!("{} {}", finding.severity, finding.code.name())).collect()
}

/// The whole line or script after the first fix that has edits.
fn first_fix(findings: &[Finding]) -> Option<String> {
    findings.iter().flat_map(|finding| &finding.fixes).find_map(fixed)
}
