//! The site of a job that names none: the Slurm whose commands are on PATH.

use std::path::Path;

use rankplan_launchers::slurm::{self, DiscoveryError, Reuse};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Partition, Site, SiteError};
use rankplan_model::prose::{UnknownName, pick};
use rankplan_model::system::System;
use rankplan_model::topology::{self, Topology};

const ASK_SLURM: &str = "RANKPLAN_ASK_SLURM";

#[derive(Debug, Default)]
pub enum SlurmAnswer {
    /// The job names its site or its machine, or there is no Slurm here.
    #[default]
    NotAsked,
    /// The planner's site is Slurm's answer.
    Heard {
        is_cached: bool,
    },
    Unheard(Unheard),
}

#[derive(Debug, thiserror::Error)]
pub enum Unheard {
    #[error(transparent)]
    Discovery(#[from] DiscoveryError),
    #[error("{0}; {ASK_SLURM}=always asks again")]
    Profile(#[from] SiteError),
}

#[derive(Debug, thiserror::Error)]
#[error("in {ASK_SLURM}: {0}")]
pub struct WrongSetting(UnknownName);

impl SlurmAnswer {
    /// Says why Slurm was not heard.
    pub fn note(&self) -> Option<Finding> {
        let Self::Unheard(cause) = self else { return None };
        let note = Code::Assumed.note("Slurm did not say what its nodes and limits are");
        let advice = format!("name them with --site or --topology, or set {ASK_SLURM}=never");
        Some(note.detail(cause.to_string()).advice(advice))
    }
}

pub struct HeardSite {
    pub site: Site,
    pub is_cached: bool,
}

/// Nothing if there is no Slurm here, or the user does not want it asked.
pub fn site(
    system: &dyn System,
    most: Reuse,
) -> Result<Option<Result<HeardSite, Unheard>>, WrongSetting> {
    let choices = [("cached", Some(most)), ("always", Some(Reuse::Nothing)), ("never", None)];
    let setting = system.variable(ASK_SLURM).map(|value| pick("value", value.trim(), choices));
    let reuse = setting.unwrap_or(Ok(Some(most))).map_err(WrongSetting)?;
    let profile = reuse.and_then(|reuse| slurm::cached_profile(system, reuse));
    Ok(profile.map(|profile| {
        let slurm::Profile { toml, is_cached } = profile?;
        Ok(HeardSite { site: Site::parse(system, &toml, Path::new("Slurm's answer"))?, is_cached })
    }))
}

/// Where this host is one of the site's nodes: its kind's `topology`, and the hardware that is
/// behind that. The kind's topology is then no longer inferred.
pub fn take_in_this_host(system: &dyn System, site: &mut Site) -> Option<(String, Topology)> {
    let name = system.host_name();
    let short = name.split('.').next()?;
    let is_home = |kind: &&Partition| kind.hosts.iter().any(|host| host.short() == short);
    let source = site.each_kind().find(is_home)?.topology.clone()?;
    let described = topology::load(system, &source).ok()?;
    let hardware = described.filled_in_from(&topology::this_host(system).ok()?)?;
    *site = site.with_each_kind(|kind| {
        if kind.topology.as_ref() == Some(&source) {
            kind.inferred.retain(|key| key != "topology");
        }
    });
    Some((source, hardware))
}
