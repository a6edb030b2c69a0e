//! The files that a script's program needs, which the script must not replace.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use itertools::Itertools;
use rankplan_emit::marks::TITLE_COMMENT;
use rankplan_model::system::System;

use crate::system::RealSystem;

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// `words` are the user's own, and `output` is where the script is to go.
pub fn protect<'a>(
    programs: &[Vec<String>],
    words: impl Iterator<Item = &'a String>,
    output: Option<&Path>,
) {
    programs.iter().for_each(|words| protect_program(&words[0]));
    if !output.is_some_and(is_own_script) {
        words.for_each(|word| protect_files_in(word));
    }
}

fn protect_program(name: &str) {
    RealSystem.protect(Path::new(name));
    which::which(name).iter().for_each(|program| RealSystem.protect(program));
}

/// Any file that a word may name: whole, as an option's value, in a list, or in a line of shell.
fn protect_files_in(word: &str) {
    let in_line = shlex::split(word).unwrap_or_default();
    for word in in_line.iter().map(String::as_str).chain([word]).unique() {
        let value = word.split_once('=').map(|(_, value)| value);
        let attached = word.strip_prefix('-').and_then(|option| option.get(1..));
        let parts = word.split(|c: char| c.is_whitespace() || "=,:;@&|<>()`'\"".contains(c));
        let names = parts.chain(value).chain(attached).chain(word.strip_prefix('@')).chain([word]);
        names.unique().for_each(protect_program);
    }
}

/// An earlier result of this command, which may be written again even if the program is told its name.
fn is_own_script(path: &Path) -> bool {
    let is_comment = |line: &String| line.is_empty() || line.starts_with('#');
    let file = Some(path).filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
    file.is_some_and(|file| {
        let lines = BufReader::new(file.take(MAX_HEADER_BYTES)).lines().map_while(Result::ok);
        lines.take_while(is_comment).any(|line| line.starts_with(TITLE_COMMENT))
    })
}
