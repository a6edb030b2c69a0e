//! The part of a script that prepares each rank: shell for what `run` does in its shim.

mod array;
mod cpus;
mod function;
mod gpus;
mod granted_gpus;
mod places;
mod preload;
mod program;
mod rendezvous;

pub use array::{array, text_of};
pub use cpus::POSITIONS_VARIABLE;
pub use function::{CALL, Wrapper};
pub use places::PLACES_OF_COPY;
pub use rendezvous::FIRST_PORT;
