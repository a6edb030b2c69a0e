//! How far to trust a guess at what a misspelt name was meant to be.

use rankplan_model::finding::Safety;

/// One slip of the finger leaves no doubt. A name that is further off may mean something else.
pub fn safety(written: &str, guess: &str) -> Safety {
    let written = written.to_lowercase();
    // Who writes `--cpus-per-node` means CPUs, though only `--gpus-per-node` exists.
    let is_other_resource =
        ["cpu", "gpu"].iter().any(|it| written.contains(it) && !guess.contains(it));
    match strsim::damerau_levenshtein(&written, guess) {
        ..=1 if !is_other_resource => Safety::Safe,
        _ => Safety::Unsafe,
    }
}
