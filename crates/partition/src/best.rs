//! Takes the best of several ways to partition, since none wins everywhere.

use itertools::Itertools;

use crate::divide::{divide, work_to_divide};
use crate::graph::{Graph, Links, Part};
use crate::parts::Parts;
use crate::search::Search;

const MOST_FRESH_STARTS: usize = 12;

/// The guess that cuts least. The first wins among equals.
pub(crate) fn least_cut(
    links: &impl Links,
    first: Vec<Part>,
    others: impl IntoIterator<Item = Vec<Part>>,
) -> Vec<Part> {
    let mut best = (links.cut(&first), first);
    for parts in others {
        let cut = links.cut(&parts);
        if cut < best.0 {
            best = (cut, parts);
        }
    }
    best.1
}

/// A partition that cuts less than `guess`, or else `guess`. It divides the graph afresh at least once.
pub(crate) fn improved(
    graph: &Graph,
    sizes: &[usize],
    guess: Vec<Part>,
    search: &mut Search,
) -> Vec<Part> {
    if sizes.len() < 2 || sizes.len() == guess.len() || graph.cut(&guess) == 0 {
        return guess;
    }
    let traded = |parts, search: &mut Search| {
        let parts = Parts::new(graph, parts, sizes.len());
        parts.traded(search).into_parts()
    };
    let kept_for_rebuilding = search.work_left() / 4 * 3;
    let work_for_one_more = kept_for_rebuilding.saturating_add(work_to_divide(graph, sizes.len()));
    let mut best = traded(divide(graph, sizes, search), search);
    best = least_cut(graph, traded(guess.clone(), search), [best]);
    for _ in 1..MOST_FRESH_STARTS {
        if search.work_left() < work_for_one_more {
            break;
        }
        best = least_cut(graph, best, [traded(divide(graph, sizes, search), search)]);
    }
    let best = Parts::new(graph, best, sizes.len()).rebuilt(search);
    least_cut(graph, guess, [in_order(best.into_parts(), sizes)])
}

/// Renumbers parts of equal size by their first vertices, so that rank 0 stays on the first node.
pub(crate) fn in_order(mut parts: Vec<Part>, sizes: &[usize]) -> Vec<Part> {
    let mut unused = (0..sizes.len() as Part).rev().into_group_map_by(|&part| sizes[part as usize]);
    let mut numbers = vec![None; sizes.len()];
    for part in &mut parts {
        let old = *part as usize;
        if numbers[old].is_none() {
            numbers[old] = unused.get_mut(&sizes[old]).and_then(Vec::pop);
        }
        *part = numbers[old].unwrap_or(*part);
    }
    parts
}
