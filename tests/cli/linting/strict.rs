//! `--strict` passes nothing that was not checked.

use super::scripts::{CHECK, HEADER};
use crate::support::Sandbox;

#[test]
fn a_script_in_which_nothing_was_checked_does_not_pass() {
    let cases = [
        ("#!/bin/sh\nmake\n".to_owned(), "no scheduler's directives and no launch"),
        ("#!/bin/sh\nsbatch other.sh\n".to_owned(), "no scheduler's directives and no launch"),
        ("mpirun -np $N a\n".to_owned(), "no launch was followed"),
        (format!("{HEADER}srun mkdir -p out\nsrun -n $N a\n"), "no launch was followed"),
        (format!("{HEADER}./unread.sh\n"), "no launch was followed"),
    ];
    for (script, reason) in cases {
        let sandbox = Sandbox::new().file("job", &script);
        let run = |flags: &str| sandbox.run(&format!("{CHECK} job {flags}"));
        let flags =
            ["", "--strict", "--strict --ignore not-modelled", "--strict --ignore nothing-checked"];
        let outputs = flags.map(run);
        assert!(outputs[1].stdout.contains(reason), "{script}: {outputs:?}");
        assert_eq!(outputs.map(|output| output.status), [0, 1, 1, 0], "{script}");
    }
}

#[test]
fn a_serial_job_passes_and_so_does_one_that_was_checked_in_part() {
    let serial = "#!/bin/bash\n#SBATCH -n1\n./app\n".to_owned();
    for script in [serial, format!("{HEADER}srun a\nsrun -n $N b\n")] {
        let output = Sandbox::new().file("job", &script).run(&format!("{CHECK} job --strict"));
        assert_eq!(output.status, 0, "{script}: {output:?}");
    }
}
