//! What torchrun, `accelerate launch` and deepspeed share. Each call of one is an agent, which starts
//! a node's workers and meets the agents of the other nodes.

pub(crate) mod arguments;
mod description;
mod pinning;
pub(crate) mod python;
pub(crate) mod tool;

pub use description::{Agent, Numbering, OptionNames, Port, Rendezvous, Seat, Team};
pub use pinning::{NumaMode, Pinning};
pub use tool::WORKER_VARIABLES;
