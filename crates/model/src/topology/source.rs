//! Works out what `--topology` names, and what a file holds.

use std::io;
use std::path::Path;

use serde::Deserialize;

use super::error::TopologyError;
use super::excerpt::{excerpt, line_at};
use super::model::{Numbering, Topology};
use super::{builtin, synthetic, xml};
use crate::files::{self, ReadError};
use crate::prose;
use crate::system::{FileKind, System};

/// Loads a file, `-`, a built-in machine or a synthetic string, trying them
/// in that order. A file holds hwloc XML, a topology as JSON, or a saved plan.
pub fn load(system: &dyn System, source: &str) -> Result<Topology, TopologyError> {
    let path = Path::new(source);
    // Not `is_file`, which would turn away the pipe in `--topology <(ssh node lstopo --of xml)`.
    if source == "-" || system.file_kind(path).is_some_and(|kind| kind != FileKind::Folder) {
        return read_file(system, path);
    }
    if let Some(xml) = builtin::xml(source.trim()) {
        return xml::read(xml, source);
    }
    if looks_like_a_path(source) {
        return read_file(system, path);
    }
    if looks_synthetic(source) {
        return synthetic::read(source);
    }
    let name = excerpt(source);
    let closest = prose::closest(&name, builtin::builtins().map(|(name, _)| name));
    Err(TopologyError::UnknownMachine { name, closest })
}

/// Whether `source` is a synthetic description that gives its CPUs no numbers.
pub fn gives_no_numbers(source: &str) -> bool {
    looks_synthetic(source)
        && synthetic::read(source).is_ok_and(|machine| machine.numbering == Numbering::Logical)
}

fn looks_like_a_path(source: &str) -> bool {
    source.contains('/') || Path::new(source).extension().is_some() && !source.contains(':')
}

fn looks_synthetic(source: &str) -> bool {
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    source.contains([':', '[', '(']) || source.split_whitespace().next().is_some_and(is_number)
}

/// Reads a file, or standard input for `-`.
pub fn read_file(system: &dyn System, path: &Path) -> Result<Topology, TopologyError> {
    if path == Path::new("-") {
        let name = "standard input";
        return read_text(&files::read(system.standard_input(), name.to_owned())?, name);
    }
    match files::read_file(system, path) {
        Ok(text) => read_text(&text, &path.display().to_string()),
        Err(ReadError::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
            Err(TopologyError::MissingFile { path: path.to_owned() })
        }
        Err(error) => Err(error.into()),
    }
}

pub fn read_text(text: &str, name: &str) -> Result<Topology, TopologyError> {
    let content = text.trim_start();
    let Some(first_line) = content.lines().next() else {
        return Err(TopologyError::Empty { name: name.to_owned() });
    };
    if content.starts_with('<') {
        xml::read(text, name)
    } else if content.starts_with('{') {
        read_json(text, name)
    } else if first_line.starts_with("Machine") || content.contains("PU L#") {
        Err(TopologyError::ConsoleOutput { name: name.to_owned() })
    } else {
        let line = line_at(text, text.len() - content.len());
        Err(TopologyError::NotXml { name: name.to_owned(), line, found: excerpt(first_line) })
    }
}

fn read_json(text: &str, name: &str) -> Result<Topology, TopologyError> {
    #[derive(Deserialize)]
    struct SavedPlan {
        machines: Option<Vec<SavedMachine>>,
    }
    #[derive(Deserialize)]
    struct SavedMachine {
        topology: Topology,
    }

    let unreadable = |cause| TopologyError::Json { name: name.to_owned(), cause };
    let plan: SavedPlan = serde_json::from_str(text).map_err(unreadable)?;
    let topology = match plan.machines.map(|machines| machines.into_iter().next()) {
        Some(Some(machine)) => machine.topology,
        Some(None) => return Err(TopologyError::PlanWithoutMachine { name: name.to_owned() }),
        None => serde_json::from_str(text).map_err(unreadable)?,
    };
    topology.validate().map_err(|cause| TopologyError::Invalid { name: name.to_owned(), cause })?;
    Ok(topology)
}
