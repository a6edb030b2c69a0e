//! `check --preflight`: each fault beside a sound neighbour. `tests/real_programs` has the real tools.

mod files;
mod programs;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{GENOA, Sandbox, list, text};

const CODES: [&str; 7] = [
    "cannot-write",
    "missing-file",
    "missing-library",
    "missing-program",
    "unknown-module",
    "wrong-mpi",
    "wrong-processor",
];
const HEADER: &str = "#!/bin/sh\n#SBATCH -N1 -n48\n";

/// Just the symbols by which an MPI is known, and programs that are linked to them.
pub const BUILD_STAND_INS: &str = "mkdir libs
    mpi() {
        echo \"int MPI_Init, PMPI_Get_library_version, $2;\" | cc -shared -xc - -o libs/lib$1-stub.so
        echo 'extern int MPI_Init; int main() { return MPI_Init; }' |
            cc -fPIC -xc - -o for-$1 -Llibs -l$1-stub -Wl,-rpath,'$ORIGIN/libs'
    }
    mpi mpich MPIR_Dup_fn; mpi mpi ompi_mpi_comm_world
    mkdir moved; cp for-mpi moved";
/// An ELF header for IBM Z, which no host of these tests is.
const WRITE_FOREIGN: &str = r"(printf '\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\2\0\26\0\1'; head -c 43 /dev/zero) > foreign
    chmod +x foreign";

