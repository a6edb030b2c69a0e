//! Python's own command line: the module that it runs, and the line that a worker gets.

use rankplan_model::finding::Code;
use rankplan_model::source::{Text, Word};

use super::arguments::Arguments;
use crate::mpiexec::{Outcome, refused};

/// A launcher's line, parted after its name.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    /// Nothing if the launcher is started as a command.
    pub interpreter: Option<&'a Word>,
    /// Of its command or its module.
    pub name: &'a str,
    pub arguments: &'a [Word],
}

impl<'a> Start<'a> {
    /// For `NAME ...`, `python [-u] -m NAME ...` and `python [-u] /path/NAME ...`.
    pub fn of(words: &'a [Word]) -> Option<Self> {
        let (first, mut rest) = words.split_first()?;
        let is_interpreter =
            is_python(first) || !first.is_known() && first.base_name().contains('$');
        if !is_interpreter {
            return Some(Self { interpreter: None, name: first.base_name(), arguments: rest });
        }
        let start = |name, arguments| Some(Self { interpreter: Some(first), name, arguments });
        loop {
            let (word, after) = rest.split_first()?;
            let letters = word.shown().strip_prefix('-');
            rest = match letters.map(|it| it.trim_start_matches(|c| "uBOEIsSqvbP".contains(c))) {
                None => return start(word.base_name(), after).filter(|_| is_python(first)),
                Some("") => after,
                Some("W" | "X") => after.get(1..)?,
                Some("m") => return start(after.first()?.shown(), &after[1..]),
                Some(other) if other.starts_with(['W', 'X']) => after,
                Some(other) => return start(other.strip_prefix('m')?, after),
            };
        }
    }

    /// `local_rank` is the argument that tells the first worker its number, if it gets one.
    pub fn worker(&self, arguments: &Arguments, local_rank: Option<&str>) -> Outcome<Vec<Word>> {
        let (script, own) = arguments.rest.split_at(1);
        let mut words = match (arguments.has("no_python"), arguments.has("module")) {
            (true, true) => {
                let reason = "a module cannot be run without Python";
                return Err(refused(reason, arguments.place("module")));
            }
            (true, false) => Vec::new(),
            (false, true) => vec![self.python(), "-u".into(), "-m".into()],
            (false, false) if is_python(&script[0]) => {
                let finding = Code::LauncherRefuses
                    .error(
                        "the launcher starts Python by itself, and takes this word for the script",
                    )
                    .advice("leave it out");
                return Err(finding.at(&script[0]).into());
            }
            (false, false) => vec![self.python(), "-u".into()],
        };
        words.extend(script.iter().cloned().chain(local_rank.map(Word::from)));
        words.extend_from_slice(own);
        Ok(words)
    }

    /// A launcher runs its workers with the Python that it is installed for.
    fn python(&self) -> Word {
        self.interpreter.cloned().unwrap_or_else(|| {
            let mut path = Text::unknown("$PYTHON_FOLDER");
            path.push(&"/python".into());
            path.into()
        })
    }
}

fn is_python(word: &Word) -> bool {
    let version = word.base_name().strip_prefix("python");
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}
