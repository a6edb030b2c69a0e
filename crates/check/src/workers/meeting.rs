//! Whether the agents of a line find each other, and make one world.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::hostlist::Host;
use rankplan_model::prose::count;

use super::guests::{Guest, Server};
use super::recount::recounted;
use super::tasks::Task;

pub const ONE_TASK_EACH: &str = "start one task on each node, as --ntasks-per-node=1 does";

/// Agents that may join, beside those of the line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Others {
    None,
    /// The line may be started on more nodes than it shows.
    LikeThese,
    FromOtherLines,
}

#[derive(Default)]
pub struct Meeting {
    pub findings: Vec<Finding>,
    /// The agents that are taken to join from elsewhere.
    pub absent: usize,
    /// The agents that the first one meets, with itself.
    pub world: usize,
    /// All the workers are one world, of the size that the line asks for.
    pub is_whole: bool,
}

impl Meeting {
    /// `hosts` are those of the tasks' nodes, if they are known.
    pub fn of(tasks: &[Task], hosts: &[Host], others: Others) -> Self {
        let mut meeting = Self { world: tasks.len(), is_whole: true, ..Self::default() };
        let Some(guests) = Guest::all(tasks, hosts) else { return meeting };
        let (all, first) = (guests.iter().collect_vec(), &guests[0]);
        let mut groups: Vec<Vec<&Guest>> = Vec::new();
        let mut positions = HashMap::new();
        for guest in &guests {
            let position = *positions.entry(guest.venue()).or_insert(groups.len());
            groups.resize(groups.len().max(position + 1), Vec::new());
            groups[position].push(guest);
        }

        let is_short = |group: &Vec<&Guest>| group.len() < group[0].least();
        let is_open = first.is_reachable() && (others != Others::None || first.server.is_none());
        if is_open && guests.len() < first.least() {
            meeting.await_others(first, guests.len(), others);
            return meeting;
        }
        let is_unsaid = |it: &Guest| it.rendezvous.is_unsaid && !it.is_own_world();
        if guests.iter().all(is_unsaid) && !guests.iter().map(|it| it.node).all_equal() {
            meeting.trust_variables(&all);
            return meeting;
        }
        if groups.len() > 1 && groups.iter().any(is_short) {
            meeting.findings.push(kept_apart(&guests));
            groups = vec![all];
        }
        for group in &groups {
            meeting.findings.extend(miscounted(group).into_iter().chain(misnumbered(group)));
        }
        meeting.findings.extend(taken_port(&guests));
        if meeting.findings.is_empty() {
            meeting.findings.extend(groups.iter().find_map(|group| unserved(group)));
        }
        if meeting.findings.is_empty() && groups.len() > 1 {
            meeting.findings.extend(separate_jobs(&groups, tasks));
        }
        meeting.is_whole = groups.len() == 1 && miscounted(&groups[0]).is_none();
        meeting.world = groups[0].len();
        meeting
    }

    /// Some centres and operators give torchrun its rendezvous in the environment.
    fn trust_variables(&mut self, guests: &[&Guest]) {
        let (first, agents) = (guests[0], guests.len());
        let fits = |(least, most)| (least..=most).contains(&(agents as u32));
        self.is_whole = first.rendezvous.size.is_none_or(fits);
        self.findings.extend(miscounted(guests).filter(|_| !self.is_whole));
        let finding = Code::RendezvousFails
            .warning(format!("nothing tells the {agents} copies of torchrun where to meet"))
            .detail("they never do, unless PET_ variables from outside the script tell them")
            .detail("torchrun itself reads no MASTER_ADDR")
            .advice("add --rdzv-backend c10d, and the name of the first node in --rdzv-endpoint")
            .advice("if the job inherits such variables, give them with --env");
        let doubt = "whether the job inherits torchrun's PET_ variables is not known";
        self.findings.push(finding.at(first.rendezvous.size_place.clone()));
        self.findings.push(Code::NotModelled.note(doubt));
    }

    fn await_others(&mut self, first: &Guest, present: usize, others: Others) {
        (self.world, self.absent) = (first.least(), first.least() - present);
        let (names, wanted) = (first.rendezvous.names, first.least());
        let doubt = format!(
            "the line starts {present} of {wanted} nodes, and the others are taken to be started elsewhere"
        );
        self.findings.push(Code::NotModelled.note(doubt).at(first.rendezvous.size_place.clone()));
        if others == Others::LikeThese && first.server == Some(Server::Itself) {
            let message = format!("{} waits for {wanted} nodes at localhost", names.launcher);
            let finding = Code::RendezvousFails.warning(message);
            self.findings.push(
                finding
                    .detail("this is an error if the other nodes run the same line")
                    .advice(name_one_host(first))
                    .at(first.host_place()),
            );
        }
    }
}

fn name_one_host(guest: &Guest) -> String {
    format!("give all nodes the name of the first in {}", guest.rendezvous.names.host)
}

/// Why agents that wait for each other are at different places.
fn kept_apart(guests: &[Guest]) -> Finding {
    let (first, agents) = (&guests[0], guests.len());
    let launcher = first.rendezvous.names.launcher;
    let fails = |cause: &str| {
        Code::RendezvousFails
            .error(format!("the {agents} copies of {launcher} never meet, since {cause}"))
    };
    if !first.is_reachable() {
        let advice = "leave out --standalone, and give all one host and one port";
        return fails("each listens on a port of its own choice")
            .advice(advice)
            .at(first.rendezvous.size_place.clone());
    }
    let finding = match guests.iter().map(|guest| guest.venue().server).all_equal() {
        true => {
            return fails("they have different ports or ids")
                .advice("work those out once, in the script");
        }
        false if guests.iter().any(|it| it.server == Some(Server::Itself)) => {
            fails("they look for each other at localhost")
        }
        false => fails("they name different hosts"),
    };
    finding.advice(name_one_host(first)).at(first.host_place())
}

