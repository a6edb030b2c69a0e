use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rankplan_model::hostlist::Host;
use rankplan_model::system::{FileKind, HardwareError, HardwareXml, Output, System};

use super::{hardware, inputs};

pub struct RealSystem;

pub fn is_this_host(host: &Host) -> bool {
    host.is_local(&host_name())
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

impl System for RealSystem {
    fn variable(&self, name: &str) -> Option<String> {
        let value = std::env::var_os(name)?.to_string_lossy().into_owned();
        (!value.trim().is_empty()).then_some(value)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        self.protect(path);
        Ok(Box::new(File::open(path)?))
    }

    fn standard_input(&self) -> Box<dyn Read + '_> {
        Box::new(io::stdin())
    }

    fn file_kind(&self, path: &Path) -> Option<FileKind> {
        Some(match path.metadata().ok()? {
            file if file.is_file() => FileKind::File { bytes: file.len() },
            file if file.is_dir() => FileKind::Folder,
            _ => FileKind::Stream,
        })
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or(path.into())
    }

    fn protect(&self, path: &Path) {
        inputs::protect(path);
    }

    fn find_program(&self, name: &Path) -> Option<PathBuf> {
        which::which(name).ok()
    }

    fn run(&self, program: &Path, arguments: &[&str]) -> io::Result<Output> {
        let output = Command::new(program).args(arguments).stdin(Stdio::null()).output()?;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Ok(Output { succeeded: output.status.success(), stdout, stderr })
    }

    fn host_name(&self) -> String {
        host_name()
    }

    fn user_id(&self) -> u32 {
        // SAFETY: getuid takes no argument and cannot fail.
        unsafe { libc::getuid() }
    }

    fn hardware(&self) -> Result<HardwareXml, HardwareError> {
        hardware::describe()
    }
}
