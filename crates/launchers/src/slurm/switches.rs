//! Which hosts share a switch, from `scontrol show topology`.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use rankplan_model::hostlist::{self, Host};
use rankplan_model::system::System;

const TIME_LIMIT: Duration = Duration::from_secs(5);

/// A number for each host, which it shares with those under its switch.
pub fn switches_of(system: &dyn System, hosts: &[Host]) -> Option<Vec<u32>> {
    let output =
        system.run_within(Path::new("scontrol"), &["show", "topology"], TIME_LIMIT).ok()?;
    innermost(&output.stdout, hosts)
}

/// A line of a tree or of blocks lists all the nodes below it, so a host's own is the shortest.
/// Nothing if a host is on no line.
fn innermost(topology: &str, hosts: &[Host]) -> Option<Vec<u32>> {
    let mut best: HashMap<&str, Option<(usize, u32)>> =
        hosts.iter().map(|host| (host.short(), None)).collect();
    for (number, line) in (0..).zip(topology.lines()) {
        let list = line.split_whitespace().find_map(|field| field.strip_prefix("Nodes="));
        let below = list.and_then(|list| hostlist::expand(list).ok()).unwrap_or_default();
        for host in &below {
            if let Some(known) = best.get_mut(host.short()) {
                *known = known.iter().copied().chain([(below.len(), number)]).min();
            }
        }
    }
    hosts.iter().map(|host| Some(best[host.short()]?.1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn switches(topology: &str, hosts: &str) -> Option<Vec<u32>> {
        innermost(topology, &hostlist::expand(hosts).unwrap())
    }

    #[test]
    fn a_host_belongs_to_the_smallest_switch_or_block_that_lists_it() {
        let tree = "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=s[0-1]\n\
                    SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1,3]\n\
                    SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[2,4]\n";
        assert_eq!(switches(tree, "n[1-4]"), Some(vec![1, 2, 1, 2]));
        assert_eq!(switches(tree, "n[4-5]"), None);
        let blocks = "BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\n\
                      BlockName=b2 BlockIndex=1 Nodes=n[3-4] BlockSize=2\n";
        assert_eq!(switches(blocks, "n[2-4]"), Some(vec![0, 1, 1]));
        assert_eq!(switches("", "n1"), None);
    }
}
