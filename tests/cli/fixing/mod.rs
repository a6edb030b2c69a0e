//! The edits that `check` offers, and what `--fix` makes of a script.

mod binding;
mod everyday;
mod in_place;
mod plans;
mod random;
mod refusals;
mod resources;
mod support;
mod trials;
