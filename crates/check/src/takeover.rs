//! A torchrun line as the program of one of our own jobs. The plan's ranks take its workers' place.

use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use rankplan_launchers::torchrun::{self, Request, Workers};
use rankplan_launchers::{NamedLauncher, registry};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Allocation, Framework, Job, JobOptions, Trainer};
use rankplan_model::plan::Plan;
use rankplan_model::prose::{count, listed, span};
use rankplan_model::source::{Environment, Word};
use rankplan_model::system::System;
use rankplan_model::topology::Vendor;
use rankplan_planner::Planner;

use crate::input::{Input, Reader};
use crate::wrappers;

/// What becomes of the words after `--`.
#[derive(Default)]
pub struct Takeover {
    request: Option<Request>,
    /// The words that start torchrun, and those that start Python in their place.
    replaced: (Range<usize>, Vec<String>),
    /// torchrun's executable, unless a wrapper or a container is to find it.
    executable: Option<String>,
    /// Why its line cannot be read.
    refusal: Option<Finding>,
    /// The program starts workers of its own, and cannot be taken over.
    starts_workers: bool,
    variables: Environment,
}

impl Takeover {
    /// `variables` are those of the job, and `is_here` says that it finds this host's PATH.
    pub fn of(
        system: &dyn System,
        options: &JobOptions,
        words: &[Word],
        variables: Environment,
        is_here: bool,
    ) -> Self {
        let mut takeover = Self { variables, ..Self::default() };
        let input = Input::without_text();
        let disk = &|path: &str| input.read_beside(system, path, Reader::Shell);
        let python = |torchrun: &str| python_beside(system, torchrun, is_here);
        if names_torchrun(options) && words.first().is_some_and(|it| it.shown().ends_with(".py")) {
            let path = options.launch.launcher_path.as_deref().and_then(Path::to_str);
            takeover.replaced = (0..0, vec![python(path.unwrap_or("torchrun")), "-u".into()]);
        }
        let inner =
            wrappers::innermost(words.to_vec(), disk).map(|it| it.words).unwrap_or_default();
        takeover.starts_workers = registry::starts_workers(&inner);
        if !takeover.starts_workers || !words.ends_with(&inner) || options.program.len() > 1 {
            return takeover;
        }
        let (start, first) = (words.len() - inner.len(), inner[0].shown());
        match Request::read(&inner, &takeover.variables) {
            Ok(Some(request)) => {
                let interpreter = match (request.starts_with_python, start) {
                    (true, _) => first.to_owned(),
                    (false, 0) => python(first),
                    (false, _) => python_beside(system, first, false),
                };
                let options = request.python_options.into_iter().flatten().map(ToString::to_string);
                let line = request.python_options.map(|_| interpreter).into_iter().chain(options);
                takeover.replaced = (start..start + request.script, line.collect());
                takeover.executable = (start == 0).then(|| beside(first, "torchrun"));
                (takeover.request, takeover.starts_workers) = (Some(request), false);
            }
            Ok(None) => {}
            Err(finding) => (takeover.refusal, takeover.starts_workers) = (Some(*finding), false),
        }
        takeover
    }

    pub fn is_of_torchrun(&self) -> bool {
        self.request.is_some()
    }

    /// What each rank runs in place of `words`.
    pub fn command<T: Clone + From<String>>(&self, words: &[T]) -> Vec<T> {
        let (mut words, (range, python)) = (words.to_vec(), self.replaced.clone());
        words.splice(range, python.into_iter().map(T::from));
        words
    }

