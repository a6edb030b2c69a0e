//! Site profiles: a centre's kinds of node and its policy, written down once.

mod centres;
mod error;
mod limits;
mod partition;
mod profile;
mod qos;
mod read;
#[cfg(test)]
mod tests;

pub use centres::{centre_names, centres};
pub use error::SiteError;
pub use limits::Limits;
pub use partition::Partition;
pub use profile::Site;
pub use qos::Qos;
