//! Words into options, by the rules of GNU `getopt_long`: up to the first word that is none.

use std::ops::Range;

use itertools::Itertools;
use rankplan_model::prose::listed;
use rankplan_model::release::SlurmVersion;

use super::error::{Obstacle, OptionError};
use super::options::{self, Spec, Takes, Tool};
use super::since;

#[derive(Clone, Debug)]
pub struct Argument {
    pub key: &'static str,
    pub value: Option<String>,
    /// Where it stands among the words.
    pub words: Range<usize>,
}

pub struct Parser<'a> {
    tool: Tool,
    version: SlurmVersion,
    specs: Vec<Spec>,
    words: &'a [String],
    /// How many words have been read; after an error, the last of them is at fault.
    pub position: usize,
}

impl<'a> Parser<'a> {
    pub fn new(tool: Tool, version: SlurmVersion, words: &'a [String]) -> Self {
        Self { tool, version, specs: options::of(tool, version), words, position: 0 }
    }

    pub fn options(&mut self) -> Result<Vec<Argument>, Obstacle> {
        let mut arguments = Vec::new();
        while let Some(word) = self.words.get(self.position) {
            let Some(body) = word.strip_prefix('-').filter(|body| !body.is_empty()) else { break };
            self.position += 1;
            match body.strip_prefix('-') {
                Some("") => break,
                Some(long) => arguments.push(self.long(long)?),
                None => self.letters(body, &mut arguments)?,
            }
        }
        Ok(arguments)
    }

    fn long(&mut self, text: &str) -> Result<Argument, Obstacle> {
        let (name, value) =
            text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let spec = self.find(name)?;
        if spec.takes == Takes::Nothing && value.is_some() {
            return Err(OptionError::UnwantedValue(spec.name).into());
        }
        self.complete(spec, value)
    }

    fn find(&self, name: &str) -> Result<Spec, Obstacle> {
        let mut all = self.specs.iter().copied().chain(options::of_plugins());
        if let Some(spec) = all.find(|spec| spec.name == name) {
            return Ok(spec);
        }
        let longer = self.specs.iter().filter(|spec| spec.name.starts_with(name));
        match longer.unique_by(|spec| spec.key()).collect_vec().as_slice() {
            [] => Err(self.unknown(format!("--{name}"))),
            [only] => Ok(**only),
            several => {
                let matches = listed(several.iter().map(|spec| format!("--{}", spec.name)), 4);
                Err(OptionError::Ambiguous { prefix: name.to_owned(), matches }.into())
            }
        }
    }

    /// `-lOn4`: flags, and at most one option that takes the rest as its value.
    fn letters(&mut self, text: &str, arguments: &mut Vec<Argument>) -> Result<(), Obstacle> {
        for (offset, letter) in text.char_indices() {
            let spec = self.specs.iter().find(|spec| spec.letter == Some(letter));
            let spec = *spec.ok_or_else(|| self.unknown(format!("-{letter}")))?;
            let rest = &text[offset + letter.len_utf8()..];
            let takes_rest = spec.takes != Takes::Nothing;
            arguments.push(self.complete(spec, (takes_rest && !rest.is_empty()).then_some(rest))?);
            if takes_rest {
                break;
            }
        }
        Ok(())
    }

    fn complete(&mut self, spec: Spec, joined: Option<&str>) -> Result<Argument, Obstacle> {
        let first = self.position - 1;
        let mut value = joined.map(str::to_owned);
        if spec.takes == Takes::Value && value.is_none() {
            let next = self.words.get(self.position).ok_or(OptionError::MissingValue(spec.name))?;
            value = Some(next.clone());
            self.position += 1;
        }
        Ok(Argument { key: spec.key(), value, words: first..self.position })
    }

    fn unknown(&self, option: String) -> Obstacle {
        if self.version > since::NEWEST_MODELLED {
            return Obstacle::not_modelled(format!("the option {option}"));
        }
        OptionError::Unknown { tool: self.tool, version: self.version, option }.into()
    }
}
