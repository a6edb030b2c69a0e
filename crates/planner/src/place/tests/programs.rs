//! Jobs of several programs take the fewest nodes, and run on any number above that.

use std::rc::Rc;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Flags, Job, JobOptions, Loader};
use rankplan_model::plan::{Machine, Plan};
use rankplan_model::system::MemorySystem;
use rankplan_testing::{machine, seeded};

use super::plan_on;
use crate::place::{PlaceError, place};

/// Ranks, and the cores and GPUs of each.
type Program = (u32, u32, u32);

fn flags(programs: &[Program]) -> String {
    let flag = |&(ranks, cores, gpus): &Program| match gpus {
        0 => format!("--program '-n {ranks} -c {cores}'"),
        _ => format!("--program '-n {ranks} -c {cores} --gpus-per-rank {gpus}'"),
    };
    programs.iter().map(flag).join(" ")
}

/// Tries every node for every rank. `nodes` has the cores and GPUs that each has left.
fn fits(ranks: &[(u32, u32)], nodes: &mut [(u32, u32)]) -> bool {
    let Some((&(cores, gpus), rest)) = ranks.split_first() else { return true };
    (0..nodes.len()).any(|node| {
        let before = nodes[node];
        if before.0 < cores || before.1 < gpus || nodes[..node].contains(&before) {
            return false;
        }
        nodes[node] = (before.0 - cores, before.1 - gpus);
        let fits = fits(rest, nodes);
        nodes[node] = before;
        fits
    })
}

/// The same, and no node stays empty.
fn fills(ranks: &[(u32, u32)], nodes: &mut [(u32, u32, bool)]) -> bool {
    let Some((&(cores, gpus), rest)) = ranks.split_first() else {
        return nodes.iter().all(|&(.., is_used)| is_used);
    };
    (0..nodes.len()).any(|node| {
        let before = nodes[node];
        if before.0 < cores || before.1 < gpus {
            return false;
        }
        nodes[node] = (before.0 - cores, before.1 - gpus, true);
        let fills = fills(rest, nodes);
        nodes[node] = before;
        fills
    })
}

/// Each group has so many nodes, with so many of the cores and GPUs of a Polaris node.
fn plan_on_shares(programs: &[Program], groups: &[(u32, u32, u32)]) -> Result<Plan, PlaceError> {
    let options = JobOptions::from_words(shlex::split(&flags(programs)).unwrap()).unwrap();
    let mut job =
        Job::resolve(Loader::new(&MemorySystem::new()).load(options).unwrap(), None, None).unwrap();
    let (group, polaris) = (job.groups.remove(0), machine("polaris"));
    let mut machines = Vec::new();
    for &(nodes, cores, gpus) in groups {
        job.groups.push(group.clone());
        job.groups.last_mut().unwrap().options.nodes = Some(nodes);
        let mut topology = polaris.restricted(&format!("0-{}", cores - 1).parse().unwrap());
        topology.gpus.truncate(gpus as usize);
        machines.push(Rc::new(Machine { name: "share".into(), topology }));
    }
    let plan = place(&job, &machines)?;
    let each = groups.iter().enumerate().flat_map(|(at, group)| vec![at; group.0 as usize]);
    assert!(plan.each_node().map(|run| plan.layouts[run.layout].machine).eq(each));
    assert_holds_exactly(&plan, programs);
    Ok(plan)
}

#[track_caller]
fn assert_holds_exactly(plan: &Plan, programs: &[Program]) {
    let mut placed = vec![0; programs.len()];
    for kind in plan.kinds() {
        let cpus = kind.ranks.iter().map(|rank| &rank.cpus);
        assert_eq!(CpuSet::union_of(cpus.clone()).len(), cpus.map(CpuSet::len).sum::<usize>());
        assert!(
            !kind.ranks.is_empty() && kind.ranks.iter().flat_map(|rank| &rank.gpus).all_unique()
        );
        for rank in kind.ranks {
            let (_, cores, gpus) = programs[rank.program];
            assert!(rank.cpus.is_subset(&kind.topology().cpus()));
            assert!(rank.gpus.iter().all(|&gpu| kind.topology().gpu(gpu).is_some()));
            assert_eq!((rank.threads, rank.gpus.len() as u32), (cores, gpus));
            placed[rank.program] += kind.nodes.len() as u32;
        }
    }
    assert_eq!(placed, programs.iter().map(|program| program.0).collect_vec());
}

