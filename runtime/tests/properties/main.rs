//! Every collective against a plain model, with threads for ranks.
//!
//! The cases are the same in every run. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` give others.

mod errors;
mod lanes;
mod machine;
mod movement;
mod reductions;
mod training;
mod values;
