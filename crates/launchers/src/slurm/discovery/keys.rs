//! The lines of one table of a profile, in the order in which they are written.

use std::fmt;

use itertools::Itertools;
use toml::Value;

#[derive(Clone, Debug, Default)]
pub struct Keys {
    values: Vec<(String, Value)>,
    inferred: Vec<&'static str>,
}

impl Keys {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.values.push((key.to_owned(), value.into()));
    }

    pub fn set_some(&mut self, key: &str, value: Option<impl Into<Value>>) {
        value.into_iter().for_each(|value| self.set(key, value));
    }

    pub fn set_text(&mut self, key: &str, value: Option<impl ToString>) {
        self.set_some(key, value.map(|value| value.to_string()));
    }

    /// For a key that is false unless it is given.
    pub fn flag(&mut self, key: &str, holds: bool) {
        self.set_some(key, holds.then_some(true));
    }

    pub fn infer(&mut self, keys: &[&'static str]) {
        self.inferred.extend(keys);
    }

    /// Takes out what all of `tables` have alike.
    pub fn take_common(tables: &mut [Self]) -> Self {
        let mut common = tables.first().filter(|_| tables.len() > 1).cloned().unwrap_or_default();
        common.values.retain(|entry| tables.iter().all(|table| table.values.contains(entry)));
        common.inferred.retain(|key| tables.iter().all(|table| table.inferred.contains(key)));
        for table in tables {
            table.values.retain(|entry| !common.values.contains(entry));
            table.inferred.retain(|key| !common.inferred.contains(key));
        }
        common
    }

    /// These, and then those of `other` that these lack.
    pub fn or(self, other: Self) -> Self {
        let values = self.values.into_iter().chain(other.values).unique_by(|(key, _)| key.clone());
        Self { values: values.collect(), inferred: [self.inferred, other.inferred].concat() }
    }

    pub fn into_table(self) -> Value {
        Value::Table(self.values.into_iter().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.inferred.is_empty()
    }
}

impl fmt::Display for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values.iter().try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))?;
        let inferred = self.inferred.iter().copied().unique().collect_vec();
        if inferred.is_empty() {
            Ok(())
        } else {
            writeln!(f, "inferred = {}", Value::from(inferred))
        }
    }
}

/// A name as part of a key.
pub fn quoted(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare && !name.is_empty() { name.to_owned() } else { Value::from(name).to_string() }
}
