//! An MPI, with the preload library that was built for its family.

use std::path::PathBuf;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::cargo::build;
use crate::mpi::Mpi;
use crate::rig::{GENOA, Outcome, Rig};

pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/preload/programs");

pub static FOR_OPEN_MPI: LazyLock<PathBuf> =
    LazyLock::new(|| build(Mpi::OpenMpi4, "preload-openmpi", &["--lib"]));
pub static FOR_MPICH: LazyLock<PathBuf> =
    LazyLock::new(|| build(Mpi::Mpich4, "preload-mpich", &["--lib"]));

pub struct Site {
    pub rig: Rig,
    pub library: PathBuf,
    mpi: Mpi,
}

impl Site {
    pub fn one_host(mpi: Mpi) -> Self {
        Self::on(Rig::machine(GENOA), mpi)
    }

    pub fn two_hosts(mpi: Mpi) -> Self {
        Self::on(Rig::cluster(&[GENOA; 2]), mpi)
    }

    pub fn on(rig: Rig, mpi: Mpi) -> Self {
        let library = match mpi {
            Mpi::OpenMpi4 | Mpi::OpenMpi5 => FOR_OPEN_MPI.clone(),
            Mpi::Mpich4 | Mpi::Mpich5 | Mpi::Intel => FOR_MPICH.clone(),
        };
        Self { rig: rig.with(mpi), library, mpi }
    }

    /// Runs a compiler in the rig's directory, without starting the rig.
    pub fn prepare(self, commands: &str) -> Self {
        Rig::real().shell(&format!("cd {}; {commands}", self.rig.file("").display())).exits(0);
        self
    }

    /// Builds one of the C programs of these tests.
    pub fn with_program(self, name: &str) -> Self {
        let command = self.mpi.build_from(PROGRAMS, name);
        self.prepare(&format!("{command} -O2 -Wall -Wextra -Werror -pthread"))
    }

    /// Builds one of the C programs of the rigs.
    pub fn with_probe(self, name: &str) -> Self {
        let command = self.mpi.build(name);
        self.prepare(&command)
    }

    /// The flags of a job on this site.
    pub fn job(&self, flags: &str) -> String {
        format!("--topology {GENOA} {flags} {}", self.mpi.flags())
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.rig.file(file)).unwrap()
    }

    pub fn shell(&self, commands: &str) -> Outcome {
        let library = self.library.display();
        self.rig.shell(&format!("export RANKPLAN_PRELOAD_DIR='{library}'; {commands}"))
    }

    pub fn run(&self, flags: &str, program: &str) -> Outcome {
        self.shell(&format!("rankplan run {} -- {program}", self.job(flags)))
    }
}

impl Outcome {
    /// Asserts that the library's report has a row that starts with these words.
    #[track_caller]
    pub fn reports(self, row: &str) -> Self {
        let mut rows = self.stderr.lines().map(|line| line.split_whitespace().join(" "));
        assert!(rows.any(|own| own.starts_with(&format!("{row} "))), "expected `{row}`\n{self}");
        self
    }

    #[track_caller]
    pub fn reports_every_collective_taken(self) -> Self {
        let names =
            "barrier bcast reduce allreduce reduce-scatter gather scatter allgather alltoall";
        names.split(' ').fold(self, |outcome, name| outcome.reports(&format!("{name} taken")))
    }
}
