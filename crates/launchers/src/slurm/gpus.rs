//! How many GPUs a job or a step wants, and which of them each task sees.

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::topology::GpuId;

use super::cpu_bind;
use super::error::Obstacle;
use super::node_shape::NodeGpu;
use super::options::Opt;
use super::release::Release;
use super::settings::Settings;
use super::values::{self, GpuCount, List};

#[derive(Clone, Debug, Default)]
pub struct GpuRequest {
    pub total: Option<usize>,
    pub per_node: Option<usize>,
    pub per_socket: Option<usize>,
    pub per_task: Option<usize>,
    pub tasks_each: Option<usize>,
    pub cpus_each: Option<usize>,
    pub types: Vec<String>,
    /// `--gres=none`, or a count of 0: a step does not inherit the job's.
    pub declined: bool,
    pub bind: Option<GpuBind>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GpuBind {
    Off,
    Closest,
    /// One GPU for this many tasks.
    Single(usize),
    PerTask(usize),
    /// GPU indexes.
    Listed(List<RankSet>),
}

impl GpuRequest {
    pub fn read(settings: &Settings, release: Release) -> Result<Self, Obstacle> {
        let is_valid = |text: &str| release.gres_takes_equals_sign || !text.contains('=');
        settings.read(Opt::Gres, "NAME:COUNT", |text| is_valid(text).then_some(()))?;
        let mut types = Vec::new();
        let mut declined =
            settings.needed(Opt::Gres)?.is_some_and(|text| text.eq_ignore_ascii_case("none"));
        let mut count = |option| {
            let gpus = if matches!(option, Opt::Gres | Opt::TresPerTask) {
                settings.read(option, "gpu:COUNT or gpu:TYPE:COUNT", GpuCount::among_resources)?
            } else {
                let gpus = settings.read(option, "COUNT or TYPE:COUNT", GpuCount::parse)?;
                declined |= gpus.as_ref().is_some_and(|gpus| gpus.count == 0);
                gpus
            };
            let gpus = gpus.unwrap_or_default();
            types.extend(gpus.types);
            Ok::<_, Obstacle>(Some(gpus.count.min(i32::MAX as usize)).filter(|&count| count > 0))
        };
        let total = count(Opt::Gpus)?;
        let per_node = count(Opt::Gres)?.or(count(Opt::GpusPerNode)?);
        let per_socket = count(Opt::GpusPerSocket)?;
        let per_task = count(Opt::GpusPerTask)?.or(count(Opt::TresPerTask)?);
        let number = |option| settings.read(option, values::COUNT, values::per_node);
        let tasks_each = number(Opt::NtasksPerGpu)?;

        let forms = "none, closest, single:N, per_task:N, map_gpu:LIST or mask_gpu:LIST";
        let by_resource = settings.read(Opt::TresBind, forms, |text| {
            let own = text.split('+').find_map(|part| part.strip_prefix("gres/gpu:"));
            own.map_or(Some(None), |text| GpuBind::parse(text).map(Some))
        })?;
        let nearest = settings.needed(Opt::AccelBind)?.is_some_and(|letters| letters.contains('g'));
        let bind = (nearest.then_some(GpuBind::Closest))
            .or(settings.read(Opt::GpuBind, forms, GpuBind::parse)?)
            .or(by_resource.flatten())
            .or(tasks_each.map(GpuBind::Single))
            .or(per_task.map(GpuBind::PerTask));
        let cpus_each = number(Opt::CpusPerGpu)?;
        Ok(Self {
            total,
            per_node,
            per_socket,
            per_task,
            tasks_each,
            cpus_each,
            types,
            declined,
            bind,
        })
    }

    pub fn is_wanted(&self) -> bool {
        self.total.or(self.per_node).or(self.per_socket).or(self.per_task).is_some()
    }

    /// The most tasks that so many GPUs serve, if the request ties the two.
    pub fn tasks_served(&self, gpus: usize) -> Option<usize> {
        self.per_task
            .map(|each| gpus / each)
            .or(self.tasks_each.map(|each| each.saturating_mul(gpus)))
    }

