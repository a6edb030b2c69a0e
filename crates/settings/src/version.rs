//! Keeps one release from misreading what another wrote.

use std::fmt;

/// The version of some settings. It goes up whenever their form or their meaning changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u32);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("version {stated}, where this release has version {own}")]
pub struct OtherVersion {
    stated: String,
    own: Version,
}

impl Version {
    /// That of settings which state none.
    const FIRST: &str = "1";

    /// Compares this with what the other side states. Nothing else of that side's may be read before.
    pub fn check(self, stated: Option<&str>) -> Result<(), OtherVersion> {
        let stated = stated.unwrap_or(Self::FIRST);
        match stated.parse() == Ok(self.0) {
            true => Ok(()),
            false => Err(OtherVersion { stated: stated.to_owned(), own: self }),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
