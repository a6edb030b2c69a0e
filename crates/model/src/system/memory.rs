use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use super::interface::{
    Access, Binary, FileKind, HardwareError, HardwareXml, Output, System, Variables,
};

/// A host that has only the files and variables which it is given, and no programs.
#[derive(Clone, Debug, Default)]
pub struct MemorySystem {
    files: BTreeMap<PathBuf, Vec<u8>>,
    variables: BTreeMap<String, String>,
}

impl MemorySystem {
    pub const fn new() -> Self {
        Self { files: BTreeMap::new(), variables: BTreeMap::new() }
    }

    pub fn with_file(mut self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Self {
        self.files.insert(self.absolute(path.as_ref()), content.as_ref().into());
        self
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }
}

impl System for MemorySystem {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).filter(|value| !value.trim().is_empty()).cloned()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        let content = self.files.get(&self.absolute(path)).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(content.as_slice()))
    }

    fn variables(&self) -> Variables {
        self.variables.clone()
    }

    fn open_binary(&self, path: &Path) -> io::Result<Box<dyn Binary + '_>> {
        let content = self.files.get(&self.absolute(path)).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(io::Cursor::new(content)))
    }

    fn permits(&self, path: &Path, _: Access) -> bool {
        self.file_kind(path).is_some()
    }

    fn standard_input(&self) -> Box<dyn Read + '_> {
        Box::new(io::empty())
    }

    fn file_kind(&self, path: &Path) -> Option<FileKind> {
        let path = self.absolute(path);
        match self.files.get(&path) {
            Some(content) => Some(FileKind::File { bytes: content.len() as u64 }),
            None => {
                self.files.keys().any(|file| file.starts_with(&path)).then_some(FileKind::Folder)
            }
        }
    }

    fn list_folder(&self, path: &Path) -> Option<Vec<String>> {
        let folder = self.absolute(path);
        let names =
            self.files.keys().filter_map(|file| file.strip_prefix(&folder).ok()?.iter().next());
        let names = names.dedup().map(|name| name.to_string_lossy().into_owned()).collect_vec();
        (!names.is_empty()).then_some(names)
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        Path::new("/").join(path).components().collect()
    }

    fn protect(&self, _: &Path) {}

    fn find_program(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn run(&self, _: &Path, _: &[&str]) -> io::Result<Output> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn run_within(&self, program: &Path, arguments: &[&str], _: Duration) -> io::Result<Output> {
        self.run(program, arguments)
    }

    fn run_with(
        &self,
        _: &Variables,
        program: &Path,
        arguments: &[&str],
        _: Duration,
    ) -> io::Result<Output> {
        self.run(program, arguments)
    }

    fn cached(&self, _: &str, _: Duration) -> Option<String> {
        None
    }

    fn cache(&self, _: &str, _: &str) {}

    fn user_name(&self) -> Option<String> {
        None
    }

    fn host_name(&self) -> String {
        "localhost".into()
    }

    fn user_id(&self) -> u32 {
        0
    }

    fn hardware(&self) -> Result<HardwareXml, HardwareError> {
        Err(HardwareError::NoLstopo)
    }
}
