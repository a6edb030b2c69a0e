//! Generates the man pages, completions, schemas and reference pages, and fails when the committed
//! ones are stale. None of this is in the binary.

mod completions;
mod keys;
mod man;
mod schemas;

use clap::CommandFactory;
use itertools::Itertools;
use rankplan_testing::assert_generated;

use super::Cli;

/// Without `help`, whose copy of every command would double the completions.
fn command() -> clap::Command {
    Cli::command().disable_help_subcommand(true)
}

fn text_of(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes);
    String::from_utf8(bytes).unwrap()
}

/// The folder holds these files, and no other.
fn assert_folder(folder: &str, files: impl IntoIterator<Item = (String, String)>) {
    let names = files.into_iter().map(|(name, text)| {
        assert_generated(&format!("{folder}/{name}"), &text);
        name
    });
    let names = names.sorted().collect_vec();
    let entries = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let committed = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(committed.sorted().collect_vec(), names);
}

#[test]
fn the_list_of_findings_is_current() {
    let sections = rankplan_model::finding::Code::ALL.iter().map(|code| {
        format!("## {}\n\n{}.\n\n{}\n", code.name(), code.summary(), code.explanation())
    });
    let page = format!(
        "# Findings\n\nAn error means that the job would be refused, fail, hang or compute wrong data. A warning means that it\n\
         would run, but probably not as meant. `rankplan explain CODE` prints these pages.\n\n{}",
        sections.format("\n")
    );
    assert_generated("docs/findings.md", &page);
}
