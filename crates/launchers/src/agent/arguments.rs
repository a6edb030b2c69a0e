//! A line as Python's argparse reads it: options, and then a script with arguments of its own.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Place, Text, Word};

use crate::mpiexec::{Outcome, not_modelled, refused};
use crate::typos;

/// What people call a variable that holds a script.
const SCRIPT_STEMS: [&str; 5] = ["script", "entry", "file", "main", "py"];

/// Names have underscores, and lists are parted by spaces.
pub struct Grammar {
    pub launcher: &'static str,
    pub valued: &'static str,
    pub flags: &'static str,
    /// How the names start of whole families of options, which all take a value.
    pub families: &'static str,
    pub letters: &'static [(char, &'static str)],
    pub takes_dashes: bool,
    pub takes_abbreviations: bool,
}

/// An option's value, which is empty for a flag.
#[derive(Clone, Default)]
pub struct Setting {
    pub value: Text,
    pub place: Place,
}

pub struct Arguments<'a> {
    pub options: Vec<(String, Setting)>,
    /// The script and its arguments.
    pub rest: &'a [Word],
}

impl Grammar {
    /// Nothing if the launcher only prints its help.
    pub fn read<'a>(&self, mut words: &'a [Word]) -> Outcome<Option<Arguments<'a>>> {
        let mut options = Vec::new();
        while let Some((word, mut rest)) = words.split_first().filter(|it| is_option(it.0)) {
            if *word == "--" {
                words = rest;
                break;
            }
            let (name, attached) = self.option(word)?;
            if name == "help" {
                return Ok(None);
            }
            let mut setting = Setting { value: Text::default(), place: word.into() };
            match (attached, rest.split_first()) {
                (None, _) if is_among(&name, self.flags) => {}
                (Some(_), _) if is_among(&name, self.flags) => {
                    return Err(refused("this option takes no value", word));
                }
                (Some(value), _) => setting.value = value,
                (None, Some((value, after))) if !is_option(value) => {
                    (setting.value, rest) = (value.value.clone(), after);
                    setting.place = setting.place.join(value.into());
                }
                (None, _) => return Err(refused("this option has no value", word)),
            }
            options.push((name, setting));
            words = rest;
        }
        match words.first() {
            None => {
                Err(not_modelled(format!("{} is given no script", self.launcher), Place::default()))
            }
            Some(word) if word.may_be_options() && !is_script(words) => {
                Err(not_modelled(format!("this may hold options of {}", self.launcher), word))
            }
            Some(_) => Ok(Some(Arguments { options, rest: words })),
        }
    }

    /// Whether `word` is one of the options.
    pub fn has(&self, word: &Word) -> bool {
        is_option(word) && self.option(word).is_ok()
    }

    /// Its name, and the value that the same word has.
    fn option(&self, word: &Word) -> Outcome<(String, Option<Text>)> {
        let (spelt, value) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word.value.clone(), None),
        };
        let unknown = || not_modelled("the name of this option cannot be known here", word);
        let spelt = spelt.known().map_err(|_| unknown())?;
        let Some(long) = spelt.strip_prefix("--") else {
            let letter = self.letters.iter().find(|(letter, _)| spelt[1..].starts_with(*letter));
            let (_, name) = letter.ok_or_else(|| self.unlisted(&spelt[1..], word))?;
            let attached = (spelt.len() > 2).then(|| word.slice(2..word.len()));
            return Ok((name.to_string(), attached.or(value)));
        };
        let is_mixed = long.contains('-') && long.contains('_');
        let name =
            if self.takes_dashes && !is_mixed { long.replace('-', "_") } else { long.into() };
        let in_family = self.families.split_whitespace().any(|start| name.starts_with(start));
        if in_family || self.names().any(|known| known == name) {
            return Ok((name, value));
        }
        let completions =
            self.names().filter(|it| self.takes_abbreviations && it.starts_with(&name));
        match completions.at_most_one() {
            Ok(Some(whole)) => Ok((whole.to_owned(), value)),
            Ok(None) => Err(self.unlisted(long, word)),
            Err(_) => Err(refused("this is short for several options", word)),
        }
    }

    /// A slip of the pen is in no release. Any other name may be in a later one.
    fn unlisted(&self, spelt: &str, word: &Word) -> Box<Finding> {
        let (launcher, name) = (self.launcher, spelt.replace('-', "_"));
        let is_near = |known: &&str| strsim::damerau_levenshtein(known, &name) <= known.len() / 6;
        let finding = match self.names().find(is_near) {
            Some(meant) => {
                let edits =
                    word.replacing(word.known_start().matches(spelt).map(|it| (it, meant))).1;
                Code::LauncherRefuses.error(format!("{launcher} has no such option")).fix(
                    typos::safety(&name, meant),
                    format!("write --{meant}"),
                    edits,
                )
            }
            None => Code::NotModelled
                .warning(format!("{launcher} is not known to have this option"))
                .advice("put the script's own options after its name"),
        };
        finding.at(word).into()
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.valued.split_whitespace().chain(self.flags.split_whitespace()).chain(["help"])
    }
}

impl Arguments<'_> {
    /// The last one wins.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.options.iter().rfind(|(own, _)| own == name).map(|(_, setting)| setting)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn text(&self, name: &str) -> Option<Text> {
        self.get(name).map(|setting| setting.value.clone())
    }

    pub fn place(&self, name: &str) -> Place {
        self.get(name).map(|setting| setting.place.clone()).unwrap_or_default()
    }

    /// Nothing if it is not given.
    pub fn number(&self, name: &str) -> Outcome<Option<i64>> {
        self.get(name).map(Setting::number).transpose()
    }

    /// For what is not on the line.
    pub fn add_default(&mut self, name: &str, value: Text, place: Place) {
        self.options.insert(0, (name.to_owned(), Setting { value, place }));
    }
}

impl Setting {
    /// An unknown value is named only by its place, since it may come from a file.
    pub fn known(&self) -> Outcome<&str> {
        self.value.known().map_err(|unknown| {
            let doubt = Code::NotModelled
                .note("this value cannot be known here, so the workers are not checked");
            let advice =
                unknown.variable().map(|_| "give a variable's value with --env NAME=VALUE");
            advice
                .into_iter()
                .fold(doubt, |it, advice| it.advice(advice))
                .at(self.place.clone())
                .into()
        })
    }

    pub fn number(&self) -> Outcome<i64> {
        let number = self.known()?.trim().parse();
        number.map_err(|_| refused("this is not a whole number", self.place.clone()))
    }

    /// Nothing if it is not known.
    pub fn number_if_known(&self) -> Outcome<Option<i64>> {
        self.value.is_known().then(|| self.number()).transpose()
    }
}

/// As a count. One past the limit of a count is past every limit of a plan.
pub fn clamped(number: i64) -> u32 {
    number.clamp(0, u32::MAX.into()) as u32
}

pub fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().contains(&name)
}

fn is_option(word: &Word) -> bool {
    let start = word.known_start();
    start.starts_with('-') && *word != "-" && start.parse::<f64>().is_err()
}

/// Whether the first of `words`, which is not known, is the script.
fn is_script(words: &[Word]) -> bool {
    let name = words[0].shown().to_lowercase();
    let names_options = ["arg", "opt", "flag", "param"].iter().any(|stem| name.contains(stem));
    !names_options && (words.len() == 1 || SCRIPT_STEMS.iter().any(|stem| name.contains(stem)))
}
