//! Gives every run the same standard input, as `tune -- lmp <in.lj` needs.
//!
//! A pipe may be slow, or never end: ssh and many a workflow tool leave one open that nobody writes
//! to. So it is copied as it comes, and only a program that reads it waits for it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::{env, thread};

use rankplan_model::quoting::quote;

const MAX_BYTES: u64 = 1 << 30;
const CHUNK: usize = 1 << 16;

/// Nothing for a terminal.
pub struct Input(Option<Arc<Kept>>);

struct Kept {
    file: File,
    progress: Mutex<Progress>,
    changed: Condvar,
}

#[derive(Default)]
struct Progress {
    bytes: u64,
    hasher: DefaultHasher,
    has_ended: bool,
    error: Option<io::Error>,
}

impl Input {
    pub fn keep() -> io::Result<Self> {
        if io::stdin().is_terminal() {
            return Ok(Self(None));
        }
        let (progress, changed) = Default::default();
        let kept = Arc::new(Kept { file: tempfile::tempfile()?, progress, changed });
        let copier = Arc::clone(&kept);
        thread::spawn(move || copier.fill());
        let input = Self(Some(kept));
        if Self::redirection().is_some() {
            input.wait_for_end();
        }
        Ok(input)
    }

    /// Shell code that gives a command the same input, if that is a file with a name.
    pub fn redirection() -> Option<String> {
        let path = fs::canonicalize("/dev/stdin").ok().filter(|path| path.is_file())?;
        let nearby = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
        Some(format!("<{}", quote(nearby.unwrap_or(&path).to_str()?)))
    }

    pub(super) fn wait_for_end(&self) {
        self.0.iter().for_each(|kept| drop(kept.when(|it| it.has_ended)));
    }

    /// Nothing if it is empty, or has not ended.
    pub(super) fn digest(&self) -> Option<u64> {
        let progress = self.0.as_ref()?.when(|_| true);
        (progress.has_ended && progress.bytes > 0).then(|| progress.hasher.finish())
    }

    pub(super) fn replay(&self) -> io::Result<Stdio> {
        let Some(kept) = self.0.clone() else { return Ok(Stdio::null()) };
        if let Some(error) = kept.when(|_| true).error.take() {
            return Err(error);
        }
        let (reader, writer) = io::pipe()?;
        // A program need not read all of it.
        thread::spawn(move || kept.send(writer).ok());
        Ok(reader.into())
    }
}

impl Kept {
    fn when(&self, holds: impl Fn(&Progress) -> bool) -> MutexGuard<'_, Progress> {
        let progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed.wait_while(progress, |it| !holds(it)).unwrap_or_else(PoisonError::into_inner)
    }

    fn fill(&self) {
        let error = self.copy().err();
        let mut progress = self.when(|_| true);
        (progress.has_ended, progress.error) = (true, error);
        self.changed.notify_all();
    }

    fn copy(&self) -> io::Result<()> {
        let mut chunk = vec![0; CHUNK];
        // nohup leaves it open for writing only, which is as good as empty.
        while let Ok(length @ 1..) = io::stdin().read(&mut chunk) {
            (&self.file).write_all(&chunk[..length])?;
            let mut progress = self.when(|_| true);
            progress.hasher.write(&chunk[..length]);
            progress.bytes += length as u64;
            self.changed.notify_all();
            if progress.bytes >= MAX_BYTES {
                return Err(io::Error::other("it has 1 GiB or more"));
            }
        }
        Ok(())
    }

    fn send(&self, mut out: impl Write) -> io::Result<()> {
        let (mut chunk, mut sent) = (vec![0; CHUNK], 0);
        while self.when(|it| it.has_ended || it.bytes > sent).bytes > sent {
            let length = self.file.read_at(&mut chunk, sent)?;
            out.write_all(&chunk[..length])?;
            sent += length as u64;
        }
        Ok(())
    }
}
