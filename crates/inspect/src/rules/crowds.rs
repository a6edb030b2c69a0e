//! Finds sets of CPUs that have more tenants than room.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;

pub struct Crowd {
    pub cpus: CpuSet,
    /// The positions of the tenants that can run nowhere else.
    pub tenants: Vec<usize>,
}

/// The smallest sets of CPUs for which `is_crowded` holds. No two have a CPU or a tenant in common.
///
/// The sets that are tried are the tenants' own, and the unions of those that overlap.
pub fn crowds(masks: &[&CpuSet], is_crowded: impl Fn(&Crowd) -> bool) -> Vec<Crowd> {
    let mut waiting = (0..masks.len()).into_group_map_by(|&tenant| masks[tenant]);
    let distinct = masks.iter().copied().unique().collect_vec();
    let mut unions: Vec<CpuSet> = Vec::new();
    for &mask in &distinct {
        let touched = unions.extract_if(.., |union| union.intersects(mask)).collect_vec();
        unions.push(CpuSet::union_of(touched.iter().chain([mask])));
    }
    let (mut crowds, mut taken) = (Vec::<Crowd>::new(), CpuSet::default());
    for cpus in distinct.into_iter().chain(&unions).unique().sorted_by_key(|cpus| cpus.len()) {
        let inside = waiting.iter().filter(|(mask, _)| mask.is_subset(cpus));
        let tenants = inside.flat_map(|(_, tenants)| tenants).copied().sorted().collect_vec();
        let crowd = Crowd { cpus: cpus.without(&taken), tenants };
        if !crowd.cpus.is_empty() && crowd.tenants.len() > crowd.cpus.len() && is_crowded(&crowd) {
            waiting.retain(|mask, _| !mask.is_subset(cpus));
            taken = taken.union(cpus);
            // Where a smaller crowd takes the room of a larger one, the two are one.
            let inner =
                crowds.extract_if(.., |it| it.cpus.is_subset(cpus)).flat_map(|it| it.tenants);
            let tenants = inner.chain(crowd.tenants).sorted().collect();
            let others = CpuSet::union_of(crowds.iter().map(|it| &it.cpus));
            crowds.push(Crowd { cpus: cpus.without(&others), tenants });
        }
    }
    crowds
}

/// A CPU for each tenant that finds one free. Those with the least choice pick first.
pub fn occupied<'a>(masks: impl Iterator<Item = &'a CpuSet>) -> CpuSet {
    let mut taken = CpuSet::default();
    for mask in masks.sorted_by_key(|mask| (mask.len(), mask.last())) {
        if let Some(cpu) = mask.iter().find(|&cpu| !taken.contains(cpu)) {
            taken.insert(cpu);
        }
    }
    taken
}
