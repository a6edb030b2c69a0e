//! Megatron-LM's notation for what each stage of a pipeline holds.

use std::fmt;
use std::str::FromStr;

/// Such as `Et*3|(tt|)*29,m|L`: `E` is the embedding, `t` a layer, `m` a multi-token prediction
/// layer and `L` the loss. `|` parts the stages, `*` repeats, and commas mean nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PipelineLayout {
    text: String,
    /// Virtual ones included.
    pub stages: u64,
    pub layers: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("expected stages of E, t, m and L parted by |, such as `Et*3|(tt|)*29,m|L`")]
pub struct LayoutError;

/// How often `letter` occurs once every repetition is written out.
fn occurrences(mut rest: &str, letter: char) -> Option<u64> {
    let mut total = 0_u64;
    while let Some(first) = rest.chars().next() {
        let (once, after) = match first {
            '(' => {
                let (inside, after) = rest[1..].split_once(')')?;
                let is_sound = !inside.contains('(') && after.starts_with('*');
                (is_sound.then(|| occurrences(inside, letter))??, after)
            }
            'E' | 't' | 'm' | 'L' | '|' => (u64::from(first == letter), &rest[1..]),
            _ => return None,
        };
        let times = match after.strip_prefix('*') {
            Some(number) => {
                rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
                number[..number.len() - rest.len()].parse().ok()?
            }
            None => {
                rest = after;
                1
            }
        };
        total = total.checked_add(once.checked_mul(times)?)?;
    }
    Some(total)
}

impl FromStr for PipelineLayout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        let bare = text.replace(',', "");
        let count = |letter| occurrences(&bare, letter).filter(|_| !bare.is_empty());
        Ok(Self {
            text: text.into(),
            stages: count('|').and_then(|edges| edges.checked_add(1)).ok_or(LayoutError)?,
            layers: count('t').ok_or(LayoutError)?,
        })
    }
}

impl fmt::Display for PipelineLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repetitions_are_counted_without_being_written_out() {
        let counts =
            |text: &str| text.parse().ok().map(|it: PipelineLayout| (it.stages, it.layers));
        assert_eq!(counts("Et*3|(tt|)*29,m|L"), Some((32, 61)));
        assert_eq!(counts("E(t*2|)*4000000000L"), Some((4_000_000_001, 8_000_000_000)));
        for broken in
            ["", "Ex|L", "E(tt|L", "E(tt|)L", "Et*|L", "((t)*2)*2", "(t*9)*9999999999999999999"]
        {
            assert_eq!(counts(broken), None, "{broken}");
        }
    }
}
