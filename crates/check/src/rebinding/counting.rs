//! One text for all turns of a loop, in which the loop's variable gives each turn its own numbers.

use itertools::Itertools;
use rankplan_model::source::Text;
use rankplan_shell::State;

use super::spelling::is_name;

/// A text with more is no longer one that a person can read.
const MAX_EXPRESSIONS: usize = 8;

/// Shell arithmetic for the position of a turn among those that run together, from 0.
pub struct Counter(String);

impl Counter {
    /// Nothing unless a variable goes up in equal steps. With `wraps`, later turns start over.
    pub fn of(turns: &[&State], wraps: bool) -> Option<Self> {
        let mut names = turns
            .first()?
            .variables
            .keys()
            .filter(|name| is_name(name))
            .sorted_by_key(|it| it.len());
        names.find_map(|name| {
            let texts = turns.iter().map(|state| state.get(name)?.known().ok());
            let texts: Vec<&str> = texts.collect::<Option<_>>()?;
            let (first, step) = progression(&texts).filter(|&(_, step)| step > 0)?;
            // The shell would take `08` for an octal number.
            let is_padded = texts.iter().any(|text| text.len() > 1 && text.starts_with('0'));
            let variable = if is_padded { format!("10#${name}") } else { name.clone() };
            let first = if wraps { first % (step * turns.len() as i64) } else { first };
            let position = if first == 0 { variable } else { format!("({variable}-{first})") };
            let position = if step == 1 { position } else { format!("{position}/{step}") };
            Some(Self(if wraps { format!("{position}%{}", turns.len()) } else { position }))
        })
    }

    /// The text that is `texts[n]` at turn `n`. Nothing unless they differ only in numbers that go up
    /// in equal steps.
    pub fn unite(&self, texts: &[String]) -> Option<Text> {
        let tokens = texts.iter().map(|text| tokens(text)).collect_vec();
        let length = tokens.iter().map(Vec::len).all_equal_value().ok()?;
        let columns = (0..length)
            .map(|at| tokens.iter().map(|it| it[at].as_str()).collect_vec())
            .collect_vec();
        let (mut united, mut expressions, mut rest) = (Text::default(), 0, &columns[..]);
        while let Some(column) = rest.first() {
            if column.iter().all_equal() {
                united.push(&column[0].into());
                rest = &rest[1..];
                continue;
            }
            let (first, step) = progression(column)?;
            let is_next = |&(more, pair): &(i64, &[Vec<&str>])| {
                pair[0].iter().all(|&it| it == ",")
                    && progression(&pair[1]) == Some((first + more, step))
            };
            let more = (1..).zip(rest[1..].chunks_exact(2)).take_while(is_next).count();
            let (expression, length) = match more >= MAX_EXPRESSIONS {
                true => {
                    let [low, high] =
                        [first, first + more as i64].map(|it| self.expression(it, step));
                    (format!("$(seq -s, {low} {high})"), 1 + 2 * more)
                }
                false => (self.expression(first, step), 1),
            };
            united
                .push(&Text::proposed(&expression, rest[..length].iter().map(|it| it[0]).join("")));
            (expressions, rest) = (expressions + 1, &rest[length..]);
        }
        (expressions <= MAX_EXPRESSIONS).then_some(united)
    }

    fn expression(&self, first: i64, step: i64) -> String {
        let factor = if step == 1 { String::new() } else { format!("*{step}") };
        let offset = if first == 0 { String::new() } else { format!("+{first}") };
        let gap = if self.0.starts_with('(') { " " } else { "" };
        format!("$(({gap}{}{factor}{offset}{gap}))", self.0)
    }
}

/// The first number and the step.
fn progression(texts: &[&str]) -> Option<(i64, i64)> {
    let numbers = texts.iter().map(|text| text.parse::<u32>().ok().map(i64::from));
    let numbers: Vec<i64> = numbers.collect::<Option<_>>()?;
    let step = numbers.iter().tuple_windows().map(|(a, b)| b - a).all_equal_value().ok()?;
    Some((numbers[0], step))
}

/// Runs of digits, and of all else.
fn tokens(text: &str) -> Vec<String> {
    text.chars().chunk_by(char::is_ascii_digit).into_iter().map(|(_, run)| run.collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expressions in the text for all turns, where `i` has these `values`.
    fn expressions(values: [&str; 3], wraps: bool, texts: [&str; 3]) -> Option<String> {
        let states = values.map(|value| {
            let mut state = State::default();
            state.set("i", value.into());
            state
        });
        let united = Counter::of(&states.each_ref(), wraps)?.unite(&texts.map(String::from))?;
        Some(
            united.stretches().map(|it| it.expansion.map_or(it.text, |span| span.text())).collect(),
        )
    }

    #[test]
    fn numbers_that_go_up_in_steps_become_arithmetic() {
        for (values, wraps, texts, united) in [
            (["0", "1", "2"], false, ["0-3", "4-7", "8-11"], "$((i*4))-$((i*4+3))"),
            (["5", "7", "9"], false, ["l3:1", "l3:2", "l3:3"], "l3:$(( (i-5)/2+1 ))"),
            (["4", "5", "6"], true, ["0", "2", "4"], "$(( (i-1)%3*2 ))"),
            (
                ["00", "01", "02"],
                false,
                ["0,1,2,3,4,5,6,7,8", "9,10,11,12,13,14,15,16,17", "18,19,20,21,22,23,24,25,26"],
                "$(seq -s, $((10#$i*9)) $((10#$i*9+8)))",
            ),
        ] {
            assert_eq!(expressions(values, wraps, texts).as_deref(), Some(united));
        }
    }

    #[test]
    fn names_and_uneven_steps_do_not() {
        assert_eq!(expressions(["a", "b", "c"], false, ["0", "1", "2"]), None);
        assert_eq!(expressions(["1", "2", "4"], false, ["0", "1", "2"]), None);
        assert_eq!(expressions(["1", "2", "3"], false, ["0", "1", "3"]), None);
    }
}
