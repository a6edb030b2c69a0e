//! `-bind-to user:0-1+8,2x3`: commas part ranks, `+` joins ranges, and `x` repeats an entry.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::source::Text;

use crate::mpiexec::{Outcome, not_modelled};
use crate::numbers::{atoi, leading_number, mask};

pub struct Item<'a> {
    pub cpus: CpuSet,
    pub ranks: u32,
    pub text: &'a str,
    /// Whether Hydra skips some of the text.
    is_misread: bool,
}

/// `list` is what follows `user:` in `value`.
pub fn read<'a>(list: &'a str, value: &Text) -> Outcome<Vec<Item<'a>>> {
    list.split(',').map(|text| read_item(text, value)).collect()
}

fn read_item<'a>(text: &'a str, value: &Text) -> Outcome<Item<'a>> {
    let (mut rest, repeat) = text.split_once('x').unwrap_or((text, "1"));
    if repeat.contains(['x', '-']) {
        let limit = format!("the repetition in `{text}` is not modelled");
        return Err(not_modelled(limit, value.place_of(text)));
    }
    let mut ranges = Vec::new();
    let mut runs_backwards = false;
    while rest.starts_with(|c: char| c.is_ascii_digit()) {
        let (low, after) = leading_number(rest);
        let (high, after) = after.strip_prefix('-').map_or((low, after), leading_number);
        runs_backwards |= high < low;
        ranges.push(low..=high.max(low));
        rest = after.strip_prefix('+').unwrap_or(after);
    }
    let is_misread = runs_backwards || !rest.is_empty() || repeat.parse::<u32>().is_err();
    Ok(Item { cpus: CpuSet::from_ranges(ranges), ranks: atoi(repeat), text, is_misread })
}

/// The first item that Hydra reads otherwise than it was probably meant, and how.
pub fn misreading<'a>(list: &str, items: &[Item<'a>]) -> Option<(&'a str, String)> {
    // Alone among plain entries, `0x2` may well mean CPU 0 for two ranks.
    if from_masks(list).is_some() {
        let mask = items.first()?.text;
        let how = format!("Hydra takes no masks: it reads `{mask}` as CPU 0 and a repeat count");
        return Some((mask, how));
    }
    let item = items.iter().find(|item| item.is_misread && !item.cpus.is_empty())?;
    Some((item.text, format!("Hydra reads `{}` as CPU {}", item.text, item.cpus)))
}

/// The binding that a list of hexadecimal masks was meant to be.
pub fn from_masks(list: &str) -> Option<String> {
    let prefixed = |text: &str| mask(text).filter(|_| text.starts_with("0x"));
    let masks: Vec<CpuSet> = list.split(',').map(prefixed).collect::<Option<_>>()?;
    let entries = masks.iter().map(|cpus| cpus.to_string().replace(',', "+"));
    Some(format!("user:{}", entries.format(",")))
}
