//! A collective whose counts or displacements are too large for MPI's `int`.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Collective, Element};
use rankplan_model::units::{Bytes, bytes};

use super::proposal::Proposal;
use super::rule::Rule;
use crate::predict::messages::{INT_MAX, Overflow, Place, World};
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::CountOverflow, find, propose };

fn overflows(subject: &Subject) -> Vec<(usize, Collective, Overflow)> {
    let calls = subject.job.work.collective.iter().copied().enumerate();
    calls
        .filter_map(|(position, call)| Some((position, call, subject.world()?.overflow(call)?)))
        .collect()
}

fn find(subject: &Subject) -> Vec<Finding> {
    let (Some(world), Some((needs, _))) = (subject.world(), subject.memory()) else {
        return Vec::new();
    };
    let describe = |(_, call, overflow): (_, Collective, Overflow)| {
        let (count, on) = (call.count(), world.mpi.title());
        let total = u128::from(overflow.factor) * u128::from(count);
        let unit = if call.serialized {
            "bytes".to_owned()
        } else {
            format!("elements of {}", call.element)
        };
        let message = match overflow.place {
            Place::Count => format!("{call} has a count of {count} {unit}, more than an int holds"),
            Place::Displacement => {
                format!("{call} has a last displacement of {total} {unit}, more than an int holds")
            }
            Place::SerializedTotal => format!(
                "the serialized sizes of {call} add up to {total} bytes, more than an int holds"
            ),
            Place::GatherTree | Place::ScatterBuffer => {
                format!("{call} is legal, but overflows an int inside {on} and crashes")
            }
        };
        let mut finding =
            Code::CountOverflow.error(message).detail(evidence(world, call, overflow));
        if call.op.joins_parts() {
            finding =
                finding.detail(format!("the root needs {} of memory in all", bytes(needs.root)));
        }
        if call.serialized && !call.op.reduces() {
            finding = finding.advice("in mpi4py, wrap the communicator in mpi4py.util.pkl5.Intracomm, which has no such limit");
        }
        finding
    };
    overflows(subject).into_iter().map(describe).collect()
}

fn evidence(world: World, call: Collective, Overflow { place, factor }: Overflow) -> String {
    let count = call.count();
    match place {
        _ if call.large_count && !world.has_large_counts() => {
            format!("{} has no large-count calls", world.mpi.title())
        }
        Place::Count if (count as i32) < 0 => {
            "cast to an int it is negative, and the call fails with MPI_ERR_COUNT".to_owned()
        }
        Place::Count => {
            format!("cast to an int it is {}, and the call succeeds with wrong data", count as i32)
        }
        _ => format!("{factor} x {count} = {} > {INT_MAX}", u128::from(factor) * u128::from(count)),
    }
}

/// Each proposal changes every collective that overflows, since a fix must leave none.
fn propose(subject: &Subject) -> Vec<Proposal> {
    let overflows = overflows(subject);
    let changing = |change: &dyn Fn(Collective, Overflow) -> Option<Collective>| {
        let changed: Vec<_> = overflows
            .iter()
            .map(|&(at, call, overflow)| Some((at, change(call, overflow)?)))
            .collect::<Option<_>>()?;
        let proposal = Proposal::new(subject, |options| {
            changed.iter().for_each(|&(at, call)| options.work.collective[at] = call)
        });
        Some((proposal, changed.first()?.1))
    };
    // Only data that is merely moved can be called something else.
    let wider = changing(&|call, _| {
        let can_widen = !call.serialized
            && !call.op.reduces()
            && call.call_bytes().is_multiple_of(8)
            && call.bytes.is_multiple_of(8);
        can_widen.then_some(Collective { element: Element::U64, ..call })
    });
    let in_rounds = changing(&|call, overflow| {
        let element = call.call_bytes().div_ceil(call.count());
        Some(Collective {
            chunk: Some(1 << (INT_MAX / overflow.factor * element).checked_ilog2()?),
            ..call
        })
    });
    let large = changing(&|call, _| Some(Collective { large_count: true, ..call }));
    let large = large.map(|(proposal, call)| {
        proposal.saying(match call.serialized {
            true => "use the large-count calls, as mpi4py does from 4.0 on with this MPI",
            false => "use the large-count call, whose name ends in _c",
        })
    });
    let wider = wider.map(|(proposal, call)| {
        proposal.saying(format!("pass it as {} elements of 8 bytes", call.count()))
    });
    let proposals = [
        large.into_iter().chain(wider).reduce(Proposal::or),
        in_rounds.map(|(proposal, call)| {
            proposal.saying(format!(
                "call it in rounds of at most {} per rank",
                Bytes(call.call_bytes())
            ))
        }),
        Some(Proposal::preloading(subject, "sends each part as a message of its own")),
    ];
    proposals.into_iter().flatten().collect()
}