    /// The GPUs of each node, given its tasks and the GPUs that it has. Of a total, the first
    /// nodes take all they can but one for each of the others.
    pub fn by_node(&self, tasks: &[usize], least: usize, present: &[usize]) -> Vec<usize> {
        let mut left = self.total.unwrap_or(0);
        let later_nodes = (0..tasks.len()).rev();
        let on_node = |((&tasks, &present), later): ((&usize, &usize), usize)| {
            let by_tasks = (self.per_task.map(|each| each * tasks))
                .or(self.tasks_each.map(|each| tasks.div_ceil(each)));
            let gpus = match by_tasks {
                None if least == 0 => left.saturating_sub(later).min(present),
                _ => by_tasks.unwrap_or(0).max(least),
            };
            left = left.saturating_sub(gpus);
            gpus
        };
        tasks.iter().zip(present).zip(later_nodes).map(on_node).collect()
    }
}

impl GpuBind {
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let text = text.strip_prefix("verbose,").unwrap_or(&text);
        let (keyword, rest) = text.split_once(':').unwrap_or((text, ""));
        let index = |text: &str| {
            let hexadecimal = text.strip_prefix("0x").map(|digits| u32::from_str_radix(digits, 16));
            hexadecimal.unwrap_or_else(|| text.parse()).ok()
        };
        let mask = |text: &str| cpu_bind::indexes(&format!("{:x}", index(text)?));
        Some(match keyword {
            // Slurm compares only the start of these two.
            other if other == "verbose" || other.starts_with("none") => Self::Off,
            other if other.starts_with("closest") => Self::Closest,
            "single" => Self::Single(values::per_node(rest)?),
            "per_task" => Self::PerTask(values::per_node(rest)?),
            "map_gpu" | "map" => {
                Self::Listed(List::parse(rest, |text| Some(RankSet::from_iter([index(text)?])))?)
            }
            "mask_gpu" | "mask" => Self::Listed(List::parse(rest, mask)?),
            _ => return None,
        })
    }

    /// The GPUs of each task of a node, given its CPUs. Nothing where it sees all the step's.
    pub fn assign(&self, gpus: &[NodeGpu], tasks: &[CpuSet], release: Release) -> Vec<Vec<GpuId>> {
        let near = |cpus: &CpuSet| {
            gpus.iter().filter(|gpu| gpu.near.intersects(cpus)).map(|gpu| gpu.id).collect_vec()
        };
        let by_nearness = release.gives_nearest_gpus;
        let chosen: Vec<Vec<GpuId>> = match *self {
            Self::Off => return vec![Vec::new(); tasks.len()],
            _ if tasks.len() == 1 && !release.binds_gpus_of_a_lone_task => {
                vec![gpus.iter().map(|gpu| gpu.id).collect()]
            }
            Self::Closest => tasks.iter().map(near).collect(),
            Self::Single(sharers) if by_nearness => nearest_shared(gpus, tasks, sharers),
            Self::PerTask(each) if by_nearness => nearest_own(gpus, tasks, each),
            Self::Single(sharers) => {
                let one = |(task, near): (usize, Vec<GpuId>)| {
                    near.get(task / sharers % near.len().max(1)).copied().into_iter().collect()
                };
                tasks.iter().map(near).enumerate().map(one).collect()
            }
            Self::PerTask(each) => (0..tasks.len())
                .map(|task| gpus.iter().skip(task * each).take(each).map(|gpu| gpu.id).collect())
                .collect(),
            Self::Listed(ref list) => {
                let named = |indexes: &RankSet| {
                    indexes.iter().filter_map(|i| gpus.get(i as usize)).map(|gpu| gpu.id).collect()
                };
                list.by_task(tasks.len()).map(named).collect()
            }
        };
        // A task that would have none gets the first.
        let first = || gpus.iter().take(1).map(|gpu| gpu.id).collect();
        chosen.into_iter().map(|ids| if ids.is_empty() { first() } else { ids }).collect()
    }
}

/// Each task in turn takes `each` of the GPUs that are left, near ones first.
fn nearest_own(gpus: &[NodeGpu], tasks: &[CpuSet], each: usize) -> Vec<Vec<GpuId>> {
    let mut left = gpus.iter().collect_vec();
    let choose = |cpus: &CpuSet| {
        left.sort_by_key(|gpu| (!gpu.near.intersects(cpus), gpu.position));
        left.drain(..each.min(left.len())).map(|gpu| gpu.id).sorted().collect()
    };
    tasks.iter().map(choose).collect()
}

/// Each task takes the nearest GPU that has fewer than `sharers`. When all are full, they go round.
fn nearest_shared(gpus: &[NodeGpu], tasks: &[CpuSet], sharers: usize) -> Vec<Vec<GpuId>> {
    let mut users = vec![0; gpus.len()];
    let choose = |(task, cpus): (usize, &CpuSet)| {
        let distance = |&gpu: &usize| {
            let near = &gpus[gpu].near;
            (!cpus.is_subset(near), !near.intersects(cpus))
        };
        let free = (0..gpus.len()).filter(|&gpu| users[gpu] < sharers).min_by_key(distance);
        let chosen = free.inspect(|&gpu| users[gpu] += 1).or(task.checked_rem(gpus.len()));
        chosen.map(|gpu| gpus[gpu].id).into_iter().collect()
    };
    tasks.iter().enumerate().map(choose).collect()
}
