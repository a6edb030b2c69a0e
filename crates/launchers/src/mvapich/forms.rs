//! Hydra's usual options for a plan, with MVAPICH's own binding turned off.

use crate::hydra;
use crate::plain::{Form, Setting, Shape};

/// While these are on, the library binds the ranks again. The first is the name in MVAPICH2.
pub const AFFINITY_SWITCHES: [&str; 2] = ["MV2_ENABLE_AFFINITY", "MVP_ENABLE_AFFINITY"];

pub fn forms(shape: &Shape) -> Vec<Form> {
    let variables = AFFINITY_SWITCHES.map(|name| Setting::joined(name, "0"));
    let of_hydra = hydra::forms::forms(shape).into_iter();
    of_hydra.map(|form| Form { variables: variables.to_vec(), ..form }).collect()
}
