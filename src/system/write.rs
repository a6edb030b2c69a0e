//! Writes where the user says, and loses nothing that was there.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use super::inputs::{identity, is_input};

/// Linux follows no more.
const MAX_LINKS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot write {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is an input of this command; write to another file", .0.display())]
    Input(PathBuf),
    #[error("{} is read-only; write to another file, or make it writable", .0.display())]
    ReadOnly(PathBuf),
    #[error("{} is no regular file, and cannot be edited in place", .0.display())]
    NotRegular(PathBuf),
    #[error("{} was changed meanwhile, and is left as it is", .0.display())]
    Changed(PathBuf),
}

/// `-`, or any name of the file that standard output is.
pub fn is_standard_output(path: &Path) -> bool {
    let is_it = |file| is_open_as(&file, "/dev/stdout");
    path == Path::new("-") || path.metadata().is_ok_and(is_it)
}

fn is_open_as(file: &Metadata, stream: &str) -> bool {
    Path::new(stream).metadata().is_ok_and(|open| identity(&open) == identity(file))
}

/// Writes a file whole or not at all, so a full disk leaves the earlier one as it was. A stream
/// that is open already is continued.
pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    let earlier = if path == Path::new("-") { None } else { path.metadata().ok() };
    if earlier.as_ref().is_some_and(is_input) {
        return Err(WriteError::Input(path.into()));
    }
    let target = end_of_links(path);
    let descriptor = match &earlier {
        _ if is_standard_output(path) => Some(libc::STDOUT_FILENO),
        Some(file) if is_open_as(file, "/dev/stderr") => Some(libc::STDERR_FILENO),
        Some(_) => own_descriptor(&target),
        None => None,
    };
    let written = match (descriptor, earlier) {
        (Some(descriptor), _) => continue_stream(duplicate(descriptor), write),
        (_, Some(file)) if !file.is_file() || names_descriptor(&target) => {
            continue_stream(File::options().append(true).open(path), write)
        }
        // Renaming needs no right to the file itself, and root may write anything.
        (_, Some(file)) if file.permissions().readonly() => {
            return Err(WriteError::ReadOnly(path.into()));
        }
        (_, Some(file)) => (File::options().append(true).open(path))
            .and_then(|_| replace(&target, Some(&file), write)),
        (_, None) => replace(&target, None, write),
    };
    written.map_err(|cause| WriteError::Io { path: path.into(), cause })
}

/// Gives a file that has the bytes `old` the bytes `new`, whole or not at all. It keeps its mode,
/// its owner, its access list and its links.
pub fn rewrite_file(path: &Path, old: &[u8], new: &[u8]) -> Result<(), WriteError> {
    let failed = |cause| WriteError::Io { path: path.into(), cause };
    let (earlier, target) = (path.metadata().map_err(failed)?, end_of_links(path));
    if !earlier.is_file() || names_descriptor(&target) {
        return Err(WriteError::NotRegular(path.into()));
    }
    if earlier.permissions().readonly() {
        return Err(WriteError::ReadOnly(path.into()));
    }
    let file = File::options().write(true).open(path).map_err(failed)?;
    if fs::read(path).map_err(failed)? != old {
        return Err(WriteError::Changed(path.into()));
    }
    // SAFETY: it has no preconditions.
    let may_own = [0, earlier.uid()].contains(&unsafe { libc::geteuid() });
    let replaced = (earlier.nlink() == 1 && may_own)
        .then(|| replace(&target, Some(&earlier), |out| out.write_all(new)));
    // A folder may take no new file, and still let this one be written.
    let is_barred = |cause: &io::Error| cause.kind() == io::ErrorKind::PermissionDenied;
    let replaced = replaced.filter(|result| !result.as_ref().is_err_and(is_barred));
    replaced.unwrap_or_else(|| overwrite(&file, old, new)).map_err(failed)
}

/// For a file that no new one can stand in for. It grows first, so that a full disk shows before
/// any byte of it has changed.
fn overwrite(file: &File, old: &[u8], new: &[u8]) -> io::Result<()> {
    let put = |bytes: &[u8]| {
        file.write_all_at(bytes, 0)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    let growth = new.get(old.len()..).unwrap_or_default();
    let grown = file.write_all_at(growth, old.len() as u64).and_then(|()| file.sync_all());
    grown.and_then(|()| put(new)).inspect_err(|_| _ = put(old))
}

/// Where `path` leads, even if nothing is there yet. A link that stands for a descriptor is kept.
fn end_of_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| {
        (!names_descriptor(link)).then(|| Some(link.with_file_name(link.read_link().ok()?)))?
    };
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}

fn folder_of(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()?.parent()?.canonicalize().ok()
}

/// Of any process.
fn names_descriptor(path: &Path) -> bool {
    folder_of(path).is_some_and(|folder| folder.starts_with("/proc") && folder.ends_with("fd"))
}

fn own_descriptor(path: &Path) -> Option<RawFd> {
    (folder_of(path)? == Path::new("/dev/fd").canonicalize().ok()?).then_some(())?;
    path.file_name()?.to_str()?.parse().ok()
}

/// Opening its path anew would not share its position, and fails for a socket.
fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: it is a standard stream or is listed in /dev/fd, and nothing closes it meanwhile.
    Ok(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?.into())
}

/// A reader that has gone, as `head` does, is no error.
fn continue_stream(
    stream: io::Result<File>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(stream?);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// The access list is among them. Some are not the user's to set, and some file systems have none.
fn copy_attributes(from: &Path, to: &File) {
    for name in xattr::list(from).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(from, &name) {
            xattr::FileExt::set_xattr(to, &name, &value).ok();
        }
    }
}

fn replace(
    path: &Path,
    earlier: Option<&Metadata>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let permissions = earlier.map_or(Permissions::from_mode(0o666), Metadata::permissions);
    let folder = path.parent().unwrap_or(path);
    let (file, draft) =
        tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?.into_parts();
    if let Some(earlier) = earlier {
        // Only root may give a file away, and others may still keep its group.
        let group = Some(earlier.gid());
        fchown(&file, Some(earlier.uid()), group).or_else(|_| fchown(&file, None, group)).ok();
        copy_attributes(path, &file);
        // The umask has narrowed them. Some file systems have none to set.
        file.set_permissions(earlier.permissions()).ok();
    }
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    // On a network file system, a full quota may show only now.
    out.into_inner()?.sync_all()?;
    Ok(draft.persist(path)?)
}
