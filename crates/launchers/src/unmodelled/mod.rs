//! Launchers that have no model yet.

pub(crate) mod launcher;
