//! What the ranks run.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::slice;

use rankplan_emit::PreloadLibrary;
use rankplan_model::plan::{COPY_PLACEHOLDER, COPY_VARIABLE};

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
    /// Its number, if it is one of several copies.
    pub copy: Option<u32>,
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
            copy: None,
        })
    }

    /// For the copy of this `number`, in a job that has so many `copies`.
    pub fn numbered(mut self, number: u32, copies: u32) -> Self {
        let text = number.to_string();
        for word in self.programs.iter_mut().flatten() {
            let (mut rest, mut own) = (word.as_bytes(), Vec::new());
            while let Some((&first, others)) = rest.split_first() {
                let after = rest.strip_prefix(COPY_PLACEHOLDER.as_bytes());
                own.extend(if after.is_some() { text.as_bytes() } else { slice::from_ref(&first) });
                rest = after.unwrap_or(others);
            }
            *word = OsString::from_vec(own);
        }
        self.variables.push((COPY_VARIABLE.into(), text));
        Self { copy: (copies > 1).then_some(number), ..self }
    }
}

/// A program of ours: beside rankplan if it is there, else on PATH.
fn companion(name: &str) -> Option<PathBuf> {
    let own = std::env::current_exe().ok();
    let beside = own.as_deref().and_then(Path::parent).map(|folder| folder.join(name));
    beside.filter(|path| path.is_file()).or_else(|| which::which(name).ok())
}
