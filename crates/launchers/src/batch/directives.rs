//! The options of a job: those in its script's directives, then those of the submitting command.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::source::{Source, Span, Text, Word};

use super::flaws::{Flaw, slip_of};
use super::settings::{Setting, Settings};
use crate::{late_directives, slurm};

/// How a scheduler's options are written. Their names have no dashes.
pub struct Dialect {
    /// What starts a directive.
    pub marks: &'static [&'static str],
    /// The options that take no value.
    pub flags: &'static [&'static str],
    pub valued: &'static [&'static str],
    /// Those of `valued` that take a name before their value.
    pub two_values: &'static [&'static str],
    pub long_names: LongNames,
    pub ends_at_first_command: bool,
}

/// How an option of several letters is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LongNames {
    OneDash,
    /// Any start of the name will do, if no other option has it.
    TwoDashes,
}

/// What directives and a command line come to.
#[derive(Default)]
pub struct Header {
    pub options: Settings,
    /// Each scheduler judges these in its own way.
    pub flaws: Vec<Flaw>,
}

/// The first word of an option.
struct Opening<'a> {
    /// As the scheduler's table has it, or else as written.
    name: &'a str,
    is_listed: bool,
    attached: Option<Text>,
}

impl Dialect {
    pub fn read(
        &self,
        script: &Rc<Source>,
        options: &[Word],
        findings: &mut Vec<Finding>,
    ) -> Header {
        let (mut header, mut late, mut first_command) = (Header::default(), Vec::new(), None);
        let mut is_in_quotes = false;
        for line in script.lines() {
            let Some(body) = self.body(&line) else {
                // What follows may be another job's script, in a here-document.
                if is_command(&line) && line.text().contains("<<") {
                    break;
                }
                if self.ends_at_first_command && is_command(&line) {
                    first_command.get_or_insert(line);
                }
                continue;
            };
            // Flux lets a value in triple quotes go on over several directives.
            let triples = ["\"\"\"", "'''"].map(|quotes| body.text().matches(quotes).count());
            let goes_on = is_in_quotes;
            is_in_quotes ^= triples.iter().any(|count| count % 2 == 1);
            match slurm::directive_words(&body) {
                _ if first_command.is_some() => late.push(line),
                _ if goes_on => {}
                Some(words) => self.add_directive(words, &mut header),
                None => findings
                    .push(Code::NotModelled.note("the directive has an open quote").at(line)),
            }
        }
        findings.extend(late.first().zip(first_command).map(|(line, command)| {
            let edits = late_directives::moved_up(&late, &command);
            Code::IgnoredDirective
                .warning("directives after the first command are only comments")
                .at(line.clone())
                .fix(Safety::Unsafe, "move them above the first command", edits)
        }));
        self.add_options(options, &mut header);
        header
    }

    /// How many of `words` are options and their values.
    pub fn option_count(&self, words: &[Word]) -> usize {
        self.add_options(words, &mut Header::default())
    }

    fn body(&self, line: &Span) -> Option<Span> {
        let text = line.text().trim_start_matches(['\u{feff}', ' ', '\t']);
        let body = self.marks.iter().find_map(|mark| text.strip_prefix(mark))?;
        Some(line.slice(line.text().len() - body.len()..line.text().len()))
    }

    fn add_directive(&self, words: Vec<Word>, header: &mut Header) {
        let words = close_up(words, &mut header.flaws);
        let rest = &words[self.add_options(&words, header)..];
        // A placeholder may stand for any options.
        if let Some(first) = rest.first().filter(|word| word.is_known()) {
            header.flaws.push(Flaw::StrayWord(first.clone()));
        }
    }

