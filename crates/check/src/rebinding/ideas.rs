//! What a support engineer would try for each finding, the least change first.

use itertools::Itertools;
use rankplan_launchers::{Goal, Wanted};
use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::job::RankSize;
use rankplan_model::level::Level;
use rankplan_model::prose::count;

use super::bench::Bench;
use super::layouts::{Counts, Layout, Size};
use super::ranks::Ranks;
use crate::idle_nodes;

pub struct Idea {
    pub aim: Aim,
    /// What the directives must ask for first.
    pub header: Option<Wanted>,
    pub safety: Safety,
    /// Without one, the plan that results describes itself.
    pub summary: Option<String>,
}

pub enum Aim {
    Layout(Box<Layout>),
    /// Only the layout's counts matter.
    Counts(Box<Layout>),
    Goal(Goal<'static>),
    /// The line stays as it is.
    Nothing,
}

pub struct Ideas<'a> {
    pub bench: &'a Bench<'a>,
    pub finding: &'a Finding,
    pub ranks: &'a Ranks<'a>,
}

impl Idea {
    /// Whether a user would take both for one.
    pub fn repeats(&self, other: &Self) -> bool {
        match (&self.aim, &other.aim) {
            // Of the even sizes, the first that works is the nearest.
            (Aim::Layout(a), Aim::Layout(b)) if a.counts == b.counts => a.is_even == b.is_even,
            _ => self.summary.is_some() && self.summary == other.summary,
        }
    }

    fn of_goal(goal: Goal<'static>, safety: Safety, summary: &str) -> Self {
        Self { aim: Aim::Goal(goal), header: None, safety, summary: Some(summary.into()) }
    }

    fn of_header(wanted: Wanted, aim: Aim, summary: impl Into<Option<String>>) -> Self {
        Self { aim, header: Some(wanted), safety: Safety::Unsafe, summary: summary.into() }
    }
}

