//! The user's cache folder. Nothing fails if it cannot be used.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

fn folder() -> Option<PathBuf> {
    let whole = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    Some(whole("XDG_CACHE_HOME").or_else(|| Some(whole("HOME")?.join(".cache")))?.join("rankplan"))
}

pub fn read(name: &str, lifetime: Duration) -> Option<String> {
    let path = folder()?.join(name);
    // A file server's clock may be ahead of this host's.
    let age = path.metadata().ok()?.modified().ok()?.elapsed();
    let is_fresh = age.unwrap_or_else(|ahead| ahead.duration()) < lifetime;
    is_fresh.then(|| fs::read_to_string(path).ok())?
}

/// Whole or not at all, and for this user's eyes only.
pub fn write(name: &str, text: &str) -> io::Result<()> {
    let folder = folder().ok_or(io::ErrorKind::NotFound)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(folder.join(name)).map(drop)?)
}
