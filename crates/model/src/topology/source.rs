//! Works out what `--topology` names, and what a file holds.

use std::io;
use std::path::Path;

use serde::Deserialize;

use super::error::TopologyError;
use super::excerpt::{excerpt, line_at};
use super::model::{Numbering, Topology};
use super::{builtin, framing, lscpu, slurm, synthetic, xml};
use crate::files::{self, ReadError};
use crate::prose;
use crate::system::{FileKind, System};

/// Loads a file, `-`, a built-in machine, a `NodeName=` line or a synthetic string, trying them
/// in that order.
pub fn load(system: &dyn System, source: &str) -> Result<Topology, TopologyError> {
    let path = Path::new(source);
    // Not `is_file`, which would turn away the pipe in `--topology <(ssh node lstopo --of xml)`.
    if source == "-" || system.file_kind(path).is_some_and(|kind| kind != FileKind::Folder) {
        return read_file(system, path);
    }
    if let Some(xml) = builtin::xml(source.trim()) {
        return xml::read(xml, source);
    }
    if let Some(node) = slurm::read(source) {
        return node.map_err(|cause| TopologyError::Slurm {
            name: format!("`{}`", excerpt(source)),
            cause,
        });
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

/// What reports call the machine that `source` names.
pub fn machine_name(source: &str) -> String {
    match slurm::Record::all(source, "NodeName").first() {
        Some(node) => format!("kind {}", node.name()),
        None if source == "-" => "standard input".to_owned(),
        None => source.to_owned(),
    }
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

/// `name` is what errors call the text.
pub fn read_text(text: &str, name: &str) -> Result<Topology, TopologyError> {
    // Bare XML is the usual input and may be large, so it is not searched first.
    if text.starts_with("<?xml") && text.trim_end().ends_with("</topology>") {
        return xml::read(text, name);
    }
    // A paste from a terminal or a web page.
    let text = &text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let tasks = framing::by_task(text).unwrap_or_default();
    let Some((first, others)) = tasks.split_first() else { return read_unlabelled(text, name) };
    let node = read_unlabelled(first, name)?;
    for other in others {
        if !read_unlabelled(other, name)?.is_like(&node) {
            return Err(TopologyError::UnlikeTasks { name: name.to_owned() });
        }
    }
    Ok(node)
}

fn read_unlabelled(text: &str, name: &str) -> Result<Topology, TopologyError> {
    let (content, name) = (text.trim_start(), name.to_owned());
    let Some(first_line) = content.lines().next() else {
        return Err(TopologyError::Empty { name });
    };
    let is_json = content.starts_with('{');
    if let Some(xml) = framing::hwloc_xml(text).filter(|_| !is_json) {
        xml::read(&xml, &name)
    } else if let Some(node) = if is_json { lscpu::read_json(text) } else { lscpu::read(text) } {
        node.map_err(|cause| TopologyError::Lscpu { name, cause })
    } else if is_json {
        read_json(text, &name)
    } else if let Some(node) = slurm::read(text) {
        node.map_err(|cause| TopologyError::Slurm { name, cause })
    } else if content.starts_with('<') {
        xml::read(text, &name)
    } else if first_line.starts_with("Machine") || content.contains("PU L#") {
        Err(TopologyError::ConsoleOutput { name })
    } else {
        let line = line_at(text, text.len() - content.len());
        Err(TopologyError::UnknownForm { name, line, found: excerpt(first_line) })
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
