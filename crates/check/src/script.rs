//! One pass over the input: from its text to its launches.

use std::hash::Hasher;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{Cluster, Nodes};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Partition;
use rankplan_model::topology::Vendor;
use rankplan_planner::PlanningError;
use rankplan_shell::{Invocation, JobResources, Parsed, State, Trace};

use crate::checked::{Checked, Lines};
use crate::checker::Checker;
use crate::cost::Cost;
use crate::direct::is_direct;
use crate::input::{Input, Kind, Reader};
use crate::machines::Machines;
use crate::pass::Pass;
use crate::redact::Redactor;
use crate::scenario::Scenario;
use crate::{
    commands, concurrent, containers, damage, housekeeping, idle_nodes, reach, stand_in, threads,
    unfollowed, workers,
};

pub fn check(
    checker: &Checker,
    input: &Input,
    scenario: &Scenario,
    only_compares: bool,
) -> Result<Checked, PlanningError> {
    with_pass(checker, input, scenario, only_compares, |pass, state, findings| {
        let mut checked = Checked { findings, ..Checked::default() };
        checked.findings.splice(..0, damage::of(input));
        pass.follow(state, &mut checked)?;
        let machines = pass.machines;
        let machine = pass.nodes.as_ref().map_or(&machines.usual, |nodes| &nodes.machine);
        checked.is_on_stand_in = machine.name == stand_in::NAME;
        checked.slots =
            pass.nodes.iter().flat_map(|nodes| &nodes.granted).map(|node| node.slots).collect();
        let granted = pass.grant.as_ref().and_then(|grant| machines.kind_of(&grant.nodes.machine));
        checked.cost = pass.grant.as_ref().map(|grant| Cost::of(grant, granted.as_ref()));
        checked.kind = granted.or_else(|| machines.last_kind());
        Ok(checked)
    })
}

/// Gives `body` the job once it has its nodes, the state in which its script starts, and the findings
/// about its header.
pub fn with_pass<T>(
    checker: &Checker,
    input: &Input,
    scenario: &Scenario,
    only_compares: bool,
    body: impl FnOnce(&Pass, State, Vec<Finding>) -> Result<T, PlanningError>,
) -> Result<T, PlanningError> {
    let machines = Machines::new(checker, input.is_batch().then_some(scenario.stand_in))?;
    let machine = &|kind: &Partition| machines.of(kind);
    let cluster = Cluster {
        usual_partition: checker.options.node.partition.as_deref(),
        otherwise: &scenario.otherwise,
        first_kind: scenario.first_kind,
        ..Cluster::new(scenario.slurm, checker.planner.site.as_ref(), machine)
    };
    let (grant, nodes) = (None, None);
    let mut pass = Pass {
        checker,
        input,
        scenario,
        only_compares,
        is_trial: false,
        cluster,
        grant,
        nodes,
        machines: &machines,
    };

    let arguments = input.arguments.clone();
    let mut state = State { arguments, ..State::default() }.with_environment(checker.environment);
    let findings = pass.allocate(&machines.usual, &mut state)?;
    state.container = containers::of_header(&input.source);
    state.gpus = pass.visible_gpus(&state);
    state.resources = pass.whole_nodes();
    state.module_variables =
        Rc::new(checker.planner.site.as_ref().map(|site| site.modules.clone()).unwrap_or_default());
    let result = body(&pass, state, findings)?;
    machines.into_failure().map_or(Ok(result), Err)
}

