//! One pass over the input: from its text to its launches.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{Cluster, Nodes, registry};
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::job::Partition;
use rankplan_model::prose::listed;
use rankplan_model::source::{Edit, Source, Word};
use rankplan_planner::PlanningError;
use rankplan_shell::{GaveUp, ScriptError, State};

use crate::checked::Checked;
use crate::checker::Checker;
use crate::input::{Input, Kind, Reader};
use crate::machines::Machines;
use crate::pass::Pass;
use crate::redact::Redactor;
use crate::scenario::Scenario;
use crate::unknown_nodes;
use crate::{concurrent, idle_nodes, reach};

const ONLY_NAME_PROGRAMS: [&str; 9] =
    ["which", "whereis", "type", "ls", "ldd", "grep", "pgrep", "pkill", "killall"];

pub fn check(
    checker: &Checker,
    input: &Input,
    scenario: &Scenario,
    only_compares: bool,
) -> Result<Checked, PlanningError> {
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
        cluster,
        grant,
        nodes,
        machines: &machines,
    };

    let arguments = input.arguments.clone();
    let mut state = State { arguments, ..State::default() }.with_environment(checker.environment);
    let mut checked =
        Checked { findings: pass.allocate(&machines.usual, &mut state)?, ..Checked::default() };
    if !input.is_judged_by_scheduler() && !matches!(input.kind, Kind::Rankfile(_)) {
        checked.findings.extend(carriage_returns(&input.source));
    }
    if matches!(input.kind, Kind::Shell) {
        checked.findings.extend(late_interpreter(&input.source));
    }
    if !matches!(input.kind, Kind::Rankfile(_)) {
        checked.findings.splice(..0, placeholders(&input.source));
    }
    pass.follow(state, &mut checked)?;
    let machine = pass.nodes.as_ref().map_or(&machines.usual, |nodes| &nodes.machine);
    checked.is_on_stand_in = machine.name == unknown_nodes::NAME;
    checked.slots =
        pass.nodes.iter().flat_map(|nodes| &nodes.granted).map(|node| node.slots).collect();
    let granted = pass.grant.and_then(|grant| machines.kind_of(&grant.nodes.machine));
    checked.kind = granted.or_else(|| machines.last_kind());
    machines.into_failure().map_or(Ok(checked), Err)
}

impl Pass<'_> {
    fn follow(&self, state: State, checked: &mut Checked) -> Result<(), PlanningError> {
        let parsed = match rankplan_shell::parse(self.input.script()) {
            Ok(parsed) => parsed,
            Err(error) => {
                checked.findings.extend(not_parsed(error, &self.input.source));
                return Ok(());
            }
        };
        let system = self.checker.planner.system;
        let disk = |path: &str| self.input.read_beside(system, path, Reader::Shell);
        let trace = rankplan_shell::follow(&parsed, state, &disk, &may_launch);
        if trace.invocations.is_empty() && trace.gave_up.is_none() {
            checked.findings.extend(match &self.nodes {
                _ if !self.input.is_judged_by_scheduler() => {
                    Some(Code::NotModelled.note("no line starts a launcher such as mpirun or srun"))
                }
                Some(nodes) => idle_nodes::without_launch(nodes.granted.len()),
                None => None,
            });
        }
        checked.findings.extend(trace.gave_up.map(not_followed));

        let Some(nodes) = &self.nodes else { return Ok(()) };
        let redactor = self.redactor(nodes);
        let mut joint = Vec::new();
        for together in trace.invocations.chunk_by(|a, b| a.turn == b.turn) {
            let positions = checked.launches.len()..checked.launches.len() + together.len();
            for invocation in together {
                checked.launches.push(self.launch(
                    invocation,
                    nodes,
                    together.len() == 1,
                    &redactor,
                )?);
            }
            joint
                .extend(self.launch_together(together, nodes, &redactor).map(|it| (positions, it)));
        }
        let own = checked.launches.iter_mut().enumerate().flat_map(|(position, launch)| {
            launch.findings.iter_mut().map(move |finding| (position..position + 1, finding))
        });
        let shared = joint.iter_mut().map(|(positions, finding)| (positions.clone(), finding));
        reach::limit_safety(&trace.invocations, own.chain(shared));
        checked.findings.extend(joint.into_iter().map(|(_, finding)| finding));
        concurrent::check(&mut checked.launches);
        idle_nodes::check(&mut checked.launches, nodes.granted.len());
        Ok(())
    }

    fn redactor(&self, nodes: &Nodes) -> Redactor {
        let hosts = nodes.granted.iter().map(|node| &node.host);
        // What a scheduler tells the job comes from its header and the site.
        let told = self.grant.iter().flat_map(|grant| &grant.environment);
        let told = told.filter(|(name, _)| !self.checker.environment.contains_key(*name));
        let told = told.map(|(_, value)| value).join(" ");
        Redactor::new(&format!("{} {told}", self.input.script()), &hosts.format(" ").to_string())
    }
}

