//! What the tests of this folder share.

pub const CHECK: &str = "check --topology genoa-2x24 --mpi openmpi@5";
pub const HEADER: &str = "#!/bin/bash\n#SBATCH -N1 -n48 --exclusive\n";
pub const CLEAN: &str = "#!/bin/bash\n#SBATCH -N1 -n48 --exclusive\nsrun ./app\n";
/// Has `ignored-directive` on line 4, and nothing else.
pub const WARNS: &str =
    "#!/bin/bash\n#SBATCH -N1 -n48 --exclusive\ncd .\n#SBATCH -t 10\nsrun ./app\n";
/// Has `launcher-refuses` at 3:17, and nothing else.
pub const FAILS: &str = "#!/bin/bash\n#SBATCH -N1 -n48 --exclusive\nsrun --cpu-bind=coers ./app\n";
