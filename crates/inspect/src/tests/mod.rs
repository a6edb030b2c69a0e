//! From made-up listings of processes to ranks and findings.

mod findings;
mod listing;
mod ranks;
mod usage;
