//! What a misspelt name or value was meant to be, and how far to trust that guess.

use rankplan_model::finding::{Finding, Safety};
use rankplan_model::source::Edit;
use rankplan_model::units::TimeLimit;

/// The names of each unit, and how many of the smallest it has.
type Units = [(&'static str, u32); 3];

const MEBIBYTES: Units = [("m mb mi mib", 1), ("g gb gi gib", 1 << 10), ("t tb ti tib", 1 << 20)];
const MINUTES: Units =
    [("m min mins minute minutes", 1), ("h hr hrs hour hours", 60), ("d day days", 24 * 60)];

/// One slip of the finger leaves no doubt. A name that is further off may mean something else.
pub fn safety(written: &str, guess: &str) -> Safety {
    let written = written.to_lowercase();
    // Who writes `--cpus-per-node` means CPUs, though only `--gpus-per-node` exists.
    let is_other_resource =
        ["cpu", "gpu"].iter().any(|it| written.contains(it) && !guess.contains(it));
    match strsim::damerau_levenshtein(&written, guess) {
        ..=1 if !is_other_resource => Safety::Safe,
        _ => Safety::Unsafe,
    }
}

/// With `meant` in the place of the last `written` in what the finding blames.
pub fn respelt(finding: Finding, written: &str, meant: &str, safety: Safety) -> Finding {
    let place = &finding.place;
    let edit = place.span.iter().chain(&place.origin).find_map(|span| {
        let start = span.text().to_ascii_lowercase().rfind(&written.to_ascii_lowercase())?;
        Some(Edit::new(span.slice(start..start + written.len()), meant))
    });
    finding.fix(
        safety,
        format!("write `{meant}` in place of `{written:.60}`"),
        Vec::from_iter(edit),
    )
}

/// Of a size such as `1.5GiB`.
pub fn mebibytes(text: &str) -> Option<u64> {
    scaled(text, &MEBIBYTES)
}

/// Of a time with a unit, or in a form of Slurm's that no scheduler reads otherwise.
pub fn minutes(text: &str) -> Option<u64> {
    let is_plain = text.contains('-') || text.split(':').count() == 3;
    match text.parse() {
        Ok(TimeLimit::Minutes(minutes)) if is_plain => Some(minutes),
        _ => scaled(text, &MINUTES),
    }
}

/// In the smallest of `units`. Slurm takes 0 for no limit, so that is no guess.
fn scaled(text: &str, units: &Units) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let is_named = |names: &str| names.split(' ').any(|name| name.eq_ignore_ascii_case(unit));
    let (_, factor) = units.iter().find(|(names, _)| is_named(names))?;
    let number = number.trim().parse::<f64>().ok().filter(|&number| number > 0.0)?;
    Some((number * f64::from(*factor)).ceil() as u64)
}
