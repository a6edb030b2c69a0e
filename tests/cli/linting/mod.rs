//! `check` as a linter: many scripts at once, reports for machines, and silenced findings.

mod folders;
mod formats;
mod scripts;
mod severities;
mod silencing;
mod strict;
