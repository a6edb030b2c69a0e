//! hwloc's bitmaps: 32-bit hexadecimal words between commas, most significant first.

use std::num::ParseIntError;

use crate::cpuset::CpuSet;
use crate::topology::limits::Limit;

/// As the first word, sets every bit above the others.
const ENDLESS: &str = "0xf...f";
const MOST_WORDS: usize = Limit::Cpus.most() / 32;

/// The bits below the limit on CPUs. No higher bit can name a CPU that exists.
#[derive(Debug, PartialEq, Eq)]
pub struct Bitmap {
    /// Least significant first, without trailing words that only repeat `above`.
    words: Vec<u32>,
    /// What every further word holds.
    above: u32,
}

impl Bitmap {
    pub fn parse(text: &str) -> Result<Self, ParseIntError> {
        let above = if text.starts_with(ENDLESS) { u32::MAX } else { 0 };
        let mut words: Vec<u32> = words(text).collect::<Result<_, _>>()?;
        while words.pop_if(|word| *word == above).is_some() {}
        Ok(Self { words, above })
    }

    pub fn contains(&self, index: u32) -> bool {
        let word = self.words.get(index as usize / 32).unwrap_or(&self.above);
        word >> (index % 32) & 1 == 1
    }

    pub fn cpus(&self) -> CpuSet {
        let written = self.words.len() as u32 * 32;
        let bits = (0..written).filter(|&index| self.contains(index)).map(|index| index..=index);
        let endless = (self.above != 0).then_some(written..=Limit::Cpus.most() as u32 - 1);
        CpuSet::from_ranges(bits.chain(endless))
    }
}

/// The lowest bit set. This is all that most objects need, and it reads only the last words.
pub fn lowest_bit(text: &str) -> Result<Option<u32>, ParseIntError> {
    for (position, word) in (0..).zip(words(text)) {
        match word? {
            0 => {}
            word => return Ok(Some(position * 32 + word.trailing_zeros())),
        }
    }
    Ok(None)
}

fn words(text: &str) -> impl Iterator<Item = Result<u32, ParseIntError>> {
    text.rsplit(',').take(MOST_WORDS).map(|word| match word {
        "" => Ok(0),
        ENDLESS => Ok(u32::MAX),
        _ => u32::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &str) -> String {
        Bitmap::parse(text).unwrap().cpus().to_string()
    }

    #[test]
    fn an_empty_word_is_zero() {
        assert_eq!(listed("0x0000ffff,,0x0000ffff"), "0-15,64-79");
        assert_eq!(lowest_bit("0x00000006,,0x0"), Ok(Some(65)));
        assert_eq!(lowest_bit("0x0"), Ok(None));
    }

    #[test]
    fn an_endless_word_sets_every_higher_bit() {
        assert_eq!(listed("0xf...f"), "0-65535");
        assert_eq!(listed("0xf...f,0x00000001"), "0,32-65535");
    }

    #[test]
    fn equality_ignores_leading_zeros() {
        assert_eq!(Bitmap::parse("0x0,0x00000003"), Bitmap::parse("0x3"));
    }
}
