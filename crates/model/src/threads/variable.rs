//! One setting about threads, and where it is written.

use crate::source::{Assignment, Edit, Place, Span, Text, assigned_value};

/// Gives an exported variable.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<&'a Text>;

#[derive(Clone, Debug, Default)]
pub enum Variable<T> {
    #[default]
    Unset,
    /// Its value cannot be known, or has no model.
    Unknown,
    /// The runtimes complain of its value, and go on without it.
    Invalid(Origin),
    Set(T, Origin),
}

#[derive(Clone, Debug)]
pub struct Origin {
    /// Of the variable.
    pub name: &'static str,
    pub place: Place,
}

pub(super) enum Unreadable {
    Invalid,
    NotModelled,
}

impl<T> Variable<T> {
    pub(super) fn read(
        lookup: Lookup,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, Unreadable>,
    ) -> Self {
        let Some(text) = lookup(name) else { return Self::Unset };
        let origin = Origin { name, place: text.place() };
        match text.known().map(|value| parse(&value.trim().to_lowercase())) {
            Ok(Ok(value)) => Self::Set(value, origin),
            Ok(Err(Unreadable::Invalid)) => Self::Invalid(origin),
            Ok(Err(Unreadable::NotModelled)) | Err(_) => Self::Unknown,
        }
    }

    pub fn value(&self) -> Option<&T> {
        self.get().map(|(value, _)| value)
    }

    pub fn get(&self) -> Option<(&T, &Origin)> {
        match self {
            Self::Set(value, origin) => Some((value, origin)),
            _ => None,
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.get().map(|(_, origin)| origin)
    }

    pub fn invalid(&self) -> Option<&Origin> {
        match self {
            Self::Invalid(origin) => Some(origin),
            _ => None,
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }
}

impl Origin {
    /// For a finding about a launch: it stays on the launch's line, and marks the variable too.
    pub fn beside_launch(&self) -> Place {
        let Place { span, origin } = &self.place;
        Place { span: None, origin: self.assigned().or(origin.as_ref()).or(span.as_ref()).cloned() }
    }

    /// The edit that gives the variable another value. None unless its assignment is in sight.
    pub fn edits(&self, value: &str) -> Vec<Edit> {
        self.assigned().map(|span| Edit::new(span.clone(), value)).into_iter().collect()
    }

    /// The edit that sets another variable in its place.
    pub fn edits_for_other(&self, name: &'static str, value: &str) -> Vec<Edit> {
        Assignment::new(name, value).in_place_of(self.name, &self.place).unwrap_or_default()
    }

    /// The edit that exports it, if its assignment is a line of its own.
    pub fn edits_to_export(&self) -> Vec<Edit> {
        let is_alone = |name: &Span| {
            let line = name.lines();
            let code = line.text().split(" #").next().unwrap_or_default().trim();
            code.starts_with(self.name) && !code.contains(char::is_whitespace)
        };
        Vec::from_iter(
            self.written_name().filter(is_alone).map(|it| Edit::new(it.start(), "export ")),
        )
    }

    /// As the script has it.
    pub fn written_value(&self) -> Option<&str> {
        self.assigned().map(Span::text)
    }

    fn written_name(&self) -> Option<Span> {
        let value = self.assigned()?;
        let start = value.source().text()[..value.range().start].rfind(self.name)?;
        Some(value.source().whole().slice(start..start + self.name.len()))
    }

    fn assigned(&self) -> Option<&Span> {
        assigned_value(self.name, &self.place)
    }
}

pub(super) fn number<T: std::str::FromStr>(text: &str) -> Result<T, Unreadable> {
    text.trim().parse().map_err(|_| Unreadable::Invalid)
}

pub(super) fn positive(text: &str) -> Result<u32, Unreadable> {
    let count = number::<std::num::NonZeroU64>(text)?;
    Ok(count.get().try_into().unwrap_or(u32::MAX))
}
