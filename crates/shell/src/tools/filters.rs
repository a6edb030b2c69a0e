//! Tools that turn lines into other lines.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::source::Text;

use super::awk;
use super::options::Options;
use super::output::{BANNER, GAP, as_output};
use super::patterns::{self, stand_ins};
use crate::interpreter::Shell;
use crate::limit::BYTES_PER_STEP;
use crate::printf::unescape;

pub const NAMES: [&str; 12] =
    ["awk", "cut", "grep", "head", "paste", "sed", "sort", "tail", "tr", "uniq", "wc", "xargs"];

impl Shell<'_> {
    pub(super) fn filter(&mut self, name: &str, words: &[&str]) -> Option<Text> {
        let (valued, flags) = match name {
            "awk" => ("Fv", ""),
            "cut" => ("df", ""),
            "grep" => ("e", "cvoxwiEF"),
            "head" | "tail" => ("nl", ""),
            "paste" => ("d", "s"),
            "sed" => ("e", "nEr"),
            "sort" => ("", "unr"),
            "tr" => ("", "d"),
            "uniq" => ("", "c"),
            "wc" => ("", "lw"),
            _ => ("", ""),
        };
        let mut options = Options::read(words, valued, flags)?;
        let program = match name {
            "awk" | "grep" | "sed" => options.take_program()?,
            "tr" | "xargs" => std::mem::take(&mut options.operands),
            _ => Vec::new(),
        };
        let contents = self.contents(&options.operands);
        if let Err(cause) = contents.known() {
            return Some(Text::unknown_for(name, cause));
        }
        let (text, lines) = (contents.shown(), self.lines_of(&contents)?.collect_vec());
        // Each byte of a pattern may be tried on, or put in the place of, each byte of the input.
        let work = words.iter().map(|word| word.len()).sum::<usize>().saturating_mul(text.len());
        let is_affordable = program.is_empty() || self.spend(work / BYTES_PER_STEP);
        let only_counts = ["wc", "head", "tail"].contains(&name) && !options.has('w');
        let can_tell =
            name == "grep" || !text.contains(BANNER) && (only_counts || !text.contains(GAP));
        (is_affordable && can_tell && options.operands.len() < 2).then_some(())?;

        let output = match name {
            "awk" => as_output(&awk::run(program[0], &options, &lines)?),
            "cut" => as_output(&cut(&options, &lines)?),
            "grep" => as_output(&patterns::grep(&program, &options, &lines)?),
            "head" | "tail" => as_output(ends(name, &options, &lines)?),
            "paste" if options.has('s') => {
                let separator = Some(options.value('d').unwrap_or("\t")).filter(|it| it.len() == 1);
                as_output(&[lines.join(separator?)])
            }
            "sed" => as_output(&patterns::sed(&program, &options, &lines)?),
            "sort" => as_output(&sorted(&options, lines)),
            "tr" => translated(text, &program, options.has('d'))?.into(),
            "uniq" => {
                let counted = |(times, line)| format!("{times:7} {line}");
                let runs = lines.into_iter().dedup_with_count();
                as_output(
                    &runs
                        .map(|run| if options.has('c') { counted(run) } else { run.1.to_owned() })
                        .collect_vec(),
                )
            }
            "wc" => {
                let count = match options.given[..] {
                    [('l', _)] => text.matches('\n').count(),
                    [('w', _)] => text.split_whitespace().count(),
                    _ => return None,
                };
                as_output(&[[count.to_string().as_str()].iter().chain(&options.operands).join(" ")])
            }
            "xargs" if program.is_empty() => as_output(&[text.split_whitespace().join(" ")]),
            _ => return None,
        };
        // A name that is made from a host's unknown name is unknown too.
        let hosts: HashSet<_> = stand_ins(text).collect();
        let is_whole = stand_ins(output.shown()).all(|host| hosts.contains(host));
        is_whole.then_some(output)
    }
}

fn ends<'a>(name: &str, options: &Options, lines: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let count = options.value('n').or(options.value('l')).unwrap_or("10");
    let number = count.trim_start_matches(['+', '-']).parse::<usize>().ok()?;
    let (within, rest) = (number.min(lines.len()), lines.len().saturating_sub(number));
    Some(match name {
        "head" if count.starts_with('-') => &lines[..rest],
        "head" => &lines[..within],
        _ if count.starts_with('+') => &lines[number.saturating_sub(1).min(lines.len())..],
        _ => &lines[rest..],
    })
}

fn sorted<'a>(options: &Options, mut lines: Vec<&'a str>) -> Vec<&'a str> {
    let number = |line: &str| {
        let digits = line.trim_start().split(|c: char| !c.is_ascii_digit()).next();
        digits.filter(|_| options.has('n')).and_then(|digits| digits.parse::<u64>().ok())
    };
    lines.sort_by_key(|&line| (number(line), line));
    if options.has('u') {
        lines.dedup();
    }
    if options.has('r') {
        lines.reverse();
    }
    lines
}

fn cut(options: &Options, lines: &[&str]) -> Option<Vec<String>> {
    let separator = options.value('d').unwrap_or("\t").chars().exactly_one().ok()?;
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
        Some(bound(first, 1)?..=bound(last, usize::MAX)?)
    };
    let ranges: Vec<_> = options.value('f')?.splitn(16, ',').map(range).collect::<Option<_>>()?;
    let cut = |line: &&str| {
        let is_kept =
            |field| !line.contains(separator) || ranges.iter().any(|it| it.contains(&field));
        let fields = (1..).zip(line.split(separator)).filter(|&(field, _)| is_kept(field));
        fields.map(|(_, text)| text).join(&separator.to_string())
    };
    Some(lines.iter().map(cut).collect())
}

/// Without ranges and classes.
fn translated(text: &str, sets: &[&str], deletes: bool) -> Option<String> {
    let sets = sets.iter().map(|set| unescape(set).chars().collect_vec()).collect_vec();
    let is_plain = |set: &Vec<char>| set.len() == 1 || !set.iter().any(|&c| "-[\\".contains(c));
    match &sets[..] {
        _ if !sets.iter().all(is_plain) => None,
        [old] if deletes => Some(text.replace(&old[..], "")),
        [old, new] if !deletes => {
            let replace = |c| match old.iter().position(|&own| own == c) {
                Some(position) => new.get(position).or(new.last()).copied(),
                None => Some(c),
            };
            text.chars().map(replace).collect()
        }
        _ => None,
    }
}
