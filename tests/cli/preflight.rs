//! `check --preflight`: each fault beside a sound neighbour. `tests/real_programs` has the real tools.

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
fn a_program_that_would_not_start_is_found() {
    let pairs = [
        ("srun ./gone", NO_PROGRAM, "srun ./app"),
        ("srun gone", NO_PROGRAM, "srun app"),
        ("app", NO_PROGRAM, "./app"),
        ("srun $SLURM_SUBMIT_DIR/gone", NO_PROGRAM, "srun $NOT_SET/gone"),
        ("srun ./unmarked", NO_PROGRAM, "chmod +x unmarked; srun ./unmarked"),
        ("chmod +x gone; srun ./gone", NO_PROGRAM, "cp app gone; srun ./gone"),
        ("srun ./data", NO_PROGRAM, "srun data/inner"),
        ("cd data; srun ./app", NO_PROGRAM, "cd data; srun ../app"),
        ("srun inner", NO_PROGRAM, "export PATH=$PWD/data:$PATH; srun inner"),
        ("PATH=/opt/none; mpirun ./app", NO_PROGRAM, "PATH=$TOOLS/bin; mpirun ./app"),
        ("mpiexec ./app", NO_PROGRAM, "mpirun ./app"),
        ("mpirun -np $N ./gone", NO_PROGRAM, "mpirun -np $N ./app"),
        ("srun -n 999 ./gone", NO_PROGRAM, "srun -n 999 ./app"),
        ("mpirun -np 1 ./app : -np 1 ./gone", NO_PROGRAM, "mpirun -np 1 ./app : -np 1 ./app"),
        ("mpirun -wdir data ./app", NO_PROGRAM, "mpirun -wdir data ./inner"),
        ("srun ./wrap ./gone", NO_PROGRAM, "srun ./wrap ./app"),
        ("srun env A=1 taskset -c 0 ./gone", NO_PROGRAM, "srun env A=1 taskset -c 0 ./app"),
        ("srun bash -c 'cd data; ./app'", NO_PROGRAM, "srun bash -c 'cd data; ./inner'"),
        ("srun ./gone > /dev/null 2>&1", NO_PROGRAM, "gone 2> /dev/null; srun ./app"),
        ("srun ./windows", NO_PROGRAM, "dos2unix windows; srun ./windows"),
        ("srun ./windows.py", NO_PROGRAM, "srun python windows.py"),
        ("srun ./old.py", NO_PROGRAM, "srun ./new.py"),
        ("srun ./lost.pl", NO_PROGRAM, "srun ./wrap ./bare"),
        ("srun ./bare", NO_PROGRAM, "./bare"),
        (
            "echo '#!/bin/sh' > own; srun ./own",
            NO_PROGRAM,
            "echo '#!/bin/sh' > own; chmod +x own; srun ./own",
        ),
        (
            "srun ./gone; srun ./lost",
            "error[missing-program] error[missing-program]",
            "srun ./app; srun ./app",
        ),
    ];
    assert_pairs(&host(), GENOA, &pairs);
}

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
fn every_usual_way_to_make_a_file_counts() {
    let ways = [
        ("cp -r data new/", "new/input"),
        ("mv data new/", "new/input"),
        ("cp -rT data new/", "new/input"),
        ("cp -rt new data input", "new/data/input"),
        ("cp --target-directory=new input app", "new/input"),
        ("cp --parents data/input app new", "new/data/input"),
        ("rsync -a data/ new --exclude x", "new/input"),
        ("awk '{print > \"part\" NR}' input", "part1"),
        ("sed -i.old s/1/2/ input", "input.old"),
        ("date 2> err", "err"),
        ("exec 3> log", "log"),
        ("env time -o seconds date", "seconds"),
        ("cc -c a.c", "a.o"),
        ("sbatch --wait first.sh", "made"),
        ("#SBATCH -o %x-%j.log", "job.sh-$SLURM_JOB_ID.log"),
    ];
    let scripts = ways
        .map(|(way, path)| [format!("srun ./app < {path}"), format!("{way}\nsrun ./app < {path}")]);
    let pairs = scripts.each_ref().map(|[without, with]| (&**without, NO_FILE, &**with));
    assert_pairs(&host().tool("time", ""), GENOA, &pairs);
    let pairs = [
        ("srun ./app > o/log", NO_OUTPUT, "L=o/log; mkdir -p $(dirname $L); srun ./app > $L"),
        ("cp app new/; srun new/inner", NO_PROGRAM, "cp -r data new/; srun new/inner"),
        ("install -d p q; srun ./app > o/log", NO_OUTPUT, "install -d o p; srun ./app > o/log"),
        ("#SBATCH -o p/%j\nsrun ./app > o/log", NO_OUTPUT, "#SBATCH -o o/%j\nsrun ./app > o/log"),
        ("awk '$1 > 0 {print}' input; srun ./app < gone", NO_FILE, "cat slurm-$SLURM_JOB_ID.out"),
        ("numactl -H; ibstat; srun ./gone", NO_PROGRAM, "numactl -H; ibstat; srun ./app"),
    ];
    assert_pairs(&host().tool("numactl", ""), &format!("{GENOA} --slurm 23.02"), &pairs);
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
fn a_missing_input_or_folder_is_found() {
    let warning = "warning[missing-file]";
    let pairs = [
        ("srun ./app < gone", NO_FILE, "srun ./app < input"),
        ("date > other; srun ./app < gone", NO_FILE, "srun ./app; srun ./app < gone"),
        (
            "#SBATCH -d singleton\nsrun ./app < gone",
            NO_FILE,
            "#SBATCH -d afterok:1\nsrun ./app < gone",
        ),
        (
            "cd gone; cd $SLURM_SUBMIT_DIR; mkdir gone; cd gone; srun ../app",
            warning,
            "cd; srun ./app",
        ),
        ("srun python -u gone.py", NO_FILE, "srun python -u train.py gone.py"),
        ("python gone.py", NO_FILE, "python -m gone"),
        ("srun bash gone.sh", NO_FILE, "srun bash wrap ./app"),
        ("srun -i gone ./app", NO_FILE, "srun -i none ./app"),
        ("cp gone data; srun ./app", warning, "cp gone* data; srun ./app"),
        ("source gone.sh; srun ./app", warning, "[ -f gone.sh ] && . gone.sh; srun ./app"),
        (
            "source gone.sh; srun gone",
            "error[missing-file] error[missing-program]",
            ". ./unmarked; srun app",
        ),
        ("cd gone; srun ./app", warning, "mkdir -p gone/a; cd gone; srun ../app"),
        ("cd gone || exit; srun ./app", NO_FILE, "cd data || exit; srun ./inner"),
        (
            "cd dta; srun ./inner",
            "error[missing-file] error[missing-program]",
            "cd $WORK; srun ./inner",
        ),
        ("cd input && srun ./app", NO_FILE, "cd /tmp/gone && srun ./app"),
        ("mpirun -wdir gone ./app", NO_FILE, "mkdir gone; mpirun -wdir gone ../app"),
        ("mpirun -hostfile gone ./app", NO_FILE, "hostname > h; mpirun -hostfile h ./app"),
        ("W=/opt/$SLURM_JOB_ID; cd $W || exit", warning, "cd /opt/$SLURM_JOB_ID; srun ./a > log"),
        ("srun --chdir=gone ./app", warning, "srun --chdir=data ./inner"),
        ("#SBATCH --chdir=gone\nsrun ./app", warning, "#SBATCH --chdir=data\nsrun ./inner"),
    ];
    assert_pairs(&host(), GENOA, &pairs);
}

#[test]
fn an_applications_input_is_looked_for_and_is_doubted_after_what_may_change_it() {
    let grid = "processors 5 1 1\n";
    let sandbox = host().tool("lmp", "").tool("xhpl", "").file("in.grid", grid);
    let pairs = [
        ("srun lmp -in in.gone", NO_FILE, "prepare; srun lmp -in in.gone"),
        ("lmp -in in.gone", NO_FILE, "lmp -in in.gone -h"),
        ("srun xhpl", NO_FILE, "cp input HPL.dat; srun xhpl"),
    ];
    assert_pairs(&sandbox, GENOA, &pairs);
    for line in ["srun lmp -in in.grid", "srun lmp < in.grid"] {
        let after = |before: &str| {
            let report = check(&sandbox, GENOA, &format!("{HEADER}{before}\n{line}\n"));
            let refusals =
                list(&report["findings"]).iter().filter(|it| it["code"] == "program-refuses");
            (refusals.map(|it| text(&it["severity"])).join(" "), report["partial"] == true)
        };
        assert_eq!(
            after("date > log; chmod 644 in.grid; cp in.grid saved"),
            ("error".into(), false)
        );
        assert_eq!(after("prepare"), ("warning".into(), true));
        assert_eq!([after("cp other in.grid").0, after("prepare in.grid").0], ["", ""]);
    }
}

#[test]
fn an_output_that_cannot_be_written_is_found() {
    let pairs = [
        ("srun ./app > gone/out", NO_OUTPUT, "mkdir gone; srun ./app > gone/out"),
        ("srun ./app 2> gone/$SLURM_JOB_ID", NO_OUTPUT, "srun ./app 2> data/$SLURM_JOB_ID"),
        ("{ srun ./app; } &> input/out", NO_OUTPUT, "srun ./app &> $LOGS/out"),
        ("srun ./app | tee gone/out", "warning[cannot-write]", "srun ./app | tee -a data/out"),
        ("srun ./app > data", NO_OUTPUT, "srun ./app >> input"),
        ("echo > gone/out; srun ./app", "warning[cannot-write]", "echo > /dev/stderr; srun ./app"),
        ("#SBATCH -o input/%j\nsrun ./app", NO_OUTPUT, "#SBATCH -o gone/%j\nsrun ./app"),
        ("#SBATCH -o ~/out\nsrun ./app", "warning[cannot-write]", "srun -o gone/out ./app"),
    ];
    let sandbox = host();
    assert_pairs(&sandbox, &format!("{GENOA} --slurm 23.02"), &pairs);
    let older = [
        ("#SBATCH -o gone/%j\nmkdir gone; srun ./app", NO_OUTPUT, "#SBATCH -o data/%j\nsrun ./app"),
        ("#SBATCH -e data/%j/err\nsrun ./app", NO_OUTPUT, "#SBATCH -e data/%x/err\nsrun ./app"),
        ("srun -o gone/out ./app", NO_OUTPUT, "mkdir gone; srun -o gone/out ./app"),
        ("#SBATCH -D gone\nsrun ./app", NO_FILE, "#SBATCH -D data -o out\nsrun ./inner"),
    ];
    assert_pairs(&sandbox, &format!("{GENOA} --slurm 22.05"), &older);

    let flags = format!("--preflight {GENOA}");
    let unknown = check(&sandbox, &flags, &format!("{HEADER}#SBATCH -o gone/out\nsrun ./app\n"));
    assert!(unknown["findings"].to_string().contains("Slurm before 23.02 does not create it"));
    assert_eq!(faults_in(&unknown), "");
    let pbs = |path| {
        faults_in(&check(&sandbox, &flags, &format!("#PBS -l select=1\n#PBS -o {path}\n./app\n")))
    };
    assert_eq!([pbs("gone/out"), pbs("data/out")], ["warning[cannot-write]", ""]);
}

#[test]
fn a_binary_for_another_mpi_or_processor_or_with_a_missing_library_is_found() {
    let sandbox = prepared(&format!("{BUILD_STAND_INS}; {WRITE_FOREIGN}"));
    let (library, mpi) = ("error[missing-library]", "error[wrong-mpi]");
    let pairs = [
        ("mpirun moved/for-mpi", library, "LD_LIBRARY_PATH=libs mpirun moved/for-mpi"),
        (
            "mpirun -x LD_LIBRARY_PATH=data moved/for-mpi",
            library,
            "mpirun -x LD_LIBRARY_PATH=libs moved/for-mpi",
        ),
        ("moved/for-mpi", library, "cp -r libs moved; moved/for-mpi"),
        ("mpirun ./for-mpich", mpi, "mpirun ./for-mpi"),
        ("mpirun ./wrap ./for-mpich", mpi, "mpirun -np 1 ./for-mpich"),
        ("chmod +x for-mpich; mpirun ./for-mpich", mpi, "make; mpirun ./for-mpich"),
        ("srun --mpi=pmix ./for-mpich", mpi, "srun --mpi=pmi2 ./for-mpich"),
        ("SLURM_MPI_TYPE=pmi2 srun ./for-mpi", mpi, "srun --mpi=pmix_v4 ./for-mpi"),
        ("srun --mpi=none ./for-mpich", "warning[wrong-mpi]", "srun ./for-mpich"),
        ("srun --mpi=pmi ./app", mpi, "srun --mpi=$PLUGIN ./app"),
        ("srun ./foreign", "warning[wrong-processor]", "srun ./for-mpi"),
    ];
    assert_pairs(&sandbox, GENOA, &pairs);
    let alone = check(&sandbox, &format!("--preflight {GENOA}"), "mpirun ./foreign\n");
    assert_eq!(faults_in(&alone), "error[wrong-processor]");

    let site = |processor: &str| {
        let profile = format!(
            "mpi-default = 'none'\n[partitions.a]\ntopology = 'genoa-2x24'\nprocessor = '{processor}'"
        );
        fs::write(sandbox.path("site.toml"), profile).unwrap();
    };
    site(std::env::consts::ARCH);
    let pairs = [
        ("srun ./for-mpich", mpi, "srun --mpi=pmi2 ./for-mpich"),
        ("srun ./foreign", "error[wrong-processor]", "srun ./app"),
    ];
    assert_pairs(&sandbox, "--site site.toml", &pairs);
    site("s390x");
    assert_pairs(
        &sandbox,
        "--site site.toml",
        &[("srun ./for-mpi", "error[wrong-processor]", "srun ./foreign")],
    );
}

#[test]
fn a_damaged_binary_never_stops_the_check() {
    let sandbox = prepared(BUILD_STAND_INS);
    let sound = fs::read(sandbox.path("for-mpi")).unwrap();
    // The headers and the dynamic tables are at the start, and the sections' headers at the end.
    let places = (0..1500).step_by(5).chain((sound.len() - 2000..sound.len()).step_by(7));
    let lines = places.map(|place| {
        let mut bytes = sound.clone();
        bytes[place] ^= 0xff;
        bytes.truncate(if place % 4 == 0 { place } else { sound.len() });
        let path = sandbox.path(&place.to_string());
        fs::write(&path, bytes).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        format!("./{place} --version\n")
    });
    let faults =
        faults_in(&check(&sandbox, &format!("--preflight {GENOA}"), &lines.collect::<String>()));
    assert!(faults.contains("missing-library") && faults.contains("missing-program"), "{faults}");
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
