//! What the models of PBS, LSF, Flux and Grid Engine share: reading directives, the site's queue,
//! and the nodes that a request comes to.

mod directives;
mod queue;
mod request;

pub use directives::{Dialect, Setting, Settings};
pub use queue::{Queue, kind_of};
pub use request::{Chunk, Packing, Request};
