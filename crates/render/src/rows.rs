//! CSV and JSON, written as they are produced.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::plan::Plan;
use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) const BINDING_COLUMNS: [&str; 6] =
    ["rank", "node", "local_rank", "cpus", "gpus", "nics"];

/// The header comes even when there is no plan. Copies add a column, and each numbers its own ranks.
pub fn write_bindings<'a>(
    plans: impl IntoIterator<Item = &'a Plan>,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Launchers number a node's ranks in world order, whatever their order in its layout.
    let numbered = |plan: &'a Plan| {
        // For each node, the last copy that came to it, and its ranks there so far.
        let mut seated = vec![(0_u32, 0_u32); plan.node_count() as usize];
        let size = plan.ranks_per_copy();
        plan.seats().map(move |seat| {
            let (copy, rank, last) =
                (seat.rank / size, seat.binding, &mut seated[seat.node as usize]);
            let local_rank = if last.0 == copy { last.1 } else { 0 };
            *last = (copy, local_rank + 1);
            let (gpus, nics) = (rank.gpus.iter().join(","), inert(rank.nics.join(",")));
            ((seat.rank % size, seat.node, local_rank, &rank.cpus, gpus, nics), copy)
        })
    };
    let plans = plans.into_iter().collect_vec();
    let rows = plans.iter().copied().flat_map(numbered);
    match plans.iter().any(|plan| plan.copies > 1) {
        true => write_numbers(&[BINDING_COLUMNS.as_slice(), &["copy"]].concat(), rows, out),
        false => write_numbers(&BINDING_COLUMNS, rows.map(|(row, _)| row), out),
    }
}

/// For rows with free text. Each row is a struct of plain values.
pub fn write_csv(
    header: &[&str],
    rows: impl Iterator<Item = impl Serialize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let cell = |value: Value| match value {
        Value::Null => String::new(),
        Value::String(text) => inert(text),
        other => other.to_string(),
    };
    let cells = |row| {
        let fields: Map<_, _> = serde_json::from_value(serde_json::to_value(row)?)?;
        Ok(fields.into_values().map(cell).collect_vec())
    };
    write_numbers(header, rows.map(cells).collect::<io::Result<Vec<_>>>()?.into_iter(), out)
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
pub(crate) fn inert(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// For millions of rows, whose cells are numbers, lists of them, or [`inert`] already.
pub fn write_numbers(
    header: &[&str],
    rows: impl Iterator<Item = impl Serialize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    // A closed pipe must stay recognisable, which csv's own conversion does not keep.
    let plain = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    csv.write_record(header).map_err(plain)?;
    rows.into_iter().try_for_each(|row| csv.serialize(row)).map_err(plain)?;
    csv.flush()
}

pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn free_text_cannot_become_a_formula() {
        let row = json!({ "a": 1, "b": null, "c": "=1+1", "d": "\t@x", "e": "-2,3", "f": "a=b" });
        let mut csv = Vec::new();
        super::write_csv(&["a", "b", "c", "d", "e", "f"], [row].into_iter(), &mut csv).unwrap();
        assert_eq!(str::from_utf8(&csv), Ok("a,b,c,d,e,f\n1,,'=1+1,'\t@x,\"'-2,3\",a=b\n"));
    }
}
