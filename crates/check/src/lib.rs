//! `rankplan check`: from a script, rankfile or command line to plans, findings and edits.
//!
//! The shell finds the launch lines, the launchers' models say what each does, and the planner's
//! rules judge those plans as they do our own.

mod adopted;
mod allocation;
mod applications;
mod checked;
mod checker;
mod commands;
mod concurrent;
mod containers;
mod cost;
mod fixed;
mod fixing;
mod guessed;
mod damage;
mod direct;
mod housekeeping;
mod stages;
mod idle_nodes;
mod input;
mod into;
mod job_script;
mod launch;
mod certainty;
mod lone_process;
mod machines;
mod modules;
mod mpi;
mod scenario;
mod nothing_checked;
mod own_commands;
mod own_run;
mod pass;
mod preflight;
mod premises;
mod ranks;
mod reach;
mod redact;
mod releases;
mod script;
mod script_files;
mod silencing;
mod sketch;
mod slips;
mod spare;
mod stand_in;
mod threads;
mod unknown_nodes;
mod takeover;
mod unexamined;
mod unfollowed;
mod witness;
mod workers;
mod wrappers;

pub use applications::read_programs;
pub use checked::{Checked, CheckedLine};
pub use checker::Checker;
pub use containers::cut_off_program;
pub use fixed::{Applied, Fixed, due, fix};
pub use input::{Input, InputError};
pub use into::{Existing, Goal, IntoError, Replanned};
pub use job_script::read_job_script;
pub use preflight::Preflight;
pub use stages::check;
pub use takeover::Takeover;
