//! `inspect --format json`.

use rankplan_inspect::{Inspection, Launch, Memory, Node, Scene, SeatedRank, Thread};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::topology::GpuId;
use serde::Serialize;

use crate::cli::plan;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Inspection"))]
pub struct Report<'a> {
    findings: &'a [Finding],
    /// The findings that `--ignore` or the site keeps out of `findings`.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    silenced: &'a [Finding],
    /// Some of the job could not be read.
    partial: bool,
    /// What was not looked at.
    unexamined: Vec<String>,
    /// Such as `job 12` or `process 345`.
    target: &'a str,
    interval_seconds: f64,
    hosts: Vec<HostReport<'a>>,
    /// Those that did not answer.
    silent_hosts: &'a [String],
    launches: Vec<LaunchReport<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct HostReport<'a> {
    host: &'a str,
    /// Those that the job may use.
    cpus: &'a CpuSet,
}

/// One MPI world, or the programs that no launcher started. Its plan numbers `ranks` from 0.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LaunchReport<'a> {
    name: &'a str,
    /// Slurm's.
    step: Option<u32>,
    /// Of `--copies`.
    copy: Option<u32>,
    /// The ranks that its launcher started, seen or not.
    world_size: Option<u32>,
    ranks: Vec<RankReport<'a>>,
    #[serde(flatten)]
    plan: plan::Report<'a>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RankReport<'a> {
    rank: u32,
    host: &'a str,
    /// Of the process that does the work, and not of a wrapper around that.
    pid: i32,
    program: &'a str,
    /// Those of its threads, but for sleeping helpers.
    cpus: &'a CpuSet,
    /// Those that `run` gave it.
    planned_cpus: Option<&'a CpuSet>,
    /// As its variables list them. Null if it sees all.
    visible_gpus: Option<&'a [String]>,
    /// Those of the node that it is confined to or was told to use. Empty if it may use any.
    gpus: &'a [GpuId],
    /// In CPUs, with the threads that ended in the interval.
    cpu_use: f64,
    /// The sum of its threads'.
    cpu_wait: f64,
    memory: &'a Memory,
    /// With those of its child processes.
    threads: &'a [Thread],
}

impl<'a> Report<'a> {
    pub fn of(inspection: &'a Inspection) -> Self {
        let Inspection { scene, findings, silenced, of_launches } = inspection;
        let host = |node: &'a Node| HostReport { host: &node.host, cpus: &node.granted };
        let launches = scene.launches.iter().zip(of_launches);
        Self {
            findings,
            silenced,
            partial: inspection.gaps().next().is_some(),
            unexamined: inspection.unexamined(),
            target: &scene.survey.target,
            interval_seconds: scene.survey.interval.as_secs_f64(),
            hosts: scene.survey.nodes.iter().map(host).collect(),
            silent_hosts: &scene.survey.silent,
            launches: launches
                .map(|(it, findings)| LaunchReport::of(scene, it, findings))
                .collect(),
        }
    }
}

impl<'a> LaunchReport<'a> {
    fn of(scene: &'a Scene, launch: &'a Launch, findings: &'a [Finding]) -> Self {
        Self {
            name: &launch.name,
            step: launch.step,
            copy: launch.copy,
            world_size: launch.size,
            ranks: scene.ranks_of(launch).map(RankReport::of).collect(),
            plan: plan::Report::of(Some(&launch.subject), findings),
        }
    }
}

impl<'a> RankReport<'a> {
    fn of(SeatedRank { number, node, rank, .. }: SeatedRank<'a>) -> Self {
        Self {
            rank: number,
            host: &node.host,
            pid: rank.pid,
            program: &rank.program,
            cpus: &rank.cpus,
            planned_cpus: rank.planned_cpus.as_ref(),
            visible_gpus: rank.visible_gpus.as_deref(),
            gpus: rank.gpus.as_deref().unwrap_or_default(),
            cpu_use: rank.cpu_use(),
            cpu_wait: rank.cpu_wait(),
            memory: &rank.memory,
            threads: &rank.threads,
        }
    }
}
