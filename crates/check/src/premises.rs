//! A script is followed with its defaults, and as the first job of its array. To learn what rests on
//! one of those, it is followed again with that value unknown.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::prose::listed;
use rankplan_model::source::Text;
use rankplan_planner::PlanningError;
use rankplan_shell::{Invocation, Parsed, State, Trace};

use crate::checked::{Checked, CheckedLine, ErrorOfDefault, Lines};
use crate::pass::Pass;

impl Pass<'_> {
    /// Names each launch that may be another in the array's other jobs.
    pub(crate) fn other_indexes(
        &self,
        parsed: &Parsed,
        state: &State,
        first: &Lines,
    ) -> Result<Vec<Finding>, PlanningError> {
        let Some(name) = self.grant.as_ref().and_then(|grant| grant.array_index) else {
            return Ok(Vec::new());
        };
        let mut state = state.clone();
        state.export(name, Text::unknown(&format!("${name}")));
        let any = self.lines(&self.trace(parsed, state).0)?;
        let outcome = |launch: &CheckedLine| {
            let plan = launch.subject.as_ref().and_then(|subject| subject.plan());
            let threads = launch.subject.as_ref().and_then(|subject| subject.most_threads());
            let size = plan.map(|plan| (plan.rank_count(), plan.node_count()));
            let codes = launch.findings.iter().map(|finding| finding.code).collect_vec();
            (launch.line, size, threads, launch.is_binding_unknown, codes)
        };
        let checked: HashSet<_> = first.launches.iter().map(outcome).collect();
        let others = any.launches.iter().filter(|launch| !checked.contains(&outcome(launch)));
        let doubt =
            format!("a launch depends on ${name}, and only the array's first index was checked");
        let note = |launch: &CheckedLine| {
            Code::NotModelled
                .note(doubt.clone())
                .advice("check the script with another index as the array's only one")
                .at(launch.span.clone())
        };
        Ok(others.unique_by(|launch| launch.line).map(note).collect())
    }

    /// The errors that an argument or a variable from outside may cure.
    pub(crate) fn errors_of_defaults(
        &self,
        parsed: &Parsed,
        state: State,
        trace: &Trace,
        lines: &Lines,
    ) -> Result<Vec<ErrorOfDefault>, PlanningError> {
        if trace.defaults.is_empty() || errors(lines).next().is_none() {
            return Ok(Vec::new());
        }
        let (open, _) = self.trace(parsed, State { doubts_defaults: true, ..state });
        let start = |call: &Invocation| call.command.span.as_ref().map(|it| it.range().start);
        let key = |call, error: &Finding| (start(call), error.code, error.message.clone());
        let certain: HashSet<_> = errors(&self.lines(&open)?)
            .map(|(launch, error)| key(&open.invocations[launch], error))
            .collect();
        let calls = open.invocations.iter().into_group_map_by(|call| start(call));
        let doubtful = errors(lines).filter_map(|(launch, error)| {
            let call = &trace.invocations[launch];
            (!certain.contains(&key(call, error))).then(|| ErrorOfDefault {
                launch,
                message: error.message.clone(),
                names: culprits(calls.get(&start(call)).map(|calls| calls[0]), trace),
            })
        });
        Ok(doubtful.collect())
    }
}

/// Makes those errors warnings. This comes last, since a script's defaults mostly work, so that
/// another policy is the likelier cure.
pub fn doubt_errors_of_defaults(checked: &mut Checked) {
    for ErrorOfDefault { launch, message, names } in std::mem::take(&mut checked.errors_of_defaults)
    {
        let Some(launch) = checked.launches.get_mut(launch) else { continue };
        let mut findings = launch.findings.iter_mut().chain(&mut checked.findings);
        let Some(error) = findings.find(|it| it.is_error() && it.message == message) else {
            continue;
        };
        let named = listed(names.iter().map(|name| format!("${name}")), 3);
        error.severity = Severity::Warning;
        error.details.push(format!("this is an error if the script's default holds for {named}"));
        let advice = match names[0].parse::<usize>() {
            Ok(_) => "give the arguments: rankplan check -- sbatch SCRIPT ARGUMENT...".to_owned(),
            Err(_) => format!("give the value with --env {}=VALUE", names[0]),
        };
        let doubt =
            Code::NotModelled.note(format!("what the script is given for {named} is not known"));
        launch.findings.push(doubt.advice(advice).at(launch.span.clone()));
    }
}

/// Each with the position of its first launch.
fn errors(lines: &Lines) -> impl Iterator<Item = (usize, &Finding)> {
    let own = lines.launches.iter().enumerate().flat_map(|(position, launch)| {
        launch.findings.iter().map(move |finding| (position, finding))
    });
    let joint = lines.joint.iter().map(|(positions, finding)| (positions.start, finding));
    own.chain(joint).filter(|(_, finding)| finding.is_error())
}

/// The defaults that leave a word of `call` unknown, or else all that were taken.
fn culprits(call: Option<&Invocation>, trace: &Trace) -> Vec<String> {
    let unknowns = call.iter().flat_map(|call| &call.words).filter_map(|word| word.known().err());
    let own = unknowns.filter_map(|it| trace.defaults.get(it.name.trim_matches(['$', '{', '}'])));
    let own = own.unique().cloned().collect_vec();
    if own.is_empty() { trace.defaults.iter().cloned().collect() } else { own }
}
