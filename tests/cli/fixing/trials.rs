//! Each fix is tried on a copy of the whole script.

use super::support::offers;
use crate::support::Sandbox;

const OPEN_MPI: &str = "--topology 'pack:2 [numa] l3:8 core:8 pu:1' --mpi openmpi@4.1.4";
const WHOLE_NODE: &str = "#!/bin/bash\n#SBATCH -N 1\n#SBATCH --exclusive\n";

#[test]
fn a_fix_that_reaches_another_program_is_not_safe() {
    let script =
        |other| format!("{WHOLE_NODE}BY=sockett\n{other}\nmpirun -np 8 --map-by $BY ./app\n");
    for (other, is_safe) in
        [("./prepare input", true), ("./prepare $BY", false), ("date > $BY.log", false)]
    {
        let first = offers(OPEN_MPI, &script(other), "launcher-refuses").remove(0);
        assert_eq!(first.script, script(other).replace("sockett", "socket"));
        assert_eq!(first.is_safe, is_safe, "{other}");
    }
}

#[test]
fn what_a_slip_hides_is_reported_with_it() {
    let script = format!("{WHOLE_NODE}mpirun -np 2 --bind-to coer ./app\n");
    let (sandbox, line) =
        (Sandbox::new().file("job.sh", script), format!("check {OPEN_MPI} job.sh"));
    assert_eq!(sandbox.verdict(&line), "error[launcher-refuses] warning[idle-cores]");
    let hidden = sandbox.finding(&line, "idle-cores");
    assert_eq!((&hidden["line"], &hidden["span"]["column"]), (&4.into(), &1.into()));
    assert_eq!(sandbox.finding(&line, "launcher-refuses")["fixes"][0]["safety"], "safe");
}
