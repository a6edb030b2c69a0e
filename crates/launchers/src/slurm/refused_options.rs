//! Options that Slurm has, and that a site's own filter turns away.

use itertools::Itertools;
use rankplan_model::finding::Finding;

use super::job_resources::JobResources;
use super::options::Opt;
use super::settings::{Origin, Setting};
use crate::policy;

impl JobResources {
    pub fn refused_options(&self) -> Vec<(Finding, Opt)> {
        let settings = &self.request.settings;
        // Guides say this of batch scripts, and some give srun the same options.
        if !settings.all().any(|it| matches!(it.origin, Origin::Directive)) {
            return Vec::new();
        }
        let refused = |Setting { option, place, .. }: &Setting| {
            let entry = self.policy.refusal(option.name(), settings.if_known(*option))?;
            // It names no amount, and so passes where Slurm does not know the nodes' memory.
            let is_all_memory = *option == Opt::Mem && settings.is(Opt::Mem, "0");
            (!is_all_memory)
                .then(|| (policy::refused_option(&self.policy, entry).at(place.clone()), *option))
        };
        settings.all().rev().unique_by(|it| it.option).filter_map(refused).collect()
    }
}
