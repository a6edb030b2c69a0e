//! aprun among the launchers.

use crate::launcher::Launcher;
use crate::mpiexec::Standalone;

pub const LAUNCHER: &dyn Launcher = &Standalone {
    command: "aprun",
    model: super::launch,
    rank_variables: &[["ALPS_APP_PE", "PALS_LOCAL_RANKID"]],
    variable_prefixes: &[],
};
