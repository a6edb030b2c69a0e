//! What every set of options can do: merge, and validate.

use itertools::Itertools;

use super::error::OptionError;
use super::field::Field;
use super::key::Key;
use crate::prose::{UnknownName, pick};

/// `options!` writes the first three methods.
pub trait Options: Clone + Default {
    /// In the order of their declaration.
    fn fields(&self) -> Vec<(&'static Key, &dyn Field)>;

    fn fields_mut(&mut self) -> Vec<(&'static Key, &mut dyn Field)>;

    /// Takes the default of each field that is not set, whatever else is set.
    fn fill_from(&mut self, defaults: Self);

    /// The option that has this name or alias, in any letter case and with `_` for `-`.
    fn field(&mut self, name: &str) -> Result<(&'static Key, &mut dyn Field), UnknownName> {
        let mut fields = self.fields_mut();
        let keys = fields.iter().map(|&(key, _)| key).enumerate();
        let spellings = keys.flat_map(|(at, key)| key.spellings().map(move |name| (name, at)));
        let at = pick("key", &name.replace('_', "-"), spellings)?;
        Ok(fields.swap_remove(at))
    }

    /// The keys of the options that are set.
    fn given(&self) -> Vec<&'static Key> {
        self.fields().into_iter().filter(|(_, field)| field.is_set()).map(|(key, _)| key).collect()
    }

    /// These options, with `defaults` answering what they leave open. Valid options stay valid.
    #[must_use]
    fn or(mut self, mut defaults: Self) -> Self {
        let given = self.given();
        for (key, default) in defaults.fields_mut() {
            if given.iter().any(|own| own.overrides(key)) {
                default.clear();
            }
        }
        self.fill_from(defaults);
        self
    }

    fn check_conflicts(&self) -> Result<(), OptionError> {
        let conflict = self
            .given()
            .into_iter()
            .tuple_combinations()
            .find(|(a, b)| a.conflicts().contains(b.name));
        conflict.map_or(Ok(()), |(a, b)| Err(OptionError::Conflict(a.name, b.name)))
    }

    /// Whether a user could have given these options. All that are read are valid.
    fn validate(&self) -> Result<(), OptionError> {
        for (key, field) in self.fields() {
            if field.is_required() && !field.is_set() {
                return Err(OptionError::Missing(key.name));
            }
            for value in field.values() {
                value.check(key).map_err(|cause| cause.of(key.name, value.text()))?;
            }
        }
        self.check_conflicts()
    }
}
