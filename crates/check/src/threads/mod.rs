//! What a script gives each rank's threads. The planner's rules judge that.

mod unlaunched;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Severity};
use rankplan_model::plan::NodeKind;
use rankplan_model::source::Text;
use rankplan_model::threads::{OPEN_MP_COUNT, Origin, ThreadSettings};
use rankplan_planner::Subject;
use rankplan_planner::predict::threads::RankThreads;
use rankplan_shell::{Invocation, State};

use crate::checked::CheckedLine;
use crate::housekeeping;
use crate::pass::Pass;
use crate::wrappers::Wrapped;

/// Parts of a program's name, as in `solver_omp` and `cp2k.psmp`.
const OF_THREADED_NAMES: [&str; 6] = ["multithreaded", "omp", "openmp", "psmp", "ssmp", "threaded"];
const NEGATIONS: [&str; 4] = ["no", "non", "single", "without"];

impl Pass<'_> {
    /// For [`Subject::threads`]. `script` is the state at the launch line.
    pub(crate) fn threads(
        &self,
        wrapped: &Wrapped,
        script: &State,
    ) -> HashMap<(u32, u32), Rc<RankThreads>> {
        let firsts: HashSet<u32> = wrapped.plan.kinds().iter().map(NodeKind::first_node).collect();
        let shown = wrapped.commands.iter().filter(|command| {
            firsts.contains(&command.node) && !housekeeping::is_chore(&command.invocation.words)
        });
        let mut known = HashMap::new();
        let each = shown.map(|command| {
            let threads = known
                .entry(Rc::as_ptr(&command.invocation))
                .or_insert_with(|| Rc::new(self.threads_of(&command.invocation, script)));
            ((command.node, command.local), Rc::clone(threads))
        });
        each.collect()
    }

    fn threads_of(
        &self,
        Invocation { words, state, .. }: &Invocation,
        script: &State,
    ) -> RankThreads {
        // A launcher's model empties the variables that it leaves behind.
        let is_lost = |name: &str, value: &Text| {
            value.is_empty() && script.get(name).is_some_and(|own| !own.is_empty())
        };
        let exported: HashMap<&str, &Text> = state
            .exported()
            .filter(|(name, value)| !is_lost(name, value))
            .map(|(name, value)| (name.as_str(), value))
            .collect();
        let of_scheduler = self.grant.as_ref().and_then(|it| it.environment.get(OPEN_MP_COUNT));
        let is_unasked =
            |count: &&Text| Some(*count) == of_scheduler && count.place().span.is_none();
        let unexported = script
            .get(OPEN_MP_COUNT)
            .filter(|_| script.exported().all(|(name, _)| name != OPEN_MP_COUNT));
        let name = words[0].base_name().to_lowercase();
        let parts = name.split(|c: char| !c.is_ascii_alphabetic()).collect_vec();
        RankThreads {
            settings: ThreadSettings::read(&|name| exported.get(name).copied()),
            is_count_unasked: exported.get(OPEN_MP_COUNT).is_some_and(is_unasked),
            unexported: unexported
                .map(|count| Origin { name: OPEN_MP_COUNT, place: count.place() }),
            is_named_threaded: parts.iter().any(|it| OF_THREADED_NAMES.contains(it))
                && !parts.iter().any(|it| NEGATIONS.contains(it)),
        }
    }
}

/// One thread is where a scaling study starts.
pub fn excuse_baselines(launches: &mut [CheckedLine]) {
    let is_lone =
        |launch: &CheckedLine| launch.findings.iter().any(|it| it.code == Code::TooFewThreads);
    let has_more =
        |launch: &CheckedLine| launch.subject.as_ref().and_then(Subject::most_threads) > Some(1);
    if launches.iter().any(is_lone) && launches.iter().any(has_more) {
        let findings = launches.iter_mut().flat_map(|launch| &mut launch.findings);
        findings
            .filter(|it| it.code == Code::TooFewThreads)
            .for_each(|it| it.severity = Severity::Note);
    }
}
