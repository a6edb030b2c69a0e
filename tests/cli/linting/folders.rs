//! Several files and folders in one call.

use std::os::unix::fs::symlink;

use super::scripts::{CHECK, CLEAN, FAILS, WARNS};
use crate::support::{Sandbox, as_on_windows, list, text};

fn files(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let report = sandbox.json(&format!("{CHECK} {arguments}"));
    list(&report["files"]).iter().map(|entry| text(&entry["file"]).to_owned()).collect()
}

#[test]
fn a_folder_gives_its_job_scripts_by_name_and_nothing_else() {
    let jobs = [
        ("a/late", "#!/bin/bash\nset -e\n#SBATCH -N2\n./app\n"),
        ("a/serial.py", "#!/usr/bin/env python\n#SBATCH -n1\n"),
        ("b.sh", "run() { ${LAUNCH:-mpirun} -np 2 ./app; }\nrun\n"),
        ("c", "#PBS -l select=1\n./app\n"),
        ("d.sh", &as_on_windows(CLEAN)),
    ];
    let others = [
        (".git/HEAD", ""),
        (".gitignore", "scratch/\n"),
        (".hidden/job.sh", CLEAN),
        ("scratch/job.sh", CLEAN),
        ("slurm-12.out", CLEAN),
        ("job.sh.o12", CLEAN),
        ("job.sh.e12.3", CLEAN),
        ("job.sh~", CLEAN),
        ("app", "#!/bin/sh\nmpirun a\n\0\0"),
        ("README.md", "# Jobs\n\nStart with:\n\n#SBATCH -N1\nsrun ./app\n"),
        ("make.py", "#!/usr/bin/env python\nprint('''\n#SBATCH -N1\nsrun a\n''')\n"),
        ("build.sh", "#!/bin/sh\n# mpirun comes later\nwhich mpirun\n$CMD all\n"),
        ("empty.sh", ""),
    ];
    let all = jobs.iter().rev().chain(&others);
    let sandbox = all.fold(Sandbox::new(), |sandbox, (name, text)| sandbox.file(name, text));
    symlink(".", sandbox.path("a/circle")).unwrap();
    symlink("gone", sandbox.path("a/dangling.sh")).unwrap();
    assert_eq!(files(&sandbox, "."), jobs.map(|(name, _)| name));
    assert_eq!(files(&sandbox, "c scratch/job.sh ./c"), ["c", "scratch/job.sh"]);
}

#[test]
fn the_status_is_the_worst_and_an_unreadable_file_stops_no_other() {
    let sandbox = Sandbox::new().file("clean", CLEAN).file("warns", WARNS).file("fails", FAILS);
    let run = |files: &str| sandbox.run(&format!("{CHECK} {files}"));
    let calls = ["clean warns", "clean warns --strict", "fails clean", "gone fails clean"];
    assert_eq!(calls.map(|files| run(files).status), [0, 1, 1, 2]);
    let output = run("gone fails clean warns");
    assert!(output.stderr.contains("cannot read gone"), "{output:?}");
    assert!(output.stdout.contains("\nclean: The job can run.\n"), "{output:?}");
    assert_eq!(
        output.stdout.lines().last().unwrap(),
        "Checked 3 scripts: 1 error and 1 warning. 1 script did not pass. 1 path could not be checked."
    );
}

#[test]
fn each_entry_of_the_json_is_the_report_of_its_file_alone() {
    let sandbox = Sandbox::new().file("jobs/warns", WARNS);
    let mut report = sandbox.json(&format!("{CHECK} jobs"));
    assert_eq!(
        (&report["summary"]["checked"], &report["summary"]["warnings"]),
        (&1.into(), &1.into())
    );
    report["files"][0].as_object_mut().unwrap().remove("file").unwrap();
    assert_eq!(report["files"][0], sandbox.json(&format!("{CHECK} jobs/warns")));
    let report = sandbox.json(&format!("{CHECK} jobs gone"));
    assert!(text(&report["files"][1]["error"]["message"]).contains("cannot read gone"));
}

#[test]
fn a_folder_without_a_job_script_is_an_error() {
    let output = Sandbox::new().file("notes/a.txt", "srun a").run(&format!("{CHECK} notes"));
    assert!(
        output.status == 2 && output.stderr.contains("notes holds no job script"),
        "{output:?}"
    );
}

#[test]
fn a_hook_may_pass_files_that_are_no_job_scripts() {
    let sandbox = Sandbox::new().file("build.sh", "#!/bin/sh\nmake (\n").file("job.sh", CLEAN);
    assert_eq!(files(&sandbox, "--only-jobs build.sh job.sh"), ["job.sh"]);
    assert_eq!(sandbox.run(&format!("{CHECK} --strict --only-jobs build.sh")).status, 0);
    assert_eq!(sandbox.run(&format!("{CHECK} build.sh")).status, 1);
}

#[test]
fn what_is_for_one_script_is_refused_and_a_wrong_call_is_said_once() {
    let sandbox = Sandbox::new().file("a", CLEAN).file("b", CLEAN);
    for flag in ["--format csv", "--format svg", "--format html", "--line"] {
        let value = if flag == "--line" { "3" } else { "" };
        sandbox.refuses(&format!("{CHECK} {flag} {value} a b"), &[flag, "for one script"]);
    }
    sandbox.refuses("check --topology nowhere a b", &["nowhere"]);
    sandbox.refuses(&format!("{CHECK} srun -N 2 a"), &["-- srun"]);
}

#[test]
fn the_module_system_is_asked_for_each_script_as_if_it_were_alone() {
    let refusal = "case $3 in gone) echo \"Unable to locate a modulefile for 'gone'\" >&2; esac";
    let many: String = (0..101).map(|number| format!("module load m{number}\n")).collect();
    let sandbox =
        Sandbox::new().tool("modules", refusal).file("a", many).file("b", "module load gone\n");
    let command = sandbox.path("bin/modules").display().to_string();
    let report =
        sandbox.variable("MODULES_CMD", &command).json(&format!("{CHECK} --preflight a b"));
    let codes = list(&report["files"][1]["findings"]).iter().map(|it| text(&it["code"]));
    assert!(Vec::from_iter(codes).contains(&"unknown-module"), "{}", report["files"][1]);
}
