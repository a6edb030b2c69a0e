//! Runs the examples of the README, the manual and `--help`, in a copy of the `examples` folder.
//!
//! In a `console` block, what follows `$ COMMAND` is its output. `RANKPLAN_REGENERATE=1` rewrites it.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::support::Sandbox;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = root().join(folder).read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn pages() -> impl Iterator<Item = PathBuf> {
    files_in("docs").chain([root().join("README.md")])
}

/// The examples' files, and an Open MPI that only tells its version.
fn workstation() -> Sandbox {
    let sandbox = Sandbox::new().launcher("mpirun", "mpirun (Open MPI) 5.0.11");
    let sandbox = sandbox.launcher("rankplan-mpi", "");
    files_in("examples").fold(sandbox, |sandbox, path| {
        sandbox.file(path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap())
    })
}

/// Both streams. An example may show a job that has an error, but may not be a wrong call.
fn output_of(sandbox: &Sandbox, example: &str) -> String {
    // `run` is meant for a compute node, and would plan for the few CPUs that the tests have.
    let elsewhere = "rankplan run --dry-run --topology node.xml --nodelist compute ";
    let example = example.replace("rankplan run ", elsewhere);
    // The job that `inspect` looks at is this shell.
    let example = example.replace("--jobid 4242", "--pid $$").replace("--pid 4242", "--pid $$");
    let output = sandbox.shell(&example);
    assert!(output.status < 2, "{example}: {}", output.stdout);
    output.stdout
}

/// Runs the indented lines that start with `rankplan`, and counts them.
fn run_indented(page: &str) -> usize {
    let (sandbox, page) = (workstation(), page.replace("\\\n", ""));
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let examples = prose.filter(|line| line.starts_with("    rankplan ")).collect_vec();
    examples.iter().for_each(|example| drop(output_of(&sandbox, example)));
    examples.len()
}

#[test]
fn every_command_has_examples_that_work() {
    let help = Sandbox::new().run("--help").stdout;
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|&command| command != "help") {
        let help = Sandbox::new().run(&format!("{command} --help")).stdout;
        assert!(run_indented(&help) > 0, "{command}");
    }
}

#[test]
fn the_manuals_commands_work() {
    let count: usize = pages().map(|path| run_indented(&fs::read_to_string(path).unwrap())).sum();
    assert!(count > 0);
}

#[test]
fn the_manual_shows_what_its_commands_print() {
    for path in pages() {
        let (sandbox, page) = (workstation(), fs::read_to_string(&path).unwrap());
        let refreshed = |block: &str| match block.strip_prefix("console\n") {
            Some(session) => {
                let commands = session.lines().filter_map(|line| line.strip_prefix("$ "));
                let shown = commands.map(|line| format!("$ {line}\n{}", output_of(&sandbox, line)));
                format!("console\n{}", shown.format(""))
            }
            None => block.to_owned(),
        };
        assert_current(&path, &page.split("```").map(refreshed).join("```"));
    }
}

#[test]
fn the_manuals_pictures_are_what_its_commands_draw() {
    let page = fs::read_to_string(root().join("docs/pictures.md")).unwrap();
    let drawings = page.lines().filter(|line| line.ends_with(".svg"));
    let drawings = drawings.filter_map(|line| line.split_once(" > ")).collect_vec();
    assert_eq!(drawings.len(), files_in("docs/pictures").count());
    for (command, name) in drawings {
        let drawn = Sandbox::new().run(command.trim().strip_prefix("rankplan ").unwrap()).stdout;
        assert_current(&root().join("docs/pictures").join(name), &drawn);
    }
}

fn assert_current(path: &Path, current: &str) {
    if std::env::var_os("RANKPLAN_REGENERATE").is_some() {
        fs::write(path, current).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == current;
    assert!(is_current, "{path:?} is stale; run `RANKPLAN_REGENERATE=1 cargo test`");
}

#[test]
fn the_manuals_links_lead_somewhere() {
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.parent().unwrap().join(target).exists(), "{path:?} links to {target}");
        }
    }
}