    /// Reads up to the first word that is no option, and gives its position.
    fn add_options(&self, words: &[Word], header: &mut Header) -> usize {
        let mut next = 0;
        while let Some(opening) = words.get(next).and_then(|word| self.opening(word)) {
            let Opening { name, is_listed, attached } = opening;
            let skipped = usize::from(self.two_values.contains(&name));
            // A value may start with a dash, as a priority of -10 does.
            let is_value =
                |word: &&Word| self.opening(word).is_none_or(|other| is_listed && !other.is_listed);
            let takes_word = attached.is_none() && !self.flags.contains(&name);
            let following = words.get(next + 1 + skipped).filter(|_| takes_word).filter(is_value);
            let end = next + 1 + following.map_or(0, |_| 1 + skipped);
            let value = attached.or(following.map(|word| word.value.clone())).unwrap_or_default();
            let place = words[next..end].into();
            if is_listed {
                header.options.0.push(Setting { name: name.into(), value, place });
            } else if !name.is_empty() && words[next].is_known() {
                header.flaws.push(self.unknown(&words[next], name));
            }
            next = end;
        }
        next
    }

    fn opening<'a>(&self, word: &'a Word) -> Option<Opening<'a>> {
        let start = word.known_start();
        let from = |rest: &str| Some(word.slice(start.len() - rest.len()..word.len()));
        if let Some(long) = start.strip_prefix("--") {
            let parts = long.split_once('=');
            let (name, attached) = parts.map_or((long, None), |(name, rest)| (name, from(rest)));
            let full = self.completed(name);
            return Some(Opening {
                name: full.unwrap_or(name),
                is_listed: full.is_some(),
                attached,
            });
        }
        let bare = start.strip_prefix('-')?;
        let (letter, rest) = bare.split_at_checked(1)?;
        let may_be_whole =
            word.is_known() && (rest.is_empty() || self.long_names == LongNames::OneDash);
        if may_be_whole && self.lists(bare) {
            return Some(Opening { name: bare, is_listed: true, attached: None });
        }
        // After a flag's letter come other options, and after any other its value.
        let goes_on = rest.get(..1).is_some_and(|next| self.lists(next));
        let is_listed = self.valued.contains(&letter) || self.flags.contains(&letter) && goes_on;
        Some(match is_listed && !(may_be_whole && self.meant(bare).is_some()) {
            true => Opening { name: letter, is_listed, attached: from(rest) },
            false => Opening { name: bare, is_listed: false, attached: None },
        })
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.flags.iter().chain(self.valued).copied()
    }

    fn lists(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// The option that `--start` is.
    fn completed(&self, start: &str) -> Option<&'static str> {
        let long = self.names().filter(|name| name.len() > 1 && name.starts_with(start));
        let full = long.clone().find(|&name| name == start).or(long.exactly_one().ok());
        full.filter(|_| self.long_names == LongNames::TwoDashes)
    }

    /// Short names are a slip away from too much that is meant, such as `-o` with a file's name.
    fn meant(&self, written: &str) -> Option<&'static str> {
        slip_of(written, self.names().filter(|name| name.len() > 4))
    }

    fn unknown(&self, word: &Word, name: &str) -> Flaw {
        let dashes = if self.long_names == LongNames::OneDash { "-" } else { "--" };
        let meant = self.names().find(|&own| own == name && own.len() > 1).or(self.meant(name));
        Flaw::UnknownOption { word: word.clone(), meant: meant.map(|it| format!("{dashes}{it}")) }
    }
}

/// Makes one word of `NAME = VALUE`, so that the job is checked as it was meant.
fn close_up(words: Vec<Word>, flaws: &mut Vec<Flaw>) -> Vec<Word> {
    let (mut closed, mut joined) = (Vec::<Word>::new(), Vec::new());
    for word in words {
        let is_parted = |last: &&mut Word| {
            word.known_start().starts_with('=') && !last.known_start().starts_with('-')
                || last.shown().ends_with('=') && !word.known_start().starts_with('-')
        };
        let Some(last) = closed.last_mut().filter(is_parted) else {
            closed.push(word);
            continue;
        };
        last.value.push(&word);
        last.written = last.written.take().zip(word.written).map(|(a, b)| a.join(&b));
        joined.push(closed.len() - 1);
    }
    flaws.extend(joined.into_iter().dedup().map(|at| Flaw::SpacedEquals(closed[at].clone())));
    closed
}

/// A line that only stands for others, as `...` does, may stand for directives.
fn is_command(line: &Span) -> bool {
    let text = line.text().trim_start_matches('\u{feff}').trim();
    !text.is_empty()
        && !text.starts_with(['#', ':'])
        && line.placeholders().next().is_none_or(|it| it.text() != text)
}
