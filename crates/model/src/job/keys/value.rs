//! The types that an option's value can have.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;

use serde_json::{Map, Value as Data};

use super::error::BadValue;
use super::key::Key;
use crate::choice::Choice;
use crate::release::LauncherName;

#[derive(Debug, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Number,
    Text,
    Path,
    Choice(Vec<Choice>),
    /// One of the launchers, which this crate does not know.
    Launcher,
    /// Flags of its own, or a table of their keys.
    Options,
}

/// One value as the user wrote it.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    /// A switch that is turned on.
    On,
    Text(&'a OsStr),
    Table(&'a Map<String, Data>),
}

impl<'a> Given<'a> {
    fn os_text(self) -> Result<&'a OsStr, BadValue> {
        match self {
            Self::On => Ok("true".as_ref()),
            Self::Text(text) => Ok(text),
            Self::Table(_) => Err(BadValue::Table),
        }
    }

    pub fn text(self) -> Result<&'a str, BadValue> {
        self.os_text()?.to_str().ok_or(BadValue::NotUtf8)
    }
}

impl fmt::Display for Given<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.os_text() {
            Ok(text) => text.display().fmt(f),
            Err(_) => f.write_str("{...}"),
        }
    }
}

pub trait Value {
    fn kind() -> Kind
    where
        Self: Sized;

    fn read(given: Given, key: &Key) -> Result<Self, BadValue>
    where
        Self: Sized;

    /// What the type alone does not ensure.
    fn check(&self, _: &Key) -> Result<(), BadValue> {
        Ok(())
    }

    /// As it follows its flag.
    fn text(&self) -> String;

    /// As it follows its key.
    fn data(&self) -> Data {
        self.text().into()
    }
}

impl Value for bool {
    fn kind() -> Kind {
        Kind::Switch
    }

    fn read(given: Given, _: &Key) -> Result<Self, BadValue> {
        given.text()?.parse().map_err(BadValue::syntax)
    }

    fn text(&self) -> String {
        self.to_string()
    }

    fn data(&self) -> Data {
        (*self).into()
    }
}

impl Value for PathBuf {
    fn kind() -> Kind {
        Kind::Path
    }

    fn read(given: Given, _: &Key) -> Result<Self, BadValue> {
        given.os_text().map(Self::from)
    }

    fn check(&self, _: &Key) -> Result<(), BadValue> {
        if self.as_os_str().is_empty() { Err(BadValue::EmptyPath) } else { Ok(()) }
    }

    fn text(&self) -> String {
        self.display().to_string()
    }
}

impl Value for LauncherName {
    fn kind() -> Kind {
        Kind::Launcher
    }

    fn read(given: Given, _: &Key) -> Result<Self, BadValue> {
        given.text().map(Self::from)
    }

    fn text(&self) -> String {
        self.as_str().to_owned()
    }
}

macro_rules! number_values {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn kind() -> Kind {
                Kind::Number
            }

            fn read(given: Given, key: &Key) -> Result<Self, BadValue> {
                given.text()?.parse().or(Err(BadValue::OutOfRange(key.most.min(Self::MAX.into()))))
            }

            fn check(&self, key: &Key) -> Result<(), BadValue> {
                let most = key.most.min(Self::MAX.into());
                (1..=most).contains(&u64::from(*self)).then_some(()).ok_or(BadValue::OutOfRange(most))
            }

            fn text(&self) -> String {
                self.to_string()
            }

            fn data(&self) -> Data {
                (*self).into()
            }
        }
    )*};
}

number_values!(u32, u64);

/// Makes values of types that have `FromStr` and `Display`.
macro_rules! text_values {
    ($($type:ty),*) => {const _: () = {
        use $crate::job::keys::{BadValue, Given, Key, Kind, Value};

        $(impl Value for $type {
            fn kind() -> Kind {
                Kind::Text
            }

            fn read(given: Given, _: &Key) -> Result<Self, BadValue> {
                given.text()?.parse().map_err(BadValue::syntax)
            }

            fn text(&self) -> String {
                self.to_string()
            }
        })*
    };};
}
pub(in crate::job) use text_values;

/// Makes values of enums that are [`Choices`](crate::choice::Choices).
macro_rules! choice_values {
    ($($type:ty),*) => {const _: () = {
        use $crate::choice::Choices;
        use $crate::job::keys::{BadValue, Given, Key, Kind, Value};

        $(impl Value for $type {
            fn kind() -> Kind {
                Kind::Choice(Self::choices())
            }

            fn read(given: Given, _: &Key) -> Result<Self, BadValue> {
                Self::named(given.text()?).map_err(BadValue::syntax)
            }

            fn text(&self) -> String {
                self.choice().name.to_owned()
            }
        })*
    };};
}
pub(in crate::job) use choice_values;
