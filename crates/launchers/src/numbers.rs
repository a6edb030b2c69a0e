//! Numbers as launchers read them.

use rankplan_model::cpuset::{Cpu, CpuSet};

/// The number at the start of `text`, or 0, and what follows it.
pub fn leading_number(text: &str) -> (u32, &str) {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let append =
        |number: u32, digit: u8| number.saturating_mul(10).saturating_add(u32::from(digit - b'0'));
    (digits.bytes().fold(0, append), rest)
}

/// A count as C's `atoi` reads it, except that a negative one is 0.
pub fn atoi(text: &str) -> u32 {
    let text = text.trim_start();
    leading_number(text.strip_prefix('+').unwrap_or(text)).0
}

/// Reads one hexadecimal number of any width, with or without `0x`.
pub fn mask(text: &str) -> Option<CpuSet> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let mut cpus = CpuSet::default();
    for (digit, lowest) in digits.chars().rev().zip((0..).step_by(4)) {
        let bits = digit.to_digit(16)?;
        (0..4).filter(|bit| bits >> bit & 1 == 1).for_each(|bit| cpus.insert(Cpu(lowest + bit)));
    }
    (!digits.is_empty()).then_some(cpus)
}
