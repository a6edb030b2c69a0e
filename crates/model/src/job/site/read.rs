//! From a profile's TOML to a [`Site`]: spelling, inheritance and the files that it names.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml::{Table, Value};

use super::error::SiteError;
use super::limits::Limits;
use super::partition::Partition;
use super::profile::Site;
use super::qos::Qos;
use crate::job::keys::Key;
use crate::prose::{UnknownName, pick};
use crate::system::System;
use crate::{files, hostlist};

impl Site {
    pub fn read(system: &dyn System, path: &Path) -> Result<Self, SiteError> {
        Self::parse(system, &files::read_settings(system, path)?, path)
    }

    /// `path` names the text in errors.
    pub fn parse(system: &dyn System, text: &str, path: &Path) -> Result<Self, SiteError> {
        let reader = Reader { system, path, looks_here: true };
        reader.site(text.parse().map_err(|cause| reader.syntax(cause))?)
    }

    /// The profile in the saved plan at `path`.
    pub fn from_profile(system: &dyn System, table: Table, path: &Path) -> Result<Self, SiteError> {
        Reader { system, path, looks_here: false }.site(table)
    }
}

struct Reader<'a> {
    system: &'a dyn System,
    path: &'a Path,
    /// Topologies are looked for beside `path`, and then in the working directory.
    looks_here: bool,
}

impl Reader<'_> {
    fn syntax(&self, cause: toml::de::Error) -> SiteError {
        SiteError::Syntax { path: self.path.into(), cause: Box::new(cause) }
    }

    fn unknown(&self, cause: UnknownName) -> SiteError {
        SiteError::Name { path: self.path.into(), cause }
    }

    fn table(&self, value: Option<&Value>) -> Result<Table, SiteError> {
        value.cloned().map_or(Ok(Table::new()), Value::try_into).map_err(|it| self.syntax(it))
    }

    fn site(&self, table: Table) -> Result<Site, SiteError> {
        let mut profile = respell(table).map_err(|cause| self.unknown(cause))?;
        let mut site: Site = profile.clone().try_into().map_err(|cause| self.syntax(cause))?;
        spelt_names(&mut site.inferred, &Site::keys()).map_err(|cause| self.unknown(cause))?;
        site.defaults = self.table(profile.get("defaults"))?;
        let mut listed = 0;
        for (name, own) in self.table(profile.get("partitions"))? {
            let mut own = self.table(Some(&own))?;
            let kinds = own.remove("kinds").map_or(Ok(Vec::new()), Value::try_into);
            let mut kinds: Vec<Table> = kinds.map_err(|cause| self.syntax(cause))?;
            kinds.resize(kinds.len().max(1), Table::new());
            let common = merged(site.defaults.clone(), own);
            let kinds = kinds
                .into_iter()
                .map(|kind| self.kind(&name, merged(common.clone(), kind), &mut listed));
            site.partitions.insert(name.clone(), Partition::of_kinds(kinds.try_collect()?));
        }
        for table in node_tables(&mut profile) {
            self.make_absolute(table);
        }
        Ok(Site { path: self.path.into(), profile, ..site })
    }

    /// `listed` counts the hosts of the whole profile, which have one limit.
    fn kind(&self, name: &str, table: Table, listed: &mut usize) -> Result<Partition, SiteError> {
        let (path, partition) = (self.path.to_owned(), name.to_owned());
        let wrong = |key: &str, cause: &str| SiteError::Value {
            path: path.clone(),
            partition: partition.clone(),
            key: key.to_owned(),
            cause: cause.trim_end().to_owned(),
        };
        let mut kind: Partition = table.clone().try_into().map_err(|whole| {
            let (key, cause) = faulty_key(table).unwrap_or((String::new(), whole));
            wrong(&key, cause.message())
        })?;
        if kind.threads_per_core == Some(0) {
            return Err(wrong("threads-per-core", "a core has at least 1"));
        }
        if let Some(index) = kind.gpu_order.iter().duplicates().next() {
            return Err(wrong("gpu-order", &format!("it has GPU {index} twice")));
        }
        kind.name = name.to_owned();
        kind.hosts = hostlist::expand_after(*listed, kind.nodes.as_deref().unwrap_or_default())
            .map_err(|cause| SiteError::Nodes { path, partition, cause })?
            .into();
        *listed += kind.hosts.len();
        spelt_names(&mut kind.inferred, &partition_keys()).map_err(|cause| self.unknown(cause))?;
        // Slurm ignores the letter case of a QOS.
        kind.qos = kind.qos.into_iter().map(|(name, qos)| (name.to_lowercase(), qos)).collect();
        for qos in kind.qos.values_mut() {
            spelt_names(&mut qos.lifts, &Limits::keys()).map_err(|cause| self.unknown(cause))?;
        }
        kind.resolved_topology.clone_from(&kind.topology);
        if let Some(file) = kind.topology.as_ref().and_then(|source| self.topology_file(source)) {
            self.system.protect(&file);
            kind.topology = Some(file.to_string_lossy().into_owned());
            kind.resolved_topology = Some(self.system.absolute(&file).to_string_lossy().into());
        }
        Ok(kind)
    }

    fn make_absolute(&self, table: &mut Table) {
        if let Some(source) = table.get_mut("topology")
            && let Some(file) = source.as_str().and_then(|source| self.topology_file(source))
        {
            *source = self.system.absolute(&file).to_string_lossy().as_ref().into();
        }
        kinds_of(table).for_each(|kind| self.make_absolute(kind));
    }

    /// The file that `source` names, even if it is missing. Nothing for a built-in or synthetic machine.
    fn topology_file(&self, source: &str) -> Option<PathBuf> {
        let beside = self.path.parent().unwrap_or(self.path).join(source);
        match Path::new(source) {
            _ if self.system.is_file(&beside) => Some(beside),
            here if self.looks_here && self.system.is_file(here) => Some(here.into()),
            name => (!source.contains([':', '='])
                && (source.contains('/') || name.extension().is_some()))
            .then_some(beside),
        }
    }
}

