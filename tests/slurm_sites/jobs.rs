//! Random job scripts, near the limits of the generated sites.

use std::path::Path;

use proptest::prelude::*;

use crate::options::{Words, fixed, joined, maybe, one_of};

fn header(has_accounts: bool) -> Words {
    let tasks = prop_oneof![
        3 => maybe(0.9, "-n", "2 2 3 4 4 4 6 8 12 20"),
        2 => one_of("--ntasks-per-node=", "1 2 2 3 4 4 8"),
    ];
    let memory =
        "mem=0 mem=1G mem=5G mem=15800 mem=17G mem-per-cpu=500 mem-per-cpu=1500 mem-per-cpu=3000";
    let accounts = [
        maybe(0.6, "--qos=", "normal normal short short short long long long secret none"),
        maybe(0.2, "-A", "physics physics biology biology chemistry"),
    ];
    joined(
        " ",
        [
            maybe(0.7, "-p", "a a b b mixed mixed mixed a,b"),
            maybe(0.65, "-N", "1 1 1 1 1 1 2 2 2 3 1-2"),
            tasks.boxed(),
            maybe(0.25, "-c", "1 2 2 2 3 4"),
            maybe(0.2, "--exclusive", ""),
            maybe(
                0.15,
                "--",
                "hint=nomultithread hint=multithread threads-per-core=1 ntasks-per-core=1",
            ),
            maybe(0.3, "--", memory),
            maybe(
                0.15,
                "--",
                "gres=gpu:1 gres=gpu:2 gres=gpu:3 gpus=2 gpus-per-node=1 gpus-per-task=1",
            ),
            maybe(0.4, "-t", "5 5 10 10 20 45 90"),
            maybe(0.08, "-C", "fast slow fast|slow"),
            if has_accounts { joined(" ", accounts) } else { fixed("") },
        ],
    )
}

fn srun() -> Words {
    joined(
        " ",
        [
            maybe(0.2, "-n", "1 1 2 2 4 8"),
            maybe(0.15, "-c", "1 1 2 2 4"),
            maybe(0.2, "--cpu-bind=", "none cores threads sockets"),
            maybe(0.1, "-m", "block cyclic block:block block:cyclic"),
            maybe(0.05, "--", "exact hint=nomultithread"),
        ],
    )
}

pub fn script(has_accounts: bool, program: &'static Path) -> impl Strategy<Value = String> {
    (header(has_accounts), srun()).prop_map(|(header, srun)| {
        format!("#!/bin/bash\n#SBATCH {header}\nsrun {srun} {}\n", program.display())
    })
}
