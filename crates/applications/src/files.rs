//! The files that a program would find when it starts.

use std::path::Path;

use rankplan_model::files;
use rankplan_model::source::{Source, Span, Text};
use rankplan_model::system::System;

/// Paths are as the program would be given them.
pub trait Files {
    /// Without a byte-order mark. Nothing if it is not at hand. What a script writes may be partly unknown.
    fn read(&self, path: &str) -> Option<Text>;

    /// The names in a folder. Nothing if they are not known.
    fn list(&self, folder: &str) -> Option<Vec<String>>;

    /// The last command of the script that may have changed what is at `path`, if it names that.
    fn last_change(&self, _path: &str) -> Option<Span> {
        None
    }
}

pub struct NoFiles;

impl Files for NoFiles {
    fn read(&self, _: &str) -> Option<Text> {
        None
    }

    fn list(&self, _: &str) -> Option<Vec<String>> {
        None
    }
}

/// Those that this host has now.
pub struct HostFiles<'a>(pub &'a dyn System);

impl Files for HostFiles<'_> {
    fn read(&self, path: &str) -> Option<Text> {
        // Reading a pipe would take the program's input away.
        let file = Some(Path::new(path)).filter(|file| self.0.is_file(file))?;
        let text = files::read_file(self.0, file).ok()?;
        Some(Source::private(path.to_owned(), text).whole().into())
    }

    fn list(&self, folder: &str) -> Option<Vec<String>> {
        self.0.list_folder(Path::new(folder))
    }
}
