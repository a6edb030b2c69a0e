//! What the ranks run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rankplan_emit::PreloadLibrary;

use crate::workload::Workload;

#[derive(Debug, thiserror::Error)]
#[error(
    "with no program, `run` starts rankplan-mpi, which is not beside rankplan or on PATH; install it with `cargo install --path . --features mpi`, or give a program after --"
)]
pub struct NoRuntime;

#[derive(Clone)]
pub struct Payload {
    /// The words of each of the plan's programs.
    pub programs: Vec<Vec<OsString>>,
    pub variables: Vec<(String, String)>,
    pub library: Option<PreloadLibrary>,
}

impl Payload {
    /// `rankplan-mpi` in every rank. A dry run does not need it to be installed.
    pub fn runtime(workload: &Workload, is_dry: bool) -> Result<Self, NoRuntime> {
        const NAME: &str = Workload::PROGRAM;
        let path = companion(NAME).or(is_dry.then(|| NAME.into())).ok_or(NoRuntime)?;
        Ok(Self {
            programs: vec![vec![path.into()]; workload.plan.program_count()],
            variables: workload.variables(),
            library: None,
        })
    }
}

/// A program of ours: beside rankplan if it is there, else on PATH.
fn companion(name: &str) -> Option<PathBuf> {
    let own = std::env::current_exe().ok();
    let beside = own.as_deref().and_then(Path::parent).map(|folder| folder.join(name));
    beside.filter(|path| path.is_file()).or_else(|| which::which(name).ok())
}
