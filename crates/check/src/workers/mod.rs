//! Launchers behind launchers. Where the tasks run torchrun or its like, its workers become the ranks.

mod crowding;
mod gpus;
mod guests;
mod line;
mod meeting;
mod neighbours;
mod recount;
mod seating;
mod tasks;
mod variables;

use itertools::Itertools;
use rankplan_launchers::agent::{Team, WORKER_VARIABLES};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Trainer;
use rankplan_planner::Subject;

use crate::checked::{CheckedLine, Holding};
use crate::guessed;
use crate::pass::Pass;
use crate::wrappers::{Follower, Wrapped};

use crowding::Crowding;
pub use crowding::more_gpus;
pub use line::Line;
pub use meeting::ONE_TASK_EACH;
use meeting::{Meeting, Others};
pub use neighbours::check_neighbours;
use tasks::Task;
pub use variables::of_node;

/// With these a script can start agents that `check` does not see.
const REMOTE_SHELLS: [&str; 7] = ["ssh", "pdsh", "clush", "pbsdsh", "pbs_tmrsh", "blaunch", "qrsh"];

/// What bears on the findings about a plan of workers.
#[derive(Default)]
pub struct Workers {
    crowding: Option<Crowding>,
    /// They keep the CPUs of their tasks, which have enough for them.
    share_ample_cpus: bool,
    are_unbound: bool,
    /// Nobody asked a scheduler for their GPUs.
    are_outside_a_job: bool,
}

/// No worker starts, or how many do is not known. The line's findings say why.
pub struct NoWorkers;

impl Pass<'_> {
    /// Puts the workers in the place of the tasks in `wrapped`, if those start any.
    pub(crate) fn start_workers(
        &self,
        line: &Line,
        wrapped: &mut Wrapped,
        hosts: &mut Vec<Host>,
        launch: &mut CheckedLine,
    ) -> Result<Workers, NoWorkers> {
        let mut findings = Vec::new();
        let is_conditional = wrapped.commands.iter().any(|it| it.invocation.is_conditional);
        let outcome = self.replace_tasks(line, wrapped, hosts, launch, &mut findings);
        let workers = outcome.map_err(|reason| findings.push(*reason)).or(Err(NoWorkers));
        if is_conditional {
            guessed::soften_conditional(&mut findings);
        }
        launch.findings.extend(findings.into_iter().unique_by(|it| it.message.clone()));
        workers
    }

    fn replace_tasks(
        &self,
        line: &Line,
        wrapped: &mut Wrapped,
        hosts: &mut Vec<Host>,
        launch: &mut CheckedLine,
        findings: &mut Vec<Finding>,
    ) -> Result<Workers, Box<Finding>> {
        let Some(mut tasks) = self.tasks(line, wrapped, launch.is_srun())? else {
            return Ok(Workers::default());
        };
        findings.extend(tasks.iter().flat_map(|task| task.agent.findings.clone()));
        let meeting = Meeting::of(&tasks, hosts, self.others(launch, line.is_alone));
        findings.extend(meeting.findings);
        let mut world = meeting.world;
        let teams: Vec<&[Team]> = tasks.iter().map(Task::teams).try_collect()?;
        if let Some(reached) = teams.iter().map(|teams| teams.len()).find(|&hosts| hosts > 1) {
            if tasks.len() > 1 {
                return Err(started_everywhere(tasks.len(), reached).into());
            }
            (tasks, *hosts) = tasks[0].on_its_hosts(line.nodes);
            world = tasks.len();
        }
        // A scheduler's launcher finds each of its steps a place.
        if let ([task], true) = (tasks.as_slice(), launch.is_agent()) {
            launch.holding = Holding::of(task).unwrap_or_default();
        }
        if meeting.absent > 0 {
            hosts.clear();
        }

        let seated = seating::seat(&tasks, meeting.absent, &wrapped.plan, findings)?;
        launch.is_binding_unknown |= seated.is_binding_unknown;
        // The program's own rules are about one whole world.
        launch.is_size_guessed |= !meeting.is_whole;
        let first = &tasks[0];
        let (programs, mut passed) =
            variables::of_workers(&tasks, world, wrapped.plan.program_count());
        let threads =
            seated.threads.map(|count| ("OMP_NUM_THREADS".into(), count.to_string().into()));
        passed.iter_mut().for_each(|variables| variables.extend(threads.clone()));
        let follower = Follower {
            programs: &programs,
            passed: &passed,
            state: &first.command.invocation.state,
            variables: WORKER_VARIABLES,
            on_node: &|_| Default::default(),
            folder: None,
            keeps_locality: false,
            ..line.follower.clone()
        };
        let mut workers = follower.follow(&seated.plan);
        findings.append(&mut workers.findings);
        let is_as_seated = workers.plan.layouts == seated.plan.layouts;
        *wrapped = workers;
        let are_unbound = first.agent.pinning.is_none() && is_as_seated;
        Ok(Workers {
            crowding: Crowding::worst(&tasks).filter(|_| is_as_seated),
            share_ample_cpus: are_unbound && crowding::has_cpus_for_all(&tasks),
            are_unbound,
            are_outside_a_job: self.grant.is_none() && !launch.is_srun(),
        })
    }

    /// Whether agents may join that this line does not start.
    fn others(&self, launch: &CheckedLine, is_alone: bool) -> Others {
        let script = self.input.source.text();
        let lines = script.lines().flat_map(|line| line.split('#').next());
        let mut words =
            lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let is_array = self.grant.as_ref().is_some_and(|grant| grant.array_index.is_some());
        let may_be_one_of_many =
            if launch.is_agent() { !self.input.is_batch() } else { launch.is_size_guessed };
        if !is_alone || is_array || words.any(|word| REMOTE_SHELLS.contains(&word)) {
            Others::FromOtherLines
        } else if may_be_one_of_many {
            Others::LikeThese
        } else {
            Others::None
        }
    }
}

fn started_everywhere(tasks: usize, hosts: usize) -> Finding {
    Code::RendezvousFails
        .error(format!(
            "each of {tasks} tasks starts the workers of all {hosts} hosts, and they collide"
        ))
        .advice("call the launcher once, from the script itself")
}

impl Workers {
    /// Adds what depends on the program, and takes out what is normal for workers.
    pub fn weigh(&self, findings: Vec<Finding>, subject: &Subject) -> Vec<Finding> {
        let as_note = |finding| Some(Finding { severity: Severity::Note, ..finding });
        let weighed = |finding: Finding| match finding.code {
            Code::SharedCores if self.share_ample_cpus => None,
            // Programs that care bind themselves, and the kernel moves the others.
            Code::GpuFar if self.are_unbound && finding.severity == Severity::Note => None,
            Code::GpuFar if self.are_unbound => as_note(finding),
            Code::IdleGpus if self.crowding.is_some() => None,
            Code::IdleGpus | Code::IdleCores if self.are_outside_a_job => as_note(finding),
            _ => Some(finding),
        };
        let picks_gpu =
            matches!(subject.job.work.trainer(), Some(Trainer::DeepSpeed | Trainer::Megatron));
        let crowding = self.crowding.iter().flat_map(|it| it.findings(picks_gpu));
        crowding.chain(findings.into_iter().filter_map(weighed)).collect()
    }
}
