//! The files that this command depends on, which it must not write.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// The same under every name of a file.
type Identity = (u64, u64);

/// Kept where files are opened, so that no kind of input can be forgotten.
static INPUTS: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());

pub(super) fn identity(file: &Metadata) -> Identity {
    (file.dev(), file.ino())
}

/// For a file that the command needs and does not read, such as the job's program.
pub fn protect(path: &Path) {
    if let Ok(file) = path.metadata() {
        INPUTS.lock().unwrap_or_else(PoisonError::into_inner).insert(identity(&file));
    }
}

/// A terminal or a socket may well be both read and written.
pub(super) fn is_input(file: &Metadata) -> bool {
    protect(Path::new("/dev/stdin"));
    file.is_file()
        && INPUTS.lock().unwrap_or_else(PoisonError::into_inner).contains(&identity(file))
}