impl Ideas<'_> {
    /// These keep the ranks on their nodes, and the header as it is. One that works is enough.
    pub fn for_same_job(&self) -> Vec<Idea> {
        let code = self.finding.code;
        let of_gpus = match code {
            Code::GpuFar => {
                Some((Goal::NearestGpus, Safety::Safe, "give each rank its nearest GPU"))
            }
            Code::GpuIsolation => {
                let summary = "let every task see all GPUs, if the program picks its own";
                Some((Goal::AllGpus, Safety::Unsafe, summary))
            }
            _ => None,
        };
        let unbound = (code == Code::TooManyThreads).then(|| {
            let summary = "leave the ranks unbound, so that their threads can spread";
            Idea::of_goal(Goal::Unbound, Safety::Safe, summary)
        });
        let counts = Counts::of(self.ranks.plan);
        let layouts =
            self.sizes().into_iter().filter_map(|size| Some((size, self.layout(counts, size)?)));
        // Larger ranks in plain options are better than a list of CPUs, and smaller ones are not.
        let ways = layouts.flat_map(|(size, layout)| layout.ways().map(|way| (size, way)));
        let needed = self.ranks.cores.max(self.ranks.threads.unwrap_or(0));
        let ways = ways.sorted_by_key(|(_, way)| (way.cores < needed, !way.lists.is_empty()));
        let sized = ways.map(|(size, way)| self.of_size(size, Box::new(way)));
        let of_gpus = of_gpus.map(|(goal, safety, summary)| Idea::of_goal(goal, safety, summary));
        of_gpus.into_iter().chain(sized).chain(unbound).collect()
    }

    /// These change what the job asks for, or its counts.
    pub fn for_other_jobs(&self) -> Vec<Idea> {
        let (ranks, now) = (self.ranks, Counts::of(self.ranks.plan));
        let (mut first, mut last) = (Vec::new(), Vec::new());
        match self.finding.code {
            Code::TooManyThreads | Code::SharedCores => {
                first.extend(self.onto_idle_nodes().into_iter().flatten());
                first.extend(self.more_cpus());
                last.extend(self.fewer_ranks().into_iter().flatten());
            }
            Code::IdleNodes => {
                let nodes = self.bench.nodes.granted.len();
                let spread = self.layout(now.spread_over(nodes as u32), exactly(ranks.cores));
                let summary = idle_nodes::spreading(now.ranks as usize, nodes);
                first.extend(
                    spread.map(|it| Idea::of_header(Wanted::default(), Aim::Counts(it), summary)),
                );
                last.extend([None, Some(now.ranks)].map(|tasks| {
                    let fewer = Wanted { nodes: Some(now.nodes), tasks, ..Wanted::default() };
                    Idea::of_header(fewer, Aim::Nothing, idle_nodes::asking_for(now.nodes as usize))
                }));
            }
            Code::IdleGpus => {
                let gpus = ranks.node.used_gpus();
                let fewer = Wanted { gpus_per_node: Some(gpus as u32), ..Wanted::default() };
                let summary = format!("ask for {} on each node", count(gpus, "GPU"));
                last.push(Idea::of_header(fewer, Aim::Nothing, summary));
            }
            _ => {}
        }
        let planned = self.finding.fixes.iter().filter_map(|fix| {
            let plan = fix.plan.as_ref().filter(|_| fix.edits.is_empty())?;
            self.of_other_job(Box::new(Layout::of(plan, Counts::of(plan), ranks)?))
        });
        first.into_iter().chain(planned.flatten()).chain(last).collect()
    }

    fn sizes(&self) -> Vec<Size> {
        let Ranks { cores, threads, asked, threads_per_core, .. } = *self.ranks;
        let share = self.ranks.share();
        let asked = asked.filter(|&asked| asked > cores).map(|asked| asked.min(share));
        // On a shared node, the planner's largest would be of cores that the job lacks.
        let largest = match self.bench.has_whole_nodes() {
            true => vec![Size::Cores(RankSize::Max), Size::Cores(RankSize::Fill)],
            false => vec![exactly(share)],
        };
        let from = |least: u32| {
            let fitting = [Some(least), self.next_even_size(least)].into_iter().flatten();
            fitting.filter(|&size| size <= share).map(exactly).chain(largest.clone()).collect_vec()
        };
        let sizes = match self.finding.code {
            Code::TooManyThreads if threads.is_none() => from(asked.unwrap_or(share)),
            Code::TooManyThreads
            | Code::ThreadsShareCores
            | Code::PiledThreads
            | Code::ThreadSetting
            | Code::SharedCores
            | Code::SplitDegenerate
            | Code::ListWraps
            | Code::MaskOutsideStep => match threads.or(asked).unwrap_or(cores.min(share).max(1)) {
                needed if needed <= share => from(needed),
                needed => Vec::from_iter(
                    (needed.saturating_mul(self.ranks.on_node)
                        <= self.ranks.usable_cores * threads_per_core)
                        .then_some(Size::HardwareThreads(needed)),
                ),
            },
            Code::Straddle | Code::SplitOverlap | Code::GpuFar | Code::UnevenRanks => {
                from(threads.filter(|&it| it <= share).unwrap_or(0).max(cores))
            }
            Code::IdleCores => {
                let meant =
                    threads.filter(|&it| it > cores && it <= share).into_iter().chain(asked);
                // Several ranks gain caches and bandwidth, and a lone one only what its threads can use.
                let gains = threads.is_none_or(|it| self.ranks.on_node > 1 && it <= share);
                meant.map(exactly).chain(largest.into_iter().filter(|_| gains)).collect()
            }
            _ => Vec::new(),
        };
        sizes.into_iter().dedup().collect()
    }

    /// The next size at which ranks in a row cross no edge of the smallest domain.
    fn next_even_size(&self, size: u32) -> Option<u32> {
        let topology = self.ranks.node.topology();
        let firsts =
            Level::EDGES.into_iter().filter_map(|it| topology.domains(it).first().cloned());
        let domain = firsts.map(|cpus| topology.cores_of(&cpus).len() as u32).min()?;
        (size + 1..=self.ranks.share())
            .find(|&it| domain.is_multiple_of(it) || it.is_multiple_of(domain))
    }

    fn of_size(&self, size: Size, layout: Box<Layout>) -> Idea {
        let Ranks { threads, asked, .. } = *self.ranks;
        let cores = count(layout.cores, "core");
        let is_about_edges = matches!(self.finding.code, Code::Straddle | Code::SplitOverlap);
        let summary = match size {
            Size::HardwareThreads(cpus) => {
                Some(format!("give each rank {}", count(cpus, "hardware thread")))
            }
            _ if !layout.is_even || is_about_edges => None,
            _ if self.finding.code == Code::GpuFar => {
                Some(format!("give each rank {cores} beside its GPU"))
            }
            _ if Some(layout.cores) == asked => {
                Some(format!("give each rank the {cores} that the job asked for"))
            }
            _ if Some(layout.cores) == threads && layout.cores > 1 => {
                Some(format!("give each rank {cores}, one for each thread"))
            }
            _ if self.finding.code == Code::IdleCores => {
                Some(format!("spread over the idle cores, with {cores} for each rank"))
            }
            _ => Some(format!("give each rank {cores} of its own")),
        };
        let safety = if self.is_safe(&layout) { Safety::Safe } else { Safety::Unsafe };
        Idea { aim: Aim::Layout(layout), header: None, safety, summary }
    }

    fn is_safe(&self, layout: &Layout) -> bool {
        let Ranks { cores, threads, asked, .. } = *self.ranks;
        let is_meant = threads.or(asked) == Some(layout.cores);
        let has_gpus = || self.ranks.node.topology().job_gpus().next().is_some();
        match self.finding.code {
            // Only what was asked for and not given is more than a matter of taste.
            _ if self.finding.severity == Severity::Note => layout.cores > 1 && is_meant,
            // Few ranks on a large node may be a step of a scaling study.
            Code::IdleCores => is_meant,
            // The order of a list is often that of GPUs which a wrapper picks.
            Code::MaskOutsideStep | Code::ListWraps if has_gpus() => false,
            Code::TooManyThreads => true,
            // A program that was given no count of threads may fill whatever it gets.
            _ => layout.cores >= threads.unwrap_or(cores).min(cores + 1) || self.finding.is_error(),
        }
    }

    /// Where the ranks crowd the first nodes, since the launcher fills each slot.
    fn onto_idle_nodes(&self) -> Option<[Idea; 2]> {
        let now = Counts::of(self.ranks.plan);
        let spread = now.spread_over(self.bench.nodes.granted.len() as u32);
        (spread.nodes > now.nodes).then_some(())?;
        let layout = self.layout(spread, exactly(self.ranks.threads?))?;
        let summary = idle_nodes::spreading(now.ranks as usize, spread.nodes as usize);
        let aims = [Aim::Layout(layout.clone()), Aim::Counts(layout)];
        Some(aims.map(|aim| Idea::of_header(Wanted::default(), aim, summary.clone())))
    }

    fn more_cpus(&self) -> Vec<Idea> {
        let (ranks, counts) = (self.ranks, Counts::of(self.ranks.plan));
        let lacking =
            ranks.threads.filter(|&it| it > ranks.share() && !self.bench.has_whole_nodes());
        let Some(threads) = lacking else { return Vec::new() };
        let ask = |size| {
            let wanted = Wanted { cpus_per_task: Some(threads), ..Wanted::default() };
            let summary = format!("ask for {} for each rank", count(threads, "CPU"));
            Some(Idea::of_header(wanted, Aim::Layout(self.layout(counts, size)?), summary))
        };
        // A scheduler's CPU is a core at some sites, and a hardware thread at others.
        [exactly(threads), Size::HardwareThreads(threads)].into_iter().filter_map(ask).collect()
    }

    /// As many as have a core for each thread.
    fn fewer_ranks(&self) -> Option<Vec<Idea>> {
        let (ranks, nodes) = (self.ranks, self.ranks.plan.node_count());
        let threads = ranks.threads.unwrap_or(1);
        let ranks_per_node =
            Some(ranks.usable_cores / threads).filter(|it| (1..ranks.on_node).contains(it))?;
        let counts = Counts { nodes, ranks: nodes * ranks_per_node, ranks_per_node };
        self.of_other_job(self.layout(counts, exactly(threads))?)
    }

    fn of_other_job(&self, layout: Box<Layout>) -> Option<Vec<Idea>> {
        let (ranks, now, new) = (self.ranks, Counts::of(self.ranks.plan), layout.counts);
        (new.ranks == now.ranks || ranks.plan.program_count() == 1).then_some(())?;
        // More ranks would only crowd the threads further.
        (new.ranks <= now.ranks || ranks.threads.is_none_or(|it| it <= layout.cores))
            .then_some(())?;
        // Nobody pays for more cores to run fewer ranks.
        (new.ranks >= now.ranks || new.ranks_per_node * layout.cores <= ranks.usable_cores)
            .then_some(())?;
        // The header's CPUs may be hardware threads.
        let cpus_per_core =
            ranks.asked.map(|asked| (asked / ranks.cores).clamp(1, ranks.threads_per_core));
        // Nodes that are whole only because the tasks fill them are not so with fewer tasks.
        let may_ask_none = cpus_per_core.is_none() && self.bench.has_whole_nodes();
        let cpus = cpus_per_core.unwrap_or(ranks.threads_per_core) * layout.cores;
        let idea = |cpus_per_task| {
            let wanted = Wanted {
                nodes: (new != now).then_some(new.nodes),
                tasks: (new != now).then_some(new.ranks),
                cpus_per_task,
                ..Wanted::default()
            };
            Idea::of_header(wanted, Aim::Layout(layout.clone()), None)
        };
        Some(may_ask_none.then_some(None).into_iter().chain([Some(cpus)]).map(idea).collect())
    }

    fn layout(&self, counts: Counts, size: Size) -> Option<Box<Layout>> {
        Layout::planned(self.bench.pass.checker.planner, self.ranks, counts, size).map(Box::new)
    }
}

fn exactly(cores: u32) -> Size {
    Size::Cores(RankSize::Exactly(cores))
}
