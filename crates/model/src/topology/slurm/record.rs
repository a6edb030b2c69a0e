//! The `Key=Value` records of scontrol and of slurm.conf.

use std::str::FromStr;

use itertools::Itertools;

/// Its first field names it.
#[derive(Clone, Debug, Default)]
pub struct Record<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Record<'a> {
    /// Those that start with `key=`. Each runs to the next, or to an empty line.
    pub fn all(text: &'a str, key: &str) -> Vec<Self> {
        let (mut records, mut is_open) = (Vec::<Self>::new(), false);
        for line in text.lines() {
            // The kernel's version, which scontrol shows, has a `#` that starts no comment.
            let before_comment = line.split('#').next().filter(|before| !before.contains(" OS="));
            let words = before_comment.unwrap_or(line).split_whitespace();
            let fields = words.filter_map(|word| word.split_once('='));
            let mut fields = fields.map(|(key, value)| (key, value.trim_matches('"'))).peekable();
            match fields.peek() {
                Some((first, _)) if first.eq_ignore_ascii_case(key) => {
                    records.push(Self(fields.collect()));
                    is_open = true;
                }
                _ if line.trim().is_empty() => is_open = false,
                _ => records
                    .last_mut()
                    .filter(|_| is_open)
                    .into_iter()
                    .for_each(|record| record.0.extend(&mut fields)),
            }
        }
        records
    }

    pub fn of(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self(fields.into_iter().collect())
    }

    pub fn name(&self) -> &'a str {
        self.0.first().map_or("", |&(_, name)| name)
    }

    /// With the fields of `defaults` that it lacks.
    pub fn over(&self, defaults: &Self) -> Self {
        // No real record has a tenth as many, and each DEFAULT line would copy all before it.
        const MOST: usize = 1000;
        let fields = self.0.iter().chain(&defaults.0).copied();
        Self(fields.unique_by(|&(key, _)| key).take(MOST).collect())
    }

    /// Nothing for Slurm's words for no value. The first counts, as free text such as a node's
    /// `Reason` comes last.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().find(|(own, _)| own.eq_ignore_ascii_case(key))?;
        let is_blank = ["", "(null)", "(null type)", "N/A", "NONE", "UNLIMITED"].contains(value);
        (!is_blank).then_some(value)
    }

    pub fn parsed<T: FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.parse().ok()
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.get(key).unwrap_or_default().split(',').filter(|item| !item.is_empty())
    }

    /// Whether the value, or an item of it, is `item` in any letter case.
    pub fn has(&self, key: &str, item: &str) -> bool {
        self.list(key).any(|own| own.eq_ignore_ascii_case(item))
    }
}
