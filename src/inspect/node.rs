//! Watches the ranks on this host for an interval.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rankplan_inspect::{Node, Process, Rank, Survey, Target, ended_ranks, ranks_among};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::topology::{self, Topology};

use super::error::InspectError;
use super::{gpus, processes};
use crate::run::sighting::Sighting;
use crate::system::{self, RealSystem};

pub fn survey_process(pid: i32, interval: Duration) -> Result<Survey, InspectError> {
    let pid = processes::process_of(pid).unwrap_or(pid);
    let granted = system::affinity_of(pid).map_err(|_| InspectError::NoProcess(pid))?;
    let node = watch(
        &Target::Below(pid),
        Sighting::of(topology::whole_host(&RealSystem)),
        granted,
        interval,
    )?;
    Ok(Survey {
        target: format!("process {pid}"),
        interval,
        nodes: vec![node],
        ..Survey::default()
    })
}

pub fn watch(
    target: &Target,
    sighting: Sighting,
    granted: CpuSet,
    interval: Duration,
) -> Result<Node, InspectError> {
    let start = Instant::now();
    let before = listing(target)?;
    thread::sleep(interval.saturating_sub(start.elapsed()));
    let elapsed = start.elapsed();
    let after = listing(target)?;

    let complete = |(mut rank, variables): (Rank, _)| {
        let of_each_process = rank.threads.iter().unique_by(|thread| thread.pid);
        of_each_process.for_each(|it| processes::add_memory(it.tid, &mut rank.memory));
        Option::into_iter(variables).for_each(|it| gpus::add(&mut rank, it, &sighting));
        rank
    };
    let ranks = ranks_among(&before, &after, elapsed).into_iter().map(complete).collect_vec();
    let unread = sighting.topology.as_ref().err().cloned();
    let topology = sighting.topology.unwrap_or_else(|_| {
        let cpus = CpuSet::union_of(ranks.iter().map(|rank| &rank.cpus).chain([&granted]));
        Topology { pus: cpus.iter().collect(), ..Topology::default() }
    });
    let has_its_numa_nodes = topology
        .numa
        .iter()
        .all(|numa| Path::new(&format!("/sys/devices/system/node/node{}", numa.os_index)).exists());
    let client = after.iter().find(|it| matches!(target, Target::Below(_)) && it.is_client());
    Ok(Node {
        host: sighting.host,
        topology,
        unread,
        granted,
        has_its_numa_nodes,
        ranks,
        ended_ranks: ended_ranks(&before, &after),
        client: client.map(|it| it.name.clone()),
        ..Node::default()
    })
}

fn listing(target: &Target) -> Result<Vec<Process>, InspectError> {
    let mut all = processes::list(target).map_err(InspectError::Listing)?;
    if let &Target::Below(pid) = target {
        if all.iter().all(|process| process.tasks.is_empty()) {
            return Err(InspectError::Ended(pid));
        }
        // A container that was named from outside.
        if all.iter().all(|process| process.is_elsewhere) {
            all.iter_mut().for_each(|process| process.is_elsewhere = false);
        }
    }
    Ok(all)
}