/// A launcher, a command that has one among its arguments, or one whose name is not known.
fn may_launch(words: &[Word]) -> bool {
    let name = words[0].base_name();
    let only_asks = matches!(words, [_, option]
        if ["--version", "-V", "-version", "--help", "-h"].contains(&option.shown()));
    // As in `perf stat mpirun -np 4 app`.
    let has_model = |start| {
        registry::recognise_words(&words[start..]).is_some_and(|it| it.launcher.name().is_some())
    };
    let wraps_launcher =
        || !ONLY_NAME_PROGRAMS.contains(&name) && (1..words.len() - 1).any(has_model);
    registry::recognise_words(words).is_some() && !only_asks
        || wraps_launcher()
        || !words[0].is_known() && name.contains(['$', '`'])
}

fn placeholders(script: &Rc<Source>) -> Option<Finding> {
    let all = script.whole().placeholders().collect_vec();
    let first = all.first()?.clone();
    let distinct = all.iter().unique_by(|span| span.text());
    let named = distinct.map(|span| match script.name {
        Some(_) => format!("`{}` (line {})", span.text(), span.line()),
        None => format!("`{}`", span.text()),
    });
    let message = format!("the script is not filled in: it has {}", listed(named, 12));
    Some(Code::Placeholder.error(message).at(first).advice("put your own values in their place"))
}

fn carriage_returns(script: &Rc<Source>) -> Option<Finding> {
    let whole = script.whole();
    let each = script.text().match_indices("\r\n").map(|(at, _)| whole.slice(at..at + 1));
    let edits = each.map(|span| Edit::new(span, "")).collect_vec();
    let first = edits.first()?.span.clone();
    let finding = Code::ScriptError.error("the script has CRLF line ends").at(first);
    Some(finding.fix(Safety::Safe, "save it with LF line ends, or run dos2unix on it", edits))
}

fn late_interpreter(script: &Rc<Source>) -> Option<Finding> {
    let rest = script.text().trim_start_matches(['\u{feff}', ' ', '\n']);
    let before = script.whole().slice(0..script.text().len() - rest.len());
    (rest.starts_with("#!") && !before.text().is_empty()).then(|| {
        let message = "`#!` is not the script's first two bytes, so it has no effect, and sbatch would refuse the script";
        let summary = "remove the byte-order mark or blank space before it";
        Code::ScriptError.warning(message).at(before.clone()).fix(Safety::Safe, summary, vec![Edit::new(before, "")])
    })
}

fn not_parsed(error: ScriptError, script: &Source) -> Vec<Finding> {
    // The script may be for another shell, whose syntax is not ours to judge.
    let is_bash = script.text().lines().next().is_none_or(|line| {
        !line.starts_with("#!") || line.contains("bash") || line.ends_with("/sh")
    });
    match error {
        ScriptError::Limit(past) => vec![not_followed(past)],
        ScriptError::Syntax { span, cause } if is_bash => vec![
            Code::ScriptError.warning(cause).at(span),
            Code::NotModelled
                .note("the script could not be parsed, so its launch lines are not checked"),
        ],
        ScriptError::Syntax { span, .. } => {
            vec![Code::NotModelled.note("the script is not for bash or sh").at(span)]
        }
    }
}

fn not_followed(past: GaveUp) -> Finding {
    Code::NotModelled.note(past.to_string()).at(past.span)
}
