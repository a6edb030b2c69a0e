//! The partition to ask for. A job runs in one, which must hold every host that it names.

use itertools::Itertools;
use rankplan_launchers::write::{Hosts, Unaskable};
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::Job;

/// Several that would do are parted by commas.
pub fn holding(job: &Job, hosts: Hosts) -> Result<Option<String>, Unaskable> {
    let hosts = hosts.names().unwrap_or_default();
    let names = job.groups.iter().filter_map(|group| group.options.partition.as_deref());
    let own = names.unique().collect_vec();
    let lacks = |name: &str, host: &Host| {
        job.partition_hosts.get(name).is_some_and(|held| !held.contains(host.short()))
    };
    let Some(first) = own.first() else { return Ok(None) };
    let holds_all = |name: &&str| !hosts.iter().any(|host| lacks(name, host));
    let fitting = own.iter().copied().filter(holds_all).join(",");
    if !fitting.is_empty() {
        return Ok(Some(fitting));
    }
    let is_open = job.options.node.partition.is_none();
    let mut others = job.partition_hosts.keys().map(String::as_str).filter(|_| is_open);
    others.find(holds_all).map(|name| Some(name.to_owned())).ok_or_else(|| {
        let outside = hosts.iter().filter(|host| lacks(first, host)).cloned().collect_vec();
        Unaskable::HostsOutside {
            partition: (*first).to_owned(),
            hosts: hostlist::compress(&outside),
        }
    })
}
