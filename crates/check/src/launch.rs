//! One launch line: through its launcher's model, its wrappers and the planner's rules.

use itertools::Itertools;
use rankplan_applications::Programs;
use rankplan_launchers::registry::Recognised;
use rankplan_launchers::{
    Call, Launched, Launcher, NamedLauncher, Nodes, Surroundings, open_mpi, registry,
};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Options, RankCpus};
use rankplan_model::plan::Plan;
use rankplan_model::release::{Library, Mpi};
use rankplan_model::source::{Place, Span, Word};
use rankplan_planner::{PlanningError, Subject};
use rankplan_settings::PreloadSettings;
use rankplan_shell::Invocation;

use crate::checked::CheckedLine;
use crate::direct::{Direct, is_direct};
use crate::input::Reader;
use crate::mpi::LineMpi;
use crate::own_run::{OwnRun, RunLine, is_own_run};
use crate::pass::Pass;
use crate::redact::Redactor;
use crate::sketch::Guess;
use crate::threads::Rebinder;
use crate::wrappers::Follower;
use crate::{containers, guessed, housekeeping, slips, spare, unexamined, workers};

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

impl Pass<'_> {
    /// `is_alone` says that no other line runs at the same time, and uses what this one leaves idle.
    pub(crate) fn launch(
        &self,
        invocation: &Invocation,
        nodes: &Nodes,
        is_alone: bool,
        redactor: &Redactor,
    ) -> Result<CheckedLine, PlanningError> {
        let Invocation { words, command, state, input, .. } = invocation;
        let mut launch = CheckedLine {
            line: command.span.as_ref().filter(|_| self.input.name().is_some()).map(Span::line),
            command: command.text.clone(),
            span: command.span.clone(),
            turn: invocation.turn,
            is_direct: is_direct(words),
            ..CheckedLine::default()
        };
        let system = self.checker.planner.system;
        let for_launcher = |path: &str| self.input.read_beside(system, path, Reader::Launcher);
        let read_file = &|path: &str| state.read_file(path, &for_launcher);
        let call = Call { words, environment: &state.environment(), read_file };
        let Some((line_mpi, mut surroundings)) = self.launcher_of(&call, invocation, nodes) else {
            launch.findings.push(unrecognised(&call));
            redactor.redact(&mut launch.findings, &call, invocation, &[], &|call| {
                vec![unrecognised(call)]
            });
            return Ok(launch);
        };
        let launcher = line_mpi.launcher;
        (launch.launcher, launch.known_mpi) = (Some(launcher), line_mpi.known);
        launch.release = launcher.release(&surroundings);

        let is_mpirun = launcher.library().is_some();
        let hidden_job =
            containers::hidden_job(&call, state, nodes.granted.len()).filter(|_| is_mpirun);
        let alone = Nodes { machine: nodes.machine.clone(), granted: Vec::new() };
        if hidden_job.is_some() {
            (surroundings.nodes, surroundings.grant) = (&alone, None);
        }
        let simulate = |call: &Call| {
            guessed::simulate(&surroundings, |around| match is_own_run(words) {
                true => self.own_run(call, around.nodes),
                false => slips::look_for(call, &|call| registry::simulate(launcher, call, around)),
            })
        };
        let launched = simulate(&call);
        let guess = self.grant.as_ref().and_then(|grant| grant.guess.as_ref());
        launch.is_size_guessed = launched.is_size_guessed || guess.is_some_and(|it| it.is_of_size);
        launch.is_binding_unknown = launched.is_binding_unknown;
        let Launched { plan, mut hosts, programs, variables, findings, .. } = launched;
        launch.findings = findings;
        launch.is_housekeeping = housekeeping::is_all(&programs);
        redactor.redact(&mut launch.findings, &call, invocation, &hosts, &|call| {
            simulate(call).findings
        });
        launch.findings.extend(line_mpi.doubt().into_iter().chain(hidden_job));
        if launch.is_srun() && !self.input.is_judged_by_scheduler() {
            launch.findings.extend(self.other_scheduler("Slurm"));
        }
        launch.narrow_to_options(words, programs.last().map_or(0, Vec::len), programs.len());

        let kind = self.machines.kind_of(&nodes.machine).filter(|_| !self.checker.overrules_site());
        let is_inferred = kind.is_some_and(|kind| kind.is_inferred("topology"));
        let guess =
            Guess::behind(&call, programs.last().map_or(0, Vec::len), &nodes.machine, is_inferred);
        guess.iter().for_each(|guess| guess.doubt(&mut launch.findings));

        if let Some(plan) = plan {
            let (task_hosts, is_srun) = (hosts.clone(), launch.is_srun());
            let on_node = |node| workers::of_node(node, &task_hosts, is_srun, state);
            let follower = Follower {
                programs: &programs,
                passed: &variables,
                state,
                input,
                disk: &|path| self.input.read_beside(system, path, Reader::Shell),
                variables: launcher.rank_variables(),
                container: containers::of_plugin(
                    &words[..words.len().saturating_sub(programs.last().map_or(0, Vec::len))],
                ),
                on_node: &on_node,
                keeps_locality: launcher.library() == Some(Library::OpenMpi),
            };
            let mut wrapped = follower.follow(&plan);
            launch.findings.append(&mut wrapped.findings);
            let commands = wrapped.commands.iter().map(|it| &it.invocation.words).dedup();
            launch.is_housekeeping |= housekeeping::is_all(&commands.cloned().collect_vec());
            launch.findings.extend(containers::cut_off_ranks(&call, &wrapped.commands, &plan));
            launch
                .findings
                .extend(containers::contained_launcher(&call, state, &plan).filter(|_| is_mpirun));
            let asked = launcher.asked(&call, &surroundings);
            let line = workers::Line { follower: &follower, nodes, asked, is_alone };
            let Ok(workers) = self.start_workers(&line, &mut wrapped, &mut hosts, &mut launch)
            else {
                return Ok(launch.if_it_runs(invocation));
            };
            set_aside_ungranted(&mut wrapped.plan, launcher.granted_cpus(&call, &surroundings));
            launch.hosts.clone_from(&hosts);
            hosts.retain(|host| !host.is_stand_in());
            if hosts.len() != wrapped.plan.node_count() as usize {
                hosts.clear();
            }
            let applications = self.applications(&wrapped);
            launch.unexamined = unexamined::of_launch(&applications, &wrapped.commands);
            let threads = self.threads(&wrapped, state);
            let subject =
                self.subject(wrapped.plan, applications, &launch, &call, surroundings.mpi)?;
            let subject = Subject {
                hosts,
                threads,
                is_binding_unknown: launch.is_binding_unknown
                    || guess.is_some()
                    || wrapped.may_move,
                ..subject
            };
            if !self.only_compares {
                let is_idle = |it: &Finding| ABOUT_IDLENESS.contains(&it.code);
                let findings = self.checker.planner.findings(&subject).into_iter();
                let findings = findings.filter(|finding| is_alone || !is_idle(finding));
                // The scheduler's model has judged the size, and by all kinds of the partition's nodes.
                let findings =
                    findings.filter(|it| self.grant.is_none() || it.code != Code::DoesNotFit);
                let has_binding = !subject.is_binding_unknown && !launch.is_direct;
                let holds = |it: &Finding| has_binding || !ABOUT_CPUS.contains(&it.code);
                let program_words = programs.last().map_or(0, Vec::len);
                let rebinder = Rebinder {
                    launcher,
                    call: &call,
                    plan: &plan,
                    program_words,
                    simulate: &simulate,
                };
                let plan = subject.plan().unwrap_or(&plan);
                let findings =
                    findings.filter(holds).filter_map(|it| spare::weighed(it, plan, asked));
                let mut findings = findings.collect_vec();
                rebinder.offer(&subject, &mut findings);
                if launch.is_size_guessed {
                    guessed::soften_errors(&mut findings);
                }
                launch.findings.extend(workers.weigh(findings, &subject));
            }
            launch.subject = Some(subject);
        }
        Ok(launch.if_it_runs(invocation))
    }

    /// What goes wrong when lines of one launcher run at the same time.
    pub(crate) fn launch_together(
        &self,
        together: &[Invocation],
        nodes: &Nodes,
        redactor: &Redactor,
    ) -> Option<Finding> {
        let [first, _, ..] = together else { return None };
        let environments = together.iter().map(|line| line.state.environment()).collect_vec();
        let lines = together.iter().zip(&environments);
        let calls = lines
            .map(|(line, environment)| Call {
                words: &line.words,
                environment,
                read_file: &|_| None,
            })
            .collect_vec();
        let mut names = calls.iter().map(|call| registry::recognise(call)?.launcher.name());
        names.all_equal_value().ok()?;
        let (LineMpi { launcher, .. }, surroundings) = self.launcher_of(&calls[0], first, nodes)?;
        let finding =
            launcher.simulate_together(&calls, &surroundings)?.at(first.command.span.clone());
        // Its prose has only counts, so it is the same whatever the values are.
        let mut findings = [finding.clone()];
        redactor.redact(&mut findings, &calls[0], first, &[], &|_| vec![finding.clone()]);
        findings.into_iter().next()
    }

    fn launcher_of<'a>(
        &'a self,
        call: &Call,
        invocation: &Invocation,
        nodes: &'a Nodes,
    ) -> Option<(LineMpi, Surroundings<'a>)> {
        let own = |launcher: &'static dyn Launcher| {
            Some(Recognised { launcher, evidence: launcher.recognise(call)? })
        };
        let line = registry::recognise(call).or_else(|| own(&OwnRun)).or_else(|| own(&Direct))?;
        let line_mpi = self.mpi_of(line, &invocation.state);
        let (cluster, grant) = (self.cluster, self.grant.as_ref());
        let is_command_line = self.input.name().is_none();
        let mpi = line_mpi.mpi;
        Some((line_mpi, Surroundings { cluster, nodes, grant, is_command_line, mpi }))
    }

    /// The plan as a job of our own, so that its fixes are `rankplan` commands.
    fn subject(
        &self,
        plan: Plan,
        programs: Programs,
        launch: &CheckedLine,
        call: &Call,
        mpi: Mpi,
    ) -> Result<Subject, PlanningError> {
        let mut options = self.machines.options_on(&plan.machines[0]);
        if let Some(Ok(line)) = is_own_run(call.words).then(|| RunLine::read(call)) {
            options.work = line.options.work.or(options.work);
            options.launch = line.options.launch.or(options.launch);
        }
        let kinds = plan.kinds().into_iter().map(|kind| kind.ranks);
        let fullest = kinds.max_by_key(|ranks| ranks.len()).unwrap_or_default();
        if launch.is_binding_unknown {
            options.node.ranks_per_node = Some(fullest.len() as u32);
        } else {
            options.node.rank_cpus =
                Some(RankCpus(fullest.iter().map(|rank| rank.cpus.clone()).collect()));
        }
        options.node.gpus_per_rank =
            fullest.first().map(|rank| rank.gpus.len() as u32).filter(|&gpus| gpus > 0);
        options.node.gpu_tiles =
            fullest.iter().flat_map(|rank| &rank.gpus).any(|gpu| gpu.tile.is_some());
        (options.node.nodes, options.node.nodelist, options.node.hostfile) = (None, None, None);
        options.ranks = (plan.node_count() > 1).then(|| plan.rank_count());
        let name = launch.launcher.and_then(Launcher::name);
        let named = NamedLauncher::all().find(|it| Some(it.choice()) == name);
        if is_own_run(call.words) {
            options.launch.mpi = options.launch.mpi.or(options.depends_on_mpi().then_some(mpi));
            return self.checker.planner.adopt_for(options, plan, programs);
        }
        options.launch.launcher = named.filter(|it| !it.is_mpirun()).map(Into::into);
        if options.depends_on_mpi() {
            options.launch.mpi = Some(mpi);
            options.launch.mca = open_mpi::collective_parameters(call);
            // Every script that `rankplan script --preload` wrote sets this.
            options.launch.preload = call.environment.contains_key(PreloadSettings::ALWAYS_SET);
        }
        self.checker.planner.adopt_for(options, plan, programs)
    }
}

impl CheckedLine {
    fn if_it_runs(mut self, invocation: &Invocation) -> Self {
        if invocation.is_conditional {
            guessed::soften_conditional(&mut self.findings);
        }
        self
    }

    /// Leaves the program out of `span`, if the input's own command has the launcher's words.
    fn narrow_to_options(&mut self, words: &[Word], program_words: usize, programs: usize) {
        let (own, program) = words.split_at(words.len().saturating_sub(program_words));
        let is_inside = |span: &Span| self.span.as_ref().is_some_and(|it| it.contains(span));
        let is_written_out = own.iter().all(|word| word.written.as_ref().is_some_and(is_inside));
        if let Some(span) = Place::from(own).span.filter(|_| is_written_out) {
            let starts_after =
                |word: &Word| word.written.as_ref().is_some_and(|it| !span.contains(it));
            self.is_replaceable = programs == 1 && program.first().is_some_and(starts_after);
            self.span = Some(span);
        }
    }
}

fn unrecognised(call: &Call) -> Finding {
    let name = &call.words[0];
    let doubt = match name.is_known() {
        true => "is not modelled, so the launch line behind it is not checked",
        false => "is not known, and may be a launcher",
    };
    Code::NotModelled.note(format!("{name} {doubt}")).at(name)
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
