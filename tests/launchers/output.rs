//! A launcher may tag or redirect the ranks' output, and `run` adds nothing to it.

use crate::mpi::Mpi;
use crate::rig::{GENOA, Rig};
use crate::slurm::run_inside;

const PROGRAM: &str = "sh -c 'echo out; echo err >&2'";

/// Asserts that `commands` succeed and print just `lines`, on both streams together.
#[track_caller]
fn assert_prints(rig: &Rig, commands: &str, lines: &[&str]) {
    let mut outcome = rig.shell(&format!("exec 2>&1; {commands}"));
    // Open MPI says this when its ssh starts before it has given it a process group.
    let own =
        outcome.stdout.split_inclusive('\n').filter(|line| !line.contains("plm:rsh: Warning"));
    outcome.stdout = own.collect();
    outcome.lists(lines);
}

fn job(mpi: Mpi) -> String {
    format!("rankplan run --topology genoa-2x24 -n 2 -w node[1-2] {} -- {PROGRAM}", mpi.flags())
}

#[test]
#[ignore = "needs Open MPI; see tests/real.sh"]
fn open_mpi_may_tag_or_merge_it() {
    let (rig, job) = (Rig::cluster(&[GENOA; 2]), job(Mpi::OpenMpi4));
    let tagged =
        ["[1,0]<stderr>:err", "[1,0]<stdout>:out", "[1,1]<stderr>:err", "[1,1]<stdout>:out"];
    assert_prints(&rig, &format!("OMPI_MCA_orte_tag_output=1 {job}"), &tagged);
    let merged = format!("OMPI_MCA_iof_base_redirect_app_stderr_to_stdout=1 {job} 2>/dev/null");
    assert_prints(&rig, &merged, &["err", "err", "out", "out"]);
}

#[test]
#[ignore = "needs MPICH; see tests/real.sh"]
fn hydra_may_tag_it() {
    let mpirun = Mpi::Mpich4.command("mpirun");
    let commands = format!(
        r#"printf '#!/bin/sh\nexec {mpirun} -prepend-rank "$@"' >tagging; chmod +x tagging; {}"#,
        job(Mpi::Mpich4).replace(&mpirun, "./tagging")
    );
    assert_prints(
        &Rig::cluster(&[GENOA; 2]),
        &commands,
        &["[0] err", "[0] out", "[1] err", "[1] out"],
    );
}

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn srun_may_label_it_or_send_it_to_files() {
    let rig = Rig::slurm(&[("cpu", 2, GENOA)]);
    let job = run_inside("-N2 --exclusive", &format!("-n 2 --mpi mpich -- {PROGRAM}"));
    let labelled = ["0: err", "0: out", "1: err", "1: out"];
    assert_prints(&rig, &format!("export SLURM_LABELIO=1; {job}"), &labelled);
    let to_files = format!("export SLURM_STDOUTMODE=o.%t SLURM_STDERRMODE=e.%t; {job}\ngrep . ?.?");
    assert_prints(&rig, &to_files, &["e.0:err", "e.1:err", "o.0:out", "o.1:out"]);
}
