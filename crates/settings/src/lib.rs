//! What rankplan tells the code that runs inside each rank, and the version of it.
//!
//! The writer and the reader may be of different releases. The preload library links this crate, so
//! it uses no other of rankplan's.

mod preload;
mod version;

pub use preload::{PreloadSettings, SettingsError, SplitLevel, Take};
pub use version::{OtherVersion, Version};
