//! Inputs, folders and outputs.

use std::path::Path;

use rankplan_model::finding::Code;
use rankplan_model::source::{Text, Word};
use rankplan_model::system::{Access, FileKind};
use rankplan_shell::State;

use super::examiner::Examiner;
use super::fault::{Doubt, Fault};
use super::names::named;
use super::sight::{Sight, Sought};

const JOB_NUMBERS: [&str; 4] = ["JOB_ID", "LSB_JOBID", "PBS_JOBID", "SLURM_JOB_ID"];

/// What stands in the way of writing a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    NoFolder,
    IsFolder,
    Forbidden,
}

impl Examiner<'_> {
    /// `what` is the file as a finding calls it.
    pub fn input(&self, state: &State, path: &Word, what: &str, sought: Sought) -> Option<Fault> {
        let fault = |how| Fault::from(Code::MissingFile.error(format!("{what} {how}")).at(path));
        match self.look(state, path, sought) {
            Sight::Absent(doubt) => Some(fault("is not there").unless(doubt)),
            Sight::At(found) if !self.system.permits(&found, Access::Read) => {
                Some(fault("is not yours to read").unless(self.mode_stays(state, path)?))
            }
            Sight::At(_) | Sight::Unknown => None,
        }
    }

    pub fn folder(&self, state: &State, path: &Word) -> Option<Fault> {
        let what = named("folder", path);
        let fault = |how| Fault::from(Code::MissingFile.error(format!("{what} {how}")).at(path));
        match self.look(state, path, Sought::Data) {
            Sight::Absent(doubt) => {
                Some(fault("is not there").unless(doubt).unless(made_for_job(state, path)))
            }
            Sight::At(found) if self.system.is_file(&found) => {
                Some(fault("is a file").unless(self.mode_stays(state, path)?))
            }
            Sight::At(found) if !self.system.permits(&found, Access::Execute) => {
                Some(fault("is not yours to enter").unless(self.mode_stays(state, path)?))
            }
            Sight::At(_) | Sight::Unknown => None,
        }
    }

    fn mode_stays(&self, state: &State, path: &Word) -> Option<Option<String>> {
        let resolved = self.locate(state, path).filter(|it| !self.sets_mode(state, it))?;
        self.stays(state, &resolved, Sought::Installed)
    }

    pub fn output(&self, state: &State, path: &Word) -> Option<Fault> {
        // In `logs/$SLURM_JOB_ID.out`, the folder is known.
        let last = path.shown().rfind('/').map_or(0, |slash| slash + 1);
        let (folder, name) = (path.slice(0..last), path.slice(last..path.len()));
        if last == 0 && name.known_start().is_empty() {
            return None;
        }
        let doubt = made_for_job(state, &folder);
        let folder = self.locate(state, &if last == 0 { ".".into() } else { folder })?;
        let (obstacle, fault) = self.writing(state, &folder, name.known().ok(), path)?;
        Some(match obstacle {
            Obstacle::NoFolder => {
                let finding = fault.finding.advice("create it first, with mkdir -p");
                Fault { finding, ..fault }.unless(doubt)
            }
            _ => fault,
        })
    }

    /// For a file in the resolved `folder`. `path` is how the script has it.
    pub fn writing(
        &self,
        state: &State,
        folder: &str,
        name: Option<&str>,
        path: &Word,
    ) -> Option<(Obstacle, Fault)> {
        if self.is_nodes_own(folder) {
            return None;
        }
        let (obstacle, doubt) = match self.look_at(state, folder, Sought::Data) {
            Sight::Unknown => return None,
            Sight::Absent(doubt) => (Obstacle::NoFolder, doubt),
            Sight::At(_) => {
                let there = self.candidates(Path::new(folder));
                let there = there.filter(|folder| self.system.file_kind(folder).is_some());
                let each: Option<Vec<_>> = there.map(|it| self.obstacle(&it, name)).collect();
                let file = Path::new(folder).join(name.unwrap_or_default());
                let file = file.to_string_lossy();
                let is_kept = !self.sets_mode(state, &file) && !self.sets_mode(state, folder);
                (*each?.first().filter(|_| is_kept)?, self.stays(state, &file, Sought::Installed)?)
            }
        };
        let what = named("output", path);
        let message = match obstacle {
            Obstacle::NoFolder => format!("the folder of {what} is not there"),
            Obstacle::IsFolder => format!("{what} is a folder"),
            Obstacle::Forbidden => format!("{what} is not yours to write"),
        };
        Some((obstacle, Fault::from(Code::CannotWrite.error(message).at(path)).unless(doubt)))
    }

    pub fn obstacle(&self, folder: &Path, name: Option<&str>) -> Option<Obstacle> {
        let file = name.map(|name| folder.join(name));
        let written = match file.as_ref().and_then(|file| self.system.file_kind(file)) {
            _ if self.system.is_file(folder) => return Some(Obstacle::NoFolder),
            Some(FileKind::Folder) => return Some(Obstacle::IsFolder),
            Some(_) => file.as_deref()?,
            None => folder,
        };
        (!self.system.permits(written, Access::Write)).then_some(Obstacle::Forbidden)
    }
}

/// Many sites make a scratch folder for each job, and name it by the job's number.
fn made_for_job(state: &State, folder: &Text) -> Doubt {
    let number = JOB_NUMBERS.iter().find_map(|name| state.get(name))?.shown();
    let has_number = folder.stretches().any(|it| {
        let is_of_task = it.expansion.is_some_and(|span| span.text().contains("TASK"));
        it.text == number && it.literal.is_none() && !is_of_task
    });
    (has_number && folder.shown().starts_with('/'))
        .then(|| "the site creates that folder for each job".to_owned())
}
