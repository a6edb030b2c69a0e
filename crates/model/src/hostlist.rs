//! Host names, and Slurm's lists of them such as `nid[001-004,009]`.

use std::fmt;
use std::str::FromStr;

use ecow::{EcoString, eco_format};
use itertools::Itertools;

/// Six times the nodes of the largest cluster.
const MAX_HOSTS: usize = 1 << 20;
/// Slurm's own limit.
const MAX_IN_RANGE: u64 = 1 << 16;
/// The limit of DNS.
const MAX_NAME: usize = 253;

const STAND_IN: &str = "some-node-";

/// A name that is safe as a word in a rankfile, a hostfile and ssh's arguments.
///
/// A job may have a million. Most are short enough to take no allocation, and copies share the rest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host(EcoString);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    #[error("`{}` is not a host name: use up to {MAX_NAME} letters, digits, `.`, `_` and `-`, and no `-` first", .0.escape_debug())]
    Name(String),
    #[error("`{0}` has a `[` that is never closed")]
    Unclosed(String),
    #[error("`{0}` is not a rising range of at most {MAX_IN_RANGE} numbers, such as 01-16")]
    Range(String),
    #[error("there are more than the limit of {MAX_HOSTS} host names")]
    TooMany,
}

impl Host {
    /// Whether this is the host that calls itself `own_name`.
    pub fn is_local(&self, own_name: &str) -> bool {
        let own = own_name.parse::<Self>();
        ["localhost", "127.0.0.1"].contains(&self.short())
            || own.is_ok_and(|own| own.short().eq_ignore_ascii_case(self.short()))
    }

    /// A name for a node that a scheduler has yet to choose.
    pub fn stand_in(node: usize) -> Self {
        Self(eco_format!("{STAND_IN}{node}"))
    }

    pub fn is_stand_in(&self) -> bool {
        Self::stands_in(&self.0)
    }

    pub fn stands_in(name: &str) -> bool {
        name.starts_with(STAND_IN)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name without its domain.
    pub fn short(&self) -> &str {
        match self.0.split_once('.') {
            Some((name, _)) if self.0.parse::<std::net::Ipv4Addr>().is_err() => name,
            _ => &self.0,
        }
    }
}

impl FromStr for Host {
    type Err = HostError;

