//! One way in which sizes do not fit.

use itertools::Itertools;
use rankplan_model::job::WorkKey;

pub struct Fault {
    pub message: String,
    pub detail: Option<&'static str>,
    /// What it rests on, the likeliest culprit first.
    pub keys: Vec<WorkKey>,
    /// The job runs all the same.
    pub is_harmless: bool,
    /// A multiple of this many ranks would be free of it.
    pub rank_unit: Option<u64>,
}

/// A size that divides something, as a message names it.
#[derive(Clone, Copy)]
pub struct Factor {
    pub name: &'static str,
    pub key: WorkKey,
    pub size: u64,
}

impl Factor {
    pub fn new(key: WorkKey, size: Option<u64>) -> Self {
        Self { name: key.into(), key, size: size.unwrap_or(1) }
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }
}

impl Fault {
    pub fn new(message: impl Into<String>, keys: &[WorkKey]) -> Self {
        let (message, keys) = (message.into(), keys.to_vec());
        Self { message, detail: None, keys, is_harmless: false, rank_unit: None }
    }

    /// Nothing unless `whole` is known, and is no multiple of the product of `factors`.
    pub fn of_division(whole: Option<u64>, what: &str, factors: &[Factor]) -> Option<Self> {
        let product: u128 = factors.iter().map(|factor| u128::from(factor.size)).product();
        let whole = whole.filter(|&whole| !u128::from(whole).is_multiple_of(product))?;
        let each = factors.iter().map(|it| format!("{} {}", it.name, it.size)).join(" x ");
        let sum = if factors.len() > 1 { format!(" = {product}") } else { String::new() };
        let suspects = factors.iter().filter(|factor| factor.size > 1);
        let suspects = suspects.sorted_by_key(|factor| whole.is_multiple_of(factor.size));
        let keys = suspects.map(|factor| factor.key).collect_vec();
        let subject = match what.strip_suffix('s').filter(|_| whole == 1 && !what.contains(' ')) {
            Some(one) => format!("1 {one} is"),
            None => format!("{whole} {what} are"),
        };
        Some(Self::new(format!("{subject} not a multiple of {each}{sum}"), &keys))
    }

    pub fn of_ranks(ranks: u64, factors: &[Factor]) -> Option<Self> {
        let rank_unit =
            factors.iter().try_fold(1_u64, |unit, factor| unit.checked_mul(factor.size));
        Some(Self { rank_unit, ..Self::of_division(Some(ranks), "ranks", factors)? })
    }
}
