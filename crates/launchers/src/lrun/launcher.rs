//! lrun among the launchers.

use crate::launcher::Launcher;
use crate::mpiexec::Standalone;

pub const LAUNCHER: &dyn Launcher = &Standalone {
    command: "lrun",
    model: |call, surroundings| super::launch(call, surroundings.nodes),
    rank_variables: crate::jsrun::RANK_VARIABLES,
    variable_prefixes: &[],
};