impl Pass<'_> {
    fn follow(&self, state: State, checked: &mut Checked) -> Result<(), PlanningError> {
        let parsed = match rankplan_shell::parse(self.input.script()) {
            Ok(parsed) => parsed,
            Err(past) => {
                checked.findings.push(unfollowed::past_limit(past));
                return Ok(());
            }
        };
        self.preflight(&parsed, &state);
        let (trace, submission) = self.trace(&parsed, state.clone());
        checked.other_commands = trace.other_commands.finish();
        let gaps = unfollowed::of(&self.input.source, &parsed, &trace);
        let findings_before = checked.findings.len();
        if trace.invocations.iter().all(|it| is_direct(&it.words)) && gaps.is_empty() {
            checked.findings.extend(self.without_launch(&trace, submission));
        }
        checked.findings.extend(gaps);
        let has_every_launch = checked.findings.len() == findings_before;

        let mut lines = self.lines(&trace)?;
        if has_every_launch && self.input.is_batch() {
            checked.findings.extend(self.lone_process(&parsed, &state, &lines.launches));
            if lines.launches.iter().all(|launch| launch.is_direct) {
                checked.findings.extend(self.unlaunched_threads(&parsed, &state));
            }
        }
        unfollowed::doubt_defaults(&trace, &mut lines.launches);
        checked.findings.extend(self.other_indexes(&parsed, &state, &lines)?);
        checked.errors_of_defaults = self.errors_of_defaults(&parsed, state, &trace, &lines)?;
        let Lines { mut launches, mut joint } = lines;
        let own = launches.iter_mut().enumerate().flat_map(|(position, launch)| {
            launch.findings.iter_mut().map(move |finding| (position..position + 1, finding))
        });
        let shared = joint.iter_mut().map(|(positions, finding)| (positions.clone(), finding));
        reach::limit_safety(&trace.invocations, own.chain(shared));
        checked.findings.extend(joint.into_iter().map(|(_, finding)| finding));
        concurrent::check(&mut launches);
        workers::check_neighbours(&mut launches);
        idle_nodes::check(&mut launches, self.nodes.as_ref().map_or(0, |it| it.granted.len()));
        housekeeping::excuse(&mut launches);
        threads::excuse_baselines(&mut launches);
        self.offer_resources(&mut checked.findings, &trace.invocations, &mut launches);
        checked.launches = launches;
        Ok(())
    }

    /// The script's launches, and the first command that hands a job to a scheduler.
    pub(crate) fn trace(&self, parsed: &Parsed, state: State) -> (Trace, Option<Invocation>) {
        let system = self.checker.planner.system;
        let disk = |path: &str| self.input.read_beside(system, path, Reader::Shell);
        let mut trace =
            rankplan_shell::follow_on(self.host(), parsed, state, &disk, &commands::is_of_interest);
        let submission = commands::keep_launches(&mut trace);
        (trace, submission)
    }

    /// None if the job has no nodes.
    pub(crate) fn lines(&self, trace: &Trace) -> Result<Lines, PlanningError> {
        let mut lines = Lines::default();
        let Some(nodes) = &self.nodes else { return Ok(lines) };
        let redactor = self.redactor(nodes);
        for together in trace.invocations.chunk_by(|a, b| a.turn == b.turn) {
            let positions = lines.launches.len()..lines.launches.len() + together.len();
            for invocation in together {
                lines.launches.push(self.launch(
                    invocation,
                    nodes,
                    together.len() == 1,
                    &redactor,
                )?);
            }
            let joint = self.launch_together(together, nodes, &redactor);
            lines.joint.extend(joint.map(|finding| (positions, finding)));
        }
        Ok(lines)
    }

    /// `submission` is the first command that hands a job to a scheduler.
    fn without_launch(&self, trace: &Trace, submission: Option<Invocation>) -> Option<Finding> {
        if self.input.is_blank() {
            return None;
        }
        let early_exit = trace
            .exit
            .as_ref()
            .and_then(|exit| exit.span.clone())
            .filter(|exit| commands::names_launcher(&exit.source().text()[exit.range().end..]));
        if let Some(exit) = early_exit {
            return Some(
                Code::NotModelled.note("the script ends here, before any launch").at(exit),
            );
        }
        match (&self.input.kind, submission.filter(|_| !self.input.has_header())) {
            (Kind::Batch { .. }, None) => {
                commands::handed_launcher(&self.input.script()).map(|launcher| {
                    let name = launcher.base_name();
                    let doubt =
                        format!("a program may start {name} by itself, which is not checked");
                    Code::NotModelled.note(doubt).at(&launcher)
                })
            }
            (_, Some(Invocation { command, .. })) => Some(
                Code::NotModelled
                    .note("this only submits a job, which is not checked")
                    .advice("check the job's own script")
                    .at(command.span.clone()),
            ),
            _ => trace.invocations.is_empty().then(|| {
                Code::NotModelled.note("no line starts a launcher such as mpirun or srun")
            }),
        }
    }

    /// Nothing unless the job has whole nodes, whose cores and GPUs are then known.
    fn whole_nodes(&self) -> Option<JobResources> {
        let Nodes { machine, granted } = self.nodes.as_ref()?;
        let (topology, nodes) = (&machine.topology, granted.len());
        let all = topology.cpus();
        (nodes > 0 && granted.iter().all(|node| node.cpus == all)).then(|| JobResources {
            nodes,
            cores: nodes * topology.threads_by_core().len(),
            gpus: nodes * topology.job_gpus().count(),
        })
    }

    /// On a node that is shared, the script sees only the GPUs that it is granted.
    fn visible_gpus(&self, state: &State) -> Option<(Vendor, usize)> {
        let nodes = self.nodes.as_ref()?;
        let topology = &nodes.machine.topology;
        let is_whole = nodes.granted.first().is_none_or(|node| node.cpus == topology.cpus());
        let all = is_whole.then(|| topology.job_gpus().count());
        let granted =
            state.get("SLURM_GPUS_ON_NODE").and_then(|count| count.known().ok()?.parse().ok());
        Some((topology.job_gpus().next()?.vendor, granted.or(all)?))
    }

    pub(crate) fn redactor(&self, nodes: &Nodes) -> Redactor {
        let hosts = nodes.granted.iter().map(|node| &node.host);
        // What a scheduler tells the job comes from its header and the site.
        let told = self.grant.iter().flat_map(|grant| &grant.environment);
        let told = told.filter(|(name, _)| !self.checker.environment.contains_key(*name));
        let told = told.map(|(_, value)| value).join(" ");
        let (saved, followed) = (self.input.source.text(), self.input.script());
        Redactor::new(&format!("{saved} {followed} {told}"), &hosts.format(" ").to_string())
    }
}