/// The first key that is wrong even alone. serde names none in a struct that is flattened.
fn faulty_key(partition: Table) -> Option<(String, toml::de::Error)> {
    partition.into_iter().find_map(|(key, value)| {
        let cause = Table::from_iter([(key.clone(), value)]).try_into::<Partition>().err()?;
        Some((key, cause))
    })
}

/// `own` over `inherited`. Tables are merged, and so are the lists of what is inferred.
fn merged(mut inherited: Table, own: Table) -> Table {
    for (key, value) in own {
        let value = match (inherited.remove(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => merged(below, above).into(),
            (Some(Value::Array(below)), Value::Array(above)) if key == "inferred" => {
                [below, above].concat().into()
            }
            (_, value) => value,
        };
        inherited.insert(key, value);
    }
    inherited
}

/// The defaults and each partition.
fn node_tables(site: &mut Table) -> impl Iterator<Item = &mut Table> {
    site.iter_mut().flat_map(|(key, value)| match (key.as_str(), value) {
        ("defaults", Value::Table(defaults)) => vec![defaults],
        ("partitions", all) => tables_in(all).collect(),
        _ => Vec::new(),
    })
}

fn tables_in(value: &mut Value) -> impl Iterator<Item = &mut Table> {
    value.as_table_mut().into_iter().flatten().filter_map(|(_, value)| value.as_table_mut())
}

fn kinds_of(partition: &mut Table) -> impl Iterator<Item = &mut Table> {
    let kinds = partition.get_mut("kinds").and_then(Value::as_array_mut);
    kinds.into_iter().flatten().filter_map(Value::as_table_mut)
}

fn partition_keys() -> Vec<&'static Key> {
    [Partition::keys(), Limits::keys()].concat()
}

/// Gives every key its own spelling, whatever its letter case, and refuses unknown ones.
fn respell(mut site: Table) -> Result<Table, UnknownName> {
    spelt_keys(&mut site, &Site::keys())?;
    let without_kinds =
        partition_keys().into_iter().filter(|key| key.name != "kinds").collect_vec();
    if let Some(Value::Table(defaults)) = site.get_mut("defaults") {
        spelt_keys(defaults, &without_kinds)?;
    }
    for partition in node_tables(&mut site) {
        respell_nodes(partition, &partition_keys())?;
        kinds_of(partition).try_for_each(|kind| respell_nodes(kind, &without_kinds))?;
    }
    // `slurm = 24.11` is a number to TOML.
    if let Some(&Value::Float(version)) = site.get("slurm") {
        site.insert("slurm".to_owned(), format!("{version:.2}").into());
    }
    Ok(site)
}

fn respell_nodes(table: &mut Table, known: &[&Key]) -> Result<(), UnknownName> {
    spelt_keys(table, known)?;
    let of_qos = [Qos::keys(), Limits::keys()].concat();
    table
        .get_mut("qos")
        .into_iter()
        .flat_map(tables_in)
        .try_for_each(|qos| spelt_keys(qos, &of_qos))
}

fn spelt(key: &str, known: &[&Key]) -> Result<String, UnknownName> {
    pick("key", &key.replace('_', "-"), known.iter().map(|key| (key.name, key.name.to_owned())))
}

fn spelt_keys(table: &mut Table, known: &[&Key]) -> Result<(), UnknownName> {
    let entries = std::mem::take(table).into_iter();
    *table = entries.map(|(key, value)| Ok((spelt(&key, known)?, value))).try_collect()?;
    Ok(())
}

fn spelt_names(names: &mut [String], known: &[&Key]) -> Result<(), UnknownName> {
    names.iter_mut().try_for_each(|name| spelt(name, known).map(|own| *name = own))
}
