//! A launch that needs more than its job has, and the least that the header can ask for it.

use itertools::{Itertools, iproduct};
use rankplan_launchers::{
    Call, Gpus, Grant, Launcher, Needs, Surroundings, Wanted, few_more_nodes, is_nearly_all,
    registry,
};
use rankplan_model::finding::{Code, Finding, Fix, Loss, Safety};
use rankplan_model::prose::{count, listed};
use rankplan_model::source::{Edit, Environment, Text, Word};
use rankplan_model::threads::OPEN_MP_COUNT;
use rankplan_shell::Invocation;

use super::draft::Draft;
use crate::cost::Cost;
use crate::input::Reader;
use crate::pass::Pass;
use crate::rebinding::CPUS_PER_TASK;

struct Search<'a> {
    pass: &'a Pass<'a>,
    call: Call<'a>,
    launcher: &'static dyn Launcher,
    surroundings: Surroundings<'a>,
    grant: &'a Grant,
    needs: Needs,
    /// Of the finding to be rid of.
    code: Code,
}

/// A header, and what the job gets for it.
struct Offer {
    wanted: Wanted,
    edits: Vec<Edit>,
    grant: Grant,
    cost: Cost,
}

impl Pass<'_> {
    /// On the job's own nodes if they can do, and else on the fewest that can.
    pub(super) fn fixes_of_shortage(
        &self,
        invocation: &Invocation,
        &Finding { code, ref fixes, .. }: &Finding,
    ) -> Option<Vec<Fix>> {
        let (grant, state) = (self.grant.as_ref()?, &invocation.state);
        let system = self.checker.planner.system;
        let on_disk = |path: &str| self.input.read_beside(system, path, Reader::Launcher);
        let read_file = &|path: &str| state.read_file(path, &on_disk);
        let call = Call { words: &invocation.words, environment: &state.environment(), read_file };
        let (line, surroundings) = self.launcher_of(&call, invocation, &grant.nodes)?;
        let (launcher, needs) = (line.launcher, line.launcher.needs(&call, &surroundings)?);
        let search = Search { pass: self, call, launcher, surroundings, grant, needs, code };
        if code == Code::SharedCores && search.has_cpu_for_each_rank(grant) {
            return None;
        }
        let own = grant.nodes.granted.len() as u32;
        let here = search.fixes_on(own);
        if !here.is_empty() || ![Code::LauncherRefuses, Code::SharedCores].contains(&code) {
            return Some(here);
        }
        if search.nearly_fits() && fixes.iter().any(|fix| fix.loss == Loss::Part) {
            return None;
        }
        let sizes = few_more_nodes(own).collect_vec();
        let is_too_small = |&nodes: &u32| search.fixes_on(nodes).is_empty();
        // Ranks that fill no more nodes, or a limit, make a job too large as well.
        let likely = search.fewest_nodes().filter(|nodes| sizes.contains(nodes));
        let likely = likely.filter(|nodes| !is_too_small(nodes));
        let nodes = likely.or_else(|| sizes.get(sizes.partition_point(is_too_small)).copied())?;
        Some(search.fixes_on(nodes))
    }
}

