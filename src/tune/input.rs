//! Gives every run the same standard input, as `tune -- lmp <in.lj` needs.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsRawFd;
use std::process::Stdio;

const MAX_BYTES: u64 = 1 << 30;
/// ssh and many a workflow tool leave a pipe open that nobody writes to.
const PATIENCE_MS: i32 = 250;

pub struct Input(Option<File>);

impl Input {
    pub fn keep() -> io::Result<Self> {
        let stdin = io::stdin();
        let mut request = libc::pollfd { fd: stdin.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: poll is given one valid entry.
        if stdin.is_terminal() || unsafe { libc::poll(&mut request, 1, PATIENCE_MS) } < 1 {
            return Ok(Self(None));
        }
        let mut copy = tempfile::tempfile()?;
        match io::copy(&mut stdin.take(MAX_BYTES), &mut copy) {
            Ok(MAX_BYTES) => Err(io::Error::other("it has 1 GiB or more")),
            // nohup leaves it open for writing only.
            Ok(0) | Err(_) if copy.stream_position()? == 0 => Ok(Self(None)),
            copied => copied.map(|_| Self(Some(copy))),
        }
    }

    pub(super) fn rewound(&mut self) -> io::Result<Stdio> {
        let Some(file) = &mut self.0 else { return Ok(Stdio::null()) };
        file.rewind()?;
        Ok(file.try_clone()?.into())
    }
}
