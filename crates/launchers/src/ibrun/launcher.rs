//! ibrun among the launchers.

use crate::launcher::Launcher;
use crate::mpiexec::Standalone;

pub const LAUNCHER: &dyn Launcher = &Standalone {
    command: "ibrun",
    model: |call, surroundings| super::launch(call, surroundings.nodes),
    rank_variables: &[["PMI_RANK", "MPI_LOCALRANKID"]],
    variable_prefixes: &["IBRUN_", "TACC_"],
};
