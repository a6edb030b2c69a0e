//! The words after `--`: a program with placeholders, and perhaps the user's launcher before it.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use itertools::Itertools;
use rankplan_tuning::Candidate;

use super::args::Args;
use crate::cli::error::Error;
use crate::cli::job::Request;
use crate::tune::TuneError;
use crate::tune::own_line::{OwnLine, outer_threads};

pub const RANKS: &str = "{ranks}";
pub const THREADS: &str = "{threads}";

pub struct Program {
    pub words: Vec<OsString>,
    pub own_line: Option<OwnLine>,
    pub preparation: Option<OsString>,
}

impl Program {
    pub fn of(args: &Args, request: &Request) -> Result<Self, Error> {
        request.refuse_copies("tune")?;
        let (line, preparation) = (texts(&args.command), args.prepare.clone().map(Into::into));
        let (own_line, start) =
            match (rankplan_check::program_start(&request.planner, &line), &args.baseline) {
                (Some(0), None) => (None, 0),
                (Some(0), Some(OwnLine(own))) => {
                    let launcher = own.strip_suffix(line.as_slice()).filter(|it| !it.is_empty());
                    (Some(OwnLine(launcher.unwrap_or(own).to_vec())), 0)
                }
                (_, Some(_)) => return Err(TuneError::TwoLaunchers.into()),
                (Some(start), None) => (Some(OwnLine(line[..start].to_vec())), start),
                (None, None) => return Err(TuneError::NoProgram(line[0].clone()).into()),
            };
        Ok(Self { words: args.command[start..].to_vec(), own_line, preparation })
    }

    pub fn has(&self, placeholder: &str) -> bool {
        self.words.iter().any(|word| holds(word, placeholder))
    }

    pub fn has_placeholders(&self) -> bool {
        self.has(RANKS) || self.has(THREADS)
    }

    /// What a variable is in the ranks: an `env` before the program outranks the surroundings.
    pub fn variable(&self, name: &str) -> Option<String> {
        let words = texts(&self.words);
        let after_env = words.iter().skip_while(|word| !Path::new(word).ends_with("env")).skip(1);
        let own = after_env.map_while(|word| word.split_once('=')).filter(|it| it.0 == name).last();
        own.map(|(_, value)| value.to_owned()).or_else(|| std::env::var(name).ok())
    }

    pub fn users_threads(&self) -> Option<u32> {
        outer_threads(&self.variable("OMP_NUM_THREADS")?)
    }

    /// The preparation may write the number of ranks into the program's inputs.
    pub fn rewrites_inputs(&self) -> bool {
        self.preparation.as_ref().is_some_and(|code| holds(code, RANKS) || holds(code, THREADS))
    }

    pub fn filled(&self, candidate: &Candidate) -> Vec<OsString> {
        self.words.iter().map(|word| fill(word, candidate)).collect()
    }

    pub fn filled_preparation(&self, candidate: &Candidate) -> Option<OsString> {
        self.preparation.as_ref().map(|code| fill(code, candidate))
    }
}

pub fn texts(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

fn holds(word: &OsStr, placeholder: &str) -> bool {
    word.to_str().is_some_and(|text| replace(text, placeholder, 0) != text)
}

fn fill(word: &OsStr, Candidate { ranks, threads, .. }: &Candidate) -> OsString {
    let filled = |text| replace(&replace(text, RANKS, *ranks), THREADS, *threads).into();
    word.to_str().map_or(word.into(), filled)
}

/// `${ranks}` is a shell's variable.
fn replace(text: &str, placeholder: &str, number: u32) -> String {
    let (variable, number) = (format!("${placeholder}"), number.to_string());
    text.split(&variable).map(|part| part.replace(placeholder, &number)).join(&variable)
}
