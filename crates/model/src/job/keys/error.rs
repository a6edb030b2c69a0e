//! Why options are refused, wherever they were written.

use std::error::Error;

use crate::prose::UnknownName;

#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error("invalid value `{text}` for --{key}: {cause}")]
    Value { key: &'static str, text: String, cause: BadValue },
    #[error("--{key}: {cause}")]
    Within { key: &'static str, cause: Box<Self> },
    #[error("--{0} cannot be used with --{1}; give one of the two")]
    Conflict(&'static str, &'static str),
    #[error("--{0} is required")]
    Missing(&'static str),
    #[error("`{0}` is a switch: write true or false, without quotes")]
    NotTrueOrFalse(&'static str),
    #[error("--{0} needs a value")]
    NeedsValue(&'static str),
    #[error("--{0} is a switch, and takes no value")]
    TakesNoValue(&'static str),
    #[error("`{0}` is no flag that can be given here")]
    NotAFlag(String),
    #[error("a quote is never closed")]
    UnclosedQuote,
}

#[derive(Debug, thiserror::Error)]
pub enum BadValue {
    #[error("expected a whole number from 1 to {0}")]
    OutOfRange(u64),
    #[error("expected the name of a file")]
    EmptyPath,
    #[error("expected text in UTF-8")]
    NotUtf8,
    #[error("expected a value, and not a table")]
    Table,
    /// The value is itself a set of options.
    #[error(transparent)]
    Options(Box<OptionError>),
    /// As the value's own type says.
    #[error(transparent)]
    Syntax(Box<dyn Error + Send + Sync>),
}

impl BadValue {
    pub fn syntax(cause: impl Error + Send + Sync + 'static) -> Self {
        Self::Syntax(Box::new(cause))
    }

    /// The error of the option whose value is `text`.
    pub fn of(self, key: &'static str, text: impl ToString) -> OptionError {
        match self {
            Self::Options(cause) => OptionError::Within { key, cause },
            cause => OptionError::Value { key, text: text.to_string(), cause },
        }
    }
}

impl From<OptionError> for BadValue {
    fn from(cause: OptionError) -> Self {
        Self::Options(Box::new(cause))
    }
}
