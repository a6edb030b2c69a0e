//! Everything that happens inside a node. Ranks are numbered locally here.

mod backing;
mod intranode;
mod mail;
#[cfg(test)]
mod model;
mod notice;
mod pair;
mod pool;
mod rounds;
mod segment;
mod slots;
mod stream;
mod wait;

pub use backing::Backing;
pub use intranode::{Intranode, Neighbour};
pub use segment::Segment;
pub use slots::INLINE;
pub use stream::{Fan, Flow};
