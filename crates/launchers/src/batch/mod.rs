//! What the models of PBS, LSF, Flux and Grid Engine share: reading directives, the site's queue,
//! and the nodes that a request comes to.

mod directives;
mod editor;
mod flaws;
mod limits;
mod queue;
mod request;
mod settings;

pub use directives::{Dialect, Header, LongNames};
pub use editor::OptionEditor;
pub use flaws::{Flaw, slip_of, unless};
pub use queue::{Queue, kind_of};
pub use request::{Chunk, Packing, Request};
pub use settings::{Setting, Settings};
