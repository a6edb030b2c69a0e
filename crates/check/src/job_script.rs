//! Tells job scripts from the other files of a folder.

use std::io::Read;
use std::path::Path;

use rankplan_model::files::ReadError;
use rankplan_model::system::System;
use rankplan_shell::{Dialect, State};

use crate::commands;
use crate::input::{self, Input, InputError, Reader};

/// A folder may hold terabytes of data, so a file's start decides whether the rest is read.
const START_BYTES: u64 = 64 << 10;
const OF_SHELL_SCRIPTS: &str =
    "bash bsub csh flux job ksh lsf pbs qsub sbatch sge sh sl slurm tcsh zsh";
/// Output that has the script in it, and an editor's copies.
const OF_LEFTOVERS: &str = "ER OU bak err error log orig out output stderr stdout";

/// Nothing unless the file has a scheduler's directives at its top, or is a shell script that has
/// them anywhere or starts a launcher.
pub fn read_job_script(system: &dyn System, path: &Path) -> Result<Option<Input>, InputError> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if is_among(&extension, OF_LEFTOVERS) || name.ends_with('~') || has_job_id(&name) {
        return Ok(None);
    }
    let start = start_of(system, path)?;
    let is_shell = match start.trim_start_matches('\u{feff}').starts_with("#!") {
        true => !matches!(Dialect::of(&start), Dialect::Other(_)),
        false => is_among(&extension, OF_SHELL_SCRIPTS),
    };
    if start.contains('\0') || !is_shell && !input::has_header(&start) {
        return Ok(None);
    }
    match Input::file(system, path) {
        Ok(input) => Ok((input.is_batch() || launches(system, &input)).then_some(input)),
        Err(InputError::NotText(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// PBS and Grid Engine name a job's output `NAME.o123` and `NAME.e123`, and `NAME.o123.4` in an array.
fn has_job_id(name: &str) -> bool {
    let mut ids = name.split('.').skip(1).filter_map(|part| part.strip_prefix(['o', 'e']));
    ids.any(|id| id.split('-').all(|number| number.parse::<u64>().is_ok()))
}

fn is_among(extension: &str, extensions: &str) -> bool {
    extensions.split(' ').any(|own| own == extension)
}

fn start_of(system: &dyn System, path: &Path) -> Result<String, ReadError> {
    let mut start = Vec::new();
    let read = system.open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    read.map_err(|cause| ReadError::Io { name: path.display().to_string(), cause })?;
    Ok(String::from_utf8_lossy(&start).into_owned())
}

/// Where a script cannot be followed to its end, a launcher's name in it has to do.
fn launches(system: &dyn System, input: &Input) -> bool {
    let names_launcher = || commands::names_launcher(input.source.text());
    let Ok(parsed) = rankplan_shell::parse(input.script()) else { return names_launcher() };
    let disk = |path: &str| input.read_beside(system, path, Reader::Shell);
    let trace = rankplan_shell::follow(&parsed, State::default(), &disk, &commands::is_launch);
    let is_cut_short = parsed.fault.is_some() || trace.gave_up.is_some() || trace.exit.is_some();
    !trace.invocations.is_empty() || is_cut_short && names_launcher()
}
