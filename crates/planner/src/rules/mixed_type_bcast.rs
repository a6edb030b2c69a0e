//! A broadcast whose ranks describe the same data with different types.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Mca;

use super::proposal::Proposal;
use super::rule::Rule;
use crate::predict::messages::Broadcast;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::MixedTypeBcast, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let mixed = subject.job.work.collective.iter().filter(|call| call.mixed_types);
    let findings = mixed.filter_map(|&call| {
        let world = subject.world()?;
        let (on, ranks) = (world.mpi.title(), subject.plan()?.rank_count());
        match world.mixed_broadcast(call) {
            _ if ranks == 1 => None,
            Broadcast::Breaks(algorithm) => Some(
                Code::MixedTypeBcast.error(format!("{call} on {ranks} ranks fails or corrupts data on {on}"))
                    .detail(format!("{algorithm} cuts the buffer by count, and so in different places on different ranks")),
            ),
            Broadcast::Fragile => Some(
                Code::MixedTypeBcast.warning(format!("{call} is legal, but works only while {on} does not cut it into pieces"))
                    .detail("no failure is known at this size and shape; another size, rank count or setting can bring one"),
            ),
            Broadcast::Pinned => None,
        }
    });
    findings.collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let mut settings =
        vec![("coll_tuned_use_dynamic_rules", "1"), ("coll_tuned_bcast_algorithm", "6")];
    if Mca::value_of(&subject.job.options.launch.mca, "coll_tuned_bcast_algorithm_segmentsize")
        .is_some()
    {
        settings.push(("coll_tuned_bcast_algorithm_segmentsize", "0"));
    }
    if subject.mpi().version.0 >= 5 {
        settings.push(("coll_han_use_simple_bcast", "1"));
    }
    let settings = settings.into_iter().filter_map(|(name, value)| Mca::new(name, value).ok());
    let pinned = Proposal::new(subject, |options| options.launch.mca.extend(settings));
    let matched = Proposal::new(subject, |options| {
        options.work.collective.iter_mut().for_each(|call| call.mixed_types = false)
    });
    let is_blocking =
        subject.job.work.collective.iter().any(|call| call.mixed_types && !call.nonblocking);
    let pinned = (is_blocking && subject.mpi().is_open_mpi())
        .then(|| pinned.saying("have Open MPI use a broadcast that sends the buffer whole"));
    pinned
        .into_iter()
        .chain([Proposal::preloading(subject, "cuts broadcasts by bytes")])
        .chain([matched.saying("use the same count and datatype on every rank")])
        .collect()
}
