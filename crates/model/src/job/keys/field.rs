//! The fields that hold an option: with no value, one or several.

use super::error::BadValue;
use super::key::Key;
use super::value::{Given, Kind, Value};

pub trait Field {
    fn kind(&self) -> Kind;

    fn values(&self) -> Vec<&dyn Value>;

    /// Replaces the value, or adds one if the option can be repeated.
    fn put(&mut self, given: Given, key: &Key) -> Result<(), BadValue>;

    fn clear(&mut self);

    fn can_be_repeated(&self) -> bool {
        false
    }

    fn is_required(&self) -> bool {
        false
    }

    fn is_set(&self) -> bool {
        !self.values().is_empty()
    }

    fn fill_from(&mut self, default: Self)
    where
        Self: Sized,
    {
        if !self.is_set() {
            *self = default;
        }
    }
}

fn checked<V: Value>(given: Given, key: &Key) -> Result<V, BadValue> {
    let value = V::read(given, key)?;
    value.check(key).map(|()| value)
}

impl<V: Value> Field for Option<V> {
    fn kind(&self) -> Kind {
        V::kind()
    }

    fn values(&self) -> Vec<&dyn Value> {
        self.iter().map(|value| value as _).collect()
    }

    fn put(&mut self, given: Given, key: &Key) -> Result<(), BadValue> {
        checked(given, key).map(|value| *self = Some(value))
    }

    fn clear(&mut self) {
        *self = None;
    }
}

impl<V: Value> Field for Vec<V> {
    fn kind(&self) -> Kind {
        V::kind()
    }

    fn values(&self) -> Vec<&dyn Value> {
        self.iter().map(|value| value as _).collect()
    }

    fn put(&mut self, given: Given, key: &Key) -> Result<(), BadValue> {
        checked(given, key).map(|value| self.push(value))
    }

    fn clear(&mut self) {
        Vec::clear(self);
    }

    fn can_be_repeated(&self) -> bool {
        true
    }
}

/// A bare field is unset while it is `false` or 0.
macro_rules! bare_fields {
    ($($type:ty: is_required = $is_required:literal),*) => {$(
        impl Field for $type {
            fn kind(&self) -> Kind {
                <Self as Value>::kind()
            }

            fn values(&self) -> Vec<&dyn Value> {
                if *self == Self::default() { Vec::new() } else { vec![self] }
            }

            fn put(&mut self, given: Given, key: &Key) -> Result<(), BadValue> {
                checked(given, key).map(|value| *self = value)
            }

            fn clear(&mut self) {
                *self = Self::default();
            }

            fn is_required(&self) -> bool {
                $is_required
            }
        }
    )*};
}

bare_fields!(bool: is_required = false, u32: is_required = true);
