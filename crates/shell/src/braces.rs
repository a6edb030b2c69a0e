//! The words that `n{1..3}` or `{a,b}` stands for.

use brush_parser::word::{BraceExpressionMember, BraceExpressionOrText};
use rankplan_model::source::Text;

use crate::interpreter::Shell;
use crate::limit::BYTES_PER_STEP;

impl Shell<'_> {
    /// Nothing once the script is given up, as it is for too many words.
    pub(crate) fn braces(&mut self, written: &Text) -> Option<Vec<Text>> {
        let word = written.shown();
        let can_expand = word.contains('{') && (word.contains(',') || word.contains(".."));
        match can_expand.then(|| self.parse_braces(word)).flatten() {
            Some(parts) => {
                let (words, span) = (self.alternatives(word, &parts)?, written.place().span);
                Some(
                    words.into_iter().map(|word| Text::from(word).through(span.as_ref())).collect(),
                )
            }
            None => Some(vec![written.clone()]),
        }
    }

    fn alternatives(&mut self, word: &str, parts: &[BraceExpressionOrText]) -> Option<Vec<String>> {
        parts.iter().try_fold(vec![String::new()], |heads, part| {
            let tails = match part {
                BraceExpressionOrText::Text(text) => vec![text.clone()],
                BraceExpressionOrText::Expr(members) => {
                    let each = members.iter().map(|member| self.member(word, member));
                    each.collect::<Option<Vec<_>>>()?.concat()
                }
            };
            let steps_each = 1 + word.len() / BYTES_PER_STEP;
            let joined =
                heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}")));
            self.spend((heads.len() * tails.len()).saturating_mul(steps_each))
                .then(|| joined.collect())
        })
    }

    fn member(&mut self, word: &str, member: &BraceExpressionMember) -> Option<Vec<String>> {
        match *member {
            BraceExpressionMember::NumberSequence { start, end, increment } => {
                let width = padded_width(word, start, end);
                let numbers = self.sequence(start, end, increment, width)?;
                Some(numbers.map(|number| format!("{number:0width$}")).collect())
            }
            BraceExpressionMember::CharSequence { start, end, increment } => {
                let [start, end] = [start, end].map(|letter| u32::from(letter).into());
                let letters = self.sequence(start, end, increment, 1)?;
                Some(letters.map(|letter| char::from(letter as u8).to_string()).collect())
            }
            BraceExpressionMember::Child(ref parts) => self.alternatives(word, parts),
        }
    }

    /// From `start` up or down to `end`, if there is room for that many words of `width` bytes.
    pub(crate) fn sequence(
        &mut self,
        start: i64,
        end: i64,
        increment: i64,
        width: usize,
    ) -> Option<impl Iterator<Item = i64> + use<>> {
        let stride = increment.unsigned_abs().max(1);
        let last = start.abs_diff(end) / stride;
        let number = move |position: u64| match start <= end {
            true => start.wrapping_add_unsigned(position * stride),
            false => start.wrapping_sub_unsigned(position * stride),
        };
        let steps =
            usize::try_from(last).unwrap_or(usize::MAX).saturating_mul(2 + width / BYTES_PER_STEP);
        self.spend(steps).then(|| (0..=last).map(number))
    }
}

/// 3 for the `{008..010}` in `word`, whose zeros the parser drops.
fn padded_width(word: &str, start: i64, end: i64) -> usize {
    let bounds = word.split(['{', '}']).filter_map(|inside| {
        let mut parts = inside.split("..");
        Some([parts.next()?, parts.next()?])
    });
    let is_padded =
        |bound: &&str| bound.len() > 1 && bound.trim_start_matches('-').starts_with('0');
    bounds
        .filter(|bounds| bounds.map(|bound| bound.parse().ok()) == [Some(start), Some(end)])
        .find(|bounds| bounds.iter().any(is_padded))
        .map_or(0, |[start, end]| start.len().max(end.len()).min(u16::MAX.into()))
}
