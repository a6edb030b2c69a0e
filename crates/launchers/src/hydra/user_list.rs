//! `-bind-to user:0-1+8,2x3`: commas part ranks, `+` joins ranges, and `x` repeats an entry.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;

use crate::shared::{Outcome, atoi, leading_number, lists, not_modelled};

pub struct Item<'a> {
    pub cpus: CpuSet,
    pub ranks: u32,
    text: &'a str,
    /// Whether Hydra skips some of the text.
    is_misread: bool,
}

pub fn read(list: &str) -> Outcome<Vec<Item<'_>>> {
    list.split(',').map(read_item).collect()
}

fn read_item(text: &str) -> Outcome<Item<'_>> {
    let (mut rest, repeat) = text.split_once('x').unwrap_or((text, "1"));
    if repeat.contains(['x', '-']) {
        return Err(not_modelled(format!("the repetition in `{text}` is not modelled")));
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

/// The first place where Hydra reads something other than what was probably meant.
pub fn misreading(list: &str, items: &[Item]) -> Option<String> {
    // Alone among plain entries, `0x2` may well mean CPU 0 for two ranks.
    if from_masks(list).is_some() {
        let mask = items.first()?.text;
        return Some(format!(
            "Hydra takes no masks: it reads `{mask}` as CPU 0 and a repeat count"
        ));
    }
    let item = items.iter().find(|item| item.is_misread && !item.cpus.is_empty())?;
    Some(format!("Hydra reads `{}` as CPU {}", item.text, item.cpus))
}

/// The binding that a list of hexadecimal masks was meant to be.
pub fn from_masks(list: &str) -> Option<String> {
    let mask = |text: &str| lists::mask(text).filter(|_| text.starts_with("0x"));
    let masks: Vec<CpuSet> = list.split(',').map(mask).collect::<Option<_>>()?;
    let entries = masks.iter().map(|cpus| cpus.to_string().replace(',', "+"));
    Some(format!("user:{}", entries.format(",")))
}
