//! One launch line: through its launcher's model, its wrappers and the checks.

use itertools::Itertools;
use rankplan_emit::TAKE_VARIABLE;
use rankplan_launchers::plain::{Call, Environment};
use rankplan_launchers::{Launched, Nodes, slurm};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Mca, RankCpus};
use rankplan_model::plan::Plan;
use rankplan_model::source::Word;
use rankplan_planner::PlanningError;
use rankplan_planner::Subject;
use rankplan_shell::{Invocation, Text};

use super::dispatch::{self, Model};
use super::input::Kind;
use super::pass::Pass;
use super::redact::Redactor;
use super::{Launch, programs, unknowns};
use crate::wrappers::Follower;

impl Pass<'_> {
    /// `is_alone` says that no other line runs at the same time, and uses what this one leaves idle.
    pub(super) fn launch(
        &self,
        invocation: &Invocation,
        is_alone: bool,
        redactor: &Redactor,
    ) -> Result<Launch, PlanningError> {
        let words = invocation.words.iter().map(|word| word.text.clone()).collect_vec();
        let has_lines =
            self.input.name.is_some() && !matches!(self.input.kind, Kind::Rankfile { .. });
        let (line, command) =
            (has_lines.then_some(invocation.line), invocation.written.to_string());
        let mut launch = Launch {
            line,
            command,
            release: String::new(),
            subject: None,
            findings: Vec::new(),
            mpi: None,
            turn: invocation.turn,
        };
        let (Some(model), Some(nodes)) = (self.model(invocation), &self.nodes) else {
            let doubt = if invocation.words[0].unknown.is_some() {
                "is not known, and may be a launcher"
            } else if dispatch::is_launcher(&words[0]) {
                "is not modelled"
            } else {
                "is not modelled, so the launch line behind it is not checked"
            };
            let tell =
                |words: &[String]| vec![Code::NotModelled.note(format!("{} {doubt}", words[0]))];
            launch.findings = tell(&words);
            redactor.redact(&mut launch.findings, invocation, &[], &|words, _| tell(words));
            return Ok(launch);
        };
        launch.release = self.release_of(model);
        launch.mpi = if let Model::Of(mpi) = model { Some(mpi) } else { None };

        let disk = |path: &str| self.input.read_beside(self.reviewer.planner.system, path);
        let read_file = |path: &str| invocation.state.read_file(path, &disk);
        let call = Call {
            words: &words,
            environment: &invocation.state.environment(),
            read_file: &read_file,
        };
        let with_words = |words: &[String]| self.call(model, &Call { words, ..call }, nodes);
        let launched = programs::vet(with_words(&words), &words, with_words);
        let Launched { plan, hosts, programs, variables, findings } =
            unknowns::discount(launched, invocation, with_words);
        launch.findings = findings;
        let retell = |words: &[String], environment: &Environment| {
            let with_words =
                |words: &[String]| self.call(model, &Call { words, environment, ..call }, nodes);
            // Slurm's model notes the partition that it asks about.
            let partition = self.partition.borrow().clone();
            let findings = programs::vet(with_words(words), words, with_words).findings;
            self.partition.replace(partition);
            findings
        };
        redactor.redact(&mut launch.findings, invocation, &hosts, &retell);

        if let Some(plan) = plan {
            let text_of = |word: &Word| {
                invocation
                    .words
                    .iter()
                    .find(|own| own.text == word.shown())
                    .cloned()
                    .unwrap_or_else(|| word.shown().into())
            };
            let programs: Vec<Vec<Text>> =
                programs.iter().map(|words| words.iter().map(text_of).collect()).collect();
            let keeps_locality = launch.mpi.is_some_and(|mpi| mpi.is_open_mpi());
            let follower = Follower {
                programs: &programs,
                passed: &variables,
                state: &invocation.state,
                disk: &disk,
                variables: model.rank_variables(),
                keeps_locality,
            };
            let mut wrapped = follower.follow(&plan);
            launch.findings.append(&mut wrapped.findings);
            self.set_aside_ungranted(&mut wrapped.plan, nodes, model, &words);

            let mut subject = self.subject(wrapped.plan, model, invocation)?;
            (subject.hosts, subject.threads) = (hosts, wrapped.threads);
            subject.hosts.retain(|host| !host.is_stand_in());
            subject.hosts.truncate(if subject.hosts.len() == plan.node_count() as usize {
                usize::MAX
            } else {
                0
            });
            let mut findings = self.reviewer.planner.findings(&subject);
            findings.retain(|finding| {
                is_alone || ![Code::IdleCores, Code::IdleGpus].contains(&finding.code)
            });
            launch.findings.extend(findings);
            launch.subject = Some(subject);
        }
        for finding in launch
            .findings
            .iter_mut()
            .filter(|finding| invocation.is_conditional && finding.is_error())
        {
            finding.severity = Severity::Warning;
            finding.details.push(
                "this would be an error, but whether the line runs cannot be known".to_owned(),
            );
        }
        Ok(launch)
    }

    /// Whether srun lines that are started together run together.
    pub(super) fn steps_together(
        &self,
        together: &[Invocation],
        redactor: &Redactor,
    ) -> Option<Finding> {
        let is_srun = |line: &Invocation| matches!(self.model(line), Some(Model::Srun));
        let job =
            self.batch.as_ref().filter(|_| together.len() > 1 && together.iter().all(is_srun))?;
        let spelt = |line: &Invocation| {
            (
                line.words.iter().map(|word| word.text.clone()).collect_vec(),
                line.state.environment(),
            )
        };
        let lines = together.iter().map(spelt).collect_vec();
        let calls = lines.iter().map(|(words, environment)| Call {
            words,
            environment,
            read_file: &|_| None,
        });
        let finding = slurm::srun_together(&calls.collect_vec(), job, &self.cluster)?;
        // Its prose has only counts, so it is the same whatever the values are.
        let mut findings = [finding.clone().at_line(together[0].line)];
        redactor.redact(&mut findings, &together[0], &[], &|_, _| vec![finding.clone()]);
        findings.into_iter().next()
    }

    /// Cores that the job does not hold are not idle.
    fn set_aside_ungranted(&self, plan: &mut Plan, nodes: &Nodes, model: Model, words: &[String]) {
        let all = plan.machines[0].topology.cpus();
        let takes_only_what_it_uses = matches!(model, Model::Srun)
            && self.batch.is_none()
            && !words.iter().any(|word| word == "--exclusive");
        let granted = match nodes.granted.first() {
            _ if takes_only_what_it_uses => CpuSet::default(),
            Some(node) => node.cpus.clone(),
            None => all.clone(),
        };
        for layout in &mut plan.layouts {
            layout.reserved = all
                .without(&granted)
                .without(&CpuSet::union_of(layout.ranks.iter().map(|rank| &rank.cpus)));
        }
    }

    /// The plan as a job of our own, so that its fixes are `rankplan` commands.
    fn subject(
        &self,
        plan: Plan,
        model: Model,
        invocation: &Invocation,
    ) -> Result<Subject, PlanningError> {
        let mut options = self.reviewer.options_in(self.partition.borrow().as_deref());
        let fullest = plan
            .kinds()
            .into_iter()
            .map(|kind| kind.ranks)
            .max_by_key(|ranks| ranks.len())
            .unwrap_or_default();
        options.node.rank_cpus =
            Some(RankCpus(fullest.iter().map(|rank| rank.cpus.clone()).collect()));
        options.node.gpus_per_rank =
            fullest.first().map(|rank| rank.gpus.len() as u32).filter(|&gpus| gpus > 0);
        options.node.gpu_tiles =
            fullest.iter().flat_map(|rank| &rank.gpus).any(|gpu| gpu.tile.is_some());
        (options.node.nodes, options.node.nodelist, options.node.hostfile) = (None, None, None);
        options.ranks = (plan.node_count() > 1).then(|| plan.rank_count());
        options.launch.launcher = Some(model.launcher())
            .filter(|&launcher| launcher != rankplan_model::release::Launcher::Mpirun);
        if options.depends_on_mpi() {
            options.launch.mpi = Some(self.mpi_of(invocation));
            options.launch.mca = mca_settings(invocation);
            options.launch.preload = preloads(invocation);
        }
        self.reviewer.planner.adopt(options, plan)
    }
}

/// Whether the script is one that `rankplan script --preload` wrote.
fn preloads(invocation: &Invocation) -> bool {
    invocation.state.exported().any(|(name, _)| name == TAKE_VARIABLE)
}

/// From the environment, and then from the line, which wins.
fn mca_settings(Invocation { words, state, .. }: &Invocation) -> Vec<Mca> {
    let exported = state
        .exported()
        .filter_map(|(name, value)| Some((name.strip_prefix(Mca::PREFIX)?, value.known()?)));
    let is_option = |word: &Text| {
        ["mca", "gmca", "omca"].contains(&word.text.trim_start_matches('-'))
            && word.text.starts_with('-')
    };
    let given = words.iter().tuple_windows().filter(|(option, _, _)| is_option(option));
    let given = given.filter_map(|(_, name, value)| name.known().zip(value.known()));
    exported
        .chain(given)
        .filter(|(name, _)| name.starts_with("coll"))
        .filter_map(|(name, value)| Mca::new(name, value).ok())
        .collect()
}
