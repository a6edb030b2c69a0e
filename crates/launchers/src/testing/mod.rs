//! What the tests of the launchers share.

mod agreement;
mod scene;

pub use agreement::{Reasons, Tally, Verdict, compare_with_launcher};
pub use scene::{SMT, Scene, blame, first_fixed, places, summary};
