//! The number that `--metric` reads from a program's output.

use std::str::FromStr;
use std::sync::LazyLock;

use regex_lite::Regex;

/// All that belongs to a number, so that no piece of `1,024.5`, `1m30s` or `FP64` passes for one.
/// It also matches a row of dots, whose last is no decimal point.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\.{2,}|(?:\B[-+])?(?:\b|\B\.)\d+(?:(?:[,:'_]|\.?[eEdD][-+]?|[.dhm])\d+)*")
});
static THOUSANDS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\d{1,3}(?:,\d{3})+(?:\.\d*)?$"));
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[a-zA-Z]"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Clone, Debug)]
pub struct Metric(Regex);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MetricError {
    #[error("no line of its output matches --metric")]
    NoMatch,
    #[error("--metric finds `{0}`, which is no number above 0")]
    NoNumber(String),
}

impl FromStr for Metric {
    type Err = regex_lite::Error;

    fn from_str(pattern: &str) -> Result<Self, regex_lite::Error> {
        Regex::new(pattern).map(Self)
    }
}

impl Metric {
    pub fn pattern(&self) -> &str {
        self.0.as_str()
    }

    /// From the last line that matches.
    pub fn read(&self, lines: impl Iterator<Item = String>) -> Result<f64, MetricError> {
        let found = lines.filter_map(|line| {
            // A progress bar starts its line again.
            let plain = COLOUR.replace_all(&line, "");
            plain.trim_end().rsplit('\r').find_map(|it| self.in_line(it)).map(str::to_owned)
        });
        let text = found.last().ok_or(MetricError::NoMatch)?;
        let value = number(text.trim()).filter(|it| it.is_normal() && *it > 0.0);
        value.ok_or(MetricError::NoNumber(text))
    }

    /// The first group. Without one, the last number that starts in the match, else the next.
    fn in_line<'a>(&self, line: &'a str) -> Option<&'a str> {
        let groups = self.0.captures_iter(line).last()?;
        if let Some(group) = groups.iter().skip(1).flatten().next() {
            return Some(group.as_str());
        }
        let whole = groups.get(0)?;
        let numbers = || {
            let all = NUMBER.find_iter(line).filter(|it| !it.as_str().ends_with('.'));
            all.filter(|number| number.end() > whole.start())
        };
        let inside = numbers().take_while(|number| number.start() < whole.end()).last();
        Some(inside.or_else(|| numbers().next()).unwrap_or(whole).as_str())
    }
}

/// `1:02:03.5` is in seconds, and Fortran writes its exponents with D.
fn number(text: &str) -> Option<f64> {
    let text = if THOUSANDS.is_match(text) { &text.replace(',', "") } else { text };
    text.split(':').try_fold(0.0, |sum, part| {
        Some(sum * 60.0 + part.replace(['d', 'D'], "e").parse::<f64>().ok()?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pattern: &str, output: &str) -> Result<f64, MetricError> {
        pattern.parse::<Metric>().unwrap().read(output.split('\n').map(str::to_owned))
    }

    #[test]
    fn the_last_line_that_matches_gives_the_number() {
        let output = "Loop time of 9 on 4 procs\r\nLoop time of 1.5e-1 on 4 procs \r\nTotal 7";
        for pattern in [r"time of (\S+)", r"time of \S+", "time of", r"of( \S+ )on 4 procs$"] {
            assert_eq!(read(pattern, output), Ok(0.15), "{pattern}");
        }
        assert_eq!(read(r"a=(\d)|b=(\d)", "a=1 b=2"), Ok(2.0));
        assert_eq!(read(r"wall (\S+)", "wall 1.25D+02"), Ok(125.0));
    }

    #[test]
    fn a_number_is_read_whole_or_not_at_all() {
        let cases = [
            ("tokens/s", "tokens/s: 12,345.5, loss 2", 12345.5),
            (r"tokens/s: \S+", "tokens/s: 1,012,345", 1012345.0),
            ("wall time", "Total wall time: 1:02:03", 3723.0),
            (r"elapsed (\S+)", "elapsed 1:00.5", 60.5),
            ("FP64 rate", "FP64 rate .5TF", 0.5),
            ("took", "took...7.25s.", 7.25),
            ("took", "took 2.E+01", 20.0),
            ("rate: ", "\x1b[1mrate:\x1b[0m \x1b[32m12.5\x1b[0m", 12.5),
            (r"^rate (\S+)", "rate 1\rrate 2\rdone", 2.0),
        ];
        for (pattern, output, value) in cases {
            assert_eq!(read(pattern, output), Ok(value), "{output}");
        }
        for text in ["1m2.5", "12,5", "1.234,5", "1'234"] {
            assert_eq!(read("t", &format!("t {text}s")), Err(MetricError::NoNumber(text.into())));
        }
    }

    #[test]
    fn what_is_no_speed_is_no_metric() {
        assert_eq!(read(r"t=(\S+)", "done"), Err(MetricError::NoMatch));
        for text in ["nan", "inf", "0.000", "-1", "1,5", "1e999"] {
            let output = format!("t=5\nt={text}");
            assert_eq!(read(r"t=(\S+)", &output), Err(MetricError::NoNumber(text.into())));
        }
    }
}
