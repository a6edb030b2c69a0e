//! Strategies for lines of options.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;

pub type Words = BoxedStrategy<String>;

pub fn one_of(prefix: &'static str, values: &'static str) -> Words {
    select(values.split(' ').collect_vec())
        .prop_map(move |value| format!("{prefix}{value}"))
        .boxed()
}

/// With this chance, `prefix` and one of the values.
pub fn maybe(chance: f64, prefix: &'static str, values: &'static str) -> Words {
    proptest::option::weighted(chance, one_of(prefix, values))
        .prop_map(Option::unwrap_or_default)
        .boxed()
}

pub fn joined(separator: &'static str, parts: impl Into<Vec<Words>>) -> Words {
    parts
        .into()
        .prop_map(|parts| parts.iter().filter(|part| !part.is_empty()).join(separator))
        .boxed()
}

pub fn fixed(text: &'static str) -> Words {
    Just(text.to_owned()).boxed()
}
