//! How options are declared, read, written, merged and validated.
//!
//! Each option is declared once, as a field of an `options!` struct. Its flag, its key in a job
//! file, its help and its schema all come from that field's [`Key`].

mod alternatives;
mod data;
mod declare;
mod error;
mod field;
mod key;
mod nested;
mod options;
mod value;
mod words;

pub use data::{deserialize, serialize, set};
pub(super) use declare::{described, fields_of, options};
pub use error::{BadValue, OptionError};
pub use field::Field;
pub use key::{IsPath, Key};
pub(super) use key::{kebab_case, key};
pub use options::Options;
pub use value::{Given, Kind, Value};
pub(super) use value::{choice_values, text_values};
pub use words::{Flags, normalise_spellings};
