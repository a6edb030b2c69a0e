//! Finds the MPI launchers on this machine, and asks them what they are.

use std::path::{Path, PathBuf};

use rankplan_model::release::{Library, Mpi};
use rankplan_model::system::System;

/// The plain names first, then those under which distributions install several MPIs at once.
const NAMES: [&str; 6] =
    ["mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.mpich", "mpirun.mpich", "mpiexec.hydra"];

#[derive(Clone, Debug)]
pub struct Installed {
    pub path: PathBuf,
    pub mpi: Mpi,
}

/// The first launcher on PATH, or the first that belongs to `library`.
pub fn on_path(system: &dyn System, library: Option<Library>) -> Option<Installed> {
    let mut found = NAMES.iter().filter_map(|name| at(system, Path::new(name)));
    found.find(|installed| library.is_none_or(|library| library == installed.mpi.library))
}

pub fn at(system: &dyn System, launcher: &Path) -> Option<Installed> {
    let path = system.find_program(launcher)?;
    let output = system.run(&path, &["--version"]).ok()?;
    let mpi = recognise(&(output.stdout + &output.stderr))?;
    Some(Installed { path, mpi })
}

fn recognise(version_text: &str) -> Option<Mpi> {
    let marks = [
        ("(Open MPI)", "openmpi"),
        ("(OpenRTE)", "openmpi"),
        ("Intel(R) MPI", "intel"),
        ("HYDRA", "mpich"),
    ];
    let (rest, name) =
        marks.iter().find_map(|(mark, name)| Some((version_text.split_once(mark)?.1, name)))?;
    let version =
        rest.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    format!("{name}@{version}").parse().ok()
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
