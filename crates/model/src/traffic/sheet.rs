//! A matrix as lines of `from,to,bytes`, in the dialects in which spreadsheets save them.

use csv::{ReaderBuilder, StringRecord};
use itertools::Itertools;

use super::error::{LineError, TrafficError};
use super::matrix::Matrix;
use super::number::{DecimalMark, number};

const HEADINGS: [&[&str]; 3] = [
    &["from", "src", "source", "sender"],
    &["to", "dst", "dest", "destination", "target", "receiver"],
    &["bytes", "size", "volume", "weight"],
];

struct Columns {
    /// Those of `from`, `to` and `bytes`.
    places: [usize; 3],
    count: usize,
}

/// Every line of `text` ends with `\n`.
pub(super) fn read(text: &str, matrix: &mut Matrix) -> Result<(), TrafficError> {
    let delimiter = delimiter(text);
    // A spreadsheet parts fields by semicolons where the comma is taken.
    let mark = if delimiter == b';' { DecimalMark::Comma } else { DecimalMark::Point };
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let (mut record, mut known) = (StringRecord::new(), None);
    loop {
        let has_more = reader.read_record(&mut record);
        let line = reader.position().line().saturating_sub(1);
        if !has_more.map_err(|cause| matrix.error_at(line, cause.into()))? {
            return Ok(());
        }
        let field = |place| record.get(place).unwrap_or_default().trim();
        let found =
            (0..record.len()).rfind(|&place| !field(place).is_empty()).map_or(0, |it| it + 1);
        // Or Excel's `sep=;`.
        let is_title = known.is_none() && found == 1 && field(0).starts_with(char::is_alphabetic);
        if found == 0 || is_title || is_comment(field(0), found) {
            continue;
        }
        if known.is_none()
            && found > 1
            && (0..found).all(|place| number(field(place), mark).is_none())
        {
            let headings = (0..found).map(field).collect_vec();
            let columns = Columns::under(&headings);
            known = Some(columns.ok_or_else(|| matrix.error_at(line, LineError::Heading))?);
            continue;
        }
        let Columns { places, count } = *known.get_or_insert(Columns::PLAIN);
        if found > count || places.iter().any(|&place| place >= record.len()) {
            return Err(matrix.error_at(line, LineError::Fields { found, wanted: count }));
        }
        matrix.add(line, places.map(field), mark)?;
    }
}

/// A cell that a spreadsheet could not work out or show is `#REF!`, `#N/A` or `####`.
fn is_comment(first_field: &str, fields: usize) -> bool {
    let is_code =
        |rest: &str| !rest.is_empty() && !rest.contains(|it: char| it == ' ' || it.is_lowercase());
    first_field.strip_prefix('#').is_some_and(|rest| fields == 1 || !is_code(rest))
}

/// That of the first line which is no comment. It may be Excel's `sep=;`.
fn delimiter(text: &str) -> u8 {
    let first = text.lines().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let first = first.unwrap_or_default();
    let is_used = |&delimiter: &u8| match first.strip_prefix("sep=") {
        Some(named) => named.as_bytes().contains(&delimiter),
        None => first.trim_end().as_bytes().contains(&delimiter),
    };
    // The earlier ones are never part of a number.
    [b';', b'\t', b','].into_iter().find(is_used).unwrap_or(b',')
}

impl Columns {
    const PLAIN: Self = Self { places: [0, 1, 2], count: 3 };

    /// Three columns may have other names, unless one of them is known and out of its place.
    fn under(headings: &[&str]) -> Option<Self> {
        let place = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| headings.iter().position(|it| it.eq_ignore_ascii_case(name)))
        };
        match HEADINGS.map(place) {
            [Some(from), Some(to), Some(bytes)] => {
                Some(Self { places: [from, to, bytes], count: headings.len() })
            }
            found => {
                let is_in_place = (0..).zip(found).all(|(own, it)| it.is_none_or(|it| it == own));
                (headings.len() == HEADINGS.len() && is_in_place).then_some(Self::PLAIN)
            }
        }
    }
}
