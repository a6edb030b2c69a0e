//! Values as short plain text, for variables that reach every node, which a file may not.

use std::env;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use miniz_oxide::{deflate, inflate};
use rankplan_emit::MAX_WORD;
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_UNPACKED: usize = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum PackedError {
    #[error("{0} is not set")]
    Missing(String),
    #[error("{0} is not from this release of rankplan")]
    Foreign(String),
}

pub fn pack(value: &impl Serialize) -> String {
    BASE64.encode(deflate::compress_to_vec(serde_json::json!(value).to_string().as_bytes(), 6))
}

pub fn unpack<T: DeserializeOwned>(text: &str) -> Option<T> {
    let json = inflate::decompress_to_vec_with_limit(&BASE64.decode(text).ok()?, MAX_UNPACKED);
    serde_json::from_slice(&json.ok()?).ok()
}

/// `name` holds the number of parts, and `name_0` and so on the parts.
pub fn variables(name: &str, value: &impl Serialize) -> Vec<(String, String)> {
    let text = pack(value);
    let parts = text.as_bytes().chunks(MAX_WORD).map(|part| String::from_utf8_lossy(part).into());
    let count = (name.to_owned(), parts.len().to_string());
    [count].into_iter().chain((0..).map(|part| format!("{name}_{part}")).zip(parts)).collect()
}

pub fn from_environment<T: DeserializeOwned>(name: &str) -> Result<T, PackedError> {
    let read = |name: String| env::var(&name).or(Err(PackedError::Missing(name)));
    let foreign = || PackedError::Foreign(name.to_owned());
    let count: usize = read(name.to_owned())?.parse().map_err(|_| foreign())?;
    let text: Result<String, _> = (0..count).map(|part| read(format!("{name}_{part}"))).collect();
    unpack(&text?).ok_or_else(foreign)
}
