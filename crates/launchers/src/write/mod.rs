//! What launchers' and schedulers' writers are given, and what they make.

mod attachment;
mod copy_files;
mod error;
mod line;
mod properties;
mod request;
mod target;
#[cfg(test)]
mod tests;

pub use attachment::Attachment;

pub(crate) use attachment::{HostFile, excuse_appends};
pub use copy_files::CopyFiles;
pub use error::{LineError, Unaskable};
pub(crate) use line::hex_mask;
pub use line::{Argument, LaunchLine, MAX_WORD};
pub use properties::{Properties, Tie};
pub use request::{BadDirective, BatchRequest, Directive, DirectiveText, Memory, Selection};
pub use target::{Hosts, Target};
