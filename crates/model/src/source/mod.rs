//! Text that knows where it was written, and which of its parts are known.

mod assignment;
mod edit;
mod fates;
mod placeholders;
mod rewrite;
mod span;
mod text;
mod unknown;
mod word;

pub use assignment::{Assignment, assigned_value};
pub use edit::Edit;
pub use placeholders::{Quoting, Unclosed, quoting_of};
pub use rewrite::rewrite;
pub use span::{Place, Source, Span};
pub use text::{Stretch, Text};
pub use unknown::Unknown;
pub use word::{Environment, Word};

/// The value of a variable such as `PBS_O_WORKDIR`. Unlike `.`, it means the same after a `cd`.
pub const SUBMIT_FOLDER: &str = "./.";
