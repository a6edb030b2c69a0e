//! Names in a request that a site's profile lacks, although Slurm may know them.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Site;

use super::features;
use super::job_resources::JobResources;
use super::options::Opt;

impl JobResources {
    pub fn unlisted_names(&self, site: &Site) -> Vec<Finding> {
        if site.incomplete || site.partitions.is_empty() {
            return Vec::new();
        }
        let all =
            [self.qos_list(), self.resource(), self.excluded_host(site), self.preference(site)];
        all.into_iter().flatten().collect()
    }

    fn may_be_refused(&self, option: Opt, name: &str, cause: String) -> Finding {
        Code::NotModelled
            .warning(format!("{cause}; Slurm may refuse the job"))
            .at(self.request.settings.place_in(option, name))
    }

    fn qos_list(&self) -> Option<Finding> {
        let (settings, known) = (&self.request.settings, &self.policy.qos);
        let list =
            settings.if_known(Opt::Qos).filter(|it| it.contains(',') && !known.is_empty())?;
        let is_unknown = |name: &&str| !known.contains_key(&name.to_lowercase());
        Some(match list.split(',').find(is_unknown) {
            Some(name) => {
                let cause = format!("there is no QOS `{name}` in partition {}", self.policy.name);
                self.may_be_refused(Opt::Qos, name, cause)
            }
            None => settings.not_modelled(Opt::Qos, "the limits of a list of QOS are not checked"),
        })
    }

    fn resource(&self) -> Option<Finding> {
        let settings = &self.request.settings;
        let items = settings.if_known(Opt::Gres)?.split(',');
        let items = items.map(|it| it.trim_start_matches("gres/").trim_start_matches("gres:"));
        let mut names = items.filter_map(|item| item.split([':', '=']).next());
        let name = names.find(|name| !["", "gpu", "none"].contains(&&*name.to_lowercase()))?;
        let doubt = format!("whether the nodes have the resource `{name}` is not checked");
        Some(settings.not_modelled(Opt::Gres, doubt))
    }

    /// Slurm may have nodes that are in no partition.
    fn excluded_host(&self, site: &Site) -> Option<Finding> {
        let excluded = &self.request.excluded;
        if excluded.is_empty() || site.each_kind().any(|kind| kind.hosts.is_empty()) {
            return None;
        }
        let known: HashSet<_> = site.each_kind().flat_map(|kind| kind.hosts.iter()).collect();
        let host = excluded.iter().find(|host| !known.contains(host))?;
        let cause = format!("no partition has the node `{host}`");
        Some(self.may_be_refused(Opt::Exclude, host.as_str(), cause))
    }

    /// Slurm refuses it unless it has ignore_prefer_validation.
    fn preference(&self, site: &Site) -> Option<Finding> {
        let wanted = self.request.settings.if_known(Opt::Prefer)?;
        let lists: Option<Vec<_>> = site.each_kind().map(|kind| kind.features.as_ref()).collect();
        let known = lists?.into_iter().flatten().map(String::as_str).collect_vec();
        let name = features::names(wanted).find(|name| !known.contains(name))?;
        Some(self.may_be_refused(Opt::Prefer, name, format!("no node has the feature `{name}`")))
    }
}
