//! The matrix's file, which is whole or not there.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

pub struct MatrixFile {
    out: BufWriter<File>,
    /// The file that is being written and the one that it replaces, unless it is a device or a pipe.
    pending: Option<(TempPath, PathBuf)>,
    /// A write past the file-size limit would end the process with a signal.
    room: u64,
}

impl MatrixFile {
    /// Whether it can be made. A pipe is left unopened, or its reader would take that for the end.
    pub fn check(path: &Path) -> io::Result<()> {
        if is_stream(path)? { Ok(()) } else { Self::create(path).map(drop) }
    }

    pub fn create(path: &Path) -> io::Result<Self> {
        if is_stream(path)? {
            let out = BufWriter::new(File::options().append(true).open(path)?);
            return Ok(Self { out, pending: None, room: u64::MAX });
        }
        // A link keeps pointing at its file.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let create = |name: &Path| File::create_new(name);
        let directory = path.parent().unwrap_or(&path);
        let (file, name) =
            Builder::new().prefix(".rankplan-").make_in(directory, create)?.into_parts();
        if let Ok(old) = fs::metadata(&path) {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { out: BufWriter::new(file), pending: Some((name, path)), room: size_limit() })
    }

    pub fn write_line(&mut self, line: &str) -> io::Result<()> {
        self.room = self.room.checked_sub(line.len() as u64 + 1).ok_or(ErrorKind::FileTooLarge)?;
        writeln!(self.out, "{line}")
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()?;
        let Some((name, path)) = self.pending else { return Ok(()) };
        // A network file system may tell of a full disk only now.
        self.out.get_ref().sync_all()?;
        Ok(name.persist(path)?)
    }
}

fn is_stream(path: &Path) -> io::Result<bool> {
    let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    match fs::metadata(path) {
        Ok(found) if !found.is_dir() => Ok(!found.is_file()),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        Err(_) if !names_folder => Ok(false),
        _ => Err(ErrorKind::IsADirectory.into()),
    }
}

fn size_limit() -> u64 {
    let mut limit = MaybeUninit::uninit();
    // SAFETY: a call that succeeds fills in the record.
    unsafe {
        let is_known = libc::getrlimit(libc::RLIMIT_FSIZE, limit.as_mut_ptr()) == 0;
        if is_known { limit.assume_init().rlim_cur } else { u64::MAX }
    }
}