impl Search<'_> {
    /// Whether the job's nodes hold the ranks if each has a few CPUs less.
    fn nearly_fits(&self) -> bool {
        let cpus: usize = self.grant.nodes.granted.iter().map(|node| node.cpus.len()).sum();
        let cores = self.grant.nodes.granted.len()
            * self.grant.nodes.machine.topology.threads_by_core().len();
        self.needs.ranks.zip(self.needs.cpus_per_rank).is_some_and(|(ranks, each)| {
            let (kept, each) = (cpus.min(cores) / ranks.max(1) as usize, each as usize);
            kept < each && is_nearly_all(kept, each)
        })
    }

    /// By the line's own counts, where those tell.
    fn fewest_nodes(&self) -> Option<u32> {
        let Needs { nodes, ranks, ranks_per_node, .. } = self.needs;
        nodes.or_else(|| Some(ranks?.div_ceil(ranks_per_node?.max(1))))
    }

    /// The cheapest header that names the resources, and the one that takes whole nodes.
    fn fixes_on(&self, nodes: u32) -> Vec<Fix> {
        let offers = self.requests(nodes).filter_map(|wanted| self.offer(wanted, nodes));
        let offers = offers.sorted_by_key(|offer| {
            let written: usize = offer.edits.iter().map(|edit| edit.text.len()).sum();
            (offer.cost.amounts(), offer.wanted.whole_nodes, written)
        });
        let (whole, exact): (Vec<_>, Vec<_>) = offers.partition(|it| it.wanted.whole_nodes);
        let working = [exact, whole].into_iter().filter_map(|all| {
            all.into_iter().find_map(|offer| Some((self.line_edits(&offer, nodes)?, offer)))
        });
        let plain = Wanted { whole_nodes: true, ..Wanted::default() };
        // Beside an exact request, whole nodes are worth offering only if that is all it takes.
        let needed =
            working.enumerate().filter(|(index, (_, it))| *index == 0 || it.wanted == plain);
        needed.map(|(_, (on_line, offer))| self.fix(offer, on_line)).collect()
    }

    /// Hydra and its like refuse nothing, and crowd their ranks onto the CPUs that there are.
    fn has_cpu_for_each_rank(&self, grant: &Grant) -> bool {
        let cpus: usize = grant.nodes.granted.iter().map(|node| node.cpus.len()).sum();
        self.needs.ranks.is_none_or(|ranks| ranks as usize <= cpus)
    }

    /// Each set of the line's needs, as a job of so many nodes would ask for them.
    fn requests(&self, nodes: u32) -> impl Iterator<Item = Wanted> + use<> {
        let Needs { ranks, cpus_per_rank, memory_per_node, .. } = self.needs;
        let each = self.ranks_per_node(nodes);
        let used = self.needs.nodes.unwrap_or(nodes).max(1);
        let gpus = self.needs.gpus.map(|gpus| match gpus {
            Gpus::InAll(all) => all.div_ceil(used),
            Gpus::PerNode(gpus) => gpus,
            Gpus::PerRank(gpus) => gpus.saturating_mul(each.unwrap_or(1)),
        });
        let on_each = (each.map(|each| each.saturating_mul(nodes)), each);
        // Slurm spreads a total as it likes, so a line that deals its ranks evenly needs more.
        let is_even = nodes > 1 && (on_each.0 == ranks || used < nodes);
        let counts = [(None, None), if is_even { on_each } else { (ranks, None) }, on_each];
        let more = Some(nodes).filter(|&nodes| nodes as usize != self.grant.nodes.granted.len());
        let all = iproduct!(
            counts.into_iter().dedup(),
            [None, cpus_per_rank.or(self.share_of_cpus().filter(|_| more.is_none()))]
                .into_iter()
                .dedup(),
            [None, gpus].into_iter().dedup(),
            [None, memory_per_node].into_iter().dedup(),
            [false, true]
        );
        all.map(move |((tasks, tasks_per_node), cpus_per_task, gpus, memory, whole_nodes)| Wanted {
            nodes: more,
            tasks,
            tasks_per_node,
            cpus_per_task,
            gpus_per_node: gpus,
            memory_per_node: memory,
            whole_nodes,
            ..Wanted::default()
        })
    }

    /// What each rank gets if a node's one task is cut up, as where `-c 16` was meant for 16 ranks.
    fn share_of_cpus(&self) -> Option<u32> {
        let count = |value: Option<&Text>| value?.known().ok()?.parse::<u32>().ok();
        let nodes = &self.grant.nodes.granted;
        let on_node = count(self.grant.environment.get(CPUS_PER_TASK))?;
        let share = on_node.checked_div(self.ranks_per_node(nodes.len() as u32)?)?;
        let threads = count(self.call.environment.get(OPEN_MP_COUNT)).unwrap_or(1).max(1);
        // As in `-np $SLURM_CPUS_PER_TASK`, which would shrink with it.
        let is_read = self.pass.input.source.text().contains(CPUS_PER_TASK);
        (nodes.first()?.slots == 1 && share >= threads && !is_read).then_some(share)
    }

    fn ranks_per_node(&self, nodes: u32) -> Option<u32> {
        let spread = |ranks: u32| ranks.div_ceil(self.needs.nodes.unwrap_or(nodes).max(1));
        self.needs.ranks_per_node.or(self.needs.ranks.map(spread))
    }

    /// Nothing unless the job then gets so many nodes.
    fn offer(&self, wanted: Wanted, nodes: u32) -> Option<Offer> {
        let Draft { edits, answer } = self.pass.draft(&wanted)?;
        let grant = answer.grant.filter(|grant| grant.nodes.granted.len() == nodes as usize)?;
        let cost = Cost::of(&grant, self.pass.machines.kind_of(&grant.nodes.machine).as_ref());
        Some(Offer { wanted, edits, grant, cost })
    }

    /// What else it takes for the line to start: mostly nothing. Where each CPU is a slot, as under
    /// Torque, Open MPI must be told to leave some slots to the threads.
    fn line_edits(&self, offer: &Offer, nodes: u32) -> Option<Vec<Edit>> {
        if self.starts(self.call.words, &offer.grant) {
            return Some(Vec::new());
        }
        let line = self.launcher.editor(&self.call, &self.surroundings)?;
        let cpus = offer.wanted.cpus_per_task.filter(|_| line.get("map-by").is_some())?;
        let mapping = format!("ppr:{}:node:pe={cpus}", self.ranks_per_node(nodes)?);
        let line = line.with(&["--map-by".into(), mapping.into()])?;
        let has_spare_slots = offer.grant.nodes.granted[0].slots > self.ranks_per_node(nodes)?;
        (has_spare_slots && self.starts(line.words(), &offer.grant)).then(|| line.edits())?
    }

    /// Whether the line has its ranks in another job.
    fn starts(&self, words: &[Word], grant: &Grant) -> bool {
        let read_file = &|path: &str| match grant.files.iter().find(|(own, _)| *own == path) {
            Some((_, text)) => Some(text.clone()),
            None => (self.call.read_file)(path),
        };
        let call = Call { words, environment: &self.environment_in(grant), read_file };
        let around = Surroundings { nodes: &grant.nodes, grant: Some(grant), ..self.surroundings };
        let launched = registry::simulate(self.launcher, &call, &around);
        let ranks = launched.plan.map(|plan| plan.rank_count());
        // jsrun counts resource sets, each of which may have several ranks.
        let keeps = |ranks: u32| self.needs.ranks.is_none_or(|asked| ranks.is_multiple_of(asked));
        ranks.is_some_and(keeps)
            && (self.code != Code::SharedCores || self.has_cpu_for_each_rank(grant))
            && launched.findings.iter().all(|it| !it.is_error() && it.code != self.code)
    }

    /// The line's variables, where those that the script leaves alone are the other job's.
    fn environment_in(&self, grant: &Grant) -> Environment {
        let mut own = self.call.environment.clone();
        own.retain(|name, value| self.grant.environment.get(name) != Some(value));
        grant.environment.clone().into_iter().chain(own).collect()
    }

    fn fix(&self, Offer { wanted, edits, grant, .. }: Offer, on_line: Vec<Edit>) -> Fix {
        // The trial on the whole script judges the cost, and the other launches.
        let is_safe = self.needs.ranks.is_some()
            && wanted.memory_per_node.is_none()
            && on_line.is_empty()
            && !self.reads_what_changes(&grant);
        let tail = if on_line.is_empty() { "" } else { ", and spread the ranks over them" };
        Fix {
            summary: format!("ask for {}{tail}", described(&wanted)),
            edits: [edits, on_line].concat(),
            safety: if is_safe { Safety::Safe } else { Safety::Unsafe },
            ..Fix::default()
        }
    }

    /// Whether the script names a variable or a file that tells it of another job then.
    fn reads_what_changes(&self, new: &Grant) -> bool {
        let (old, script) = (self.grant, self.pass.input.source.text());
        let is_file = |name: &str| {
            let path = new.environment.get(name);
            path.is_some_and(|path| new.files.iter().any(|(own, _)| path == own))
        };
        let changes = |name: &&String| {
            old.environment.get(*name) != new.environment.get(*name)
                || is_file(name) && old.files != new.files
        };
        let names = old.environment.keys().chain(new.environment.keys());
        names.filter(changes).any(|name| {
            [format!("${name}"), format!("{{{name}"), format!("({name}"), format!(" {name} ")]
                .iter()
                .any(|read| script.contains(read))
        })
    }
}

/// As in `2 nodes and 8 tasks of 4 CPUs on each`.
fn described(wanted: &Wanted) -> String {
    let size = wanted.cpus_per_task.map(|cpus| count(cpus, "CPU"));
    let of_size = size.as_ref().map(|size| format!(" of {size}")).unwrap_or_default();
    let tasks = match (wanted.tasks_per_node, wanted.tasks) {
        (Some(each), _) => Some(format!("{}{of_size} on each node", count(each, "task"))),
        (_, Some(all)) => Some(format!("{}{of_size}", count(all, "task"))),
        _ => size.map(|size| format!("{size} for each task")),
    };
    let nodes = match (wanted.nodes, wanted.whole_nodes) {
        (Some(nodes), is_whole) => Some(count(nodes, if is_whole { "whole node" } else { "node" })),
        (None, is_whole) => is_whole.then(|| "whole nodes".to_owned()),
    };
    let gpus = wanted.gpus_per_node.map(|gpus| format!("{} on each node", count(gpus, "GPU")));
    let memory = wanted.memory_per_node.map(|size| format!("{size} of memory on each node"));
    listed([nodes, tasks, gpus, memory].into_iter().flatten(), 4)
}
