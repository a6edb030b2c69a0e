//! The job shell's `cpu-affinity` and `gpu-affinity`.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Text;
use rankplan_model::topology::{GpuId, Topology};

use super::shape::{Shape, after_key};
use crate::mpiexec::line::{Line, Role};
use crate::mpiexec::lists::{self, CpuList};
use crate::mpiexec::{LocalGroup, Outcome, not_modelled};
use crate::numbers::mask;

pub enum CpuAffinity {
    /// All ranks share the node.
    Shared,
    PerTask,
    Map(CpuList),
}

impl CpuAffinity {
    pub fn read(line: &Line, shape: &Shape, findings: &mut Vec<Finding>) -> Outcome<Self> {
        let value = &shell_option(line, "cpu-affinity=")?.unwrap_or("on".into());
        let text = value.known()?;
        let unmodelled = || not_modelled(format!("`cpu-affinity={text}` is not modelled"), value);
        match text.strip_prefix("verbose,").unwrap_or(text) {
            "off" => Ok(Self::Shared),
            "on" | "verbose" | "per-task" if !shape.is_whole => {
                Err(not_modelled("without --exclusive, Flux's scheduler picks cores", value))
            }
            "on" | "verbose" => Ok(Self::Shared),
            "per-task" => Ok(Self::PerTask),
            other => {
                let entries = other.strip_prefix("map:").ok_or_else(unmodelled)?.split(';');
                if !shape.is_whole {
                    let doubt = "without --exclusive, the job may not own the CPUs that it lists";
                    findings.push(Code::NotModelled.note(doubt).at(value));
                }
                let list = CpuList::read(value, entries.filter(|entry| !entry.is_empty()), cpu_set);
                list.map(Self::Map).ok_or_else(unmodelled)
            }
        }
    }

    pub fn bind(
        &self,
        group: &LocalGroup,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        match self {
            Self::Shared => Ok(vec![None; group.ranks]),
            Self::PerTask => Ok(distributed(group).into_iter().map(Some).collect()),
            Self::Map(list) => list.bind_in_turn(group, findings, lists::undocumented),
        }
    }
}

/// As `hwloc_distrib` deals cores: one that starts no task joins the task before it.
fn distributed(group: &LocalGroup) -> Vec<CpuSet> {
    let (cores, mut tasks) =
        (group.topology.threads_by_core(), vec![CpuSet::default(); group.ranks]);
    let started_before = |core: usize| (core * group.ranks).div_ceil(cores.len());
    for (core, threads) in cores.iter().enumerate() {
        let end = started_before(core + 1);
        for task in &mut tasks[started_before(core).min(end - 1)..end] {
            threads.iter().for_each(|&cpu| task.insert(cpu));
        }
    }
    tasks
}

/// By local rank. Empty if every rank sees all GPUs of the job.
pub fn gpus(
    line: &Line,
    shape: &Shape,
    topology: &Topology,
    findings: &mut Vec<Finding>,
) -> Outcome<Vec<Vec<GpuId>>> {
    Ok(match shell_option(line, "gpu-affinity=")? {
        Some(how) if how == "per-task" => {
            let all = topology.job_gpus().flat_map(|gpu| gpu.ids(false)).sorted().collect_vec();
            let ranks = (shape.ranks / shape.nodes) as usize;
            let asked = line.last(Role::Gpus).and_then(|it| it.value.known().ok()?.parse().ok());
            let takes_all =
                asked.is_some_and(|each: usize| each.saturating_mul(ranks) == all.len());
            if takes_all && shape.ranks.is_multiple_of(shape.nodes) && !all.is_empty() {
                return Ok(all.chunks(all.len() / ranks).map(<[_]>::to_vec).collect());
            }
            let doubt = "the GPUs of each task are known only if -g gives out all that a node has";
            findings.push(Code::NotModelled.note(doubt).at(&how));
            Vec::new()
        }
        Some(how) if how != "on" && how != "off" => {
            let entries = how.known()?.trim_start_matches("map:").split(';');
            lists::gpus(&how, entries, topology, findings)
        }
        _ => Vec::new(),
    })
}

fn shell_option(line: &Line, key: &str) -> Outcome<Option<Text>> {
    let mut options = line.all(Role::ShellOption).rev();
    options.find_map(|option| after_key(&option.value, key).transpose()).transpose()
}

fn cpu_set(text: &str) -> Option<CpuSet> {
    if text.starts_with("0x") { mask(text) } else { text.parse().ok() }
}