proptest! {
    #![proptest_config(seeded(200))]
    #[test]
    fn no_packing_has_fewer_nodes(
        programs in vec((1..=4_u32, prop_oneof![1..=32_u32, 5..=17_u32], prop_oneof![Just(0), 0..=4_u32]), 2..=5),
        spare in 1..=3_u32,
    ) {
        // 32 cores and 4 GPUs.
        let polaris = machine("polaris");
        let each = programs.iter().flat_map(|&(ranks, cores, gpus)| vec![(cores, gpus); ranks as usize]);
        let ranks = each.sorted().rev().collect_vec();
        let fewest = (1..=20).find(|&nodes| fits(&ranks, &mut vec![(32, 4); nodes as usize])).unwrap();

        let plan = plan_on(&polaris, &flags(&programs)).unwrap();
        prop_assert_eq!(plan.node_count(), fewest);
        assert_holds_exactly(&plan, &programs);
        prop_assert!(plan.seats().map(|seat| seat.binding.program).is_sorted());

        let on = |nodes: u32| plan_on(&polaris, &format!("{} -N {nodes}", flags(&programs)));
        let more = (fewest + spare).min(ranks.len() as u32);
        let wider = on(more).unwrap();
        prop_assert_eq!(wider.node_count(), more);
        assert_holds_exactly(&wider, &programs);
        prop_assert!(fewest == 1 || matches!(on(fewest - 1), Err(PlaceError::Misfit(_))));
    }

    #[test]
    fn unequal_nodes_are_refused_only_if_no_packing_uses_them_all(
        programs in vec((1..=2_u32, 1..=7_u32, prop_oneof![3 => Just(0), 1 => 1..=2_u32]), 2..=4),
        groups in vec((prop_oneof![3 => Just(1), 1 => Just(2_u32)], 1..=14_u32, 0..=4_u32), 2..=3),
    ) {
        let each = programs.iter().flat_map(|&(ranks, cores, gpus)| vec![(cores, gpus); ranks as usize]);
        let nodes = groups.iter().flat_map(|&(nodes, cores, gpus)| vec![(cores, gpus, false); nodes as usize]);
        let can = fills(&each.sorted().rev().collect_vec(), &mut nodes.collect_vec());
        prop_assert_eq!(plan_on_shares(&programs, &groups).is_ok(), can);
    }
}

#[test]
fn a_small_node_gets_the_rank_that_a_larger_one_can_do_without() {
    let programs = [(2, 8, 0), (1, 1, 0)];
    assert_eq!(
        plan_on_shares(&programs, &[(1, 1, 0), (1, 8, 0), (1, 16, 0)]).unwrap().rank_count(),
        3
    );
}

#[test]
fn many_unequal_nodes_are_filled_to_the_last_core() {
    let groups = (0..320).map(|node| (3, 1 + node % 32, 0)).collect_vec();
    let programs = [(30, 32, 0), (1000, 7, 0), (2000, 3, 0), (1880, 1, 0)];
    assert_eq!(plan_on_shares(&programs, &groups).unwrap().usable_and_idle_cores(), (15840, 0));
}

#[test]
fn large_jobs_that_can_fill_their_nodes_do() {
    let genoa = machine("genoa-2x24");
    let cases: [(&[Program], u32); 4] = [
        (&[(1, 48, 0), (480, 1, 0)], 11),
        // 25+13+10 and 14+14+10+10, which taking the largest first misses.
        (&[(600, 25, 0), (600, 14, 0), (600, 13, 0), (1200, 10, 0)], 900),
        (&[(1000, 48, 0), (48_000_000, 1, 0), (7, 47, 0), (7, 1, 0)], 1_001_007),
        (&[(3, 48, 0), (70, 7, 0), (70, 6, 0), (70, 5, 0), (70, 4, 0), (70, 3, 0), (37, 2, 0)], 41),
    ];
    for (programs, nodes) in cases {
        for count in [String::new(), format!("-N {nodes}")] {
            let plan = plan_on(&genoa, &format!("{} {count}", flags(programs))).unwrap();
            assert_eq!(plan.node_count(), nodes, "{programs:?}");
            assert_holds_exactly(&plan, programs);
        }
    }
}
