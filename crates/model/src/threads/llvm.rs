//! LLVM's libomp, and Intel's runtime. A node is taken to have the levels package, core and thread.

use std::iter::{repeat_n, successors};

use itertools::Itertools;

use super::kmp::{KmpAffinity, Order};
use super::places::{Interval, Places};
use super::request::{Bind, PlaceSource, Request, objects};
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;

const DEPTH: usize = 3;

pub(super) fn pin(request: &Request) -> Option<(Vec<CpuSet>, PlaceSource)> {
    let all = request.topology.cpus();
    let cpus = if request.kmp.is_none_or(|kmp| kmp.respects_mask) { request.cpus } else { &all };
    let request = &Request { cpus, ..*request };
    if let Some(kmp @ KmpAffinity { order: Some(order), .. }) = request.kmp {
        return Some((by_kmp(request, kmp, order)?, PlaceSource::Kmp));
    }
    if request.bind == Some(Bind::False) {
        return None;
    }
    if let Some(list) = request.gomp {
        let own = list.iter().map(|&cpu| Cpu(cpu)).filter(|&cpu| cpus.contains(cpu));
        let places = own.map(|cpu| CpuSet::from_iter([cpu])).collect_vec();
        return Some((in_turn(&places, 0, request.threads)?, PlaceSource::Gomp));
    }
    let of_level = |level, count| objects(request.topology, level, cpus).into_iter().take(count);
    let (places, source) = match (request.places, request.bind) {
        (None, None) => return None,
        (None, _) => {
            let level = request.kmp.and_then(|kmp| kmp.granularity).unwrap_or(Level::Core);
            (of_level(level, usize::MAX).collect(), PlaceSource::Level)
        }
        (Some(&Places::Abstract(level, count)), _) => {
            (of_level(level, count).collect(), PlaceSource::Level)
        }
        (Some(Places::Listed(list)), _) => (listed(list, cpus)?, PlaceSource::List),
    };
    // Its default is a thread for each CPU of the first so many objects.
    let threads = match source {
        PlaceSource::Level if request.is_default => {
            request.threads.min(CpuSet::union_of(&places).len())
        }
        _ => request.threads,
    };
    let indexes = (!places.is_empty()).then(|| deal(request.bind, threads, places.len()))?;
    Some((indexes.into_iter().map(|index| places[index].clone()).collect(), source))
}

/// The place of each thread.
fn deal(bind: Option<Bind>, threads: usize, places: usize) -> Vec<usize> {
    match bind {
        Some(Bind::Primary) => vec![0; threads],
        // The places that get one more lie evenly apart.
        _ if threads > places => {
            let (each, rest) = (threads / places, threads % places);
            let has_more = |place: usize| {
                rest > 0 && place.is_multiple_of(places / rest) && place / (places / rest) < rest
            };
            (0..places).flat_map(|it| repeat_n(it, each + usize::from(has_more(it)))).collect()
        }
        Some(Bind::Close) => (0..threads).collect(),
        // Rounding errors add up here as they do in the runtime.
        _ => {
            let spacing = (places + 1) as f64 / threads as f64;
            let positions = successors(Some(0.0), |position| Some(position + spacing));
            positions
                .take(threads)
                .map(|position: f64| (position as usize).min(places - 1))
                .collect()
        }
    }
}

/// An interval ends where it first leaves `cpus`. Nothing for a list with `!`, which has no model.
fn listed(list: &[Interval<Vec<Interval<i64>>>], cpus: &CpuSet) -> Option<Vec<CpuSet>> {
    let own = |number: i64| u32::try_from(number).ok().map(Cpu).filter(|&cpu| cpus.contains(cpu));
    let mut places = Vec::new();
    for item in list {
        (!item.is_excluded && item.first.iter().all(|it| !it.is_excluded)).then_some(())?;
        let first: CpuSet = item.first.iter().flat_map(|it| it.cpus().map_while(own)).collect();
        let next = |place: &CpuSet| {
            Some(place.iter().filter_map(|cpu| own(i64::from(cpu.0) + item.stride)).collect())
        };
        let all = successors(Some(first), next).take(item.length as usize);
        places.extend(all.take_while(|place| !place.is_empty()));
    }
    Some(places)
}

fn by_kmp(request: &Request, kmp: &KmpAffinity, order: &Order) -> Option<Vec<CpuSet>> {
    let &Request { topology, cpus, threads, .. } = request;
    let grains = objects(topology, kmp.granularity.unwrap_or(Level::Core), cpus);
    let grain_of = |cpu: Cpu| grains.iter().find(|grain| grain.contains(cpu)).cloned();
    let sorted = |rotation: usize| {
        let key = |&(_, ids): &(Cpu, [usize; DEPTH])| {
            let (outer, inner) = ids.split_at(DEPTH - rotation);
            inner.iter().rev().chain(outer).copied().collect_vec()
        };
        let rising = positions(request).into_iter().sorted_by_cached_key(key);
        rising.filter_map(|(cpu, _)| grain_of(cpu)).collect_vec()
    };
    let places = match order {
        Order::Unpinned => return None,
        Order::Compact => sorted(kmp.permute.min(DEPTH - 1)),
        Order::Scatter => sorted((DEPTH - 1).saturating_sub(kmp.permute)),
        Order::Balanced if threads == 1 => return None,
        Order::Balanced => {
            let cores = objects(topology, Level::Core, cpus);
            let has_siblings = cores.len() < cpus.len();
            let units = if has_siblings { cores } else { objects(topology, Level::Package, cpus) };
            let on_unit = |(index, unit): (usize, &CpuSet)| {
                let count = threads / units.len() + usize::from(index < threads % units.len());
                unit.iter().collect_vec().into_iter().cycle().take(count)
            };
            units.iter().enumerate().flat_map(on_unit).filter_map(grain_of).collect()
        }
        Order::Explicit(list) => {
            let place = |set: &Vec<u32>| {
                CpuSet::union_of(&set.iter().filter_map(|&it| grain_of(Cpu(it))).collect_vec())
            };
            list.iter().map(place).filter(|place| !place.is_empty()).collect()
        }
    };
    in_turn(&places, kmp.offset, threads)
}

/// Each CPU with the positions of its package, its core in that, and itself in that.
fn positions(&Request { topology, cpus, .. }: &Request) -> Vec<(Cpu, [usize; DEPTH])> {
    let mut positions = Vec::new();
    for (package, cpus) in objects(topology, Level::Package, cpus).iter().enumerate() {
        for (core, cpus) in objects(topology, Level::Core, cpus).iter().enumerate() {
            positions.extend((0..).zip(cpus.iter()).map(|(it, cpu)| (cpu, [package, core, it])));
        }
    }
    positions
}

fn in_turn(places: &[CpuSet], offset: usize, threads: usize) -> Option<Vec<CpuSet>> {
    let offset = offset.checked_rem(places.len())?;
    Some(places.iter().cycle().skip(offset).take(threads).cloned().collect())
}
