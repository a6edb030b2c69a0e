//! What `--fix` and `--diff` do to files.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::support::fixed;
use crate::support::{GENOA, Sandbox, as_on_windows};

const HEADER: &str = "#!/bin/bash\n#SBATCH -N 1\n#SBATCH --ntasks=48\n";
const WRONG: &str = "srun --cpu-bind=coers ./app \"$1\" *.dat > out.log # the run\n";

fn scripts() -> (String, String) {
    let wrong = format!("{HEADER}{WRONG}");
    (wrong.replace("coers", "cores"), wrong)
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

#[test]
fn the_report_and_the_status_are_of_the_fixed_script_and_a_second_run_writes_nothing() {
    let (right, wrong) = scripts();
    let sandbox = Sandbox::new().file("job.sh", wrong);
    let line = format!("check {GENOA} --fix job.sh");
    let first = sandbox.run(&line);
    assert_eq!((first.status, read(&sandbox, "job.sh")), (0, right));
    assert!(first.stderr.starts_with("Fixed launcher-refuses in job.sh: "), "{first:?}");

    let file = || fs::metadata(sandbox.path("job.sh")).unwrap().ino();
    let (before, second) = (file(), sandbox.run(&line));
    assert_eq!((second.stdout, second.stderr.as_str(), file()), (first.stdout, "", before));
}

#[test]
fn json_lists_what_was_fixed() {
    let report =
        Sandbox::new().file("job.sh", scripts().1).json(&format!("check {GENOA} --fix job.sh"));
    assert_eq!(report["fixed"][0]["code"], "launcher-refuses");
    assert_eq!(report["launches"][0]["rank_count"], 48);
}

#[test]
fn a_file_keeps_its_mode_its_links_and_bytes_that_are_not_utf_8() {
    let [right, wrong] = <[_; 2]>::from(scripts()).map(|it| [it.as_bytes(), b"# caf\xe9"].concat());
    for (links, name) in [("ln -s job.sh other", "other"), ("ln job.sh other", "job.sh")] {
        let sandbox = Sandbox::new().file("job.sh", &wrong);
        let output = sandbox.shell(&format!(
            "chmod 750 job.sh; {links}; stat -c '%a %h %F' * > .before\n\
             rankplan check {GENOA} --fix {name} > /dev/null 2>&1\n\
             stat -c '%a %h %F' * | cmp - .before; ls -A"
        ));
        assert_eq!(output.stdout, ".before\njob.sh\nother\n");
        assert_eq!(
            ["job.sh", "other"].map(|it| fs::read(sandbox.path(it)).unwrap()),
            [&right[..]; 2]
        );
    }
}

#[test]
fn a_file_that_cannot_be_written_whole_stays_as_it_was() {
    // One block holds the script, and not the script after its fix.
    let wrong = format!("{HEADER}srun --cpu-bind=cors ./app\n#");
    let wrong = format!("{wrong:#<512}");
    for (prepare, cause) in [
        ("chmod a-w job.sh", "is read-only"),
        ("trap '' XFSZ; ulimit -f 1", "File too large"),
        ("ln job.sh .other; trap '' XFSZ; ulimit -f 1", "File too large"),
    ] {
        let sandbox = Sandbox::new().file("job.sh", &wrong);
        let output = sandbox.shell(&format!("{prepare}; rankplan check {GENOA} --fix job.sh"));
        assert!(output.status == 2 && output.stdout.contains(cause), "{prepare}: {output:?}");
        assert_eq!(read(&sandbox, "job.sh"), wrong);
        assert_eq!(sandbox.shell("ls -A | grep -v other").stdout, "job.sh\n");
    }
}

#[test]
fn a_diff_changes_nothing_and_patches_the_files_as_a_fix_would() {
    let (right, wrong) = scripts();
    let files = [("my jobs/a.sh", as_on_windows(&wrong)), ("b.sh", wrong.trim_end().into())];
    let sandbox = files.iter().fold(Sandbox::new(), |all, (name, text)| all.file(name, text));
    let output = sandbox.run(&format!("check {GENOA} --diff ."));
    assert_eq!((output.status, read(&sandbox, "b.sh")), (1, files[1].1.clone()));

    let sandbox = sandbox.file("fixes.patch", &output.stdout);
    assert_eq!(sandbox.shell("git apply fixes.patch 2> /dev/null").status, 0, "{}", output.stdout);
    assert_eq!(read(&sandbox, "b.sh"), right.trim_end());
    assert_eq!(read(&sandbox, "my jobs/a.sh"), right + "\n");
}

#[test]
fn a_file_with_several_names_is_fixed_once_and_patched_by_its_own() {
    let (right, wrong) = scripts();
    for line in [
        "ln -s job.sh a.sh; ln job.sh z.sh; CHECK --fix .",
        "ln -s job.sh a.sh; CHECK --diff . | git apply",
        "CHECK --diff \"$PWD/job.sh\" | git apply",
    ] {
        let sandbox = Sandbox::new().file("job.sh", &wrong);
        let output = sandbox.shell(&line.replace("CHECK", &format!("rankplan check {GENOA}")));
        assert_eq!((output.status, &read(&sandbox, "job.sh")), (0, &right), "{line}: {output:?}");
    }
}

#[test]
fn a_diff_names_what_it_leaves() {
    let script = format!("{HEADER}{WRONG}srun -n 49 ./app\n# rankplan: ignore\n");
    let output = Sandbox::new().file("job.sh", script).run(&format!("check {GENOA} --diff job.sh"));
    let left = output.stderr.lines().filter_map(|line| line.strip_prefix("Would leave "));
    let expected = [
        "launcher-refuses in job.sh: its fix needs --unsafe-fixes",
        "bad-ignore in job.sh: check without --diff says more",
    ];
    assert_eq!(left.collect::<Vec<_>>(), expected);
}

#[test]
fn a_file_keeps_its_extended_attributes() {
    let (right, wrong) = scripts();
    let sandbox = Sandbox::new().file("job.sh", wrong);
    let path = sandbox.path("job.sh");
    // Not every file system has them.
    let expected = xattr::set(&path, "user.project", b"x").ok().map(|()| b"x".to_vec());
    sandbox.run(&format!("check {GENOA} --fix job.sh"));
    let kept = xattr::get(&path, "user.project").ok().flatten();
    assert_eq!((read(&sandbox, "job.sh"), kept), (right, expected));
}

#[test]
fn a_file_is_fixed_in_a_folder_that_takes_no_new_one() {
    let (right, wrong) = scripts();
    let sandbox = Sandbox::new().file("jobs/job.sh", wrong);
    let output = sandbox.shell(&format!(
        "[ $(id -u) = 0 ] && as_user='/usr/bin/setpriv --bounding-set=-dac_override'\n\
         chmod a-w jobs; PATH=$own $as_user \"$0\" check {GENOA} --fix jobs; chmod u+w jobs"
    ));
    assert_eq!(read(&sandbox, "jobs/job.sh"), right, "{output:?}");
}

#[test]
fn standard_input_and_a_command_line_are_printed_fixed() {
    let (right, wrong) = scripts();
    let sandbox = Sandbox::new().file("job.sh", &wrong);
    let piped = sandbox.shell(&format!("rankplan check {GENOA} --fix - < job.sh 2> /dev/null"));
    assert_eq!((piped.stdout, read(&sandbox, "job.sh")), (right, wrong));
    let line = sandbox.run(&format!("check {GENOA} --fix -- mpirun --bind-to coer ./app"));
    assert_eq!(line.stdout, "mpirun --bind-to core ./app\n");
    sandbox.refuses(&format!("check {GENOA} --fix -q -- mpirun ./app"), &["name a file"]);
    sandbox.refuses(&format!("check {GENOA} --unsafe-fixes job.sh"), &["--fix", "--diff"]);
}

#[test]
fn an_unsafe_fix_waits_for_its_flag() {
    let script = format!("{HEADER}srun -n 49 ./app\n");
    assert_eq!(fixed(GENOA, &script), script);
    assert_ne!(fixed(&format!("{GENOA} --unsafe-fixes"), &script), script);
}

#[test]
fn a_file_that_the_script_only_reads_is_never_written() {
    let script = format!("{HEADER}source env.sh\nsrun --cpu-bind=$BIND ./app\n");
    let sandbox = Sandbox::new().file("job.sh", &script).file("env.sh", "BIND=coers\n");
    assert_eq!(sandbox.run(&format!("check {GENOA} --fix --unsafe-fixes job.sh")).status, 1);
    assert_eq!([read(&sandbox, "job.sh"), read(&sandbox, "env.sh")], [&script, "BIND=coers\n"]);
}

#[test]
fn hundreds_of_faulty_lines_are_all_fixed() {
    let lines = (0..150).map(|run| format!("srun --cpu-bind=coers ./app {run}\n"));
    let script = HEADER.to_owned() + &lines.collect::<String>();
    assert_eq!(
        fixed("--topology 'pack:2 core:24 pu:1' --slurm 24.11", &script),
        script.replace("coers", "cores")
    );
}

#[test]
fn commands_that_share_a_line_are_each_fixed() {
    let typos = format!("{HEADER}srun --cpu-bind=coers ./a && srun --cpu-bind=coers ./b\n");
    assert_eq!(fixed(GENOA, &typos), typos.replace("coers", "cores"));
    let header = "#!/bin/bash\n#SBATCH -N1 -n12 -c4\nexport OMP_NUM_THREADS=4\n";
    let flags = "--topology 'pack:2 core:24 pu:1' --mpi openmpi@5";
    let launch = "mpirun --map-by slot:pe=$OMP_NUM_THREADS";
    assert_eq!(
        fixed(flags, &format!("{header}mpirun ./a; mpirun ./b\n")),
        format!("{header}{launch} ./a; {launch} ./b\n")
    );
}
