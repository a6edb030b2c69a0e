//! The edits that `check` offers, and what `--fix` makes of a script.

mod support;
mod trials;
