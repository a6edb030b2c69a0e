//! Follows a shell script to find its launch lines, without running anything.
//!
//! This is an interpreter in which a value can be unknown. Where a condition is unknown it takes
//! both ways, and forgets what they disagree on. Every value remembers where it was written.

// Tests compare with bash.
#![cfg_attr(test, allow(clippy::disallowed_types))]

mod arithmetic;
mod associative;
mod braces;
mod branches;
mod builtins;
mod changes;
mod conditions;
mod containers;
mod control;
mod defaults;
mod dialect;
mod effort;
mod expand;
mod folders;
mod host;
mod interpreter;
mod limit;
mod loops;
mod modules;
mod needs;
mod parameters;
mod parse;
mod printf;
mod programs;
mod redirections;
mod refusal;
mod script;
mod simple;
mod state;
mod statements;
mod syntax;
#[cfg(test)]
mod tests;
mod tools;
mod trace;

pub use changes::{Change, Changes, is_small_tool};
pub use containers::pyxis_folder;
pub use dialect::Dialect;
pub use folders::Folders;
pub use host::{Host, ModuleOutcome, ModuleSystem};
pub use interpreter::{Interest, follow, follow_command, follow_on, needs_of_command};
pub use limit::{GaveUp, Limit, MAX_STEPS, steps_to_copy};
pub use modules::starts_modules;
pub use needs::MAX_NEEDS;
pub use state::{Container, Disk, JobResources, ModuleStep, Processors, State};
pub use syntax::{Fault, Parsed, parse};
pub use trace::{Command, Invocation, ModuleRefusal, Need, Needed, OnFailure, Trace, Unread};
