//! From the ranks that a launcher starts to their wrappers, workers, programs and threads, and the
//! planner's findings about those.

use itertools::Itertools;
use rankplan_launchers::{Call, Launched, Launcher, Surroundings};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Plan;
use rankplan_model::release::Library;
use rankplan_planner::{PlanningError, Subject, rules};
use rankplan_shell::Invocation;

use crate::checked::CheckedLine;
use crate::input::Reader;
use crate::pass::Pass;
use crate::wrappers::Follower;
use crate::{containers, guessed, housekeeping, spare, unexamined, workers};

/// What cannot be told from each rank's node alone.
pub const ABOUT_CPUS: [Code; 7] = [
    Code::GpuFar,
    Code::IdleCores,
    Code::SharedCores,
    Code::SplitDegenerate,
    Code::SplitOverlap,
    Code::Straddle,
    Code::UnevenRanks,
];

/// What holds only if no other line runs at the same time.
const ABOUT_IDLENESS: [Code; 3] = [Code::IdleCores, Code::IdleGpus, Code::ThreadsShareCores];

/// A launch line that its launcher's model has read.
pub struct ModelledLine<'a> {
    pub invocation: &'a Invocation,
    pub call: &'a Call<'a>,
    pub launcher: &'static dyn Launcher,
    pub surroundings: &'a Surroundings<'a>,
    /// How many of the call's last words are the program's.
    pub program_words: usize,
    /// No other line runs at the same time, and uses what this one leaves idle.
    pub is_alone: bool,
    /// The binding depends on what the description of the nodes does not give.
    pub rests_on_sketch: bool,
}

impl Pass<'_> {
    /// Gives `launch` its subject, unless no rank starts.
    pub(crate) fn follow_ranks(
        &self,
        line: &ModelledLine,
        launched: Launched,
        launch: &mut CheckedLine,
    ) -> Result<(), PlanningError> {
        let Launched { plan: Some(plan), mut hosts, programs, variables, .. } = launched else {
            return Ok(());
        };
        let ModelledLine { call, launcher, surroundings, program_words, is_alone, .. } = *line;
        let Invocation { words, state, input, .. } = line.invocation;
        let (task_hosts, is_srun) = (hosts.clone(), launch.is_srun());
        let options = &words[..words.len().saturating_sub(program_words)];
        let follower = Follower {
            programs: &programs,
            passed: &variables,
            state,
            input,
            disk: &|path| self.input.read_beside(self.checker.planner.system, path, Reader::Shell),
            variables: launcher.rank_variables(),
            container: containers::of_plugin(options),
            folder: rankplan_shell::pyxis_folder(options),
            on_node: &|node| workers::of_node(node, &task_hosts, is_srun, state),
            keeps_locality: launcher.library() == Some(Library::OpenMpi),
        };
        let mut wrapped = follower.follow(&plan);
        launch.findings.append(&mut wrapped.findings);
        let commands = wrapped.commands.iter().map(|it| &it.invocation.words).dedup();
        launch.is_housekeeping |= housekeeping::is_all(&commands.cloned().collect_vec());
        launch.findings.extend(containers::cut_off_ranks(call, &wrapped.commands, &plan));
        if launcher.library().is_some() {
            launch.findings.extend(containers::contained_launcher(call, state, &plan));
        }

        let asked = launcher.asked(call, surroundings);
        let tasks =
            workers::Line { follower: &follower, nodes: surroundings.nodes, asked, is_alone };
        let Ok(workers) = self.start_workers(&tasks, &mut wrapped, &mut hosts, launch) else {
            return Ok(());
        };
        set_aside_ungranted(&mut wrapped.plan, launcher.granted_cpus(call, surroundings));
        launch.hosts.clone_from(&hosts);
        hosts.retain(|host| !host.is_stand_in());
        if hosts.len() != wrapped.plan.node_count() as usize {
            hosts.clear();
        }

        let (applications, threads) = (self.applications(&wrapped), self.threads(&wrapped, state));
        if applications.iter().all(Option::is_some) {
            // Their own rules know whether they join their ranks.
            launch.findings.retain(|it| it.code != Code::UnmeantCopies);
        }
        launch.unexamined = unexamined::of_launch(&applications, &wrapped.commands);
        let is_binding_unknown =
            launch.is_binding_unknown || line.rests_on_sketch || wrapped.may_move;
        let subject = self.adopt(wrapped.plan, applications, launch, call, surroundings.mpi)?;
        let subject = Subject { hosts, threads, is_binding_unknown, ..subject };
        if !self.only_compares {
            let findings = self.judge(line, &plan, &subject, launch);
            launch.findings.extend(workers.weigh(findings, &subject));
        }
        launch.subject = Some(subject);
        Ok(())
    }

    /// The planner's findings that hold for this line. `tasks` is the launcher's own plan.
    fn judge(
        &self,
        line: &ModelledLine,
        tasks: &Plan,
        subject: &Subject,
        launch: &CheckedLine,
    ) -> Vec<Finding> {
        let ModelledLine { call, launcher, surroundings, .. } = *line;
        let has_binding = !subject.is_binding_unknown && !launch.is_direct;
        let holds = |Finding { code, .. }: &Finding| {
            (line.is_alone || !ABOUT_IDLENESS.contains(code))
                && (has_binding || !ABOUT_CPUS.contains(code))
                // The scheduler's model has judged the size, and by all kinds of the partition's nodes.
                && (self.grant.is_none() || *code != Code::DoesNotFit)
        };
        let (plan, asked) = (subject.plan().unwrap_or(tasks), launcher.asked(call, surroundings));
        let findings = match self.is_trial {
            true => rules::findings_without_fixes(subject),
            false => self.checker.planner.findings_with_every_fix(subject),
        };
        let findings = findings.into_iter().filter(holds);
        let mut findings = findings.filter_map(|it| spare::weighed(it, plan, asked)).collect_vec();
        if launch.is_size_guessed {
            guessed::soften_errors(&mut findings);
        }
        findings
    }
}

/// Cores that the job does not hold are not idle.
fn set_aside_ungranted(plan: &mut Plan, granted: Option<CpuSet>) {
    for layout in &mut plan.layouts {
        let all = plan.machines[layout.machine].topology.cpus();
        let ungranted = all.without(granted.as_ref().unwrap_or(&all));
        let used = CpuSet::union_of(layout.ranks.iter().map(|rank| &rank.cpus));
        layout.reserved = ungranted.without(&used);
    }
}
