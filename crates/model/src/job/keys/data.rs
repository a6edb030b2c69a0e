//! Options as keys with values, in any format that serde reads and writes.
//!
//! Reading is lenient: a number may be a string and a string a number, one value may stand for an
//! array, and an array for a list such as `0,8,16`.

use itertools::Itertools;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value as Data};

use super::error::{BadValue, OptionError};
use super::field::Field;
use super::key::Key;
use super::options::Options;
use super::value::{Given, Kind};

pub fn deserialize<'de, T: Options, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
    from_table(&Map::deserialize(source)?).map_err(D::Error::custom)
}

pub fn serialize<S: Serializer>(options: &impl Options, target: S) -> Result<S::Ok, S::Error> {
    to_table(options).serialize(target)
}

pub fn from_table<T: Options>(table: &Map<String, Data>) -> Result<T, OptionError> {
    let mut options = T::default();
    for (name, value) in table {
        let (key, field) = options.field(name)?;
        set(key, field, value)?;
    }
    options.validate().map(|()| options)
}

/// Only the options that are set.
pub fn to_table(options: &impl Options) -> Map<String, Data> {
    let entry = |(key, field): (&Key, &dyn Field)| {
        let mut values = field.values().into_iter().map(|value| value.data()).peekable();
        values.peek()?;
        let value = if field.can_be_repeated() { values.collect() } else { values.next()? };
        Some((key.name.to_owned(), value))
    };
    options.fields().into_iter().filter_map(entry).collect()
}

pub fn set(key: &Key, field: &mut dyn Field, value: &Data) -> Result<(), OptionError> {
    match (value, field.kind() == Kind::Switch) {
        (Data::Null, _) | (Data::Bool(false), true) => Ok(()),
        (Data::Bool(_), _) => put(key, field, value),
        (_, true) => Err(OptionError::NotTrueOrFalse(key.name)),
        (Data::Array(values), _) if field.can_be_repeated() => {
            values.iter().try_for_each(|value| put(key, field, value))
        }
        _ => put(key, field, value),
    }
}

fn put(key: &Key, field: &mut dyn Field, value: &Data) -> Result<(), OptionError> {
    let text;
    let given = match value {
        Data::Object(table) => Given::Table(table),
        _ => {
            text = text_of(value, key.separator).map_err(|cause| cause.of(key.name, value))?;
            Given::Text(text.as_ref())
        }
    };
    field.put(given, key).map_err(|cause| cause.of(key.name, given))
}

fn text_of(value: &Data, separator: &str) -> Result<String, BadValue> {
    match value {
        Data::String(text) => Ok(text.clone()),
        Data::Array(items) => items
            .iter()
            .map(|item| text_of(item, separator))
            .process_results(|mut it| it.join(separator)),
        Data::Object(_) => Err(BadValue::Table),
        other => Ok(other.to_string()),
    }
}
