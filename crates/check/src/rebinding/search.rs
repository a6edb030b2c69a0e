//! Finds the least change of a line that brings an idea about.

use std::iter;

use itertools::{Itertools, iproduct};
use rankplan_launchers::plain::Form;
use rankplan_launchers::{Goal, Purpose, Rebinding};
use rankplan_model::finding::{Code, Finding, Fix, Safety, Severity};
use rankplan_model::plan::Plan;
use rankplan_model::source::Edit;

use super::bench::Bench;
use super::candidate::{Candidate, Clearing};
use super::ideas::{Aim, Idea, Ideas};
use super::layouts::Counts;
use super::line::{Line, is_no_worse};
use super::offer::Offer;
use super::ranks::{self, Ranks};
use super::spelling::{Spelling, literally};
use super::thread_count;
use crate::checked::CheckedLine;

/// Nobody would keep a longer list of CPUs in a script.
const MAX_OPTION_BYTES: usize = 640;

pub fn offers(bench: &Bench, position: usize, finding: &Finding) -> Vec<Offer> {
    let rebound = Line::with(bench, position, |line| {
        let before = (0..line.releases.len())
            .map(|release| line.attempt(&starting(line, finding)?, release));
        let before = before.collect_vec();
        let subject = before[0].as_ref()?.subject.as_ref()?;
        let ranks = &Ranks::of(subject, line.invocation)?;
        let search =
            Search { finding, ranks, before: before.iter().map(Option::as_deref).collect() };
        let mut offers = search.offers(line);
        offers.extend(thread_count::offer(line, finding, ranks));
        Some(offers)
    });
    rebound.flatten().unwrap_or_default()
}

/// The line as it is, or without the list that keeps it from starting.
fn starting<'a>(line: &'a Line, finding: &Finding) -> Option<Candidate<'a>> {
    let is_in_the_way =
        |purpose| finding.code == Code::MaskOutsideStep && purpose == Purpose::Binding;
    line.editor.without(|option| is_in_the_way(option.purpose)).map(Candidate::new)
}

struct Search<'a> {
    finding: &'a Finding,
    ranks: &'a Ranks<'a>,
    /// The line before any change, on each release.
    before: Vec<Option<&'a CheckedLine>>,
}

