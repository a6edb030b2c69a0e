//! The settings of the preload library in one rank, and the variables that carry them.
//!
//! But for one path, the values are plain words and numbers, because `rankplan script` writes them
//! for a shell.

use std::ffi::c_int;

use strum::{Display, EnumMessage, EnumString, VariantArray};

use crate::version::{OtherVersion, Version};

const VERSION: &str = "RANKPLAN_PRELOAD_VERSION";
const TAKE: &str = "RANKPLAN_PRELOAD_TAKE";
const REPORT: &str = "RANKPLAN_PRELOAD_REPORT";
const DOMAINS: &str = "RANKPLAN_PRELOAD_DOMAINS";
const SPLITS: &str = "RANKPLAN_PRELOAD_SPLITS";
const SEPARATOR: &str = ".";

/// Which collectives the preload library gives to the runtime.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Take {
    /// None: the library only corrects
    None,
    /// Those at which the runtime was measured to be faster
    #[default]
    Faster,
    /// All that the runtime can do
    All,
}

/// The levels at which the library can split, in the order in which the unguided split tries them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum SplitLevel {
    Numa,
    Package,
    L3,
    L2,
    L1,
    Core,
    Hwthread,
}

impl SplitLevel {
    pub const ALL: [Self; 7] =
        [Self::Numa, Self::Package, Self::L3, Self::L2, Self::L1, Self::Core, Self::Hwthread];
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct PreloadSettings {
    pub take: Take,
    /// The library prints its report at `MPI_Finalize`.
    pub reports: bool,
    /// The file for the traffic matrix. Only a library that reports writes it.
    pub traffic: Option<String>,
    /// At each of [`SplitLevel::ALL`], the domain of this rank's first core, as a colour for MPI.
    pub domains: Option<[c_int; SplitLevel::ALL.len()]>,
    /// The levels at which MPI would split the ranks of this node wrongly.
    pub corrected: Vec<SplitLevel>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingsError {
    #[error(
        "the library's settings have {0}; run the job, or write its script again, with the rankplan that was installed with this library"
    )]
    Version(#[from] OtherVersion),
    #[error("{name} is `{value}`, which rankplan does not write")]
    Value { name: &'static str, value: String },
}

/// One literal, since the mark must be whole in the library's file.
macro_rules! version {
    () => {
        1
    };
}

impl PreloadSettings {
    /// Scripts that users have stored hold these settings, and another version stops their jobs.
    pub const VERSION: Version = Version(version!());
    /// The library's file holds this text, so that rankplan can tell its version without loading it.
    pub const LIBRARY_MARK: &str =
        concat!("rankplan-preload reads settings of version ", version!(), ";");
    /// Every rank of a job with `--preload` has this variable.
    pub const ALWAYS_SET: &str = TAKE;
    /// The one variable that holds a path. A rank may have changed its directory before it reads it.
    pub const TRAFFIC: &str = "RANKPLAN_PRELOAD_TRAFFIC";

    /// Those that all ranks must agree on are always set, so that a stray value on one host cannot
    /// part them.
    pub fn to_variables(&self) -> Vec<(&'static str, String)> {
        let all = [
            (VERSION, Self::VERSION.to_string()),
            (TAKE, self.take.to_string()),
            (REPORT, u8::from(self.reports).to_string()),
            (Self::TRAFFIC, self.traffic.clone().unwrap_or_default()),
            (DOMAINS, joined(self.domains.iter().flatten())),
            (SPLITS, joined(&self.corrected)),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    /// A variable that is empty counts as not set.
    pub fn from_variables(
        value_of: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingsError> {
        let variable = |name| Variable { name, value: value_of(name).filter(|it| !it.is_empty()) };
        Self::VERSION.check(variable(VERSION).value.as_deref())?;
        let take = variable(TAKE).parse(|text| text.parse().ok())?;
        let reports = variable(REPORT).parse(|text| Some(text.parse::<u8>().ok()? > 0))?;
        let domains = variable(DOMAINS).parse(|text| {
            let colour = |number: &str| number.parse().ok().filter(|&colour: &c_int| colour >= 0);
            text.split(SEPARATOR).map(colour).collect::<Option<Vec<_>>>()?.try_into().ok()
        })?;
        // No split can be corrected without the domains.
        let corrected = variable(SPLITS).parse(|text| {
            domains.and_then(|_| text.split(SEPARATOR).map(|level| level.parse().ok()).collect())
        })?;
        Ok(Self {
            take: take.unwrap_or_default(),
            reports: reports.unwrap_or_default(),
            traffic: variable(Self::TRAFFIC).value,
            domains,
            corrected: corrected.unwrap_or_default(),
        })
    }

    /// Whether the library whose file has this text would read these settings.
    pub fn check_library(file: &str) -> Result<(), OtherVersion> {
        let lead = Self::LIBRARY_MARK.trim_end_matches(|c: char| c.is_ascii_digit() || c == ';');
        let stated = file.split_once(lead).and_then(|(_, rest)| rest.split_once(';'));
        Self::VERSION.check(stated.map(|(version, _)| version))
    }
}

fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(SEPARATOR)
}

struct Variable {
    name: &'static str,
    value: Option<String>,
}

impl Variable {
    fn parse<T>(self, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>, SettingsError> {
        let Self { name, value } = self;
        value.map(|value| parse(&value).ok_or(SettingsError::Value { name, value })).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, impl ToString)]) -> Result<PreloadSettings, SettingsError> {
        PreloadSettings::from_variables(|name| {
            variables.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string())
        })
    }

    #[test]
    fn settings_read_back_from_their_variables() {
        for &take in Take::VARIANTS {
            let (domains, corrected) = (Some([0, 1, 2, 3, 4, 5, 70_000]), SplitLevel::ALL.into());
            let traffic = Some("out/a b.csv".to_owned());
            let settings = PreloadSettings { take, reports: true, traffic, domains, corrected };
            assert_eq!(read(&settings.to_variables()), Ok(settings));
        }
        let nothing = PreloadSettings::default();
        assert_eq!(read(&nothing.to_variables()), Ok(nothing));
    }

    #[test]
    fn a_stored_script_that_states_no_version_is_read() {
        let stored = [
            ("RANKPLAN_PRELOAD_TAKE", "all"),
            ("RANKPLAN_PRELOAD_REPORT", "1"),
            ("RANKPLAN_PRELOAD_DOMAINS", "1.1.4.33.33.33.66"),
            ("RANKPLAN_PRELOAD_SPLITS", "numa.l3"),
        ];
        let settings = PreloadSettings {
            take: Take::All,
            reports: true,
            traffic: None,
            domains: Some([1, 1, 4, 33, 33, 33, 66]),
            corrected: vec![SplitLevel::Numa, SplitLevel::L3],
        };
        assert_eq!(read(&stored), Ok(settings));
    }

    #[test]
    fn another_version_is_refused_before_its_values_are_read() {
        let error = read(&[(VERSION, "2"), (TAKE, "some")]).unwrap_err().to_string();
        assert!(error.contains("version 2, where this release has version 1"), "{error}");
    }

    #[test]
    fn a_wrong_value_is_named() {
        for (name, value) in
            [(TAKE, "some"), (DOMAINS, "1.2"), (DOMAINS, "0.0.0.0.0.0.-1"), (SPLITS, "l3")]
        {
            let error = SettingsError::Value { name, value: value.to_owned() };
            assert_eq!(read(&[(name, value)]), Err(error));
        }
    }

    #[test]
    fn a_library_is_known_by_its_mark() {
        let suits = |mark: &str| PreloadSettings::check_library(&format!("\0{mark}x;")).is_ok();
        let own = PreloadSettings::LIBRARY_MARK;
        assert_eq!([own, "", &own.replace('1', "12")].map(suits), [true, true, false]);
    }
}
