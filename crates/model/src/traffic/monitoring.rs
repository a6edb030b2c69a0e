//! The files `PREFIX.RANK.prof` that Open MPI's monitoring writes.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::error::{LineError, TrafficError};
use super::matrix::Matrix;
use super::number::DecimalMark;
use crate::system::{FileKind, System};

/// The program's own messages, those inside collectives, and what one-sided calls put and get.
/// The lines on collectives count the second kind again.
const TRAFFIC_TAGS: [&str; 4] = ["E", "I", "S", "R"];

/// The files of all ranks, in order, if `path` is one of them, their prefix or their folder.
pub(super) fn files_named_by(
    system: &dyn System,
    path: &Path,
) -> Result<Option<Vec<PathBuf>>, TrafficError> {
    let (kind, name) = (system.file_kind(path), path.file_name().and_then(|name| name.to_str()));
    let (folder, wanted) = match (kind, name.and_then(prefix_and_rank)) {
        (Some(FileKind::Folder), _) => (path, None),
        (_, Some((prefix, _))) => (path.parent().unwrap_or(path), Some(prefix)),
        (None, None) if name.is_some() => (path.parent().unwrap_or(path), name),
        _ => return Ok(None),
    };
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let names = system.list_folder(listed).unwrap_or_default();
    let runs = (names.iter().filter_map(|name| prefix_and_rank(name)))
        .filter(|&(prefix, _)| wanted.is_none_or(|wanted| wanted == prefix))
        .filter_map(|(prefix, rank)| Some((prefix, rank.parse::<usize>().ok()?)))
        .into_group_map();
    let (prefix, ranks) = match (runs.iter().exactly_one(), wanted) {
        (Ok(run), _) => run,
        (Err(_), Some(_)) => return Ok(None),
        (Err(_), None) if runs.is_empty() => {
            return Err(TrafficError::NoRun(path.display().to_string()));
        }
        (Err(_), None) => return Err(TrafficError::SeveralRuns(path.display().to_string())),
    };
    let file = |rank| folder.join(format!("{prefix}.{rank}.prof"));
    match (0..).zip(ranks.iter().sorted()).find(|&(expected, &rank)| rank != expected) {
        Some((missing, _)) => Err(TrafficError::MissingFile(file(missing).display().to_string())),
        None => Ok(Some((0..ranks.len()).map(file).collect())),
    }
}

/// The rank may be the `*` of a pattern that no shell has expanded.
fn prefix_and_rank(name: &str) -> Option<(&str, &str)> {
    let (prefix, rank) = name.strip_suffix(".prof")?.rsplit_once('.')?;
    (rank == "*" || rank.parse::<usize>().is_ok()).then_some((prefix, rank))
}

pub(super) fn is_monitoring(text: &str) -> bool {
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    first.starts_with("# POINT TO POINT") || is_traffic(first)
}

fn is_traffic(line: &str) -> bool {
    line.split_whitespace().next().is_some_and(|tag| TRAFFIC_TAGS.contains(&tag))
}

/// A file may be cut short, or left over from another run with the same prefix.
pub(super) fn check_one_of(files: usize, text: &str, path: &Path) -> Result<(), TrafficError> {
    let file = path.display().to_string();
    let world = text.lines().find_map(|line| line.strip_prefix("D\tMPI_COMM_WORLD\tprocs:"));
    match world.map(|ranks| ranks.split(',').count()) {
        _ if !is_monitoring(text) => Err(TrafficError::NotMonitoring(file)),
        Some(ranks) if ranks != files => Err(TrafficError::OtherRun { file, ranks, files }),
        _ => Ok(()),
    }
}

/// Reads lines such as `E 0 1 1024 bytes 1 msgs sent`.
pub(super) fn read(text: &str, matrix: &mut Matrix) -> Result<(), TrafficError> {
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| is_traffic(line)) {
        let Some([_, from, to, bytes, "bytes"]) = line.split_whitespace().next_array() else {
            return Err(matrix.error_at(number, LineError::CutShort));
        };
        matrix.add(number, [from, to, bytes], DecimalMark::Point)?;
    }
    Ok(())
}
