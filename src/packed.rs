//! Values as short plain text, for variables that reach every node, which a file may not.

use std::env;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use miniz_oxide::{deflate, inflate};
use rankplan_launchers::write::MAX_WORD;
use rankplan_settings::{OtherVersion, Version};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_UNPACKED: usize = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum PackedError {
    #[error("{0} is not set")]
    Missing(String),
    #[error("{0} is not from this release of rankplan")]
    Foreign(String),
    #[error("{name} has {cause}; use one release of rankplan on all nodes")]
    Version { name: String, cause: OtherVersion },
}

pub fn pack(value: &impl Serialize) -> String {
    BASE64.encode(deflate::compress_to_vec(serde_json::json!(value).to_string().as_bytes(), 6))
}

pub fn unpack<T: DeserializeOwned>(text: &str) -> Option<T> {
    let json = inflate::decompress_to_vec_with_limit(&BASE64.decode(text).ok()?, MAX_UNPACKED);
    serde_json::from_slice(&json.ok()?).ok()
}

/// `name` holds `VERSION:PARTS`, and `name_0` and so on the parts.
pub fn variables(name: &str, version: Version, value: &impl Serialize) -> Vec<(String, String)> {
    let text = pack(value);
    let parts = text.as_bytes().chunks(MAX_WORD).map(|part| String::from_utf8_lossy(part).into());
    let head = (name.to_owned(), format!("{version}:{}", parts.len()));
    [head].into_iter().chain((0..).map(|part| format!("{name}_{part}")).zip(parts)).collect()
}

pub fn from_environment<T: DeserializeOwned>(
    name: &str,
    version: Version,
) -> Result<T, PackedError> {
    from_variables(name, version, |name| env::var(name).ok())
}

fn from_variables<T: DeserializeOwned>(
    name: &str,
    version: Version,
    value_of: impl Fn(&str) -> Option<String>,
) -> Result<T, PackedError> {
    let read = |name: String| value_of(&name).ok_or(PackedError::Missing(name));
    let foreign = || PackedError::Foreign(name.to_owned());
    let head = read(name.to_owned())?;
    let (stated, parts) = head.split_once(':').unzip();
    version.check(stated).map_err(|cause| PackedError::Version { name: name.to_owned(), cause })?;
    let parts: usize = parts.and_then(|parts| parts.parse().ok()).ok_or_else(foreign)?;
    let text: Result<String, _> = (0..parts).map(|part| read(format!("{name}_{part}"))).collect();
    unpack(&text?).ok_or_else(foreign)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_value_is_read_only_in_the_version_in_which_it_was_written() {
        let written: HashMap<_, _> = variables("V", Version(3), &"text").into_iter().collect();
        let read = |version| {
            from_variables::<String>("V", Version(version), |name| written.get(name).cloned())
        };
        assert_eq!(read(3).unwrap(), "text");
        let error = read(4).unwrap_err().to_string();
        assert!(error.starts_with("V has version 3, where this release has version 4"), "{error}");
    }
}
