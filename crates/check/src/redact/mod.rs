//! Keeps what a script takes from other files and from the environment out of its report.

mod redactor;
mod roles;
mod secrets;

pub use redactor::Redactor;
