//! The options of a job: those in its script's directives, then those of the submitting command.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Place, Span, Text, Word};

use crate::scheduler::Submission;
use crate::slurm;

/// How a scheduler's options are written.
pub struct Dialect {
    /// What starts a directive.
    pub marks: &'static [&'static str],
    /// The options that take no value, with spaces between them.
    pub flags: &'static str,
    /// The other options that have one dash and several letters.
    pub long_names: &'static str,
    /// Those of them that take a name before their value.
    pub two_values: &'static str,
    pub ends_at_first_command: bool,
}

#[derive(Clone)]
pub struct Setting {
    /// Without dashes.
    pub name: String,
    pub value: Text,
    pub place: Place,
}

/// In the order in which later ones win.
#[derive(Default)]
pub struct Settings(pub Vec<Setting>);

impl Dialect {
    pub fn read(&self, submission: &Submission, findings: &mut Vec<Finding>) -> Settings {
        let (mut settings, mut late, mut is_over) = (Settings::default(), Vec::new(), false);
        for line in submission.script.lines() {
            let Some(body) = self.body(&line) else {
                // What follows may be another job's script, in a here-document.
                if is_command(&line) && line.text().contains("<<") {
                    break;
                }
                is_over |= self.ends_at_first_command && is_command(&line);
                continue;
            };
            match slurm::directive_words(&body) {
                _ if is_over => late.push(line),
                Some(words) => _ = self.add_options(&words, &mut settings),
                None => findings
                    .push(Code::NotModelled.note("the directive has an open quote").at(line)),
            }
        }
        findings.extend(late.into_iter().next().map(|line| {
            Code::IgnoredDirective
                .warning("directives after the first command are only comments")
                .at(line)
                .advice("move them above the first command")
        }));
        self.add_options(submission.options, &mut settings);
        settings
    }

    /// How many of `words` are options and their values.
    pub fn option_count(&self, words: &[Word]) -> usize {
        self.add_options(words, &mut Settings::default())
    }

    fn body(&self, line: &Span) -> Option<Span> {
        let text = line.text().trim_start_matches(['\u{feff}', ' ', '\t']);
        let body = self.marks.iter().find_map(|mark| text.strip_prefix(mark))?;
        Some(line.slice(line.text().len() - body.len()..line.text().len()))
    }

    /// Reads up to the first word that is no option, and gives its position.
    fn add_options(&self, words: &[Word], settings: &mut Settings) -> usize {
        let mut next = 0;
        while let Some((name, attached)) = words.get(next).and_then(|word| self.option(word)) {
            let is_flag = self.flags.split(' ').any(|flag| flag == name);
            let skipped = usize::from(self.two_values.split(' ').any(|option| option == name));
            let following = words.get(next + 1 + skipped).filter(|word| {
                attached.is_none() && !is_flag && !word.known_start().starts_with('-')
            });
            let end = next + 1 + following.map_or(0, |_| 1 + skipped);
            let value = attached.or(following.map(|word| word.value.clone())).unwrap_or_default();
            settings.0.push(Setting { name: name.into(), value, place: words[next..end].into() });
            next = end;
        }
        next
    }

    /// Its name, and any value in the same word.
    fn option<'a>(&self, word: &'a Word) -> Option<(&'a str, Option<Text>)> {
        let start = word.known_start();
        let from = |rest: &str| Some(word.slice(start.len() - rest.len()..word.len()));
        if let Some(long) = start.strip_prefix("--") {
            let parts = long.split_once('=');
            return Some(parts.map_or((long, None), |(name, rest)| (name, from(rest))));
        }
        let bare = start.strip_prefix('-')?;
        let mut whole_names = self.flags.split(' ').chain(self.long_names.split(' '));
        if word.is_known() && (bare.len() == 1 || whole_names.any(|name| name == bare)) {
            return Some((bare, None));
        }
        let (letter, rest) = bare.split_at_checked(1)?;
        Some((letter, from(rest)))
    }
}

/// A line that only stands for others, as `...` does, may stand for directives.
fn is_command(line: &Span) -> bool {
    let text = line.text().trim_start_matches('\u{feff}').trim();
    !text.is_empty()
        && !text.starts_with(['#', ':'])
        && line.placeholders().next().is_none_or(|it| it.text() != text)
}

impl Settings {
    /// `names` has spaces between them.
    pub fn all(&self, names: &str) -> impl DoubleEndedIterator<Item = &Setting> {
        self.0.iter().filter(move |setting| names.split(' ').any(|name| name == setting.name))
    }

    pub fn last(&self, names: &str) -> Option<&Setting> {
        self.all(names).next_back()
    }

    pub fn has(&self, names: &str) -> bool {
        self.last(names).is_some()
    }
}

impl Setting {
    /// Each `NAME=VALUE` of a list. An item without `=` has an empty value.
    pub fn items(list: &Text, separator: char) -> impl Iterator<Item = Self> {
        list.shown().split(separator).filter(|item| !item.is_empty()).map(|item| {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            Self { name: name.into(), value: list.piece(value), place: list.place_of(item) }
        })
    }

    /// Nothing if it is no number, for the reason that is added to `findings`.
    pub fn number(&self, findings: &mut Vec<Finding>) -> Option<u32> {
        let number = self.value.known().ok().and_then(|text| text.trim().parse().ok());
        if number.is_none() {
            let doubt = match self.value.known() {
                Ok(text) => format!("`{text}` is no number, so `{}` is not followed", self.name),
                Err(unknown) => format!("{unknown}, so `{}` is not followed", self.name),
            };
            findings.push(Code::NotModelled.note(doubt).at(self.place.clone()));
        }
        number
    }
}
