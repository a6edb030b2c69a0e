//! One launch line: which launcher it is, and what that launcher's model makes of it.

use itertools::Itertools;
use rankplan_launchers::registry::Recognised;
use rankplan_launchers::{Call, Launched, Launcher, Nodes, Surroundings, registry};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Place, Span, Word};
use rankplan_planner::PlanningError;
use rankplan_shell::Invocation;

use crate::checked::CheckedLine;
use crate::direct::{Direct, is_direct};
use crate::input::Reader;
use crate::mpi::LineMpi;
use crate::own_run::{OwnRun, is_own_run};
use crate::pass::Pass;
use crate::ranks::ModelledLine;
use crate::redact::Redactor;
use crate::sketch::Guess;
use crate::{containers, guessed, housekeeping, slips};

impl Pass<'_> {
    /// `is_alone` says that no other line runs at the same time, and uses what this one leaves idle.
    pub(crate) fn launch(
        &self,
        invocation: &Invocation,
        nodes: &Nodes,
        is_alone: bool,
        redactor: &Redactor,
    ) -> Result<CheckedLine, PlanningError> {
        let Invocation { words, command, state, .. } = invocation;
        let mut launch = CheckedLine {
            line: command.span.as_ref().filter(|_| self.input.name().is_some()).map(Span::line),
            command: command.text.clone(),
            span: command.span.clone(),
            whole_span: command.span.clone(),
            turn: invocation.turn,
            jobs: invocation.jobs.clone(),
            words: words.clone(),
            is_direct: is_direct(words),
            ..CheckedLine::default()
        };
        let system = self.checker.planner.system;
        let for_launcher = |path: &str| self.input.read_beside(system, path, Reader::Launcher);
        let read_file = &|path: &str| state.read_file(path, &for_launcher);
        let environment = state.environment();
        let call = Call { words, environment: &environment, read_file };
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
        let mut launched = simulate(&call);
        let guess = self.grant.as_ref().and_then(|grant| grant.guess.as_ref());
        launch.is_size_guessed = launched.is_size_guessed || guess.is_some_and(|it| it.is_of_size);
        launch.is_binding_unknown = launched.is_binding_unknown;
        launch.findings = std::mem::take(&mut launched.findings);
        let Launched { hosts, programs, .. } = &launched;
        launch.programs.clone_from(programs);
        launch.is_housekeeping = housekeeping::is_all(programs);
        redactor.redact(&mut launch.findings, &call, invocation, hosts, &|call| {
            simulate(call).findings
        });
        launch.findings.extend(line_mpi.doubt().into_iter().chain(hidden_job));
        if launch.is_srun() && !self.input.is_judged_by_scheduler() {
            launch.findings.extend(self.other_scheduler("Slurm"));
        }
        let program_words = programs.last().map_or(0, Vec::len);
        launch.narrow_to_options(words, program_words);

        let kind = self.machines.kind_of(&nodes.machine).filter(|_| !self.checker.overrules_site());
        let is_inferred = kind.is_some_and(|kind| kind.is_inferred("topology"));
        let guess = Guess::behind(&call, program_words, &nodes.machine, is_inferred);
        guess.iter().for_each(|guess| guess.doubt(&mut launch.findings));

        let line = ModelledLine {
            invocation,
            call: &call,
            launcher,
            surroundings: &surroundings,
            program_words,
            is_alone,
            rests_on_sketch: guess.is_some(),
        };
        self.follow_ranks(&line, launched, &mut launch)?;
        Ok(CheckedLine { environment, ..launch }.if_it_runs(invocation))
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

    pub(crate) fn launcher_of<'a>(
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
}

impl CheckedLine {
    fn if_it_runs(mut self, invocation: &Invocation) -> Self {
        if invocation.is_conditional {
            guessed::soften_conditional(&mut self.findings);
            // Two branches of a test look as if both were taken.
            self.holding = Default::default();
        }
        self
    }

    /// Leaves the program out of `span`, if the input's own command has the launcher's words.
    fn narrow_to_options(&mut self, words: &[Word], program_words: usize) {
        let own = &words[..words.len().saturating_sub(program_words)];
        let is_inside = |span: &Span| self.span.as_ref().is_some_and(|it| it.contains(span));
        let is_written_out = own.iter().all(|word| word.written.as_ref().is_some_and(is_inside));
        if let Some(span) = Place::from(own).span.filter(|_| is_written_out) {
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
