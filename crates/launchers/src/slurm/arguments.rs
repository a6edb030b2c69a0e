//! Words into options, by the rules of GNU `getopt_long`: up to the first word that is none.

use std::ops::Range;

use itertools::Itertools;
use rankplan_model::prose::listed;
use rankplan_model::source::{Place, Text, Word};

use super::error::{Obstacle, OptionError, Reason};
use super::options::{self, Opt, Spec, Takes, Tool};
use super::plugins::Plugins;
use super::release::Release;

/// An option that the model reads.
#[derive(Clone, Debug)]
pub struct Argument {
    pub option: Opt,
    pub value: Option<Text>,
    /// Where it stands among the words.
    pub words: Range<usize>,
    pub place: Place,
}

pub struct Parsed {
    pub arguments: Vec<Argument>,
    /// The options that only a plugin of the site may have.
    pub strangers: Vec<Text>,
    /// The values of the options that the model passes over, by their long names.
    pub passed_over: Vec<(&'static str, Text)>,
    /// How many words were read, with any that is at fault.
    pub end: usize,
    /// What ended the options, other than the last word or one that is no option.
    pub obstacle: Option<Obstacle>,
}

pub fn parse(tool: Tool, release: Release, plugins: Plugins, words: &[Word]) -> Parsed {
    let specs = options::of(tool, release);
    let mut parser = Parser {
        tool,
        release,
        plugins,
        specs,
        words,
        position: 0,
        arguments: Vec::new(),
        strangers: Vec::new(),
        passed_over: Vec::new(),
    };
    let obstacle = parser.options().err();
    Parsed {
        arguments: parser.arguments,
        strangers: parser.strangers,
        passed_over: parser.passed_over,
        end: parser.position,
        obstacle,
    }
}

struct Parser<'a> {
    tool: Tool,
    release: Release,
    plugins: Plugins<'a>,
    specs: Vec<Spec>,
    strangers: Vec<Text>,
    passed_over: Vec<(&'static str, Text)>,
    words: &'a [Word],
    position: usize,
    arguments: Vec<Argument>,
}

impl Parser<'_> {
    fn options(&mut self) -> Result<(), Obstacle> {
        while let Some(word) = self.words.get(self.position) {
            if word.may_be_options() {
                return require_known(word);
            }
            if *word == "-" || !word.known_start().starts_with('-') {
                break;
            }
            self.position += 1;
            match word.known_start().starts_with("--") {
                true if *word == "--" => break,
                true => self.long(word)?,
                false => self.letters(word)?,
            }
        }
        Ok(())
    }

    fn long(&mut self, word: &Word) -> Result<(), Obstacle> {
        let (name, value) = word
            .split_once('=')
            .map_or((word.value.clone(), None), |(name, value)| (name, Some(value)));
        require_known(&name)?;
        let Some(spec) = self.find(&name).map_err(|obstacle| obstacle.at(&name))? else {
            return self.pass_over_stranger(name, value.is_some());
        };
        if spec.takes == Takes::Nothing && value.is_some() {
            return Err(Obstacle::from(OptionError::UnwantedValue(spec.name)).at(word));
        }
        self.complete(spec, value)
    }

    /// Without `=`, the next word may be its value or the program.
    fn pass_over_stranger(&mut self, name: Text, has_value: bool) -> Result<(), Obstacle> {
        let next = self.words.get(self.position).filter(|it| !it.known_start().starts_with('-'));
        let after = self.words.get(self.position + 1);
        let is_before_option = after.is_some_and(|it| it.known_start().starts_with('-'));
        match next.filter(|_| !has_value) {
            Some(_) if self.tool == Tool::Sbatch => self.position += 1,
            Some(next) if is_before_option && !next.shown().contains('/') => {
                let what = format!("whether {name}, which may be a plugin's option, takes a value");
                return Err(Obstacle::not_modelled(what).at(&name));
            }
            _ => {}
        }
        self.strangers.push(name);
        Ok(())
    }

    /// `written` is known, and has its two hyphens. Nothing if it may be an unknown plugin's.
    fn find(&self, written: &Text) -> Result<Option<Spec>, Obstacle> {
        let name = &written.known_start()[2..];
        let of_plugin = |takes| Spec { option: None, letter: None, name: "", takes };
        let own = self.specs.iter().copied().find(|spec| spec.name == name);
        if let Some(spec) = own.or(self.plugins.takes(name).map(of_plugin)) {
            return Ok(Some(spec));
        }
        match self.specs.iter().filter(|spec| spec.name.starts_with(name)).collect_vec()[..] {
            [] if self.plugins.may_have(name) => Ok(None),
            [] => Err(self.no_such(written.clone())),
            [only] => Ok(Some(*only)),
            ref several => {
                let matches = listed(several.iter().map(|spec| format!("--{}", spec.name)), 4);
                Err(OptionError::Ambiguous { prefix: name.to_owned(), matches }.into())
            }
        }
    }

    /// `-lOn4`: flags, and at most one option that takes the rest as its value.
    fn letters(&mut self, word: &Word) -> Result<(), Obstacle> {
        for (offset, letter) in word.known_start().char_indices().skip(1) {
            let Some(&spec) = self.specs.iter().find(|spec| spec.letter == Some(letter)) else {
                return Err(self.no_such(format!("-{letter}").into()).at(word));
            };
            if spec.takes != Takes::Nothing {
                let rest = word.slice(offset + letter.len_utf8()..word.len());
                return self.complete(spec, Some(rest).filter(|rest| !rest.is_empty()));
            }
            self.complete(spec, None)?;
        }
        require_known(word)
    }

    fn complete(&mut self, spec: Spec, mut value: Option<Text>) -> Result<(), Obstacle> {
        let first = self.position - 1;
        if spec.takes == Takes::Value && value.is_none() {
            let name = spec.option.map_or(self.words[first].to_string(), |it| it.to_string());
            let missing = || Obstacle::from(OptionError::MissingValue(name)).at(&self.words[first]);
            value = Some(self.words.get(self.position).ok_or_else(missing)?.value.clone());
            self.position += 1;
        }
        let words = first..self.position;
        let place = self.words[words.clone()].into();
        match spec.option {
            Some(option) => self.arguments.push(Argument { option, value, words, place }),
            None => self.passed_over.extend(value.map(|value| (spec.name, value))),
        }
        Ok(())
    }

    fn no_such(&self, option: Text) -> Obstacle {
        if !self.release.has_only_listed_options() {
            return Obstacle::not_modelled(format!("the option {option}"));
        }
        OptionError::NoSuchOption { tool: self.tool, version: self.release.version, option }.into()
    }
}

/// For text in the place of an option's name.
fn require_known(text: &Text) -> Result<(), Obstacle> {
    text.known().map(drop).map_err(|unknown| Reason::UnknownOptions(unknown).into())
}
