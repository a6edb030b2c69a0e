//! Edits of a launch line that give each thread a core. Each is tried on the launcher's model first.

use std::mem::take;

use itertools::Itertools;
use rankplan_launchers::{Call, Launched, Launcher, RankShape, Rebinding};
use rankplan_model::finding::{Code, Finding, Fix, Safety};
use rankplan_model::plan::{NodeKind, Plan};
use rankplan_model::prose::count;
use rankplan_model::source::Word;
use rankplan_planner::Subject;

pub struct Rebinder<'a> {
    pub launcher: &'a dyn Launcher,
    pub call: &'a Call<'a>,
    /// The launcher's own, before any wrapper.
    pub plan: &'a Plan,
    /// How many of the call's last words are the program's.
    pub program_words: usize,
    pub simulate: &'a dyn Fn(&Call) -> Launched,
}

impl Rebinder<'_> {
    pub fn offer(&self, subject: &Subject, findings: &mut [Finding]) {
        let is_of_binding = |finding: &&mut Finding| match finding.code {
            Code::TooManyThreads | Code::ThreadsShareCores => true,
            Code::PiledThreads => self.plan.shares_cpus(),
            _ => false,
        };
        let mut cured = findings.iter_mut().filter(is_of_binding).peekable();
        let Some(fix) = cured.peek().and_then(|_| self.fix(subject)) else { return };
        for finding in cured {
            let planned = finding.fixes.iter().take_while(|it| it.command.is_some()).count();
            finding.fixes.insert(planned, fix.clone());
        }
    }

    fn fix(&self, subject: &Subject) -> Option<Fix> {
        // Otherwise a wrapper binds the ranks again, or starts others.
        let [before, after] =
            [self.plan, subject.plan()?].map(|it| it.bindings().map(|rank| &rank.cpus));
        let is_launchers =
            before.unique().eq(after.unique()) && self.plan.order == subject.plan()?.order;
        (is_launchers && self.plan.program_count() == 1).then_some(())?;

        let fullest = subject.kinds().into_iter().max_by_key(|kind| kind.ranks.len())?;
        let (ranks_per_node, topology) = (fullest.ranks.len(), fullest.topology());
        let share = fullest.usable_and_idle_cores().0 as usize / ranks_per_node.max(1);
        let cores = subject.most_threads().map_or(share, |threads| threads as usize);
        (1..=share).contains(&cores).then_some(())?;
        let threads_per_core = topology.threads_by_core().first()?.len();
        let shape = RankShape { cores, ranks_per_node, threads_per_core };
        self.launcher.rebindings(shape).into_iter().find_map(|rebinding| {
            let words = self.changed(&rebinding);
            self.gives(&words, cores).then_some(())?;
            let edits = Some(self.call.edits(&words)).filter(|edits| !edits.is_empty())?;
            let keeps_all = words.len() == self.call.words.len() + rebinding.added.len();
            Some(Fix {
                summary: format!(
                    "give each rank {}, with {}",
                    count(cores, "core"),
                    rebinding.added.join(" ")
                ),
                edits,
                safety: if keeps_all { Safety::Safe } else { Safety::Unsafe },
                ..Fix::default()
            })
        })
    }

    fn changed(&self, Rebinding { replaced, added }: &Rebinding) -> Vec<Word> {
        let words = self.call.words;
        let (own, program) = words.split_at(words.len().saturating_sub(self.program_words).max(1));
        let (mut kept, mut first_gap, mut is_value) = (Vec::new(), None, false);
        for word in own {
            let mut rests =
                replaced.iter().filter_map(|name| Some((name, word.shown().strip_prefix(name)?)));
            let is_whole = |&(name, rest): &(&&str, &str)| {
                rest.is_empty()
                    || rest.starts_with('=')
                    || name.len() == 2 && rest.parse::<u32>().is_ok()
            };
            match rests.find(is_whole) {
                _ if take(&mut is_value) => {}
                Some((_, rest)) => {
                    first_gap.get_or_insert(kept.len());
                    is_value = rest.is_empty();
                }
                None => kept.push(word.clone()),
            }
        }
        let gap = first_gap.unwrap_or(1).min(kept.len());
        kept.splice(gap..gap, added.iter().map(|word| word.as_str().into()));
        [&kept, program].concat()
    }

    /// Whether the same ranks start on the same nodes, each on so many cores of its own.
    fn gives(&self, words: &[Word], cores: usize) -> bool {
        let other = (self.simulate)(&Call { words, ..*self.call });
        let is_apart = |kind: &NodeKind| {
            let each = kind.ranks.iter().map(|rank| kind.topology().cores_of(&rank.cpus).len());
            each.clone().all(|own| own >= cores)
                && each.sum::<usize>() == kind.topology().cores_of(&kind.used_cpus()).len()
        };
        let is_sure = !other.is_binding_unknown && !other.findings.iter().any(Finding::is_error);
        other
            .plan
            .filter(|_| is_sure)
            .is_some_and(|plan| plan.order == self.plan.order && plan.kinds().iter().all(is_apart))
    }
}
