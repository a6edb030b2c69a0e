//! libgomp, as of GCC 12.

use itertools::Itertools;

use super::places::{Interval, Places};
use super::request::{Bind, PlaceSource, Request, objects};
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;

pub(super) fn pin(request: &Request) -> Option<(Vec<CpuSet>, PlaceSource)> {
    let &Request { bind, threads, .. } = request;
    let (places, source) = places(request).filter(|_| bind != Some(Bind::False))?;
    let count = places.len();
    let place_of = |thread: usize| match bind {
        Some(Bind::Primary) => 0,
        // Those that are left over go round once more.
        _ if threads > count => match threads - threads % count {
            even if thread < even => thread / (threads / count),
            even => thread - even,
        },
        Some(Bind::Spread) => thread * (count / threads) + thread.min(count % threads),
        _ => thread,
    };
    Some(((0..threads).map(|thread| places[place_of(thread)].clone()).collect(), source))
}

/// At least one.
fn places(request: &Request) -> Option<(Vec<CpuSet>, PlaceSource)> {
    // Its masks end with the last word in which the rank has a CPU.
    let end = (request.cpus.last()?.0 / 64 + 1).saturating_mul(64);
    let named = request.places.and_then(|places| match places {
        Places::Abstract(level, count) => {
            let first = of_level(request, *level).into_iter().take(*count);
            Some((first.collect(), PlaceSource::Level))
        }
        Places::Listed(list) => {
            let own = listed(list, end)?.into_iter().map(|it| it.intersection(request.cpus));
            Some((own.filter(|place| !place.is_empty()).collect(), PlaceSource::List))
        }
    });
    // These alone are not held to the rank's CPUs.
    let of_gomp = request.gomp.map(|list| {
        let each = list.iter().filter(|&&cpu| cpu < end).map(|&cpu| CpuSet::from_iter([Cpu(cpu)]));
        (each.collect(), PlaceSource::Gomp)
    });
    let usual = || request.bind.map(|_| (of_level(request, Level::Hwthread), PlaceSource::Level));
    let has_any = |(places, _): &(Vec<CpuSet>, PlaceSource)| !places.is_empty();
    named.filter(has_any).or(of_gomp.filter(has_any)).or_else(usual).filter(has_any)
}

/// It goes by the kernel's numbers, and finishes each core before the next.
fn of_level(request: &Request, level: Level) -> Vec<CpuSet> {
    let &Request { topology, cpus, .. } = request;
    let rising = |level| objects(topology, level, cpus).into_iter().sorted_by_key(CpuSet::first);
    match level {
        Level::Hwthread => {
            let cores = rising(Level::Core).collect_vec();
            cores.iter().flat_map(CpuSet::iter).map(|cpu| CpuSet::from_iter([cpu])).collect()
        }
        Level::Numa => {
            let number = |place: &CpuSet| {
                topology.numa.iter().find(|it| place.is_subset(&it.cpus)).map(|it| it.os_index)
            };
            rising(level).sorted_by_key(number).collect()
        }
        // It reads the first CPU's cache for all others too, and so finds only that one.
        Level::L3 => rising(level).take(1).collect(),
        _ => rising(level).collect(),
    }
}

/// Nothing if the list has a CPU from `end` on, or excludes what it does not have.
pub(super) fn listed(list: &[Interval<Vec<Interval<i64>>>], end: u32) -> Option<Vec<CpuSet>> {
    let cpu = |number: i64| u32::try_from(number).ok().filter(|&it| it < end).map(Cpu);
    let mut places: Vec<CpuSet> = Vec::new();
    for item in list {
        let members = |is_excluded: bool| -> Option<CpuSet> {
            let own = item.first.iter().filter(|it| it.is_excluded == is_excluded);
            own.flat_map(Interval::cpus).map(cpu).collect()
        };
        let (named, excluded) = (members(false)?, members(true)?);
        let first = excluded.is_subset(&named).then(|| named.without(&excluded))?;
        if item.is_excluded {
            places.remove(places.iter().position(|place| *place == first)?);
            continue;
        }
        for shift in item.shifts() {
            places
                .push(first.iter().map(|it| cpu(i64::from(it.0) + shift)).collect::<Option<_>>()?);
        }
    }
    Some(places)
}
