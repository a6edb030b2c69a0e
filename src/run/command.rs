//! A launcher's line as a process to start.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::process::Command;

use rankplan_launchers::write::LaunchLine;

/// A file that has no name, so that nothing stays behind however rankplan ends.
pub struct UnnamedFile(File);

impl UnnamedFile {
    pub fn new(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let mut out = BufWriter::new(tempfile::tempfile()?);
        write(&mut out)?;
        Ok(Self(out.into_inner()?))
    }

    /// The path by which another process opens it.
    fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd())
    }
}

/// The launcher, with rankplan itself as the program. `attachment` must outlive the process.
pub fn starting_rankplan(
    line: &LaunchLine,
    attachment: Option<&UnnamedFile>,
) -> io::Result<Command> {
    let path = attachment.map(UnnamedFile::path).unwrap_or_default();
    let mut words = line.words(&path);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).arg(std::env::current_exe()?);
    for name in &line.unset {
        command.env_remove(name);
    }
    command.envs(line.environment(&path));
    Ok(command)
}
