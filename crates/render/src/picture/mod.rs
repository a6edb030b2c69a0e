//! A node as a picture: cores in their L3, NUMA and package boxes, marked by rank.
//!
//! This model says what there is to see, `layout` says where, and `terminal` and `svg` paint it.

mod domains;
mod layout;
mod marks;
mod parts;
pub mod pointing;
pub mod svg;
pub mod terminal;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet, RankSet};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::count;
use rankplan_model::topology::{GpuId, Topology};

use self::domains::Domain;
pub use self::parts::SpareCpus;
use self::parts::{Core, Mark, Ranks, Tag, core_of_each_cpu};
use super::text::{brief, ranks_named};

pub struct Picture<'a> {
    topology: &'a Topology,
    /// Absent for a bare machine.
    job: Option<Ranks<'a>>,
    /// In logical order.
    cores: Vec<Core>,
    root: Domain,
}

impl<'a> Picture<'a> {
    pub fn of_machine(topology: &'a Topology) -> Self {
        let bare = |threads: Vec<Cpu>| {
            let label = threads[0].to_string();
            Core { threads, mark: Mark::Bare, label, tint: None }
        };
        let cores = topology.threads_by_core().into_iter().map(bare).collect();
        Self::assemble(topology, None, cores, Vec::new())
    }

    /// `world` has the world rank of each local rank.
    pub fn of_node(kind: &NodeKind<'a>, world: &[u32], spare: SpareCpus) -> Self {
        Self::of(Ranks { kind: kind.clone(), world: world.to_vec(), are_copies: false, spare })
    }

    /// `copies` has the copy of each local rank.
    pub fn of_copies(kind: &NodeKind<'a>, copies: &[u32], spare: SpareCpus) -> Self {
        Self::of(Ranks { kind: kind.clone(), world: copies.to_vec(), are_copies: true, spare })
    }

    fn of(job: Ranks<'a>) -> Self {
        let (cores, crowds) = marks::cores_and_crowds(&job);
        Self::assemble(&job.kind.machine.topology, Some(job), cores, crowds)
    }

    fn assemble(
        topology: &'a Topology,
        job: Option<Ranks<'a>>,
        cores: Vec<Core>,
        mut tags: Vec<(CpuSet, Tag)>,
    ) -> Self {
        tags.extend(gpu_tags(topology, job.as_ref(), &cores));
        let root = Domain::tree(topology, &cores, tags);
        Self { topology, job, cores, root }
    }

    /// Explains each mark that the picture has, beside a core that bears it.
    fn legend(&self) -> Vec<(&Core, String)> {
        let by_mark = self.cores.iter().into_group_map_by(|core| core.mark);
        let explain = |(mark, cores): (Mark, Vec<&'_ Core>)| match mark {
            Mark::Bare => "a core, with its first OS CPU".to_owned(),
            Mark::Bound if self.job.as_ref().is_some_and(|job| job.are_copies) => {
                "a core, with its copy".to_owned()
            }
            Mark::Bound if cores[0].label.parse::<u32>().is_ok() => {
                "a core, with its rank".to_owned()
            }
            Mark::Bound => "a core, with the ranks on its threads".to_owned(),
            Mark::Straddling => "straddles an edge".to_owned(),
            Mark::Shared => "shared by several ranks".to_owned(),
            Mark::Unbound => "open to unbound ranks".to_owned(),
            Mark::Idle => count(cores.len(), "idle core"),
            Mark::Reserved => count(cores.len(), "reserved core"),
            Mark::Ungranted
                if self.job.as_ref().is_some_and(|it| it.spare == SpareCpus::OfOthers) =>
            {
                "not this launch's".to_owned()
            }
            Mark::Ungranted => "not the job's".to_owned(),
        };
        let entries = by_mark.into_iter().sorted_by_key(|(mark, _)| *mark);
        entries.map(|entry| (entry.1[0], explain(entry))).collect()
    }

    /// What has no place in a box.
    fn remarks(&self) -> Vec<String> {
        let unbound = self.job.iter().flat_map(|job| {
            let ranks = job.kind.ranks.iter().zip(&job.world);
            ranks.filter(|(rank, _)| job.kind.is_anywhere(rank)).map(|(_, &world)| world)
        });
        let (unbound, absent) = (unbound.collect::<RankSet>(), &self.topology.disallowed);
        let remarks = [
            (!unbound.is_empty())
                .then(|| format!("Unbound, and free to run anywhere: {}", ranks_named(&unbound))),
            (self.job.is_some() && !absent.is_empty())
                .then(|| format!("Not drawn, since jobs do not get them: CPUs {}", brief(absent))),
        ];
        remarks.into_iter().flatten().collect()
    }
}

/// A tag for each GPU, or for each tile where ranks use tiles, with the CPUs local to it.
fn gpu_tags(topology: &Topology, job: Option<&Ranks>, cores: &[Core]) -> Vec<(CpuSet, Tag)> {
    let ranks = job.into_iter().flat_map(|job| job.kind.ranks.iter().zip(&job.world));
    let users = ranks.flat_map(|user| user.0.gpus.iter().map(move |&id| (id, user)));
    let users = users.into_group_map();
    let gives_gpus = !users.is_empty();
    let has_tiles = users.keys().any(|id| id.tile.is_some());
    let core_of = core_of_each_cpu(cores);

    let tag = |id: GpuId| {
        let names = [id, GpuId { tile: None, ..id }];
        let users = names.iter().dedup().filter_map(|name| users.get(name)).flatten().collect_vec();
        let ranks: RankSet = users.iter().map(|&&(_, &world)| world).collect();
        let text = match job.filter(|_| !ranks.is_empty()) {
            // Ranks that are given no GPU may use any.
            _ if !gives_gpus => format!("GPU {id}"),
            None => format!("GPU {id}: idle"),
            Some(job) => format!("GPU {id}: {}", job.named(&ranks)),
        };
        let only = users.iter().exactly_one().ok();
        let tint = only.and_then(|(rank, _)| cores[*core_of.get(&rank.cpus.first()?)?].tint);
        Tag { text, gpu: Some(id), tint }
    };
    let ids = topology.job_gpus().flat_map(|gpu| {
        let tiles = match gpu.tiles {
            tiles @ 1.. if has_tiles => (0..tiles).map(Some).collect(),
            _ => vec![None],
        };
        let pairs = gpu.indexes.iter().cartesian_product(tiles);
        pairs.map(move |(&index, tile)| (GpuId { index, tile }, &gpu.cpus))
    });
    ids.sorted_by_key(|&(id, _)| id).map(|(id, cpus)| (cpus.clone(), tag(id))).collect()
}
