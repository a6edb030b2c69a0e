//! How far to trust a guess at what a misspelt name was meant to be.

use rankplan_model::finding::Safety;

/// One slip of the finger leaves no doubt. A name that is further off may mean something else.
pub fn safety(written: &str, guess: &str) -> Safety {
    match strsim::damerau_levenshtein(&written.to_lowercase(), guess) {
        ..=1 => Safety::Safe,
        _ => Safety::Unsafe,
    }
}
