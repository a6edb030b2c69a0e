//! Options as the value of one option, as in `--program '-n 588 -c 8'` or a `[[program]]` table.

use serde_json::Value as Data;

use super::data;
use super::error::{BadValue, OptionError};
use super::key::Key;
use super::options::Options;
use super::value::{Given, Kind, Value};
use super::words::Flags;
use crate::quoting;

impl<T: Options> Value for T {
    fn kind() -> Kind {
        Kind::Options
    }

    fn read(given: Given, _: &Key) -> Result<Self, BadValue> {
        Ok(match given {
            Given::Table(table) => data::from_table(table)?,
            _ => Self::from_words(shlex::split(given.text()?).ok_or(OptionError::UnclosedQuote)?)?,
        })
    }

    fn check(&self, _: &Key) -> Result<(), BadValue> {
        Ok(self.validate()?)
    }

    fn text(&self) -> String {
        quoting::join(self.to_words())
    }

    fn data(&self) -> Data {
        data::to_table(self).into()
    }
}
