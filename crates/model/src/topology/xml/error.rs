//! What can be wrong with hwloc's XML.

use std::error::Error;

use crate::topology::excerpt::excerpt;
use crate::topology::limits::Limit;
use crate::topology::validate::InvalidTopology;

#[derive(Debug, thiserror::Error)]
pub enum XmlError {
    #[error("the file is cut off before `</topology>`")]
    CutOff,
    #[error("this XML is not hwloc's: it starts with `<{0}>`, not `<topology>`")]
    NotHwloc(String),
    #[error("the format version is `{0}`, and only 1 to 3 are known")]
    UnknownVersion(String),
    #[error("the XML is malformed: {}", excerpt(&innermost(.0).to_string()))]
    Malformed(#[from] quick_xml::Error),
    #[error("the attribute `{0}` is missing")]
    MissingAttribute(&'static str),
    #[error("`{value}` is not a valid {name}")]
    BadValue { name: String, value: String },
    #[error("the `<topology>` holds no `<object>`")]
    NoMachine,
    #[error("a second machine starts here, and a file describes one node")]
    SecondMachine,
    #[error(transparent)]
    Invalid(#[from] InvalidTopology),
}

/// quick-xml's own message is only a category, such as "syntax error".
fn innermost<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, innermost)
}

impl From<Limit> for XmlError {
    fn from(limit: Limit) -> Self {
        Self::Invalid(limit.into())
    }
}
