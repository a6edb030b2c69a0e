//! How many ranks a node may have, how large, and where.

use itertools::Itertools;
use rankplan_model::job::{GpuRequest, JobOptions, NodeOptions, RankSize, Unit};
use rankplan_model::prose::count;

use super::Idea;
use super::node::Node;
use crate::place;
use crate::subject::Subject;

const RANKS_PER_GPU: [u32; 3] = [1, 2, 4];

/// Layouts that keep all that the user has `fixed`, and the `threads` if something else fixes them.
pub fn layouts(fixed: &JobOptions, baseline: &Subject, threads: Option<u32>) -> Vec<Idea> {
    let search = Search::new(fixed, baseline, threads).filter(|_| !is_whole_layout(fixed));
    search.map(Search::ideas).unwrap_or_default()
}

/// Whether layouts with other numbers of ranks are tried.
pub fn leaves_ranks_open(fixed: &JobOptions) -> bool {
    let node = &fixed.node;
    fixed.ranks.or(node.ranks_per_node).is_none() && node.map.is_none() && !is_whole_layout(fixed)
}

fn is_whole_layout(fixed: &JobOptions) -> bool {
    let is_bound = fixed.rankfile.is_some() || fixed.node.rank_cpus.is_some();
    is_bound || !fixed.program.is_empty() || !fixed.node_group.is_empty()
}

struct Search<'a> {
    node: Node<'a>,
    /// The same in hardware threads, if those are more and the job leaves them open.
    threaded: Option<Node<'a>>,
    fixed_ranks: Option<u32>,
    fixed_size: Option<RankSize>,
    /// The job's own flags say how large a rank is.
    states_size: bool,
    has_map: bool,
    /// The ways to hand out the node's GPUs, with the ranks that each makes.
    gpu_shares: Vec<(GpuRequest, u32)>,
    /// The tiles of the node's GPUs, if those are more and the job leaves them open.
    tiles: Option<u32>,
    needs_gpus: bool,
    ideas: Vec<Idea>,
}

impl<'a> Search<'a> {
    fn new(fixed: &JobOptions, baseline: &'a Subject, threads: Option<u32>) -> Option<Self> {
        let (own, job) = (&fixed.node, &baseline.job);
        let kinds = baseline.machines.iter().zip(&job.groups);
        let (machine, group) = kinds.min_by_key(|(machine, _)| machine.topology.pus.len())?;
        let counts_threads = own.use_hwthreads || own.cpus_per_task.is_some();
        let unit = if counts_threads { Unit::Hwthread } else { Unit::Core };
        let node = Node::new(machine, &group.shape, unit)?;

        let stated_size = own.cpus_per_task.map(RankSize::Exactly).or(own.cores_per_rank);
        let fixed_size = stated_size.or(threads.map(RankSize::Exactly));
        let threaded = Node::new(machine, &group.shape, Unit::Hwthread).filter(|it| {
            it.units() > node.units() && fixed_size.is_none_or(|it| it.exact().is_none())
        });
        let fullest = baseline.plan()?.nodes.iter().map(|run| run.ranks).max();

        let gpus = place::gpu_count(&machine.topology, group.shape.gpu_tiles) as u32;
        // Two workers of a training job cannot share a GPU.
        let is_settled = |it: &GpuRequest| {
            it.gpus_per_rank > 1 || own.ranks_per_gpu.is_some() || job.picks_gpu_by_local_rank()
        };
        let shared =
            RANKS_PER_GPU.map(|ranks_per_gpu| GpuRequest { gpus_per_rank: 1, ranks_per_gpu });
        let requests = match group.shape.gpus.filter(is_settled) {
            Some(settled) => vec![settled],
            None if job.picks_gpu_by_local_rank() => shared[..1].to_vec(),
            None => shared.to_vec(),
        };
        let tiles = Some(place::gpu_count(&machine.topology, true) as u32)
            .filter(|&tiles| tiles > gpus && requests.len() > 1);
        let with_ranks = |it: GpuRequest| (it, gpus / it.gpus_per_rank * it.ranks_per_gpu);
        Some(Self {
            node,
            threaded,
            fixed_ranks: fullest.filter(|_| !leaves_ranks_open(fixed)),
            fixed_size,
            states_size: stated_size.is_some(),
            has_map: own.map.is_some(),
            gpu_shares: requests.into_iter().map(with_ranks).filter(|it| it.1 > 0).collect(),
            tiles,
            needs_gpus: job.needs_gpus(),
            ideas: Vec::new(),
        })
    }

    fn ideas(mut self) -> Vec<Idea> {
        match self.fixed_ranks {
            Some(ranks) => self.resize(ranks),
            None => {
                self.share_gpus();
                self.share_tiles();
                if !self.needs_gpus {
                    self.share_cores();
                }
            }
        }
        self.ideas
    }

    /// Leaves out of `node` what the job says already.
    fn offer(&mut self, reason: impl Into<String>, mut node: NodeOptions) {
        node.ranks_per_node.take_if(|_| self.fixed_ranks.is_some() || node.map.is_some());
        node.cores_per_rank.take_if(|_| self.states_size);
        let flags = JobOptions { node, ..JobOptions::default() };
        self.ideas.push(Idea { reason: reason.into(), flags });
    }

