//! Open MPI's MCA parameters.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

/// `coll=^han`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mca {
    name: String,
    pub value: String,
}

#[derive(Debug, thiserror::Error)]
#[error("expected NAME=VALUE, such as coll=^han")]
pub struct McaError;

impl Mca {
    /// Unlike mpirun's option, the variable also works under srun.
    pub const PREFIX: &str = "OMPI_MCA_";

    pub fn new(name: &str, value: &str) -> Result<Self, McaError> {
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| Self { name: name.to_owned(), value: value.to_owned() }).ok_or(McaError)
    }

    /// The variable for each name, with its last value.
    pub fn variables(settings: &[Self]) -> impl Iterator<Item = (String, String)> {
        let last = settings.iter().rev().unique_by(|setting| &setting.name).collect_vec();
        last.into_iter()
            .rev()
            .map(|last| (format!("{}{}", Self::PREFIX, last.name), last.value.clone()))
    }

    /// The last value that `settings` give to `name`.
    pub fn value_of<'a>(settings: &'a [Self], name: &str) -> Option<&'a str> {
        settings.iter().rfind(|setting| setting.name == name).map(|setting| setting.value.as_str())
    }
}

impl FromStr for Mca {
    type Err = McaError;

    fn from_str(text: &str) -> Result<Self, McaError> {
        let (name, value) = text.split_once('=').ok_or(McaError)?;
        Self::new(name.trim(), value.trim())
    }
}

impl fmt::Display for Mca {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}