fn miscounted(group: &[&Guest]) -> Option<Finding> {
    let (first, agents) = (group[0], group.len());
    let (rendezvous, names) = (first.rendezvous, first.rendezvous.names);
    let (least, most, launcher) = (first.least(), rendezvous.size?.1, names.launcher);
    let finding = if agents < least {
        let message = format!("{launcher} waits for {least} nodes, and only {agents} would come");
        let advice = match agents {
            1 => format!(
                "start {launcher} on each of {least} nodes, as srun --ntasks-per-node=1 does"
            ),
            _ => format!("start {launcher} on {least} nodes"),
        };
        Code::RendezvousFails.error(message).advice(advice)
    } else if agents > most as usize && !first.welcomes_spares() {
        let nodes = group.iter().map(|guest| guest.node).unique().count();
        let finding = Code::RendezvousFails.error(format!(
            "{agents} copies of {launcher} come to a rendezvous for {}",
            count(most, "node")
        ));
        if nodes < agents {
            return Some(finding.advice(ONE_TASK_EACH).at(rendezvous.size_place.clone()));
        }
        finding
    } else {
        return None;
    };
    Some(
        finding
            .fix(
                Safety::Unsafe,
                format!("make it {agents} in {}", names.size),
                recounted(&rendezvous.size_place, agents),
            )
            .at(rendezvous.size_place.clone()),
    )
}

fn misnumbered(group: &[&Guest]) -> Option<Finding> {
    let (first, option) = (group[0], group[0].rendezvous.names.rank);
    let ranks = group.iter().filter_map(|guest| guest.rank).collect_vec();
    let size = first.rendezvous.size.map_or(u32::MAX, |(_, most)| most);
    let finding = if let Some(rank) = ranks.iter().duplicates().next() {
        let holders = ranks.iter().filter(|&other| other == rank).count();
        Code::RendezvousFails
            .error(format!("{holders} of {} tasks have node rank {rank}", group.len()))
            .detail("the script's own shell has 0 for SLURM_PROCID and SLURM_NODEID")
            .advice(format!(
                "let each task expand its number: srun bash -c '... {option} $SLURM_PROCID ...'"
            ))
    } else {
        // Too many tasks are a finding of their own.
        let rank = ranks.iter().find(|&&rank| rank >= size && group.len() <= size as usize)?;
        Code::RendezvousFails
            .error(format!(
                "node rank {rank} is past the {} of the rendezvous",
                count(size, "node")
            ))
            .advice(format!(
                "count {option} from 0, and give the number of nodes in {}",
                first.rendezvous.names.size
            ))
    };
    Some(finding.at(first.rank_place()))
}

/// Two agents of one node that each serve a world of their own.
fn taken_port(guests: &[Guest]) -> Option<Finding> {
    let servers = guests.iter().filter(|guest| guest.is_own_world() && guest.is_reachable());
    let (first, ..) =
        servers.map(|it| (it, it.node, it.port())).duplicates_by(|it| (it.1, it.2)).next()?;
    let launcher = first.rendezvous.names.launcher;
    Some(
        Code::RendezvousFails
            .error(format!(
                "several tasks of a node each run {launcher}, and listen on the same port"
            ))
            .advice(ONE_TASK_EACH),
    )
}

/// Nobody listens where the agents call.
fn unserved(group: &[&Guest]) -> Option<Finding> {
    let first = group[0];
    let mut able = group.iter().filter(|guest| guest.rank.is_none_or(|rank| rank == 0));
    let is_served = able.any(|guest| guest.venue().server.is_none_or(|node| node == guest.node));
    (!is_served && !first.is_own_world()).then(|| {
        Code::RendezvousFails
            .error("the rendezvous is at a host where no launcher serves it")
            .detail("with node ranks, only the launcher of node rank 0 does")
            .advice(name_one_host(first))
            .at(first.host_place())
    })
}

/// Jobs that are told apart by their arguments are meant.
fn separate_jobs(groups: &[Vec<&Guest>], tasks: &[Task]) -> Option<Finding> {
    tasks.iter().map(|task| &task.agent.program).all_equal().then_some(())?;
    let (first, jobs) = (groups[0][0], groups.len());
    let (names, nodes) = (first.rendezvous.names, tasks.iter().map(|it| it.node).unique().count());
    let workers: usize = groups[0].iter().map(|guest| tasks[guest.task].workers()).sum();
    let mut finding = Code::SeparateJobs
        .warning(format!("the tasks start {jobs} separate jobs that run the same command"));
    if workers > 0 {
        finding = finding.detail(format!(
            "each {} makes a world of {}",
            names.launcher,
            count(workers, "worker")
        ));
    }
    if nodes < tasks.len() {
        finding = finding.advice(ONE_TASK_EACH);
    }
    if nodes > 1 {
        finding = finding.advice(format!(
            "for one job, give {} for {nodes} nodes, and one host in {}",
            names.size, names.host
        ));
    }
    Some(finding.at(first.rendezvous.size_place.clone()))
}
