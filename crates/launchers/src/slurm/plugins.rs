//! The long options that a site's plugins add to sbatch and srun.

use rankplan_model::job::Site;

use super::options::{self, Takes, Tool};
use super::release::{NEWEST, Release};

/// Those of Pyxis, Shifter and uenv, which many sites have.
const WIDESPREAD: &str = "container-image= container-mounts= container-workdir= container-name= \
    container-save= container-env= container-mount-home no-container-mount-home \
    container-remap-root no-container-remap-root container-entrypoint no-container-entrypoint \
    container-writable container-readonly image= module= volume= environment= uenv= view=";

/// What people bring along from other launchers and schedulers.
const OF_OTHER_TOOLS: &str = "bind-to map-by rank-by np npernode npersocket ppn host hosts hostfile \
    machinefile rankfile mca depth walltime queue memory jobname name project report-bindings";

#[derive(Clone, Copy, Default)]
pub struct Plugins<'a> {
    listed: &'a [String],
    /// The site has no others.
    are_all: bool,
}

impl<'a> Plugins<'a> {
    pub fn at(site: Option<&'a Site>) -> Self {
        let Some((site, listed)) =
            site.and_then(|site| Some((site, site.plugin_options.as_ref()?)))
        else {
            return Self::default();
        };
        let is_inferred = site.inferred.iter().any(|key| key == "plugin-options");
        Self { listed, are_all: !site.incomplete && !is_inferred }
    }

    /// What the option of this name takes, if it is known to be a plugin's.
    pub fn takes(self, name: &str) -> Option<Takes> {
        let widespread = WIDESPREAD.split_whitespace().filter(|_| !self.are_all);
        let entries = self.listed.iter().map(|it| it.trim_start_matches('-')).chain(widespread);
        entries.into_iter().find_map(|entry| match entry.strip_prefix(name)? {
            "=" => Some(Takes::Value),
            "" => Some(Takes::OptionalValue),
            _ => None,
        })
    }

    /// Whether a plugin that is not known may have it. None is named like one of Slurm's own options.
    pub fn may_have(self, name: &str) -> bool {
        let of_slurm =
            [Tool::Sbatch, Tool::Srun].map(|tool| options::of(tool, Release::of(NEWEST)));
        let mut names = of_slurm.iter().flatten().map(|spec| spec.name);
        let typed = name.to_lowercase().replace('_', "-");
        let slips = if name.len() > 7 { 2 } else { 1 };
        let is_own_word = |word: &str| {
            of_slurm.iter().flatten().any(|spec| {
                spec.name
                    .split('-')
                    .any(|own| own.trim_end_matches('s') == word.trim_end_matches('s'))
            })
        };
        let is_name = name.len() < 64
            && name.chars().take(2).all(|c| c.is_ascii_alphabetic())
            && name.len() > 2
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let is_foreign = OF_OTHER_TOOLS.split_whitespace().any(|other| other == typed);
        let is_made_up = typed.contains("-per-") && typed.split('-').all(is_own_word);
        let is_slip = is_name && names.any(|own| strsim::osa_distance(&typed, own) <= slips);
        is_name && !(self.are_all || is_foreign || is_made_up || is_slip)
    }
}
