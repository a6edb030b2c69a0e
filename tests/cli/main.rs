//! The commands as users call them. These tests need nothing but Rust.

mod bad_input;
mod browser;
mod check;
mod damaged;
mod devices;
mod documents;
mod feasibility;
mod files;
mod findings;
mod fixes;
mod headers;
mod hosts;
mod limits;
mod past_limits;
mod pictures;
mod preload;
mod programs;
mod rankfiles;
mod round_trip;
mod scale;
mod secrets;
mod shared_data;
mod slurm;
mod support;
mod worked_example;
mod writing;
