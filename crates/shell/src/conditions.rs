//! `test` and `[[ ... ]]`. Questions about files have no known answer.

use brush_parser::ast::{BinaryPredicate, ExtendedTestExpr};
use brush_parser::word::WordPiece;
use rankplan_model::source::Text;

use crate::interpreter::Shell;
use crate::limit::{BYTES_SCANNED_PER_STEP, Limit, MAX_DEPTH};

impl Shell<'_> {
    pub(crate) fn test(&mut self, words: &[Text]) -> Option<bool> {
        self.note_tested(words);
        let negations = words
            .iter()
            .take_while(|word| word.shown() == "!")
            .count()
            .min(words.len().saturating_sub(1));
        let asked_about = match &words[negations..] {
            [value] => Some(value),
            [operator, value] if *operator == "-z" || *operator == "-n" => Some(value),
            // As in `[ "x$N" = x ]`.
            [value, _, empty] if *empty == value.known_start() => Some(value),
            _ => None,
        };
        self.defaults.tested =
            asked_about.and_then(|value| Some(value.known().err()?.variable()?.to_owned()));
        let truth = match &words[negations..] {
            [] => false,
            [text] => !text.known().ok()?.is_empty(),
            [operator, text] if operator.shown() == "-z" => text.known().ok()?.is_empty(),
            [operator, text] if operator.shown() == "-n" => !text.known().ok()?.is_empty(),
            [left, operator, right] => {
                compare(left.known().ok()?, operator.shown(), right.known().ok()?)?
            }
            _ => return None,
        };
        Some(truth != (negations % 2 == 1))
    }

    pub(crate) fn extended_test(&mut self, test: &ExtendedTestExpr) -> Option<bool> {
        match test {
            ExtendedTestExpr::And(a, b) | ExtendedTestExpr::Or(a, b) => {
                let decisive = matches!(test, ExtendedTestExpr::Or(..));
                let sides = [self.extended_test(a), self.extended_test(b)];
                if sides.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    sides[0].and(sides[1])
                }
            }
            ExtendedTestExpr::Not(inner) => self.extended_test(inner).map(|truth| !truth),
            ExtendedTestExpr::Parenthesized(inner) => self.extended_test(inner),
            ExtendedTestExpr::UnaryTest(predicate, word) => {
                let words = [predicate.to_string().into(), self.expand_whole_word(word)];
                self.test(&words)
            }
            ExtendedTestExpr::BinaryTest(predicate, left, right) => {
                let left = self.expand_whole_word(left);
                match predicate {
                    BinaryPredicate::StringExactlyMatchesPattern => {
                        self.matches(&left, &right.value)
                    }
                    BinaryPredicate::StringDoesNotExactlyMatchPattern => {
                        self.matches(&left, &right.value).map(|truth| !truth)
                    }
                    other => compare(
                        left.known().ok()?,
                        &other.to_string(),
                        self.expand_whole_word(right).known().ok()?,
                    ),
                }
            }
        }
    }

    /// Whether `value` matches a pattern as written, in which quoted text is literal.
    pub(crate) fn matches(&mut self, value: &Text, pattern: &str) -> Option<bool> {
        let pieces = self.parse_word(pattern)?;
        let has_wildcards = pieces.iter().any(
            |part| matches!(&part.piece, WordPiece::Text(text) if text.contains(['*', '?', '['])),
        );
        match self.expand_whole(&pattern.into()).known().ok()? {
            "*" if has_wildcards => Some(true),
            pattern if has_wildcards => {
                self.spend_on_matching(pattern, value.shown().len()).then_some(())?;
                Some(glob::Pattern::new(pattern).ok()?.matches(value.known().ok()?))
            }
            literal => Some(value.known().ok()? == literal),
        }
    }

    /// Says whether to go on and try `pattern` on so many bytes. Matching recurses at each `*`.
    pub(crate) fn spend_on_matching(&mut self, pattern: &str, bytes: usize) -> bool {
        if pattern.matches('*').count() > MAX_DEPTH {
            self.give_up(Limit::Depth);
        }
        self.spend(pattern.len().saturating_mul(bytes) / BYTES_SCANNED_PER_STEP)
    }
}

fn compare(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = || Some(left.trim().parse::<i64>().ok()?.cmp(&right.trim().parse().ok()?));
    Some(match operator {
        "=" | "==" => left == right,
        "!=" => left != right,
        "-eq" => order()?.is_eq(),
        "-ne" => order()?.is_ne(),
        "-lt" => order()?.is_lt(),
        "-le" => order()?.is_le(),
        "-gt" => order()?.is_gt(),
        "-ge" => order()?.is_ge(),
        _ => return None,
    })
}
