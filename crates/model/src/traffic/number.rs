//! Numbers as spreadsheets show them.

/// The mark that a file's locale uses. The other one may group thousands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

const OTHER_GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// `1500`, `1.5E+3`, `1,500.0`, `1 500` or `1.500,0`. Nothing unless it is finite.
pub(super) fn number(text: &str, mark: DecimalMark) -> Option<f64> {
    if let Ok(whole) = text.parse::<u64>() {
        return Some(whole as f64);
    }
    let (mut decimal, mut group) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    // Only the mark that groups can come twice.
    if text.matches(decimal).count() > 1 {
        (decimal, group) = (group, decimal);
    }
    let (whole, fraction) = text.split_at(text.find(decimal).unwrap_or(text.len()));
    let groups = whole.split(|it| it == group || OTHER_GROUP_MARKS.contains(&it));
    let digits = match are_thousands(groups.clone()) {
        true => groups.chain([fraction]).collect(),
        false => text.to_owned(),
    };
    digits.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

fn are_thousands<'a>(mut groups: impl Iterator<Item = &'a str>) -> bool {
    let first = groups.next().unwrap_or_default().trim_start_matches('-');
    let is_three_digits =
        |group: &str| group.len() == 3 && group.bytes().all(|it| it.is_ascii_digit());
    (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(is_three_digits)
}
