//! The CPUs that an agent binds its workers to.

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::finding::Finding;
use rankplan_model::level::Level;
use rankplan_model::source::Place;
use rankplan_model::topology::{GpuId, Lack, Topology};

use crate::mpiexec::{Outcome, not_modelled, refused};

#[derive(Clone)]
pub enum Pinning {
    /// torchrun's `--numa-binding`.
    NearGpu(NumaMode, Place),
    /// DeepSpeed's: equal stretches of these CPU numbers, or else of as many as the node has cores.
    Stretches(Option<Vec<u32>>, Place),
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum NumaMode {
    Node,
    Socket,
    Exclusive,
    CoreComplex,
}

impl Pinning {
    /// For each worker of an agent that has the CPUs `own` and sees `gpus`.
    pub fn cpus(
        &self,
        topology: &Topology,
        own: &CpuSet,
        gpus: &[GpuId],
        workers: usize,
    ) -> Result<Vec<CpuSet>, Box<Finding>> {
        let (outcome, place) = match self {
            Self::NearGpu(mode, place) => (near_gpus(*mode, topology, own, gpus, workers), place),
            Self::Stretches(list, place) => {
                (stretches(list.as_deref(), topology, own, workers), place)
            }
        };
        outcome.map_err(|finding| finding.at(place.clone()).into())
    }

    /// Whether each worker gets as many OpenMP threads as CPUs.
    pub fn sets_threads(&self) -> bool {
        matches!(self, Self::Stretches(..))
    }
}

fn near_gpus(
    mode: NumaMode,
    topology: &Topology,
    own: &CpuSet,
    gpus: &[GpuId],
    workers: usize,
) -> Outcome<Vec<CpuSet>> {
    let unknown = || {
        let doubt = "the workers are bound near their GPUs, and where those sit is not known";
        not_modelled(doubt, Place::default())
    };
    let domains = topology.domains(Level::Numa);
    let home = |&id: &GpuId| topology.home(&domains, &topology.gpu(id)?.cpus);
    let homes: Vec<usize> = gpus.iter().map(home).collect::<Option<_>>().ok_or_else(unknown)?;
    if homes.len() < workers || topology.lacks.contains(&Lack::Devices) {
        return Err(unknown());
    }
    let parts_of = |objects: &[CpuSet], near: &CpuSet| {
        let parts = objects.iter().map(|cpus| cpus.intersection(near));
        parts.filter(|cpus| !cpus.is_empty()).sorted_by_key(CpuSet::first).collect_vec()
    };
    let bind = |(worker, &home): (usize, &usize)| {
        let near = domains[home].intersection(own);
        let sharers = homes.iter().filter(|&&other| other == home).count();
        let turn = homes[..worker].iter().filter(|&&other| other == home).count();
        let cpus = match mode {
            _ if near.is_empty() => near,
            NumaMode::Node => near,
            NumaMode::Socket => {
                let package = topology.packages.iter().find(|cpus| cpus.intersects(&near));
                package.map_or(near, |cpus| cpus.intersection(own))
            }
            NumaMode::Exclusive => {
                let cores = parts_of(&topology.cores, &near);
                let (each, spare) = (cores.len() / sharers, cores.len() % sharers);
                let start = |turn: usize| turn * each + turn.min(spare);
                let taken = &cores[start(turn)..start(turn + 1)];
                CpuSet::union_of(taken.iter().filter(|_| each > 0))
            }
            NumaMode::CoreComplex => {
                let mut caches = parts_of(&topology.l3, &near);
                caches.sort_by_key(|cpus| Reverse(cpus.len()));
                turn.checked_rem(caches.len()).map_or(near, |cache| caches[cache].clone())
            }
        };
        if cpus.is_empty() {
            let reason = format!("the launcher has too few cores near the GPU of worker {worker}");
            return Err(refused(reason, Place::default()));
        }
        Ok(cpus)
    };
    homes[..workers].iter().enumerate().map(bind).collect()
}

fn stretches(
    list: Option<&[u32]>,
    topology: &Topology,
    own: &CpuSet,
    workers: usize,
) -> Outcome<Vec<CpuSet>> {
    let cores = topology.threads_by_core();
    let threads = cores.iter().map(Vec::len).max().unwrap_or(1);
    let all = (0..(cores.len() + topology.disallowed.len() / threads) as u32).collect_vec();
    let list = list.unwrap_or(&all);
    let each = list.len() / workers.max(1);
    if each == 0 {
        let reason = format!("{workers} workers cannot each get one of {} cores", list.len());
        return Err(refused(reason, Place::default()));
    }
    // Linux mostly numbers the first threads of all cores first.
    let by_number =
        (0..threads).flat_map(|thread| cores.iter().filter_map(move |core| core.get(thread)));
    let by_number = by_number.copied().collect_vec();
    let cpu = |&number: &u32| match topology.guesses_numbers() {
        true => by_number.get(number as usize).copied(),
        false => Some(Cpu(number)),
    };
    let bind = |(worker, numbers): (usize, &[u32])| {
        // numactl refuses a range only for its ends, and leaves out what it may not use between them.
        let ranges = numbers.chunk_by(|a, b| a + 1 == *b);
        let mut ends = ranges.flat_map(|range| [&range[0], &range[range.len() - 1]]);
        let Some(missing) = ends.find(|end| cpu(end).is_none_or(|cpu| !own.contains(cpu))) else {
            return Ok(numbers.iter().filter_map(cpu).filter(|&cpu| own.contains(cpu)).collect());
        };
        Err(refused(
            format!(
                "worker {worker} is to be bound to CPU {missing}, which the launcher may not use"
            ),
            Place::default(),
        ))
    };
    list.chunks(each).take(workers).enumerate().map(bind).collect()
}
