//! grep and sed.

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use regex_lite::{Regex, RegexBuilder};

use super::options::Options;
use super::output::{BANNER, CPU_DETAILS, GAP};

const MAX_PATTERN_BYTES: usize = 1 << 13;
/// Each substitution may multiply a line's length.
const MAX_LINE_BYTES: usize = 1024;
const MAX_LINES: usize = 1 << 14;
/// No compute node has one of these in its name.
const SERVICE_NODES: [&str; 2] = ["batch", "login"];

/// The names in `text` that stand for hosts whose own names are not known.
pub fn stand_ins(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split(|c: char| c.is_whitespace() || ",:=".contains(c));
    names.filter(|name| Host::stands_in(name))
}

fn compile(pattern: &str, options: &Options) -> Option<Regex> {
    let is_extended = options.has('E') || options.has('r');
    let (mut extended, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        // In a basic expression, these mean something only after a backslash.
        let is_swapped = |c: char| !is_extended && "(){}|+?".contains(c);
        match character {
            _ if options.has('F') => extended += &regex_lite::escape(&character.to_string()),
            '\\' => {
                let next = characters.next()?;
                extended.extend((!is_swapped(next)).then_some('\\').into_iter().chain([next]));
            }
            _ => extended
                .extend(is_swapped(character).then_some('\\').into_iter().chain([character])),
        }
    }
    let whole = match () {
        () if options.has('x') => format!("^(?:{extended})$"),
        () if options.has('w') => format!(r"\b(?:{extended})\b"),
        () => extended,
    };
    let mut builder = RegexBuilder::new(&whole);
    builder.case_insensitive(options.has('i')).size_limit(MAX_PATTERN_BYTES).build().ok()
}

pub fn grep(patterns: &[&str], options: &Options, lines: &[&str]) -> Option<Vec<String>> {
    let [pattern] = *patterns else { return None };
    let (regex, inverts) =
        (compile(pattern, options).filter(|_| !pattern.contains('\n'))?, options.has('v'));
    let is_host = stand_ins(pattern).next() == Some(pattern);
    // A model's name may have `Processor` in it.
    let picks_cpus = pattern.starts_with("^processor") && !pattern.contains('|')
        || pattern == "processor" && !options.has('i');
    let is_for_service_nodes = pattern
        .split('|')
        .all(|it| SERVICE_NODES.contains(&it.trim_matches(['^', '\\', '(', ')'])));
    let mut kept = Vec::new();
    for &line in lines {
        (line.len() <= MAX_LINE_BYTES).then_some(())?;
        let is_match = match regex.find(line) {
            // What picks a table's rows leaves its banners out.
            _ if line == BANNER => (!inverts).then_some(false)?,
            _ if line == CPU_DETAILS => picks_cpus.then_some(false)?,
            _ if is_host => stand_ins(line).contains(&pattern),
            _ if !is_for_service_nodes && stand_ins(line).next().is_some() => return None,
            Some(found) => (!found.as_str().contains(GAP)).then_some(true)?,
            None => (!line.contains(GAP)).then_some(false)?,
        };
        match is_match != inverts {
            true if options.has('o') => {
                kept.extend(regex.find_iter(line).map(|it| it.as_str().to_owned()))
            }
            true => kept.push(line.to_owned()),
            false => {}
        }
    }
    Some(if options.has('c') { vec![kept.len().to_string()] } else { kept })
}

enum Action {
    Print,
    Delete,
    Quit,
    /// With whether it replaces every match.
    Replace(Regex, String, bool),
}

/// `p`, `d`, `q` and `s`, on lines that are picked by their numbers.
pub fn sed(scripts: &[&str], options: &Options, lines: &[&str]) -> Option<Vec<String>> {
    let parse = |command: &str| {
        let command = command.trim();
        let (address, action) = command.split_at(command.find(char::is_alphabetic)?);
        let (first, last) = address.split_once(',').unwrap_or((address, address));
        let line = |text: &str, open| match text.trim() {
            "" => Some(open),
            "$" => Some(lines.len()),
            number => number.parse().ok(),
        };
        let (first, last) = (line(first, 1)?, line(last, usize::MAX)?);
        Some((first..=last.max(first), action_of(action, options)?))
    };
    let commands = scripts.iter().flat_map(|script| script.split(';')).map(parse);
    let commands: Vec<_> = commands.collect::<Option<_>>()?;
    let mut output = Vec::new();
    'lines: for (number, &line) in (1..).zip(lines) {
        let (mut line, mut is_last) = (line.to_owned(), false);
        for (_, action) in commands.iter().filter(|(picked, _)| picked.contains(&number)) {
            (line.len() <= MAX_LINE_BYTES && output.len() <= MAX_LINES).then_some(())?;
            match action {
                Action::Print => output.push(line.clone()),
                Action::Delete => continue 'lines,
                Action::Quit => {
                    is_last = true;
                    break;
                }
                Action::Replace(old, new, all) => {
                    let edited = old.replacen(&line, usize::from(!all), new).into_owned();
                    stand_ins(&line)
                        .eq(stand_ins(&edited).take(stand_ins(&line).count()))
                        .then_some(())?;
                    line = Some(edited).filter(|line| line.len() <= MAX_LINE_BYTES)?;
                }
            }
        }
        output.extend((!options.has('n')).then_some(line));
        if is_last {
            break;
        }
    }
    Some(output)
}

fn action_of(text: &str, options: &Options) -> Option<Action> {
    let Some(rest) = text.strip_prefix('s') else {
        return match text {
            "p" => Some(Action::Print),
            "d" => Some(Action::Delete),
            "q" => Some(Action::Quit),
            _ => None,
        };
    };
    let (_, old, new, flags) = rest.split(rest.chars().next()?).collect_tuple()?;
    let (mut replacement, mut characters) = (String::new(), new.chars());
    while let Some(character) = characters.next() {
        match character {
            '&' => replacement += "${0}",
            '$' => replacement += "$$",
            '\\' => match characters.next()? {
                group @ '1'..='9' => replacement += &format!("${{{group}}}"),
                'n' => replacement.push('\n'),
                other => {
                    replacement.push(Some(other).filter(|c| c.is_ascii_punctuation() && *c != '$')?)
                }
            },
            _ => replacement.push(character),
        }
    }
    (["", "g"].contains(&flags) && new.len() <= MAX_LINE_BYTES).then_some(())?;
    Some(Action::Replace(compile(old, options)?, replacement, flags == "g"))
}