impl Search<'_> {
    fn offers(&self, line: &Line) -> Vec<Offer> {
        let ideas = Ideas { bench: line.bench, finding: self.finding, ranks: self.ranks };
        // A note is no reason to change the job.
        let most = if self.finding.severity > Severity::Note { Fix::MOST } else { 1 };
        let others = iter::once_with(|| ideas.for_other_jobs()).take(most - 1).flatten();
        let (mut offers, mut realised) = (Vec::new(), Vec::<Idea>::new());
        for idea in ideas.for_same_job().into_iter().chain(others) {
            if realised.iter().any(|earlier| idea.repeats(earlier)) {
                continue;
            }
            let spellings = self.realise(line, &idea);
            if spellings.first().is_none_or(|it| it.fix.edits.is_empty()) {
                continue;
            }
            offers.extend(spellings);
            if idea.safety == Safety::Safe || realised.len() + 1 == most {
                break;
            }
            realised.push(idea);
        }
        offers
    }

    /// Its spellings: with variables, and with numbers.
    fn realise(&self, line: &Line, idea: &Idea) -> Vec<Offer> {
        let (bench, input) = (line.bench, line.bench.pass.input);
        let header = idea.header.as_ref().and_then(|wanted| bench.pass.header_edits(wanted));
        let Some(header) = header else {
            return self.on_line(line, idea);
        };
        let (copy, mut offers) = (input.edited(&header), Vec::new());
        // A header that gets no nodes has no offer.
        _ = Bench::with(bench.pass.checker, &copy, bench.pass.scenario, bench.budget, |other| {
            offers = Line::with(other, line.position, |line| self.on_line(line, idea))
                .unwrap_or_default();
        });
        let in_input = |edit: &Edit| match edit.span.shares_source(&copy.source.whole()) {
            true => {
                let range = Edit::range_before(&header, &input.source, edit.span.range());
                Edit::new(input.source.whole().slice(range), &edit.text)
            }
            false => edit.clone(),
        };
        for Offer { fix, .. } in &mut offers {
            fix.edits = header.iter().cloned().chain(fix.edits.iter().map(in_input)).collect();
        }
        offers
    }

    fn on_line(&self, line: &Line, idea: &Idea) -> Vec<Offer> {
        let Some((rebinding, clearing)) = self.find(line, &idea.aim) else { return Vec::new() };
        let Some(plain) = Candidate::of(&line.editor, &rebinding, clearing, &literally) else {
            return Vec::new();
        };
        let Some(after) = line.attempt(&plain, 0) else { return Vec::new() };
        let Some(plan) = after.plan() else { return Vec::new() };
        let mut summary = idea.summary.clone().unwrap_or_else(|| format!("use {}", plan.summary()));
        let mut safety = idea.safety;
        if let Some(mpi) = after.mpi().filter(|_| line.ties_to_mpi(&plain)) {
            (summary, safety) =
                (format!("{summary}, if the MPI is {}", mpi.library), Safety::Unsafe);
        }
        let (invocation, editor) = (line.invocation, &line.editor);
        let spelling = Spelling { invocation, editor, sizes: &self.ranks.size_variables };
        let with_variables =
            Candidate::of(editor, &rebinding, clearing, &|part| spelling.spell(part));
        let edits = with_variables
            .into_iter()
            .chain([plain])
            .filter_map(|it| it.edits(line.bench, line.position));
        let offer = |edits| Offer {
            fix: Fix { summary: summary.clone(), edits, safety, ..Fix::default() },
            shrinks_job: plan.rank_count() < self.ranks.plan.rank_count(),
            launches: Vec::new(),
        };
        edits.dedup().map(offer).collect()
    }

    /// The first that does best on all releases, less what it can do without.
    fn find(&self, line: &Line, aim: &Aim) -> Option<(Rebinding, Clearing)> {
        let shortfalls = |rebinding: &Rebinding, clearing| {
            let candidate = Candidate::of(&line.editor, rebinding, clearing, &literally)?;
            self.shortfalls(line, &candidate, aim)
        };
        let groups = self.rebindings(line, aim);
        let mut best: Option<(usize, Rebinding, Clearing)> = None;
        for (clearing, rebinding) in
            groups.iter().flat_map(|it| iproduct!(Clearing::LEAST_FIRST, it))
        {
            let Some(count) = shortfalls(rebinding, clearing) else { continue };
            if best.as_ref().is_none_or(|&(fewest, ..)| count < fewest) {
                best = Some((count, rebinding.clone(), clearing));
            }
            if count == 0 {
                break;
            }
        }
        let (fewest, mut rebinding, clearing) = best?;
        for setting in rebinding.form.clone().options().chain(&rebinding.form.variables.clone()) {
            let mut shorter = rebinding.clone();
            let Form { counts, binding, variables } = &mut shorter.form;
            [counts, binding, variables].into_iter().for_each(|all| all.retain(|it| it != setting));
            if shortfalls(&shorter, clearing).is_some_and(|count| count <= fewest) {
                rebinding = shorter;
            }
        }
        Some((rebinding, clearing))
    }

    /// Plain options, and then lists of CPUs.
    fn rebindings(&self, line: &Line, aim: &Aim) -> Vec<Vec<Rebinding>> {
        let of = |goal| line.launcher.rebindings(goal, &line.editor);
        let layout = match aim {
            Aim::Layout(layout) | Aim::Counts(layout) => layout,
            Aim::Goal(goal) => return vec![of(*goal)],
            Aim::Nothing => return vec![vec![Rebinding::default()]],
        };
        let plain = layout.shape.iter().flat_map(|shape| of(Goal::Shape(shape))).collect_vec();
        let cpus_on_node = line.bench.nodes.machine.topology.pus.len();
        let lists = layout.lists.iter().filter(|_| line.bench.may_list_cpus());
        let lists = lists.flat_map(|ranks| of(Goal::List { ranks, cpus_on_node }));
        let is_short = |it: &Rebinding| {
            it.form
                .options()
                .chain(&it.form.variables)
                .all(|it| it.to_string().len() <= MAX_OPTION_BYTES)
        };
        let has_other_counts = layout.counts != Counts::of(self.ranks.plan);
        let counts = plain.iter().map(|it| &it.form.counts).find(|it| !it.is_empty());
        let counts = counts.filter(|_| has_other_counts).cloned().unwrap_or_default();
        let spread = layout.shape.iter().filter(|_| matches!(aim, Aim::Counts(_)));
        let spread =
            spread.flat_map(|shape| of(Goal::RanksPerNode(shape.ranks_per_node))).collect();
        let mut all = vec![spread, plain, lists.filter(is_short).collect()];
        for Rebinding { form, .. } in all.iter_mut().flatten() {
            if !has_other_counts || form.counts.is_empty() {
                form.counts.clone_from(&counts);
            }
        }
        all
    }

    /// How often it fails to cure or to keep its promise on the other releases. Nothing unless it does
    /// both on the assumed one, and starts on all.
    fn shortfalls(&self, line: &Line, candidate: &Candidate, aim: &Aim) -> Option<usize> {
        let mut count = 0;
        for (release, before) in self.before.iter().enumerate() {
            // Where the line does not start today, no binding mends it.
            let Some(before) = before.filter(|it| it.plan().is_some()) else { continue };
            let after = line.attempt(candidate, release)?;
            let is_cured = is_no_worse(before, &after) && self.is_gone(&after);
            count += usize::from(!is_cured) + usize::from(!self.keeps_promise(after.plan()?, aim));
            (release > 0 || count == 0).then_some(())?;
        }
        Some(count)
    }

    fn is_gone(&self, after: &CheckedLine) -> bool {
        let least = self.finding.severity.min(Severity::Warning);
        // The line without its list is not the user's, so its ranks excuse none that straddle.
        let is_ours = |code| self.finding.code == Code::MaskOutsideStep && code == Code::Straddle;
        let mut grave = after.findings.iter().filter(|it| it.severity >= least);
        !grave.any(|it| it.code == self.finding.code || is_ours(it.code))
    }

    fn keeps_promise(&self, plan: &Plan, aim: &Aim) -> bool {
        let keeps_nodes = || plan.order == self.ranks.plan.order;
        let has = |counts: Counts| match counts == Counts::of(self.ranks.plan) {
            true => keeps_nodes(),
            false => Counts::of(plan) == counts,
        };
        match aim {
            Aim::Layout(layout) => {
                has(layout.counts)
                    && ranks::fewest_cores(plan) == layout.cores
                    && if layout.is_apart { ranks::are_apart(plan) } else { !plan.shares_cpus() }
            }
            Aim::Counts(layout) => has(layout.counts),
            Aim::Goal(Goal::Unbound) => keeps_nodes() && plan.bindings().all(|rank| rank.unbound),
            Aim::Goal(_) | Aim::Nothing => keeps_nodes(),
        }
    }
}
