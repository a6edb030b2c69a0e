//! The commands that a script runs by itself, beside its launches.

use rankplan_model::source::Word;

use crate::direct::is_direct;

/// How names start.
const PLAIN_PROGRAMS: [&str; 3] = ["python", "Rscript", "vasp"];

/// Whether it does its work itself. A command that a module provides may well be a wrapper around a
/// launcher.
pub fn is_plain_program(words: &[Word]) -> bool {
    let (path, name) = (words[0].shown(), words[0].base_name());
    let has_ending = words[0].is_known() && name.trim_matches('.').contains('.');
    let is_script = [".sh", ".pl", ".csh"].iter().any(|ending| name.ends_with(ending));
    let is_systems = ["/bin/", "/usr/bin/"].iter().any(|folder| path.starts_with(folder));
    is_direct(words)
        || PLAIN_PROGRAMS.iter().any(|start| name.starts_with(start))
        || (path.contains('/') || has_ending) && !is_script && !is_systems
}
