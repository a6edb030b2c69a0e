//! The profiles in `topologies/centres`, which are compiled into the program.

use std::path::Path;

use itertools::Itertools;

use super::error::SiteError;
use super::partition::Partition;
use super::profile::Site;
use crate::prose::pick;
use crate::system::{FileKind, MemorySystem, System};

/// The name and the text of each.
const CENTRES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/centres.rs"));

pub fn centres() -> impl Iterator<Item = Result<Site, SiteError>> {
    CENTRES.iter().map(|&centre| read(centre))
}

pub fn centre_names() -> impl Iterator<Item = &'static str> {
    CENTRES.iter().map(|&(name, _)| name)
}

/// No file of the user's may stand in for one of its machines.
fn read((name, text): (&str, &str)) -> Result<Site, SiteError> {
    Site::parse(&MemorySystem::new(), text, Path::new(name))
}

impl Site {
    /// The profile in a file, else the built-in centre or machine of that name.
    pub fn named(system: &dyn System, name: &Path) -> Result<Self, SiteError> {
        let is_file = system.file_kind(name).is_some_and(|kind| kind != FileKind::Folder);
        let is_bare = |text: &&str| !is_file && !text.contains(['/', '.']);
        let Some(text) = name.to_str().filter(is_bare) else { return Self::read(system, name) };
        match pick("centre", text, CENTRES.iter().map(|&centre| (centre.0, centre))) {
            Ok(centre) => read(centre),
            Err(unknown) => Self::of_machine(text)?.ok_or(SiteError::Centre(unknown)),
        }
    }

    /// The centre that this built-in machine is named after, where a job gets it unless it asks for another.
    /// A centre's own name stands for its usual machine.
    pub fn of_machine(machine: &str) -> Result<Option<Self>, SiteError> {
        let name = machine.trim().to_lowercase();
        // Other centres may use the machine too, and do not own it.
        let owner = name.split('-').next();
        let is_it = |kind: &Partition| kind.topology.as_ref() == Some(&name);
        let Some(&centre) = CENTRES.iter().find(|(own, _)| owner == Some(own)) else {
            return Ok(None);
        };
        let mut site = read(centre)?;
        let named_by = Some(machine.to_owned());
        // A whole node shows most of a machine.
        let homes = site.each_kind().filter(|kind| is_it(kind));
        let Some(home) = homes.min_by_key(|kind| (!kind.default, !kind.exclusive)) else {
            return Ok((centre.0 == name).then_some(Self { named_by, ..site }));
        };
        let home = home.name.clone();
        site = site.with_each_kind(|kind| kind.default = kind.name == home);
        for partition in site.partitions.values_mut() {
            let kinds = partition.each_kind().iter().cloned();
            *partition = Partition::of_kinds(kinds.sorted_by_key(|it| !is_it(it)).collect());
        }
        Ok(Some(Self { named_by, ..site }))
    }
}
