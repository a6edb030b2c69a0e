//! Who sent how many bytes to whom, in ranks of the world.

mod collect;
mod file;
mod flows;
mod peers;
mod persistent;
mod recorder;

pub use self::collect::{Totals, Written, begin, finish};
pub use self::flows::Flows;
pub use self::peers::forget as forget_peers;
pub use self::persistent::forget as forget_request;
pub use self::recorder::Traffic;
