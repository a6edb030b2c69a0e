//! Reads the text files that users name.

use std::io::{self, Read};
use std::path::Path;

use crate::system::System;

/// A hundred times the XML of the largest machines.
const MAX_MIB: u64 = 64;
/// Parsed, these files take a hundred times their size.
const MAX_SETTINGS_MIB: u64 = 1;
/// Room for a hundred thousand ranks with a hundred neighbours each.
const MAX_TABLE_MIB: u64 = 256;
/// Room for a million ranks.
const MAX_LINES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {name}: {cause}")]
    Io { name: String, cause: io::Error },
    #[error("{name} is larger than the limit of {mib} MiB")]
    TooLarge { name: String, mib: u64 },
    #[error("{name} has more than the limit of {MAX_LINES} lines")]
    TooManyLines { name: String },
    #[error("{name} is empty")]
    Empty { name: String },
}

pub fn read_file(system: &dyn System, path: &Path) -> Result<String, ReadError> {
    read(open(system, path)?, path.display().to_string())
}

pub fn read(source: impl Read, name: String) -> Result<String, ReadError> {
    Ok(decoded(bytes(source, &name, MAX_MIB)?))
}

/// A job file, a site profile or a framework's configuration. Every key is optional, but an empty
/// file is what a failed `>` leaves.
pub fn read_settings(system: &dyn System, path: &Path) -> Result<String, ReadError> {
    let name = path.display().to_string();
    let text = decoded(bytes(open(system, path)?, &name, MAX_SETTINGS_MIB)?);
    if text.trim().is_empty() { Err(ReadError::Empty { name }) } else { Ok(text) }
}

/// A file with a line for each host or rank.
pub fn read_list(system: &dyn System, path: &Path) -> Result<String, ReadError> {
    within_line_limit(with_plain_line_ends(read_file(system, path)?), path.display().to_string())
}

/// A file with a line for each pair of ranks. Every line ends with `\n`.
pub fn read_table(system: &dyn System, path: &Path) -> Result<String, ReadError> {
    let bytes = bytes(open(system, path)?, &path.display().to_string(), MAX_TABLE_MIB)?;
    Ok(with_plain_line_ends(decoded(bytes)) + "\n")
}

fn with_plain_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

pub fn read_file_verbatim(system: &dyn System, path: &Path) -> Result<Vec<u8>, ReadError> {
    read_verbatim(open(system, path)?, path.display().to_string())
}

/// The very bytes, for files that another program would trip over.
pub fn read_verbatim(source: impl Read, name: String) -> Result<Vec<u8>, ReadError> {
    let mut bytes = bytes(source, &name, MAX_MIB)?;
    bytes.shrink_to_fit();
    within_line_limit(bytes, name)
}

/// UTF-8, or what a byte-order mark announces.
fn decoded(bytes: Vec<u8>) -> String {
    let decode = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.into_owned();
    if encoding_rs::Encoding::for_bom(&bytes).is_some() {
        return decode(&bytes);
    }
    String::from_utf8(bytes).unwrap_or_else(|invalid| decode(invalid.as_bytes()))
}

fn within_line_limit<T: AsRef<[u8]>>(text: T, name: String) -> Result<T, ReadError> {
    match text.as_ref().split_inclusive(|&byte| byte == b'\n').nth(MAX_LINES) {
        None => Ok(text),
        Some(_) => Err(ReadError::TooManyLines { name }),
    }
}

fn open<'a>(system: &'a dyn System, path: &Path) -> Result<Box<dyn Read + 'a>, ReadError> {
    system.open(path).map_err(|cause| ReadError::Io { name: path.display().to_string(), cause })
}

fn bytes(source: impl Read, name: &str, mib: u64) -> Result<Vec<u8>, ReadError> {
    // Untouched pages cost nothing, and growing would copy a large machine's XML many times.
    let (mut bytes, name) = (Vec::with_capacity(1 << 20), name.to_owned());
    match source.take((mib << 20) + 1).read_to_end(&mut bytes) {
        Ok(length) if length as u64 > mib << 20 => Err(ReadError::TooLarge { name, mib }),
        Ok(_) => Ok(bytes),
        Err(cause) => Err(ReadError::Io { name, cause }),
    }
}
