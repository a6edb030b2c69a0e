//! Only Linux has `/proc`. A job's nodes can still be asked from here.

use std::io;

use rankplan_inspect::{Memory, Process, Target};

pub fn list(_: &Target) -> io::Result<Vec<Process>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn process_of(_: i32) -> Option<i32> {
    None
}

pub fn own_cgroups() -> Vec<String> {
    Vec::new()
}

pub fn add_memory(_: i32, _: &mut Memory) {}
