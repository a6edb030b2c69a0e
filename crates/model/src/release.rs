//! MPI libraries, launchers and their versions.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::prose::{UnknownName, pick};

/// `4.1.4`. Parts that were left out count as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReleaseError {
    #[error(transparent)]
    Name(#[from] UnknownName),
    #[error("`{0}` is not a version such as 4.1.4")]
    Version(String),
}

impl Version {
    /// The numbers as written: `[4, 1]` for `4.1`. What follows them, as in `5.0.0rc2`, is ignored.
    fn parts(text: &str) -> Result<Vec<u32>, ReleaseError> {
        let text = text.trim().trim_start_matches('v');
        let numeric = text.split(|c: char| c != '.' && !c.is_ascii_digit()).next().unwrap_or(text);
        let parts = numeric.trim_end_matches('.').split('.').take(3).map(str::parse).try_collect();
        parts.map_err(|_| ReleaseError::Version(text.to_owned()))
    }
}

impl FromStr for Version {
    type Err = ReleaseError;

    fn from_str(text: &str) -> Result<Self, ReleaseError> {
        let parts = Self::parts(text)?;
        let part = |position| parts.get(position).copied().unwrap_or(0);
        Ok(Self(part(0), part(1), part(2)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// A release of Slurm, such as `24.11`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct SlurmVersion(pub u32, pub u32);

impl FromStr for SlurmVersion {
    type Err = ReleaseError;

    fn from_str(text: &str) -> Result<Self, ReleaseError> {
        text.parse().map(|Version(year, month, _)| Self(year, month))
    }
}

impl fmt::Display for SlurmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}", self.0, self.1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Library {
    #[strum(to_string = "Open MPI")]
    OpenMpi,
    #[strum(to_string = "MPICH")]
    Mpich,
    #[strum(to_string = "Intel MPI")]
    Intel,
    #[strum(to_string = "Cray MPICH")]
    Cray,
    #[strum(to_string = "MVAPICH")]
    Mvapich,
}

impl Library {
    const NAMES: [(&str, Self); 10] = [
        ("openmpi", Self::OpenMpi),
        ("mpich", Self::Mpich),
        ("intel", Self::Intel),
        ("cray-mpich", Self::Cray),
        ("mvapich", Self::Mvapich),
        ("mvapich2", Self::Mvapich),
        ("ompi", Self::OpenMpi),
        ("open-mpi", Self::OpenMpi),
        ("impi", Self::Intel),
        ("intelmpi", Self::Intel),
    ];

    /// The releases that a version with parts left out stands for, newest first.
    fn typical(self) -> &'static [Version] {
        match self {
            Self::OpenMpi => &[Version(5, 0, 11), Version(4, 1, 4)],
            Self::Mpich => &[Version(5, 0, 2), Version(4, 0, 2)],
            Self::Intel => &[Version(2021, 19, 0)],
            Self::Cray => &[Version(8, 1, 0)],
            Self::Mvapich => &[Version(4, 0, 0), Version(2, 3, 7)],
        }
    }
}

/// A release of an MPI library, written `openmpi@4.1.4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Mpi {
    pub library: Library,
    pub version: Version,
}

impl Mpi {
    pub fn newest(library: Library) -> Self {
        Self { library, version: library.typical()[0] }
    }

    /// A version with parts left out is the typical release that starts so.
    pub fn of(library: Library, version: &str) -> Result<Self, ReleaseError> {
        let parts = Version::parts(version)?;
        let typical = library.typical().iter().find(|v| [v.0, v.1, v.2].starts_with(&parts));
        Ok(Self { library, version: typical.copied().unwrap_or(version.parse()?) })
    }

    /// One release of each series, newest first.
    pub fn typical(library: Library) -> impl Iterator<Item = Self> {
        library.typical().iter().map(move |&version| Self { library, version })
    }

    /// Whether the library has, or may soon have, a series of this number.
    pub fn exists(self) -> bool {
        match (self.library, self.version.0) {
            (Library::Intel, year) => (2017..2100).contains(&year) || year == 5,
            (_, series) => (1..=self.library.typical()[0].0 + 1).contains(&series),
        }
    }

    pub fn is_open_mpi(self) -> bool {
        self.library == Library::OpenMpi
    }

    /// Whether it learns where the ranks are from its own launcher, and from no other.
    pub fn needs_own_launcher(self) -> bool {
        self.is_open_mpi()
    }

    /// Whether only its own launcher tells it which ranks of a new order share a node.
    pub fn orders_best_itself(self) -> bool {
        self.library == Library::Intel
    }

    /// Whether rankplan's rules were checked against this series of releases.
    pub fn is_measured(self) -> bool {
        matches!(
            (self.library, self.version),
            (Library::OpenMpi, Version(4, 1, _) | Version(5, 0, _))
                | (Library::Mpich, Version(4 | 5, ..))
        )
    }

    /// `Open MPI 4.1.4`.
    pub fn title(self) -> String {
        format!("{} {}", self.library, self.version)
    }
}

impl FromStr for Mpi {
    type Err = ReleaseError;

    fn from_str(text: &str) -> Result<Self, ReleaseError> {
        // Environment modules are named `openmpi/4.1.4`.
        let Some((name, version)) = text.split_once(['@', '/']) else {
            if text.eq_ignore_ascii_case("mvapich2") {
                return Self::of(Library::Mvapich, "2");
            }
            return Ok(Self::newest(pick("MPI", text, Library::NAMES)?));
        };
        Self::of(pick("MPI", name, Library::NAMES)?, version)
    }
}

impl fmt::Display for Mpi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", Library::NAMES[self.library as usize].0, self.version)
    }
}

/// The name of the program that starts the ranks. The launchers' registry knows what it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LauncherName(String);

impl LauncherName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for LauncherName {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_version_means_the_measured_release_of_its_series() {
        let read = |text: &str| text.parse::<Mpi>().unwrap().to_string();
        assert_eq!(read("OpenMPI"), "openmpi@5.0.11");
        assert_eq!(read("openmpi@4"), "openmpi@4.1.4");
        assert_eq!(read("openmpi@5.0"), "openmpi@5.0.11");
        assert_eq!(read("openmpi/5.0.3"), "openmpi@5.0.3");
        assert_eq!(read("mpich@4.2rc1"), "mpich@4.2.0");
    }
}
