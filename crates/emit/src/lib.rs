//! What surrounds a launcher's line: each rank's environment, and whole batch scripts.

mod copies;
mod drawback;
mod environment;
mod error;
mod gpus;
mod header;
mod launch;
pub mod marks;
mod own_job;
mod preload;
mod renumbering;
mod scaling;
mod script;
mod start;
mod wrapper;

pub use drawback::drawback;
pub use environment::{
    MASTER_PORTS, RankSetup, is_overridable, needs_rendezvous, rank_setups, safety_variables,
};
pub use error::{EmitError, vet};
pub use gpus::{GpuSetup, Hierarchy, OWN_GPUS, VISIBILITY_VARIABLES};
pub use header::{Header, HeaderError, HeaderOptions, allocation_command};
pub use launch::Launch;
pub use own_job::own_job;
pub use preload::{PreloadLibrary, UnloadablePath};
pub use renumbering::Renumbering;
pub use scaling::Tie;
pub use script::Script;
pub use start::Start;
pub use wrapper::{CALL, POSITIONS_VARIABLE, Wrapper};