    fn from_str(name: &str) -> Result<Self, HostError> {
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if plain && (1..=MAX_NAME).contains(&name.len()) && !name.starts_with('-') {
            Ok(Self(name.into()))
        } else {
            Err(HostError::Name(name.chars().take(MAX_NAME).collect()))
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The items of a list: split at commas and white space, except inside brackets.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let is_separator = move |c: char| {
        in_brackets = c == '[' || in_brackets && c != ']';
        !in_brackets && (c == ',' || c.is_whitespace())
    };
    list.split(is_separator).filter(|item| !item.is_empty())
}

/// Expands a list as Slurm does, keeping order and duplicates.
pub fn expand(list: &str) -> Result<Vec<Host>, HostError> {
    expand_after(0, list)
}

/// The same, where `earlier` names from the same source count towards the limit.
pub fn expand_after(earlier: usize, list: &str) -> Result<Vec<Host>, HostError> {
    names_after(earlier, list)?.collect()
}

/// The same, a name at a time.
pub fn names_after(
    earlier: usize,
    list: &str,
) -> Result<impl Iterator<Item = Result<Host, HostError>>, HostError> {
    let patterns: Vec<Pattern> = items(list).map(Pattern::parse).try_collect()?;
    let total = patterns.iter().fold(earlier, |sum, pattern| sum.saturating_add(pattern.len()));
    if total > MAX_HOSTS {
        return Err(HostError::TooMany);
    }
    Ok(patterns.into_iter().flat_map(Pattern::names).map(|name| name.parse()))
}

/// One item: text before each bracket, and text after the last.
struct Pattern<'a> {
    brackets: Vec<(&'a str, Vec<Numbers>)>,
    suffix: &'a str,
}

struct Numbers {
    /// How many numbers come before these in their bracket.
    start: usize,
    low: u64,
    count: usize,
    width: usize,
}

impl<'a> Pattern<'a> {
    fn parse(item: &'a str) -> Result<Self, HostError> {
        let mut brackets = Vec::new();
        let mut suffix = item;
        while let Some((before, rest)) = suffix.split_once('[') {
            let (inside, after) =
                rest.split_once(']').ok_or_else(|| HostError::Unclosed(item.to_owned()))?;
            let mut ranges = Vec::new();
            for range in inside.split(',') {
                ranges.push(Numbers::parse(range, ranges.last().map_or(0, Numbers::end))?);
            }
            brackets.push((before, ranges));
            suffix = after;
        }
        Ok(Self { brackets, suffix })
    }

    /// How many numbers each bracket has.
    fn sizes(&self) -> impl Iterator<Item = usize> {
        self.brackets.iter().map(|(_, ranges)| ranges.last().map_or(0, Numbers::end))
    }

    fn len(&self) -> usize {
        self.sizes().fold(1, usize::saturating_mul)
    }

    /// Slurm varies the last bracket fastest, then the first, then those between in order.
    fn names(self) -> impl Iterator<Item = String> {
        let sizes = self.sizes().collect_vec();
        (0..self.len()).map(move |position| {
            let last = sizes.last().copied().unwrap_or(1);
            let (mut name, mut slower) = (String::new(), position / last);
            for (bracket, ((before, ranges), size)) in self.brackets.iter().zip(&sizes).enumerate()
            {
                let index = if bracket + 1 == sizes.len() { position } else { slower } % size;
                slower /= size;
                name += before;
                name +=
                    &ranges[ranges.partition_point(|range| range.end() <= index)].written(index);
            }
            name + self.suffix
        })
    }
}

impl Numbers {
    fn parse(range: &str, start: usize) -> Result<Self, HostError> {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        // The width comes from the low bound as written, even a space in it.
        let width = low.len();
        match (low.trim().parse::<u64>(), high.trim().parse::<u64>()) {
            (Ok(low), Ok(high))
                if low <= high && high - low < MAX_IN_RANGE && width <= MAX_NAME =>
            {
                Ok(Self { start, low, count: (high - low) as usize + 1, width })
            }
            _ => Err(HostError::Range(range.to_owned())),
        }
    }

    fn end(&self) -> usize {
        self.start + self.count
    }

    /// `index` counts over the whole bracket.
    fn written(&self, index: usize) -> String {
        format!("{:01$}", self.low + (index - self.start) as u64, self.width)
    }
}

/// The shortest list, in the same order, that brackets each name's last number.
pub fn compress(hosts: &[Host]) -> String {
    let parts = hosts.iter().map(|host| {
        let prefix = host.0.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &host.0[prefix.len()..];
        if digits.parse::<u32>().is_ok() { (prefix, digits) } else { (host.as_str(), "") }
    });
    let families = parts
        .enumerate()
        .chunk_by(|&(position, (prefix, digits))| (prefix, digits.is_empty().then_some(position)));
    let items = families.into_iter().map(|((prefix, _), family)| {
        match family.map(|(_, (_, digits))| digits).collect_vec().as_slice() {
            [only] => format!("{prefix}{only}"),
            numbers => format!("{prefix}[{}]", ranges(numbers)),
        }
    });
    items.collect_vec().join(",")
}

fn ranges(numbers: &[&str]) -> String {
    let follows = |low: &str, high: &str, next: &str| {
        high.parse::<u64>().is_ok_and(|high| format!("{:01$}", high + 1, low.len()) == next)
    };
    let runs = numbers.iter().map(|&number| (number, number, 1)).coalesce(|run, next| {
        let joins = follows(run.0, run.1, next.0) && run.2 < MAX_IN_RANGE;
        if joins { Ok((run.0, next.1, run.2 + 1)) } else { Err((run, next)) }
    });
    runs.map(
        |(low, high, length)| if length == 1 { low.to_owned() } else { format!("{low}-{high}") },
    )
    .join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(list: &str) -> String {
        expand(list).unwrap().iter().join(" ")
    }

    #[test]
    fn the_width_comes_from_the_low_bound_and_duplicates_stay() {
        assert_eq!(expanded("n[098-100],m[1-003] m1"), "n098 n099 n100 m1 m2 m3 m1");
    }

    #[test]
    fn of_three_brackets_the_middle_one_varies_slowest() {
        assert_eq!(
            expanded("a[1-2]b[3-4]c[5-6]"),
            "a1b3c5 a1b3c6 a2b3c5 a2b3c6 a1b4c5 a1b4c6 a2b4c5 a2b4c6"
        );
    }

    #[test]
    fn compressing_keeps_every_name_and_the_order() {
        let list = "n[08-10,3,03],login,login,r2n[9-10]";
        assert_eq!(compress(&expand(list).unwrap()), list);
    }

    #[test]
    fn text_that_a_launcher_would_interpret_is_no_host_name() {
        for list in ["a;b", "$(id)", "-oProxyCommand=x", "n1]"] {
            assert_eq!(expand(list), Err(HostError::Name(list.to_owned())));
        }
    }

    #[test]
    fn a_huge_list_is_refused_before_it_is_expanded() {
        assert_eq!(expand("a[0-65535]b[0-65535]c[0-65535]"), Err(HostError::TooMany));
    }

    #[test]
    fn recorded_lists_expand_and_compress_as_in_slurm() {
        // Slurm 22.05 takes no text after the last bracket, where rankplan follows later releases.
        let differs = ["n[98-100]x", "n[1-2]-ib", "n[1-2].example.org"];
        let [old, new] = ["hostlist-22.05.json", "hostlist-24.11.json"]
            .map(|name| rankplan_testing::recorded(name)["cases"].as_array().unwrap().clone());
        let old = old.iter().filter(|case| !differs.iter().any(|&list| case["input"] == list));
        for case in new.iter().chain(old) {
            let ours = expand(case["input"].as_str().unwrap());
            if case["op"] == "compress" {
                assert_eq!(compress(&ours.unwrap()), case["hostlist"], "{case}");
            } else if let Some(names) = case["hosts"].as_array() {
                let theirs = names.iter().map(|name| name.as_str().unwrap().parse::<Host>());
                let theirs = theirs.try_collect().ok().filter(|hosts: &Vec<_>| !hosts.is_empty());
                assert_eq!(ours.ok(), theirs, "{case}");
            } else {
                assert_eq!(ours.unwrap().len(), case["count"], "{case}");
            }
        }
    }
}
