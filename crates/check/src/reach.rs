//! A launcher's model sees one call. An edit that is safe for that call may reach further: into a
//! variable, a function or a loop that other launches use too.

use std::collections::{HashMap, HashSet};
use std::iter;
use std::ops::Range;

use itertools::Itertools;
use rankplan_model::finding::{Finding, Fix, Safety};
use rankplan_model::source::{Edit, Span};
use rankplan_shell::Invocation;

/// Text of the script that gives an invocation a word or a variable.
struct Feed {
    span: Span,
    invocation: usize,
    is_expansion: bool,
}

/// Calls a fix unsafe if it changes a launch that has no need of it, or replaces an expansion, whose
/// value may be another next time. Each finding comes with the positions of its `invocations`.
pub fn limit_safety<'a>(
    invocations: &[Invocation],
    findings: impl Iterator<Item = (Range<usize>, &'a mut Finding)>,
) {
    let fixes = findings.flat_map(|(own, finding)| iter::repeat(own).zip(&mut finding.fixes));
    limit_safety_of(invocations, fixes);
}

/// The same for fixes, each with the positions of the `invocations` that it is for.
pub fn limit_safety_of<'a>(
    invocations: &[Invocation],
    fixes: impl Iterator<Item = (impl IntoIterator<Item = usize> + Clone, &'a mut Fix)>,
) {
    let safe = fixes.filter(|(_, fix)| fix.safety == Safety::Safe).collect_vec();
    if safe.is_empty() {
        return;
    }
    let key = |edit: &Edit| (edit.span.source().name.clone(), edit.span.range(), edit.text.clone());
    let mut needed_by = HashMap::<_, (Edit, HashSet<usize>)>::new();
    for (own, fix) in &safe {
        for edit in &fix.edits {
            let entry =
                needed_by.entry(key(edit)).or_insert_with(|| (edit.clone(), HashSet::new()));
            entry.1.extend(own.clone());
        }
    }
    let feeds = invocations.iter().enumerate().flat_map(feeds);
    let on_line = feeds.into_group_map_by(|feed| feed.span.line());
    needed_by.retain(|_, (edit, needing)| {
        let lines = edit.span.line()..=edit.span.end().line();
        let near = lines.filter_map(|line| on_line.get(&line)).flatten();
        let mut reached = near.filter(|feed| feed.span.touches(&edit.span));
        reached.all(|feed| needing.contains(&feed.invocation) && !feed.is_replaced_by(edit))
    });
    for (_, fix) in safe {
        if !fix.edits.iter().all(|edit| needed_by.contains_key(&key(edit))) {
            fix.safety = Safety::Unsafe;
        }
    }
}

fn feeds((position, invocation): (usize, &Invocation)) -> impl Iterator<Item = Feed> {
    let Invocation { words, state, .. } = invocation;
    let values = words.iter().map(|word| &word.value).chain(state.exported().map(|(_, it)| it));
    let stretches = values.flat_map(|value| value.stretches());
    let spans = stretches.flat_map(|it| [(it.literal, false), (it.expansion, true)]);
    let written = words.iter().map(|word| (word.written.as_ref(), false));
    spans.chain(written).filter_map(move |(span, is_expansion)| {
        Some(Feed { span: span?.clone(), invocation: position, is_expansion })
    })
}

impl Feed {
    fn is_replaced_by(&self, edit: &Edit) -> bool {
        let is_kept = edit.text.is_empty() || edit.text.contains(self.span.text());
        self.is_expansion && edit.span.contains(&self.span) && !is_kept
    }
}
