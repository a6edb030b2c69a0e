//! Starts the launcher, and proves from inside each rank that the binding held.
//!
//! [`fit`] plans the job on what a [`survey`] finds on its nodes. The launcher then starts [`shim`]
//! in place of the program. The shim gets its settings in variables and reports through a
//! [`channel`], so the nodes need share no files but rankplan itself.

mod channel;
mod command;
pub mod copies;
mod ending;
mod fit;
pub mod gpu_grant;
mod grant;
mod grants;
mod launch;
pub mod library;
pub mod linked;
mod payload;
pub mod probes;
mod rank_gpus;
mod rendezvous;
mod replan;
mod running_job;
mod settle;
mod shares;
pub mod shim;
mod shim_config;
pub mod sighting;
mod signal;
mod supervise;
mod survey;
mod user_variables;

pub use ending::{Ending, Failure};
pub use fit::{Fit, Fitted, SeenGrants};
pub use launch::{Launch, LaunchError};
pub use payload::{NoRuntime, Payload};
pub use settle::Settled;
pub use shim_config::OnMismatch;
pub use supervise::{Supervisor, Task};