fn host() -> Sandbox {
    let sandbox = [
        "bash",
        "env",
        "make",
        "python",
        "sbatch",
        "srun",
        "taskset",
        "apptainer",
        "conda",
        "tar",
        "cc",
        "prepare",
    ]
    .iter()
    .fold(Sandbox::new(), |it, name| it.tool(name, ""))
    .launcher("mpirun", "mpirun (Open MPI) 4.1.4")
    .file("input", "1")
    .file("train.py", "")
    .file("data/input", "1")
    .file("unmarked", "#!/bin/sh\n");
    let programs = [
        ("app", "#!/bin/sh\n"),
        ("data/inner", "#!/bin/sh\n"),
        ("windows", "#!/bin/sh\r\necho\r\n"),
        ("windows.py", "#!/usr/bin/env python\r\n"),
        ("old.py", "#!/usr/bin/env python2\n"),
        ("new.py", "#!/usr/bin/env python\n"),
        ("lost.pl", "#!/opt/gone/perl -w\n"),
        ("bare", "echo\n"),
        ("wrap", "#!/bin/sh\nexport A=1\nexec \"$@\"\n"),
    ];
    let sandbox = programs.iter().fold(sandbox, |it, (name, text)| it.file(name, text));
    for (name, _) in programs {
        fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    sandbox
}

fn prepared(commands: &str) -> Sandbox {
    let sandbox = host();
    let status = Command::new("sh").args(["-ec", commands]).current_dir(sandbox.path("")).status();
    assert!(status.unwrap().success());
    sandbox
}

/// Such as `error[missing-file]`, for preflight's own findings.
fn faults_in(report: &Value) -> String {
    let own = list(&report["findings"]).iter().filter(|it| CODES.contains(&text(&it["code"])));
    own.map(|it| format!("{}[{}]", text(&it["severity"]), text(&it["code"]))).join(" ")
}

fn check(sandbox: &Sandbox, flags: &str, script: &str) -> Value {
    fs::write(sandbox.path("job.sh"), script).unwrap();
    sandbox.json(&format!("check {flags} job.sh"))
}

/// Each has a batch script's body, its faults, and a neighbour that has none.
fn assert_pairs(sandbox: &Sandbox, flags: &str, pairs: &[(&str, &str, &str)]) {
    let flags = format!("--preflight {flags}");
    let each = pairs.iter().flat_map(|&(faulty, faults, sound)| [(faulty, faults), (sound, "")]);
    let wrong = each.filter_map(|(body, right)| {
        let found = faults_in(&check(sandbox, &flags, &format!("{HEADER}{body}\n")));
        (found != right).then(|| format!("{body}: `{found}` for `{right}`"))
    });
    assert_eq!(wrong.collect_vec(), [""; 0]);
}

const NO_PROGRAM: &str = "error[missing-program]";
const NO_FILE: &str = "error[missing-file]";
const NO_OUTPUT: &str = "error[cannot-write]";

#[test]
fn what_the_script_makes_or_the_nodes_may_have_is_no_error() {
    let pairs = [
        ("date; srun ./gone", NO_PROGRAM, "make; srun ./gone"),
        (
            "cc -o other a.c; srun ./gone",
            NO_PROGRAM,
            "cc -o gone a.c; srun ./gone; prepare; srun ./lost",
        ),
        ("srun ./app; srun ./gone", "warning[missing-program]", "srun make; srun ./gone"),
        ("prepare; gone", "warning[missing-program]", "python -m pip install x; srun gone"),
        ("tar cf all.tar data; srun ./gone", NO_PROGRAM, "make -C ..; srun gone"),
        (
            "srun /opt/gone/app",
            NO_PROGRAM,
            "srun /tmp/gone/app; srun /local/app; srun /dev/shm/app",
        ),
        (
            "sbcast gone /tmp/app; srun /tmp/app",
            "warning[missing-file]",
            "sbcast app /tmp/app; srun /tmp/app",
        ),
        ("srun gone", NO_PROGRAM, "source $VENV/bin/activate; srun gone"),
        ("conda activate x; srun ./gone", NO_PROGRAM, "conda activate x; srun gone"),
        ("(module load x); srun gone", NO_PROGRAM, "module load x; srun gone"),
        ("srun gone", NO_PROGRAM, "eval \"$(prepare)\"; srun gone"),
        ("srun apptainer exec gone.sif ./gone", NO_FILE, "srun apptainer exec input ./gone"),
        ("srun --container-image=./gone.sqsh gone", NO_FILE, "srun --container-image=ubuntu gone"),
        ("srun shifter gone", NO_PROGRAM, "srun apptainer exec docker://ubuntu gone"),
    ];
    assert_pairs(&host(), GENOA, &pairs);
}

#[test]
fn a_failure_that_the_script_survives_is_at_most_a_warning() {
    let warning = "warning[missing-program]";
    let pairs = [
        ("gone; srun ./app", warning, "gone || true; srun ./app"),
        ("set -e; gone; srun ./app", NO_PROGRAM, "set -e; if gone; then echo; fi; srun ./app"),
        ("set -e; gone | cat; srun ./app", warning, "set -e; ! gone; srun ./app"),
        (
            "set -eo pipefail; gone | cat; srun ./app",
            NO_PROGRAM,
            "set -e; set +e; gone &> /dev/null; srun ./app",
        ),
        ("gone || exit 1; srun ./app", NO_PROGRAM, "command -v gone && gone; srun ./app"),
        ("gone && srun ./app", NO_PROGRAM, "which gone && gone; srun ./app"),
        ("(gone || exit 1); srun ./app", warning, "if [ -n \"$A\" ]; then gone; fi; srun ./app"),
        ("srun ./gone || echo failed", warning, "if [ -x gone ]; then srun ./gone; fi"),
        ("if [ \"$A\" = b ]; then srun ./gone; fi", warning, "if false; then srun ./gone; fi"),
        ("[ -x gone ] || exit 0; srun ./gone", warning, "[ -x app ] || exit 0; srun ./app"),
        ("srun ${1:-./gone}", warning, "srun ${1:-./app}"),
    ];
    let sandbox = host();
    assert_pairs(&sandbox, GENOA, &pairs);
    // A login shell may have it as a function.
    let login = "#!/bin/sh -l\n#SBATCH -n48\nown_setup\nsrun gone\n";
    assert_eq!(faults_in(&check(&sandbox, &format!("--preflight {GENOA}"), login)), "");
}

#[test]
fn a_fallback_may_bring_what_is_missing() {
    let pairs = [
        ("ls gone || date; srun ./gone", NO_PROGRAM, "ls gone || make; srun ./gone"),
        ("ls o || date; srun ./app > o/log", NO_OUTPUT, "ls o || mkdir o; srun ./app > o/log"),
        ("cd data || true; srun ./app", NO_PROGRAM, "cd gone || true; srun ./app"),
        ("cd gone || true; srun /opt/gone", NO_PROGRAM, "cd gone || cd data; srun ./inner"),
        ("date || return; srun ./gone", NO_PROGRAM, "cd gone 2> /dev/null; srun ./app"),
        ("date || cat gone; srun ./gone", NO_PROGRAM, "date || srun ./gone; srun ./app"),
    ];
    assert_pairs(&host(), GENOA, &pairs);
}

#[test]
fn a_job_that_goes_on_after_a_failed_set_up_gets_no_all_clear() {
    let sandbox = host().tool("lmod", "[ $3 = gone ] && echo false; true");
    let path = sandbox.path("bin/lmod");
    let sandbox = sandbox.variable("LMOD_CMD", path.to_str().unwrap());
    let is_partial = |line: &str| {
        let script = format!("{HEADER}{line}\nsrun $SLURM_SUBMIT_DIR/app\n");
        check(&sandbox, &format!("--preflight {GENOA}"), &script)["partial"] == true
    };
    assert_eq!(["module load gone", "cd gone", ". ./gone"].map(is_partial), [true; 3]);
    assert_eq!(["module load there", "cd data", "cat gone"].map(is_partial), [false; 3]);
    let (without, with) =
        ("module load gone || true; srun gone", "module load gone || cp app gone; srun gone");
    assert_pairs(&sandbox, GENOA, &[(without, NO_PROGRAM, with)]);
}

#[test]
fn it_is_on_only_where_the_script_would_be_submitted() {
    let is_on = |sandbox: &Sandbox, flags: &str, script: &str| {
        let report = check(sandbox, flags, script);
        let is_left_out = report["unexamined"].to_string().contains("--preflight");
        assert_eq!(faults_in(&report).is_empty(), is_left_out, "{flags} {script}");
        !is_left_out
    };
    let batch = &format!("{HEADER}srun ./gone\n");
    let login = host().file("site.toml", "[partitions.a]\ntopology = 'genoa-2x24'");
    assert!(is_on(&login, "", batch));
    assert!(is_on(&login, "--no-preflight --preflight --site lumi", batch));
    for flags in ["--no-preflight", GENOA, "--site lumi", "--site site.toml"] {
        assert!(!is_on(&login, flags, batch), "{flags}");
    }
    assert!(!is_on(&login, "", "#PBS -l select=1\n./gone\n"));
    let login = login.variable("RANKPLAN_SITE", "site.toml").variable("NERSC_HOST", "perlmutter");
    assert!(is_on(&login, "", batch) && is_on(&login, "--site perlmutter", batch));
    assert!(!is_on(&login, "--site lumi", batch));

    let laptop = host().variable("HWLOC_SYNTHETIC", "core:4 pu:1");
    ["bin/sbatch", "bin/srun"].iter().for_each(|name| fs::remove_file(laptop.path(name)).unwrap());
    let laptop = laptop.tool(
        "lstopo",
        &format!("/bin/cat {}/topologies/genoa-2x24.xml", env!("CARGO_MANIFEST_DIR")),
    );
    assert!(is_on(&laptop, "", "mpirun -np 2 ./gone\n"));
    let of_clusters = [
        batch,
        "srun -n 2 ./gone\n",
        "module load x\nmpirun -np 2 ./gone\n",
        "mpirun -np $SLURM_NTASKS ./gone\n",
        "mpirun -np 2 /lustre/me/app\n",
    ];
    for script in of_clusters {
        assert!(!is_on(&laptop, "", script), "{script}");
    }
}

#[test]
fn no_value_from_outside_the_script_is_shown() {
    let sandbox =
        host().variable("TOKEN", "hunter2").file("private.sh", "APP=./hunter3\nsrun ./hunter4\n");
    symlink("loop", sandbox.path("loop")).unwrap();
    let script = format!(
        "{HEADER}(cd $TOKEN)\ndate <loop >$TOKEN/out\n. ./private.sh\nsrun $APP\nsrun ./$TOKEN\n"
    );
    fs::write(sandbox.path("job.sh"), script).unwrap();
    for format in ["table", "json", "html"] {
        let output = sandbox.run(&format!("check --preflight {GENOA} --format {format} job.sh"));
        assert!(output.status == 1 && output.stdout.contains("$TOKEN/out"), "{output:?}");
        assert!(!(output.stdout + &output.stderr).contains("hunter"));
    }
}

#[test]
fn a_module_system_is_asked_once_for_each_command_and_its_silence_is_no_error() {
    let answer = "echo \"$*:$OWN\" >> \"${0%/*}/calls\"
        case $3 in threads) echo 'OMP_NUM_THREADS=4; export OMP_NUM_THREADS;';; *) exit 3;; esac";
    let sandbox = host().tool("lmod", answer);
    let path = sandbox.path("bin/lmod");
    let sandbox = sandbox.variable("LMOD_CMD", path.to_str().unwrap());
    let flags = format!("--preflight {GENOA}");
    let body =
        "export OWN=1 LMOD_CMD=./app\nmodule load threads\nsrun prepare\nsrun -n 999 ./app\n";
    let report = check(&sandbox, &flags, &format!("{HEADER}{body}"));
    assert!(report["findings"].to_string().contains("too-many-threads"));
    assert_eq!(fs::read_to_string(sandbox.path("bin/calls")).unwrap(), "bash load threads:\n");

    let report = check(&sandbox, &flags, &format!("{HEADER}module load other\nsrun gone\n"));
    assert_eq!((faults_in(&report).as_str(), &report["partial"]), ("", &Value::Bool(true)));
}
