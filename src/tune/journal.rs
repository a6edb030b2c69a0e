//! A tuning's folder: each run's output, and a file to which each result is added as it comes.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankplan_tuning::{History, Run};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::TuneError;
use super::input::Input;
use super::stamp::Stamp;

const FILE: &str = "runs.jsonl";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Line {
    /// `tuning` has all that must be the same for its runs to be compared with new ones.
    Start {
        format_version: u32,
        tuning: Value,
    },
    /// The files that the program reads, and does not write.
    Inputs(Vec<Stamp>),
    /// The digest of standard input.
    StandardInput(u64),
    Run(Run),
    Resumed {},
    Finished {},
}

pub struct Journal {
    pub folder: PathBuf,
    /// Locked, so that two jobs do not go on with one tuning.
    file: File,
    logs: usize,
}

pub struct Opened {
    pub journal: Journal,
    pub history: History,
    /// An input whose change keeps an unfinished tuning from going on.
    pub changed: Option<String>,
}

impl Journal {
    /// Goes on with the same `tuning` under `results`, unless that has finished or a fresh one is wanted.
    pub fn open(
        results: &Path,
        tuning: Value,
        input: &Input,
        is_fresh: bool,
    ) -> Result<Opened, TuneError> {
        let failed = |cause| TuneError::Results { path: results.into(), cause };
        fs::create_dir_all(results).map_err(failed)?;
        let entries = fs::read_dir(results).map_err(failed)?.flatten();
        let numbers = entries.filter_map(|it| it.file_name().to_str()?.parse::<u32>().ok());
        let numbers = numbers.sorted_by_key(|&number| Reverse(number)).collect_vec();
        let folder = |number: u32| results.join(number.to_string());

        let mut earlier = numbers.iter().filter_map(|&it| Self::reopen(folder(it), &tuning));
        let mut changed = None;
        if let Some((mut journal, lines)) = earlier.next().filter(|_| !is_fresh)
            && !lines.iter().any(|line| matches!(line, Line::Finished {}))
        {
            changed = changed_file(&lines)
                .or_else(|| is_other(input, &lines).then(|| "standard input".into()));
            if changed.is_none() {
                journal.add(&Line::Resumed {})?;
                return Ok(Opened { journal, history: history(lines), changed });
            }
        }
        let unused =
            (numbers.first().map_or(1, |last| last.saturating_add(1))..=u32::MAX).map(folder);
        let mut journal = Self::create(unused).map_err(failed)?;
        journal.add(&Line::Start { format_version: FORMAT_VERSION, tuning })?;
        Ok(Opened { journal, history: History::default(), changed })
    }

    fn reopen(folder: PathBuf, same: &Value) -> Option<(Self, Vec<Line>)> {
        let file = File::options().read(true).append(true).open(folder.join(FILE)).ok()?;
        // Some parallel file systems have no locks.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        // A kill may have cut a line short.
        let lines = BufReader::new(&file).split(b'\n').map_while(Result::ok);
        let mut lines = lines.filter_map(|line| serde_json::from_slice(&line).ok());
        let Line::Start { format_version: FORMAT_VERSION, tuning } = lines.next()? else {
            return None;
        };
        let lines = (tuning == *same).then(|| lines.collect())?;
        (&file).write_all(b"\n").ok()?;
        Some((Self { folder, file, logs: 0 }, lines))
    }

    fn create(mut folders: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
        let made =
            folders.find_map(|folder| unless_taken(fs::create_dir(&folder).map(|()| folder)));
        let folder = made.ok_or(ErrorKind::AlreadyExists)??;
        let file = File::options().append(true).create_new(true).open(folder.join(FILE))?;
        file.try_lock().ok();
        Ok(Self { folder, file, logs: 0 })
    }

    pub(super) fn add(&mut self, line: &Line) -> Result<(), TuneError> {
        let text = serde_json::to_string(line).map_err(io::Error::other);
        text.and_then(|text| self.file.write_all((text + "\n").as_bytes()))
            .map_err(|it| self.error(it))
    }

    pub fn finish(&mut self) -> Result<(), TuneError> {
        self.add(&Line::Finished {})
    }

    /// A new file for a process's output, and its name.
    pub(super) fn log(&mut self) -> Result<(File, String), TuneError> {
        loop {
            self.logs += 1;
            let name = format!("{:03}.log", self.logs);
            let file = File::options().append(true).create_new(true).open(self.folder.join(&name));
            if let Some(file) = unless_taken(file) {
                return file.map(|file| (file, name)).map_err(|cause| self.error(cause));
            }
        }
    }

    pub(super) fn error(&self, cause: io::Error) -> TuneError {
        TuneError::Results { path: self.folder.clone(), cause }
    }
}

fn unless_taken<T>(made: io::Result<T>) -> Option<io::Result<T>> {
    (!made.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)).then_some(made)
}

fn changed_file(lines: &[Line]) -> Option<String> {
    let mut inputs = lines.iter().flat_map(|line| match line {
        Line::Inputs(stamps) => stamps.as_slice(),
        _ => &[],
    });
    inputs.find(|stamp| !stamp.is_current()).map(|stamp| stamp.path.clone())
}

fn is_other(input: &Input, lines: &[Line]) -> bool {
    let earlier = lines.iter().find_map(|line| match line {
        Line::StandardInput(digest) => Some(*digest),
        _ => None,
    });
    earlier.inspect(|_| input.wait_for_end()) != input.digest()
        && lines.iter().any(|line| matches!(line, Line::Run(_)))
}

fn history(lines: Vec<Line>) -> History {
    let mut history = History::default();
    for line in lines.into_iter().chain([Line::Resumed {}]) {
        match line {
            Line::Run(run) if run.value().is_none_or(|value| value > 0.0) => history.0.push(run),
            Line::Resumed {} => history.forget_last_failures(),
            _ => {}
        }
    }
    history
}
