//! Writes a file that is to be run.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::write::{WriteError, is_standard_output, write_file};

/// As [`write_file`]. Whoever may read the file may then run it.
pub fn write_program(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    write_file(path, write)?;
    let is_stream = is_standard_output(path) || path.starts_with("/dev/fd");
    if let Some(file) = path.metadata().ok().filter(|file| file.is_file() && !is_stream) {
        let mode = file.permissions().mode();
        // Some file systems have no modes, and a scheduler needs none.
        fs::set_permissions(path, Permissions::from_mode(mode | (mode & 0o444) >> 2)).ok();
    }
    Ok(())
}
