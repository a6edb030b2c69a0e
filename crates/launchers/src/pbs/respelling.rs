//! What a faulty resource was meant to be.

use rankplan_model::source::{Edit, Span};

use super::resources::{Resources, items};
use crate::batch::Setting;

/// Moves a resource that stands beside `select` into the job's only kind of chunk.
pub fn into_chunk(Resources(all): &Resources, stray: &Setting) -> Option<Vec<Edit>> {
    let list = &all.last(&["select"])?.value;
    let is_open = !list.shown().contains('+') && items(list, ':').all(|it| it.name != stray.name);
    let item = stray.place.span.as_ref().filter(|_| is_open && stray.name != "nodes")?;
    let added = Edit::new(list.literal()?.end(), format!(":{}", item.text()));
    let removed = extent(item)?;
    Some(match added.span.touches(&removed) {
        true => vec![Edit::new(removed, added.text)],
        false => vec![added, Edit::new(removed, "")],
    })
}

/// An item of `-l` with its comma, or with its line if it is all of that.
fn extent(item: &Span) -> Option<Span> {
    let (whole, range, line) = (item.source().whole(), item.range(), item.lines().range());
    let (before, after) =
        (&whole.text()[line.start..range.start], &whole.text()[range.end..line.end]);
    let is_last = after.trim().is_empty() || after.trim_start().starts_with('#');
    if before.ends_with(',') {
        Some(whole.slice(range.start - 1..range.end))
    } else if after.starts_with(',') {
        Some(whole.slice(range.start..range.end + 1))
    } else {
        let is_all = is_last && before.split_whitespace().eq(["#PBS", "-l"]);
        is_all.then(|| whole.slice(line.start..whole.text().len().min(line.end + 1)))
    }
}

pub fn walltime(minutes: u64) -> String {
    format!("{:02}:{:02}:00", minutes / 60, minutes % 60)
}