    /// Adds what the line says and `options` do not. A saved plan has its ranks already.
    pub fn complete(&self, options: &mut JobOptions, planner: &Planner, is_saved: bool) {
        let Ok(job) = planner.resolve(options.clone()) else { return };
        if job.launched_for.is_none() && (self.is_of_torchrun() || names_torchrun(options)) {
            let usual = Framework { trainer: Trainer::PyTorch, version: None };
            options.work.framework = job.work.framework.or(Some(usual));
        }
        let is_free = options.rankfile.is_none() && options.program.is_empty();
        let request = self.request.as_ref().filter(|_| is_free && !is_saved);
        let Some(request) = request.filter(|_| options.node_group.is_empty()) else { return };

        let (gpus, has_tiles) = self.gpus(&job, planner);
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

    /// Has torchrun itself start a job of one node that nothing ties to another launcher.
    pub fn choose_launcher(&self, options: &mut JobOptions, plan: Option<&Plan>) {
        let launch = &mut options.launch;
        let is_open = launch.launcher.is_none() && launch.launcher_path.is_none();
        let is_alone =
            plan.is_none_or(|plan| plan.node_count() == 1) && !options.node.lists_hosts();
        if let Some(executable) = self.executable.as_ref().filter(|_| is_open && is_alone) {
            launch.launcher = Some(torchrun::NAME.name.into());
            launch.launcher_path = executable.contains('/').then(|| executable.into());
        }
    }

    /// Where `plan` is not what the line asks for.
    pub fn findings(&self, plan: Option<&Plan>) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.refusal.clone());
        let Some(plan) = plan else { return findings };
        let each = || plan.nodes.iter().map(|run| run.ranks);
        if self.starts_workers && each().any(|ranks| ranks > 1) {
            let finding = Code::TooManyWorkers.error(
                "the program is a launcher, and each rank of a node would start workers of its own",
            );
            findings.push(finding.advice("give the script itself after --, with --framework"));
        }
        let Some(request) = &self.request else { return findings };
        let differs = |message: String| {
            Code::LauncherLimit
                .error(message)
                .advice("give the number once, to rankplan or to torchrun")
        };
        if let Some(Workers::Count(workers)) = request.workers
            && each().any(|ranks| ranks != workers)
        {
            let (workers, ranks) = (count(workers, "worker"), span(each()));
            findings.push(differs(format!(
                "torchrun is to start {workers} on each node, and the plan has {ranks}"
            )));
        }
        let nodes = plan.node_count();
        if let Some((least, most)) = request.nodes.filter(|it| !(it.0..=it.1).contains(&nodes)) {
            let asked = count(span([least, most]), "node");
            findings
                .push(differs(format!("torchrun is to run on {asked}, and the plan has {nodes}")));
        }
        let kinds = plan.kinds();
        let unassigned = kinds
            .iter()
            .find(|kind| kind.used_gpus() == 0)
            .filter(|_| request.workers != Some(Workers::OnCpus));
        findings.extend(unassigned.and_then(|kind| {
            let gpus: usize = kind.topology().job_gpus().map(|gpu| gpu.ids(true).count()).sum();
            let message =
                format!("{} workers on a node would use {}", kind.ranks.len(), count(gpus, "GPU"));
            (1..kind.ranks.len()).contains(&gpus).then(|| Code::TooManyWorkers.warning(message))
        }));
        if !request.other_options.is_empty() {
            let options = listed(&request.other_options, 8);
            let message =
                format!("rankplan starts the workers in its own way, and leaves out {options}");
            findings.push(Code::SilentlyChanged.warning(message));
        }
        findings
    }

    /// How many torchrun would see on a node, and whether those are tiles.
    fn gpus(&self, job: &Job, planner: &Planner) -> (u32, bool) {
        let machine = job.groups.first().and_then(|group| planner.machine(&group.options).ok());
        let cards = machine.iter().flat_map(|it| it.topology.job_gpus()).collect_vec();
        let has_tiles = cards.iter().any(|gpu| gpu.vendor == Vendor::Intel && gpu.tiles > 0);
        let shown = cards.iter().flat_map(|gpu| gpu.ids(has_tiles)).count() as u32;
        let allocation = planner.allocation.as_ref();
        let chosen = self.chosen_gpus().filter(|_| allocation.is_none() && shown > 0);
        match allocation.filter(|_| self.variables.contains_key("SLURM_JOB_ID")) {
            Some(allocation) => (self.granted_gpus(allocation), has_tiles),
            None => (chosen.unwrap_or(shown), has_tiles),
        }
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

    /// How many the user's own list has.
    fn chosen_gpus(&self) -> Option<u32> {
        let mut lists =
            rankplan_emit::VISIBILITY_VARIABLES.iter().filter_map(|&it| self.variables.get(it));
        Some(lists.next()?.shown().split(',').filter(|it| !it.is_empty()).count() as u32)
    }
}

fn names_torchrun(options: &JobOptions) -> bool {
    NamedLauncher::of(&options.launch).is_some_and(|it| it.choice() == torchrun::NAME)
}

/// The program `name` in the folder of `other`, which is PATH if `other` names none.
fn beside(other: &str, name: &str) -> String {
    other.rsplit_once('/').map_or(name.to_owned(), |(folder, _)| format!("{folder}/{name}"))
}

/// An environment has its Python beside its torchrun. `pip install --user` leaves it on PATH.
fn python_beside(system: &dyn System, torchrun: &str, is_here: bool) -> String {
    const PYTHON: &str = "python3";
    let found = system.find_program(Path::new(torchrun));
    match found.filter(|_| is_here || torchrun.contains('/')) {
        Some(found) => system
            .find_program(&found.with_file_name(PYTHON))
            .and_then(|_| Some(beside(if is_here { found.to_str()? } else { torchrun }, PYTHON)))
            .unwrap_or(PYTHON.into()),
        None => beside(torchrun, PYTHON),
    }
}
