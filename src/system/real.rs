use std::ffi::{CStr, CString, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rankplan_model::hostlist::Host;
use rankplan_model::system::{
    Access, Binary, FileKind, HardwareError, HardwareXml, Output, System, Variables,
};

use super::{cache, hardware, inputs};

pub struct RealSystem;

pub fn is_this_host(host: &Host) -> bool {
    host.is_local(&host_name())
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

fn as_text(output: process::Output) -> Output {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
    Output { succeeded: output.status.success(), stdout, stderr }
}

fn output_within(command: &mut Command, limit: Duration) -> io::Result<Output> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn()?;
    let (id, (sender, ended)) = (child.id(), mpsc::channel());
    thread::spawn(move || sender.send(child.wait_with_output()));
    let output = ended.recv_timeout(limit).unwrap_or_else(|_| {
        // SAFETY: kill takes no pointer. The child has not been waited for, so the id is its own.
        unsafe { libc::kill(id as libc::pid_t, libc::SIGTERM) };
        Err(io::ErrorKind::TimedOut.into())
    });
    output.map(as_text)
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

    fn variables(&self) -> Variables {
        let text = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        std::env::vars_os().filter_map(text).collect()
    }

    fn open_binary(&self, path: &Path) -> io::Result<Box<dyn Binary + '_>> {
        Ok(Box::new(File::open(path)?))
    }

    fn permits(&self, path: &Path, access: Access) -> bool {
        let mode = match access {
            Access::Read => libc::R_OK,
            Access::Write => libc::W_OK,
            Access::Execute => libc::X_OK,
        };
        let path = CString::new(path.as_os_str().as_encoded_bytes());
        // SAFETY: the path ends in a NUL, and outlives the call.
        path.is_ok_and(|path| unsafe { libc::access(path.as_ptr(), mode) } == 0)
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

    fn list_folder(&self, path: &Path) -> Option<Vec<String>> {
        let entries = Path::new(".").join(path).read_dir().ok()?;
        entries.map(|entry| Some(entry.ok()?.file_name().to_string_lossy().into_owned())).collect()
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
        Command::new(program).args(arguments).stdin(Stdio::null()).output().map(as_text)
    }

    fn run_within(
        &self,
        program: &Path,
        arguments: &[&str],
        limit: Duration,
    ) -> io::Result<Output> {
        output_within(Command::new(program).args(arguments), limit)
    }

    fn run_with(
        &self,
        variables: &Variables,
        program: &Path,
        arguments: &[&str],
        limit: Duration,
    ) -> io::Result<Output> {
        let mut command = Command::new(program);
        output_within(command.args(arguments).env_clear().envs(variables).current_dir("/"), limit)
    }

    fn cached(&self, name: &str, lifetime: Duration) -> Option<String> {
        cache::read(name, lifetime)
    }

    fn cache(&self, name: &str, text: &str) {
        cache::write(name, text).ok();
    }

    fn host_name(&self) -> String {
        host_name()
    }

    fn user_id(&self) -> u32 {
        // SAFETY: getuid takes no argument and cannot fail.
        unsafe { libc::getuid() }
    }

    fn user_name(&self) -> Option<String> {
        // SAFETY: an entry has a name, and stays valid since no other thread looks up users.
        let name = unsafe { CStr::from_ptr(libc::getpwuid(self.user_id()).as_ref()?.pw_name) };
        Some(name.to_string_lossy().into_owned())
    }

    fn hardware(&self) -> Result<HardwareXml, HardwareError> {
        hardware::describe()
    }
}
