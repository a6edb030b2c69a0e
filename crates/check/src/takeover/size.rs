//! The ranks and nodes that a torchrun line asks for.

use itertools::Itertools;
use rankplan_launchers::torchrun::Workers;
use rankplan_model::job::{Allocation, Framework, Job, JobOptions, Trainer};
use rankplan_model::topology::Vendor;
use rankplan_planner::Planner;

use super::{Takeover, listed_gpus, names_torchrun};

impl Takeover {
    /// Adds what the line says and `options` do not. A saved plan has its ranks already.
    pub fn complete(&mut self, options: &mut JobOptions, planner: &Planner, is_saved: bool) {
        let Ok(job) = planner.resolve(options.clone()) else { return };
        if job.launched_for.is_none() && (self.is_of_torchrun() || names_torchrun(options)) {
            let usual = Framework { trainer: Trainer::PyTorch, version: None };
            options.work.framework = job.work.framework.or(Some(usual));
        }
        let is_sized = self.is_of_torchrun() && options.node_group.is_empty();
        let Some(request) = self.request.as_ref().filter(|_| is_sized) else { return };
        let (gpus, has_tiles) = self.gpus(&job, planner);
        (self.seen_gpus, self.is_sized_by_job) = (gpus, true);
        if is_saved || options.rankfile.is_some() || !options.program.is_empty() {
            return;
        }

        let node = &mut options.node;
        let has_count = node.map.is_some() || node.rank_cpus.is_some();
        let deals_gpus = node.gpus_per_rank.or(node.ranks_per_gpu).is_some();
        let one_for_each = Some(gpus).filter(|&gpus| gpus > 0 && !deals_gpus);
        let (each, wants_gpus) = match request.workers {
            Some(Workers::Count(each)) => (Some(each), node.ranks_per_node.unwrap_or(each) <= gpus),
            Some(Workers::OnGpus) => (one_for_each, true),
            Some(Workers::OnGpusOrCpus) if gpus > 0 => (one_for_each, true),
            Some(Workers::OnCpus | Workers::OnGpusOrCpus) => {
                if !has_count && node.cores_per_rank.is_none() && node.ranks_per_node.is_none() {
                    self.is_sized_by_job = options.ranks.or(node.cpus_per_task).is_some();
                    node.cpus_per_task.get_or_insert(1);
                }
                (None, false)
            }
            None => (None, node.ranks_per_node.unwrap_or(1) <= gpus),
        };
        node.ranks_per_node = node.ranks_per_node.or(each.filter(|_| !has_count));
        if wants_gpus && !deals_gpus {
            (node.gpus_per_rank, node.gpu_tiles) = (Some(1), node.gpu_tiles || has_tiles);
        }
        if options.copies.is_some_and(|copies| copies > 1) {
            // The line counts the nodes of one copy, and `-N` those of all.
            let asked = request.nodes.zip(node.ranks_per_node);
            options.ranks =
                options.ranks.or(asked.map(|((least, _), each)| least.saturating_mul(each)));
            return;
        }
        let is_exact = request.nodes.is_some_and(|(least, most)| least == most);
        if node.nodes.is_none() && (options.ranks.is_none() || is_exact) {
            let hosts = job.hosts().count() as u32;
            node.nodes = match request.nodes {
                Some((least, most)) => Some(hosts.clamp(least, most)),
                // Otherwise the ranks would be as many as the tasks that the job asked for.
                None => (hosts > 0 && request.workers.is_some()).then_some(hosts),
            };
        }
    }

    /// How many torchrun would see on a node, and whether those are tiles.
    fn gpus(&self, job: &Job, planner: &Planner) -> (u32, bool) {
        let machine = job.groups.first().and_then(|group| planner.machine(&group.options).ok());
        let cards = machine.iter().flat_map(|it| it.topology.job_gpus()).collect_vec();
        let has_tiles = cards.iter().any(|gpu| gpu.vendor == Vendor::Intel && gpu.tiles > 0);
        let shown = cards.iter().flat_map(|gpu| gpu.ids(has_tiles)).count() as u32;
        let allocation = planner.allocation.as_ref();
        let chosen = listed_gpus(&self.variables).filter(|_| allocation.is_none() && shown > 0);
        let present = match allocation.filter(|_| self.variables.contains_key("SLURM_JOB_ID")) {
            Some(allocation) => self.granted_gpus(allocation),
            None => chosen.unwrap_or(shown),
        };
        (self.wrapped_gpus.map_or(present, |listed| listed.min(present)), has_tiles)
    }

    /// On each node of a job of Slurm's. This host may be none of those.
    fn granted_gpus(&self, job: &Allocation) -> u32 {
        let count =
            |name| self.variables.get(name)?.shown().rsplit(':').next()?.parse::<u32>().ok();
        let of_job = || count("SLURM_GPUS")?.checked_div(job.hosts.len() as u32);
        let of_tasks = || job.gpus_per_task?.checked_mul(job.hosts.first()?.slots?);
        let on_node = count("SLURM_GPUS_ON_NODE").or(count("SLURM_GPUS_PER_NODE"));
        on_node.or_else(of_job).or_else(of_tasks).unwrap_or(0)
    }
}
