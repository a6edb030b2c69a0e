//! Options as command-line words, as a saved plan, a fix and `--program '-n 4'` hold them.

use std::ffi::OsString;

use super::error::OptionError;
use super::field::Field;
use super::key::Key;
use super::options::Options;
use super::value::{Given, Kind};

/// mpirun's long flags with one dash, which would otherwise read as `-n p` and `-p pn`.
const ONE_DASH: [&str; 2] = ["-np", "-ppn"];

pub trait Flags: Options {
    fn from_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, OptionError> {
        let options = Self::from_words_unvalidated(words)?;
        options.validate().map(|()| options)
    }

    fn from_words_unvalidated(
        words: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, OptionError> {
        let (mut options, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let (key, field, attached) = flag_in(word.as_ref(), &mut options)?;
            let next;
            let given = match (field.kind(), attached) {
                (Kind::Switch, None) => Given::On,
                (Kind::Switch, Some(_)) => return Err(OptionError::TakesNoValue(key.name)),
                (_, Some(value)) => Given::Text(value.as_ref()),
                (kind, None) => {
                    let is_value = |word: &str| kind == Kind::Options || !looks_like_a_flag(word);
                    let value = words.next().filter(|word| is_value(word.as_ref()));
                    next = value.ok_or(OptionError::NeedsValue(key.name))?;
                    Given::Text(next.as_ref().as_ref())
                }
            };
            field.put(given, key).map_err(|cause| cause.of(key.name, given))?;
        }
        Ok(options)
    }

    fn to_words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (key, field) in self.fields() {
            for text in field.values().into_iter().map(|value| value.text()) {
                match field.kind() {
                    Kind::Switch => words.push(key.flag()),
                    _ if looks_like_a_flag(&text) => words.push(format!("{}={text}", key.flag())),
                    _ => words.extend([key.flag(), text]),
                }
            }
        }
        words
    }
}

impl<T: Options> Flags for T {}

/// The option that `word` names, and the value in `--ranks=4`, `-n4` or `-n=4`.
fn flag_in<'w, 'o>(
    word: &'w str,
    options: &'o mut impl Options,
) -> Result<(&'static Key, &'o mut dyn Field, Option<&'w str>), OptionError> {
    let (flag, value) =
        word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
    if flag.starts_with("--") || ONE_DASH.contains(&flag) {
        let (key, field) = options.field(flag.strip_prefix("--").unwrap_or(&flag[1..]))?;
        return Ok((key, field, value));
    }
    let short = options.fields_mut().into_iter().find_map(|(key, field)| {
        let rest = word.strip_prefix('-')?.strip_prefix(key.short?)?;
        Some((key, field, (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest))))
    });
    short.ok_or_else(|| OptionError::NotAFlag(word.to_owned()))
}

/// A lone `-` is standard input.
fn looks_like_a_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// Gives `-np` and `-ppn` a second dash, up to the `--` that starts the user's program.
pub fn normalise_spellings(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut in_program = false;
    let respell = |word: OsString| {
        in_program |= word == "--";
        let text = word.to_str().filter(|_| !in_program).unwrap_or_default();
        let lacks_a_dash = text.split('=').next().is_some_and(|flag| ONE_DASH.contains(&flag));
        if lacks_a_dash { format!("-{text}").into() } else { word }
    };
    words.into_iter().map(respell).collect()
}
