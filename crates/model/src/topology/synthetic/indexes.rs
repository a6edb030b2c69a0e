//! The `indexes=` attribute: OS indexes for objects in the order in which they are written.

use itertools::Itertools;

use super::error::SyntheticError;
use super::parse::{Tier, number};
use crate::topology::excerpt::excerpt;
use crate::topology::object_type::ObjectType;

/// One digit of an index, least significant first: it rises every `step` objects and has `count`
/// values.
struct Digit {
    step: usize,
    count: usize,
}

/// `total` distinct indexes. Where hwloc silently ignores a wrong attribute, this refuses it.
pub fn expand(
    attribute: Option<&str>,
    total: usize,
    tiers: &[Tier],
) -> Result<Vec<u32>, SyntheticError> {
    let Some(attribute) = attribute else { return Ok((0..total as u32).collect()) };
    let indexes = if attribute.bytes().all(|byte| byte.is_ascii_digit() || byte == b',') {
        attribute.split(',').take(total).map(|index| index.parse().ok()).collect()
    } else if attribute.starts_with(|c: char| c.is_ascii_digit()) {
        digits_by_steps(attribute).and_then(|digits| interleave(digits, total))
    } else {
        digits_by_types(attribute, total, tiers).and_then(|digits| interleave(digits, total))
    };
    indexes
        .filter(|indexes: &Vec<u32>| indexes.len() == total && indexes.iter().all_unique())
        .ok_or_else(|| SyntheticError::BadIndexes { attribute: excerpt(attribute), total })
}

/// `step*count:step*count`.
fn digits_by_steps(attribute: &str) -> Option<Vec<Digit>> {
    let whole = |text| match number(text)? {
        (value, "") => usize::try_from(value).ok(),
        _ => None,
    };
    let digit = |field| {
        let (step, count) = str::split_once(field, '*')?;
        Some(Digit { step: whole(step)?, count: whole(count)? })
    };
    attribute.split(':').map(digit).collect()
}

/// `package:core`: consecutive indexes go to different packages, then to different cores.
fn digits_by_types(attribute: &str, total: usize, tiers: &[Tier]) -> Option<Vec<Digit>> {
    let depth_of = |name: &str| {
        let object_type = ObjectType::from_name(name)?;
        // Only the name tells `group1` from `group0`.
        let by_name = tiers.iter().position(|tier| tier.name.eq_ignore_ascii_case(name));
        by_name.or_else(|| tiers.iter().position(|tier| tier.object_type == object_type))
    };
    let depths: Vec<usize> = attribute.split(':').map(depth_of).collect::<Option<_>>()?;
    let digit = |&depth: &usize| {
        let outer = depths.iter().copied().filter(|&other| other < depth).max().unwrap_or(0);
        Digit { step: total / tiers[depth].width, count: tiers[depth].width / tiers[outer].width }
    };
    depths.iter().all_unique().then(|| depths.iter().map(digit).collect())
}

fn interleave(mut digits: Vec<Digit>, total: usize) -> Option<Vec<u32>> {
    let covered = digits.iter().try_fold(1usize, |all, digit| all.checked_mul(digit.count))?;
    let smallest_step = digits.iter().map(|digit| digit.step).min()?;
    if covered == 0 || smallest_step == 0 {
        return None;
    }
    if covered != total {
        // The innermost digit may be left out.
        if covered.checked_mul(smallest_step)? != total {
            return None;
        }
        digits.push(Digit { step: 1, count: smallest_step });
    }
    digits.retain(|digit| digit.count > 1);
    let index = |position: usize| {
        let most_significant_first = digits.iter().rev();
        most_significant_first
            .fold(0, |index, digit| index * digit.count + position / digit.step % digit.count)
    };
    Some((0..total).map(|position| index(position) as u32).collect())
}
