//! The macros that declare a struct together with its keys.

/// Declares a set of [`Options`](super::Options), which serde can read and write.
///
/// A field's name is its key, and its doc comment is its help. `#[key("Heading", ...)]` sets the
/// other properties of its [`Key`](super::Key), and `#[key(flatten)]` takes in another set.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {
            $($(#[doc = $help:literal])* #[key $key:tt] pub $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$attribute])*
        pub struct $name {
            $($(#[doc = $help])* pub $field: $type,)*
        }

        const _: () = {
            use $crate::job::keys::{self, Field, Key, Options, fields_of};

            impl Options for $name {
                fn fields(&self) -> Vec<(&'static Key, &dyn Field)> {
                    let mut all = Vec::new();
                    $(all.extend(fields_of!($key, fields(&self.$field), $field, $($help)*));)*
                    all
                }

                fn fields_mut(&mut self) -> Vec<(&'static Key, &mut dyn Field)> {
                    let mut all = Vec::new();
                    $(all.extend(fields_of!($key, fields_mut(&mut self.$field), $field, $($help)*));)*
                    all
                }

                fn fill_from(&mut self, defaults: Self) {
                    $(self.$field.fill_from(defaults.$field);)*
                }
            }

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
                    keys::serialize(self, target)
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                    keys::deserialize(source)
                }
            }
        };
    };
}
pub(in crate::job) use options;

/// What one field adds to `fields` or `fields_mut`: itself, or the fields of the set in it.
macro_rules! fields_of {
    ((flatten), $method:ident($set:expr), $field:ident,) => {
        Options::$method($set)
    };
    (($($properties:tt)*), $method:ident($place:expr), $field:ident, $($help:literal)*) => {
        [(&keys::key!($field, $($help)*, heading = $($properties)*), $place as _)]
    };
}
pub(in crate::job) use fields_of;

/// Declares a struct that serde reads in its own way, and lists the fields that have
/// `#[key("VALUE")]`, with their doc comments as their help.
macro_rules! described {
    (
        $(#[$($attribute:tt)*])*
        pub struct $name:ident {$(
            $(#[doc = $help:literal])*
            $(#[key($value:literal)])?
            $(#[serde $serde:tt])?
            $(#[serde_as $serde_as:tt])?
            $visibility:vis $field:ident: $type:ty,
        )*}
    ) => {
        $(#[$($attribute)*])*
        pub struct $name {$(
            $(#[doc = $help])*
            $(#[serde $serde])?
            $(#[serde_as $serde_as])?
            $visibility $field: $type,
        )*}

        impl $name {
            pub fn keys() -> Vec<&'static $crate::job::keys::Key> {
                let fields =
                    [$(&$crate::job::keys::key!($field, $($help)*, value = concat!($($value)?)),)*];
                fields.into_iter().filter(|key| !key.value.is_empty()).collect()
            }
        }
    };
}
pub(in crate::job) use described;
