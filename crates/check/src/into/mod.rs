//! `script --into`: gives a script of the user's a plan, and leaves the rest of it as it is.
//!
//! The script first gets all that a new one would have. Each change is then taken back unless the
//! plan is lost without it, and what remains is checked whole.

mod change;
mod counts;
mod directives;
mod draft;
mod editing;
mod error;
mod existing;
mod goal;
mod line;
mod mismatch;
mod own_lines;
mod replanned;
mod search;

pub use error::IntoError;
pub use existing::Existing;
pub use goal::Goal;
pub use replanned::Replanned;
