//! Says what a job has of its nodes, if that is not all.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist;
use rankplan_model::plan::Machine;
use rankplan_model::prose::count;
use rankplan_planner::Subject;

use super::grant::NodeGrant;
use super::grants::Grants;

const MOST_SHOWN: usize = 8;

/// `named` has the machine that the job names for each of the subject's.
pub fn note(subject: &Subject, named: &[Rc<Machine>], grants: &Grants) -> Option<Finding> {
    let groups = itertools::izip!(&subject.job.groups, &subject.machines, named);
    let shares = groups.filter_map(|(group, machine, named)| {
        let hosts = group.hosts.iter().map(|entry| entry.host.clone()).collect_vec();
        let grant = grants.of(hosts.first())?;
        let gpus = gpus(grant, machine, named).filter(|_| subject.job.needs_gpus());
        let share = cpus(grant, machine, named).into_iter().chain(gpus).join(" and ");
        let name = match hosts.len() {
            0 | 1 => grant.name.clone(),
            _ => format!("each of {}", hostlist::compress(&hosts)),
        };
        (!share.is_empty()).then(|| format!("{name} grants only {share}"))
    });
    match shares.take(MOST_SHOWN).collect_vec().as_slice() {
        [] => None,
        [only] => Some(Code::WrongNode.note(format!("{only}, so the plan is for those"))),
        several => Some(Finding {
            details: several.to_vec(),
            ..Code::WrongNode
                .note("the job has only part of its nodes, so the plan is for those parts")
        }),
    }
}

fn cpus(grant: &NodeGrant, granted: &Machine, named: &Machine) -> Option<String> {
    if let Some(cores) = grant.counted_cores {
        return Some(count(cores, "core") + ", and not particular ones");
    }
    let whole = match named.name.as_str() {
        Machine::THIS_HOST => grant.node(&named.topology).all_cpus(),
        _ => named.topology.cpus(),
    };
    let granted = granted.topology.cpus();
    (granted.len() < whole.len()).then(|| format!("CPUs {granted}"))
}

fn gpus(grant: &NodeGrant, granted: &Machine, named: &Machine) -> Option<String> {
    let granted = &granted.topology.gpus;
    if granted.is_empty() && !grant.node(&named.topology).gpus.is_empty() {
        return Some("none of its GPUs".into());
    }
    let entries = granted.iter().filter_map(|gpu| gpu.granted_as.as_ref()).join(",");
    (!entries.is_empty()).then(|| format!("GPUs {entries}"))
}
