//! Other bindings for an mpirun line.

use std::ops::Range;

use itertools::Itertools;

use super::forms::forms;
use crate::editing::LineEditor;
use crate::plain::{Form, Setting, Shape};
use crate::rebinding::{Goal, Rebinding};

/// `pe` binds to cores by itself, and so does a list of them.
const IMPLIED: &[&str] = &["bind-to", "bind-to-core", "bind-to-socket"];
/// Beside `--map-by`, these are a second mapping.
const IMPLIED_BY_PPR: &[&str] =
    &["bind-to", "bind-to-core", "bind-to-socket", "npernode", "pernode", "npersocket"];

pub fn rebindings(goal: Goal, line: &LineEditor) -> Vec<Rebinding> {
    let only = |option: Setting| Rebinding::of([option]).replacing(IMPLIED);
    match goal {
        Goal::Shape(shape) => {
            let forms = forms(shape);
            let own = own_mapping(shape, line).zip(forms.first());
            let own = own.map(|(mapping, first)| Form::new(&first.counts, [mapping]));
            let rebinding = |form: Form| {
                let has_ppr = form.binding.iter().any(|it| it.to_string().contains("ppr:"));
                Rebinding::from(form).replacing(if has_ppr { IMPLIED_BY_PPR } else { IMPLIED })
            };
            own.into_iter().chain(forms).map(rebinding).collect()
        }
        // Series 5 starts no more ranks than the list has items.
        Goal::Within(ranks @ [first, .., last]) | Goal::Within(ranks @ [first @ last]) => {
            let item = |cores: &Range<usize>| [cores.start, cores.end - 1].iter().dedup().join("-");
            let lists = [item(&(first.start..last.end)), ranks.iter().map(item).join(",")];
            lists.map(|list| only(Setting::spaced("--cpu-set", list))).into()
        }
        Goal::RanksPerNode(ranks) => {
            vec![Rebinding::of([Setting::spaced("--map-by", "ppr:").and(ranks).and(":node")])]
        }
        Goal::Unbound => vec![only(Setting::spaced("--bind-to", "none"))],
        _ => Vec::new(),
    }
}

/// The line's own mapping and modifiers, with the shape's cores for each rank.
fn own_mapping(shape: &Shape, line: &LineEditor) -> Option<Setting> {
    let mapping = line.value("map-by")?.known().ok()?;
    let (before, after) = match mapping.to_ascii_lowercase().find("pe=") {
        Some(start) => {
            let (before, count) = mapping.split_at(start + "pe=".len());
            (before.to_owned(), count.trim_start_matches(|c: char| c.is_ascii_digit()))
        }
        None => (format!("{mapping}:pe="), ""),
    };
    Some(Setting::spaced("--map-by", before).and(shape.cores).and(after))
}
