//! What the generators share.

use clap::CommandFactory;
use itertools::Itertools;
use rankplan_testing::assert_generated;

use crate::cli::Cli;

/// Without `help`, whose copy of every command would double the completions.
pub fn command() -> clap::Command {
    Cli::command().disable_help_subcommand(true)
}

pub fn text_of(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes);
    String::from_utf8(bytes).unwrap()
}

/// The folder holds these files, and no other.
pub fn assert_folder(folder: &str, files: impl IntoIterator<Item = (String, String)>) {
    let names = files.into_iter().map(|(name, text)| {
        assert_generated(&format!("{folder}/{name}"), &text);
        name
    });
    let names = names.sorted().collect_vec();
    let entries = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let committed = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(committed.sorted().collect_vec(), names);
}
