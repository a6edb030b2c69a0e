//! The scripts that a call's files and folders stand for.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use itertools::Itertools;
use rankplan_check::{Input, read_job_script};

use super::args::Args;
use crate::cli::error::Error;
use crate::system::RealSystem;

/// A script, or what stands in the way of one.
pub struct Found {
    pub path: PathBuf,
    pub input: Result<Input, Error>,
}

/// In the order of the call. A file with several names comes once, or its fixes would be made twice.
pub fn find(args: &Args) -> impl Iterator<Item = Found> {
    let each = args.files.iter().unique().flat_map(|path| match path {
        folder if folder.is_dir() => in_folder(folder),
        // A stream can be read only once.
        file if args.only_jobs && file.is_file() => Vec::from_iter(job_script(file)),
        file => {
            let input = Input::file(&RealSystem, file).map_err(Error::from);
            vec![Found { path: file.clone(), input }]
        }
    });
    each.unique_by(|Found { path, .. }| {
        path.metadata().map(|file| (file.dev(), file.ino())).map_err(|_| path.clone())
    })
}

/// By name. Links to folders are not followed.
fn in_folder(folder: &Path) -> Vec<Found> {
    let failure = |error| Found { path: folder.to_owned(), input: Err(error) };
    let entries = WalkBuilder::new(folder).sort_by_file_name(Ord::cmp).build();
    let found = entries.filter_map(|entry| match entry {
        Ok(entry) => entry.path().is_file().then(|| job_script(without_dot(entry.path())))?,
        Err(ignore::Error::WithPath { path, err }) if err.is_io() => {
            Some(Found { path, input: Err(Error::Search(*err)) })
        }
        // git passes over a malformed pattern too.
        Err(error) => error.is_io().then(|| failure(error.into())),
    });
    let found = found.collect_vec();
    if found.is_empty() { vec![failure(Error::NoScripts(folder.to_owned()))] } else { found }
}

fn job_script(path: &Path) -> Option<Found> {
    let input = read_job_script(&RealSystem, path).transpose()?;
    Some(Found { path: path.to_owned(), input: input.map_err(Error::from) })
}

/// `./-` stays, since `-` is standard input.
fn without_dot(path: &Path) -> &Path {
    path.strip_prefix(".").ok().filter(|rest| rest.as_os_str() != "-").unwrap_or(path)
}
