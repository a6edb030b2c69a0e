//! What the commands so far may have done to files.

mod commands;
mod copies;
mod record;
#[cfg(test)]
mod tests;

pub use commands::is_small_tool;
pub use record::{Change, Changes};
