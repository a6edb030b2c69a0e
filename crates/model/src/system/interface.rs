use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The host that rankplan runs on, as far as planning and checking may see it.
pub trait System {
    /// Nothing if it is not set, or is blank.
    fn variable(&self, name: &str) -> Option<String>;

    fn variables(&self) -> Variables;

    /// Also [protects](Self::protect) the file.
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>>;

    /// For a file of which only parts are read.
    fn open_binary(&self, path: &Path) -> io::Result<Box<dyn Binary + '_>>;

    fn standard_input(&self) -> Box<dyn Read + '_>;

    /// Follows links. Nothing if nothing is there.
    fn file_kind(&self, path: &Path) -> Option<FileKind>;

    /// The names in a folder, in no order. Nothing if it cannot be read.
    fn list_folder(&self, path: &Path) -> Option<Vec<String>>;

    /// Whether this user may do so with what is at `path`.
    fn permits(&self, path: &Path, access: Access) -> bool;

    /// `path` as it reads from any folder, even if nothing is there.
    fn absolute(&self, path: &Path) -> PathBuf;

    /// Marks a file that the command depends on, so that no output replaces it.
    fn protect(&self, path: &Path);

    /// The executable that a shell would start for `name`.
    fn find_program(&self, name: &Path) -> Option<PathBuf>;

    /// Runs a program to its end, with no input.
    fn run(&self, program: &Path, arguments: &[&str]) -> io::Result<Output>;

    /// The same, but past `limit` the program is stopped, and the error is `TimedOut`.
    fn run_within(&self, program: &Path, arguments: &[&str], limit: Duration)
    -> io::Result<Output>;

    /// The same in the root folder, with only these variables.
    fn run_with(
        &self,
        variables: &Variables,
        program: &Path,
        arguments: &[&str],
        limit: Duration,
    ) -> io::Result<Output>;

    /// What was [cached](Self::cache) under `name`, unless that is more than `lifetime` ago.
    fn cached(&self, name: &str, lifetime: Duration) -> Option<String>;

    /// Keeps `text` for this user's later commands, where that is possible.
    fn cache(&self, name: &str, text: &str);

    fn host_name(&self) -> String;

    fn user_id(&self) -> u32;

    fn user_name(&self) -> Option<String>;

    /// This host as hwloc describes it, with the CPUs that this process may not use.
    fn hardware(&self) -> Result<HardwareXml, HardwareError>;

    fn is_file(&self, path: &Path) -> bool {
        matches!(self.file_kind(path), Some(FileKind::File { .. }))
    }
}

pub type Variables = BTreeMap<String, String>;

pub trait Binary: Read + Seek {}

impl<T: Read + Seek> Binary for T {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// To run a file, or to enter a folder.
    Execute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File {
        bytes: u64,
    },
    Folder,
    /// A pipe, a socket or a device.
    Stream,
}

pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

pub struct HardwareXml {
    pub text: String,
    /// What to call it in an error.
    pub name: String,
}

#[derive(Debug, thiserror::Error)]
pub enum HardwareError {
    #[error("cannot read this host: lstopo is not on PATH")]
    NoLstopo,
    #[error("cannot read this host with {reader}: {cause}")]
    Failed { reader: String, cause: io::Error },
}
