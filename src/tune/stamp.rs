//! Tells whether a program or one of its inputs has changed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub path: String,
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    /// Of the program, and of the files that its arguments name.
    pub fn of_command(words: &[OsString]) -> Vec<Self> {
        let program = words.first().and_then(|name| which::which(name).ok());
        let words = words.iter().filter_map(|word| word.to_str());
        let named = words.flat_map(|word| word.rsplitn(2, '=')).map(PathBuf::from);
        program.into_iter().chain(named).filter_map(|path| Self::of(&path)).collect()
    }

    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        let modified = file.modified().ok()?.max(SystemTime::UNIX_EPOCH);
        Some(Self { path: path.to_str()?.into(), bytes: file.len(), modified })
    }

    pub fn is_current(&self) -> bool {
        Self::of(Path::new(&self.path)).as_ref() == Some(self)
    }
}
