//! Finds the MPI launchers on this machine, and asks them what they are.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankplan_model::release::{Library, Mpi};
use rankplan_model::system::System;

use crate::registry::WRITERS;
use crate::writer::Writer;

#[derive(Clone, Debug)]
pub struct Installed {
    pub path: PathBuf,
    pub mpi: Mpi,
}

/// The first launcher on PATH, or the first that belongs to `library`.
pub fn on_path(system: &dyn System, library: Option<Library>) -> Option<Installed> {
    let usual = mpiruns().map(|writer| &writer.properties().command);
    let names = usual.chain(mpiruns().flat_map(|writer| writer.properties().other_commands));
    let mut found = names.unique().filter_map(|name| at(system, Path::new(name)));
    found.find(|installed| library.is_none_or(|library| library == installed.mpi.library))
}

pub fn at(system: &dyn System, launcher: &Path) -> Option<Installed> {
    let path = system.find_program(launcher)?;
    let output = system.run(&path, &["--version"]).ok()?;
    let mpi = recognise(&(output.stdout + &output.stderr))?;
    Some(Installed { path, mpi })
}

fn mpiruns() -> impl Iterator<Item = &'static dyn Writer> {
    WRITERS.iter().copied().filter(|writer| !writer.properties().version_marks.is_empty())
}

/// A launcher that is built on another may have that one's mark too, so the longest counts.
fn recognise(version_text: &str) -> Option<Mpi> {
    let marks = mpiruns().flat_map(|writer| {
        writer.properties().version_marks.iter().map(move |mark| (mark, writer))
    });
    let present = marks.filter(|(mark, _)| version_text.contains(*mark));
    let (mark, writer) = present.max_by_key(|(mark, _)| mark.len())?;
    let mut words = version_text.split_once(mark)?.1.split_whitespace();
    let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    Mpi::of(writer.library()?, version).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_launcher_is_known_by_its_version_text() {
        let read = |text| recognise(text).map(|mpi| mpi.to_string());
        assert_eq!(read("mpirun (Open MPI) 4.1.4\n\nReport bugs").unwrap(), "openmpi@4.1.4");
        assert_eq!(read("mpirun.openmpi (OpenRTE) 4.1.4").unwrap(), "openmpi@4.1.4");
        assert_eq!(read("HYDRA build details:\n    Version:    4.0.2\n").unwrap(), "mpich@4.0.2");
        assert_eq!(
            read("Intel(R) MPI Library for Linux* OS, Version 2021.10 Build 20230619").unwrap(),
            "intel@2021.10.0"
        );
        assert_eq!(read("slurm 22.05.8"), None);
    }
}