    /// The same ranks with other cores.
    fn resize(&mut self, ranks: u32) {
        let Some(largest) = self.size_for(ranks) else { return };
        self.offer("ranks of equal size", sized(ranks, largest));
        self.use_spare_cores(ranks, largest);
        self.use_smt(ranks);
        self.pack(ranks, largest);
        if self.fixed_size.is_none() {
            for size in [largest / 2, 1].into_iter().filter(|size| (1..largest).contains(size)) {
                self.offer("smaller ranks, spread", sized(ranks, size));
                self.pack(ranks, size);
            }
        }
    }

    fn share_gpus(&mut self) {
        for (request, ranks) in self.gpu_shares.clone() {
            let Some(size) = self.size_for(ranks) else { continue };
            let first = self.ideas.len();
            let reason = match request.gpus_per_rank {
                1 => format!("{} per GPU", count(request.ranks_per_gpu, "rank")),
                gpus => format!("{gpus} GPUs per rank"),
            };
            self.offer(&reason, sized(ranks, size));
            if request.ranks_per_gpu == 1 || self.gpu_shares.len() == 1 {
                self.use_spare_cores(ranks, size);
                self.use_smt(ranks);
                if self.fixed_size.is_none() && size > 1 {
                    self.offer("one core per rank", sized(ranks, 1));
                }
            }
            for node in self.ideas[first..].iter_mut().map(|idea| &mut idea.flags.node) {
                match request.gpus_per_rank {
                    1 => node.ranks_per_gpu = Some(request.ranks_per_gpu),
                    gpus => node.gpus_per_rank = Some(gpus),
                }
            }
        }
    }

    fn share_tiles(&mut self) {
        if let Some((ranks, size)) = self.tiles.and_then(|it| Some((it, self.size_for(it)?))) {
            let node =
                NodeOptions { ranks_per_gpu: Some(1), gpu_tiles: true, ..sized(ranks, size) };
            self.offer("1 rank per GPU tile", node);
        }
    }

    fn share_cores(&mut self) {
        let exact = self.fixed_size.and_then(RankSize::exact);
        let sizes = exact.map_or_else(|| self.node.sizes(), |size| vec![size]);
        let (units, domains) = (self.node.units(), self.node.domains());
        for &size in &sizes {
            let ranks = self.node.clean_ranks(size);
            let reason = match domains.iter().find(|&&(domain, _)| domain == size) {
                _ if size == 1 => "one thread per rank".to_owned(),
                _ if size == units => "a rank per node".to_owned(),
                Some((_, level)) => format!("a rank per {}", level.noun()),
                None => format!("{size} threads per rank"),
            };
            let grows = || self.node.largest_size(ranks).is_some_and(|largest| largest > size);
            if ranks > 0 && (exact.is_some() || !grows()) {
                self.offer(reason, sized(ranks, size));
                self.use_spare_cores(ranks, size);
            }
            if units / size > ranks {
                self.offer("more ranks, straddling", sized(units / size, size));
            }
        }

        // A program that waits for memory may lose nothing on fewer cores.
        let size = exact.unwrap_or(1);
        let most = self.node.clean_ranks(size);
        for ranks in [most * 3 / 4, most / 2].into_iter().filter(|&it| it > 0).dedup() {
            self.offer("fewer ranks, spread", sized(ranks, size));
        }
        self.pack(most / 2, size);

        let per_domain = domains.first().map_or(1, |&(size, _)| self.node.clean_ranks(size));
        let counts = self.threaded.iter().flat_map(|it| [it.units(), units, per_domain]);
        counts.collect_vec().into_iter().for_each(|ranks| self.use_smt(ranks));
    }

    fn size_for(&self, ranks: u32) -> Option<u32> {
        self.fixed_size.and_then(RankSize::exact).or_else(|| self.node.largest_size(ranks))
    }

    fn use_spare_cores(&mut self, ranks: u32, size: u32) {
        let units = self.node.units();
        if self.fixed_size.is_none() && ranks * size < units {
            let filling =
                NodeOptions { cores_per_rank: Some(RankSize::Fill), ..sized(ranks, size) };
            self.offer("uneven ranks on spare cores", filling);
            if units / ranks > size {
                self.offer("larger ranks, straddling", sized(ranks, units / ranks));
            }
        }
    }

    fn use_smt(&mut self, ranks: u32) {
        if let Some(size) = self.threaded.as_ref().and_then(|node| node.largest_size(ranks)) {
            self.offer(
                "hardware threads",
                NodeOptions { use_hwthreads: true, ..sized(ranks, size) },
            );
        }
    }

    fn pack(&mut self, ranks: u32, size: u32) {
        let is_free = ranks > 0 && !self.has_map && !self.needs_gpus;
        if let Some(map) = self.node.packed(ranks, size).filter(|_| is_free) {
            self.offer("packed", NodeOptions { map: Some(map), ..sized(ranks, size) });
        }
    }
}

fn sized(ranks: u32, size: u32) -> NodeOptions {
    let (ranks_per_node, cores_per_rank) = (Some(ranks), Some(RankSize::Exactly(size)));
    NodeOptions { ranks_per_node, cores_per_rank, ..NodeOptions::default() }
}
