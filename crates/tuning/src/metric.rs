//! The number that `--metric` reads from a program's output.

use std::str::FromStr;
use std::sync::LazyLock;

use regex_lite::Regex;

/// Fortran writes its exponents with D.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?").expect("the pattern is valid")
});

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
        let found = lines.filter_map(|line| self.in_line(line.trim_end()).map(str::to_owned));
        let text = found.last().ok_or(MetricError::NoMatch)?;
        let value = text.trim().replace(['d', 'D'], "e").parse().ok();
        value.filter(|it: &f64| it.is_normal() && *it > 0.0).ok_or(MetricError::NoNumber(text))
    }

    /// The first group. Without one, the last number that starts in the match, else the next.
    fn in_line<'a>(&self, line: &'a str) -> Option<&'a str> {
        let groups = self.0.captures_iter(line).last()?;
        if let Some(group) = groups.iter().skip(1).flatten().next() {
            return Some(group.as_str());
        }
        let whole = groups.get(0)?;
        let numbers = || NUMBER.find_iter(line).filter(|number| number.end() > whole.start());
        let inside = numbers().take_while(|number| number.start() < whole.end()).last();
        Some(inside.or_else(|| numbers().next()).unwrap_or(whole).as_str())
    }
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
    fn what_is_no_speed_is_no_metric() {
        assert_eq!(read(r"t=(\S+)", "done"), Err(MetricError::NoMatch));
        for text in ["nan", "inf", "0.000", "-1", "1,5", "1e999"] {
            let output = format!("t=5\nt={text}");
            assert_eq!(read(r"t=(\S+)", &output), Err(MetricError::NoNumber(text.into())));
        }
    }
}
