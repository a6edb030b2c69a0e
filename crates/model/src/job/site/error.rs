//! Why a profile cannot be used.

use std::path::PathBuf;

use crate::files::ReadError;
use crate::hostlist::HostError;
use crate::prose::UnknownName;

#[derive(Debug, thiserror::Error)]
pub enum SiteError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("there is no file of that name, and it is an {0}")]
    Centre(UnknownName),
    #[error("{} is not a site profile: {cause}", path.display())]
    Syntax { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("{}: in partition {partition}: `{key}`: {cause}", path.display())]
    Value { path: PathBuf, partition: String, key: String, cause: String },
    #[error("{}: {cause}", path.display())]
    Name { path: PathBuf, cause: UnknownName },
    #[error("{}: the nodes of partition {partition}: {cause}", path.display())]
    Nodes { path: PathBuf, partition: String, cause: HostError },
    #[error("{} has several partitions and not exactly one default; choose with -p from {names}", path.display())]
    NoDefault { path: PathBuf, names: String },
}
