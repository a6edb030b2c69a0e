//! What is amiss in a header, and how surely its scheduler refuses that.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::source::{Edit, Word};

use crate::typos;

pub enum Flaw {
    UnknownOption {
        word: Word,
        meant: Option<String>,
    },
    /// The first word of a directive that is neither an option nor a value.
    StrayWord(Word),
    /// `NAME = VALUE`, as one word without the spaces.
    SpacedEquals(Word),
}

impl Flaw {
    /// As an error of `command`, which submits the job.
    pub fn refusal(&self, command: &str) -> Finding {
        match self {
            Self::UnknownOption { word, meant } => {
                let name = word.shown().split('=').next().unwrap_or_default();
                let error = Code::JobRefused.error(format!("{command} has no option `{name}`"));
                meant.iter().fold(error.at(word), |error, meant| {
                    let [written, bare] = [name, meant].map(|it| it.trim_start_matches('-'));
                    typos::respelt(error, name, meant, typos::safety(written, bare))
                })
            }
            Self::StrayWord(word) => Code::JobRefused
                .error(format!("`{word}` is neither an option of {command} nor the value of one"))
                .at(word)
                .advice("quote a value that has spaces, and start a comment with #"),
            Self::SpacedEquals(word) => Code::JobRefused
                .error(format!("{command} takes no space beside `=`"))
                .at(word)
                .fix(Safety::Safe, format!("write {word}"), closed_up(word)),
        }
    }

    /// For a command that sites add options to, and whose way with other words is not known.
    pub fn doubted(&self, command: &str) -> Vec<Finding> {
        let escape = match self {
            Self::UnknownOption { .. } => format!("the site's {command} has options of its own"),
            _ => format!("{command} passes over words that it has no use for"),
        };
        unless(self.refusal(command), Some(&escape))
    }
}

fn closed_up(word: &Word) -> Vec<Edit> {
    let parts = word.written.iter().map(|span| (span, span.text().split('=').map(str::trim)));
    parts.map(|(span, mut parts)| Edit::new(span.clone(), parts.join("="))).collect()
}

/// With an `escape`, a clause under which the job is taken after all, `error` becomes a warning
/// and the result partial.
pub fn unless(error: Finding, escape: Option<&str>) -> Vec<Finding> {
    match escape {
        Some(escape) => error.unless(escape),
        None => vec![error],
    }
}

/// The name that is one slip of the finger away from `written`.
pub fn slip_of<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    names.into_iter().find(|name| strsim::osa_distance(written, name) == 1)
}
