//! The placement rules on random machines, restated here without the planner's own helpers.

use itertools::Itertools;
use proptest::prelude::*;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::level::Level;
use rankplan_model::topology::Topology;
use rankplan_testing::seeded;

use super::machines::shapes;
use super::plan_on;
use crate::place::PlaceError;

/// Cores as bits.
type Cores = u128;

fn cores_of(node: &Topology, cpus: &CpuSet) -> Cores {
    node.cores.iter().positions(|core| core.intersects(cpus)).map(|core| 1 << core).sum()
}

fn levels(node: &Topology) -> [Vec<Cores>; 3] {
    Level::EDGES.map(|level| node.objects(level).iter().map(|cpus| cores_of(node, cpus)).collect())
}

/// The ranks that at some level neither lie inside one domain nor have those they touch to themselves.
fn straddling(levels: &[Vec<Cores>; 3], ranks: &[Cores]) -> usize {
    let used: Cores = ranks.iter().sum();
    let is_clean = |rank: Cores, domains: &[Cores]| {
        domains.iter().any(|domain| rank & !domain == 0)
            || domains
                .iter()
                .filter(|&domain| rank & domain != 0)
                .all(|domain| domain & used & !rank == 0)
    };
    ranks.iter().filter(|&&rank| !levels.iter().all(|domains| is_clean(rank, domains))).count()
}

/// Tries every way to add `ranks` of `size` on `free`.
fn fewest_straddling(
    levels: &[Vec<Cores>; 3],
    free: Cores,
    size: usize,
    ranks: usize,
    placed: &mut Vec<Cores>,
) -> usize {
    if ranks == 0 {
        return straddling(levels, placed);
    }
    if (free.count_ones() as usize) < ranks * size {
        return usize::MAX;
    }
    let first = 1 << free.trailing_zeros();
    let mut fewest = fewest_straddling(levels, free - first, size, ranks, placed);
    let others = (0..16).map(|core| 1 << core).filter(|core| core & (free - first) != 0);
    for companions in others.combinations(size - 1) {
        if fewest == 0 {
            break;
        }
        let rank = first + companions.iter().sum::<Cores>();
        placed.push(rank);
        fewest = fewest.min(fewest_straddling(levels, free - rank, size, ranks - 1, placed));
        placed.pop();
    }
    fewest
}

/// Plans one node and checks what must hold for every plan: whole cores, none shared, in order.
fn planned(node: &Topology, flags: &str) -> Vec<Cores> {
    let plan = plan_on(node, flags).unwrap();
    let ranks = plan.bindings().map(|rank| cores_of(node, &rank.cpus)).collect_vec();
    for (rank, binding) in ranks.iter().zip(plan.bindings()) {
        let whole = node.cores.iter().enumerate().filter(|(core, _)| rank >> core & 1 == 1);
        assert_eq!(binding.cpus, CpuSet::union_of(whole.map(|(_, cpus)| cpus)));
        assert_eq!(binding.threads, rank.count_ones());
    }
    assert!(ranks.iter().tuple_combinations().all(|(a, b)| a & b == 0), "ranks share a core");
    assert!(ranks.is_sorted_by_key(|rank| rank.trailing_zeros()), "ranks are out of order");
    assert_eq!(plan.kinds()[0].straddlers().len(), straddling(&levels(node), &ranks));
    ranks
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn what_fits_is_planned_exactly_with_the_fewest_straddling_ranks(
        shape in shapes(3, 4), size in 2..=5_usize, fewer in 0..2_usize, reserved in 0..20_usize,
    ) {
        let node = shape.build(12);
        let (mut free, mut flags) = ((1 << node.cores.len()) - 1, format!("-N 1 -c {size}"));
        if reserved < node.cores.len() {
            free -= 1 << reserved;
            flags += &format!(" --reserve {reserved}");
        }
        let most = Cores::count_ones(free) as usize / size;
        let refused = plan_on(&node, &format!("{flags} -n {}", most + 1));
        assert!(matches!(refused, Err(PlaceError::Misfit(_))));

        let count = most.saturating_sub(fewer);
        if count > 0 {
            let ranks = planned(&node, &format!("{flags} -n {count}"));
            assert_eq!(ranks.len(), count);
            assert!(ranks.iter().all(|rank| rank.count_ones() as usize == size && rank & !free == 0));
            let levels = levels(&node);
            assert_eq!(straddling(&levels, &ranks), fewest_straddling(&levels, free, size, count, &mut Vec::new()));
        }
    }

    #[test]
    fn max_is_the_largest_size_with_a_clean_layout(shape in shapes(3, 4), count in 1..=5_usize) {
        let node = shape.build(12);
        let (levels, count) = (levels(&node), count.min(node.cores.len()));
        let ranks = planned(&node, &format!("-N 1 -n {count}"));
        let size = ranks.iter().map(|rank| rank.count_ones() as usize).all_equal_value().unwrap();
        assert_eq!(straddling(&levels, &ranks), 0);
        assert!(fewest_straddling(&levels, (1 << node.cores.len()) - 1, size + 1, count, &mut Vec::new()) > 0);
    }

    #[test]
    fn fill_keeps_ranks_clean_in_their_domains_and_leaves_no_core_of_those_idle(
        shape in shapes(4, 9), count in 1..=30_usize,
    ) {
        let node = shape.build(120);
        let (levels, count) = (levels(&node), count.min(node.cores.len()));
        let [equal, filled] = ["max", "fill"].map(|size| planned(&node, &format!("-N 1 -n {count} -c {size}")));
        assert_eq!((straddling(&levels, &equal), straddling(&levels, &filled)), (0, 0));
        assert!(filled.iter().all(|rank| rank.count_ones() >= equal[0].count_ones()));

        let domains = levels.concat();
        let used: Cores = filled.iter().sum();
        for &domain in &domains {
            let inside = |ranks: &[Cores]| ranks.iter().filter(|&rank| rank & !domain == 0).count();
            assert_eq!(inside(&equal), inside(&filled));
            let is_innermost = domains.iter().all(|&other| other == domain || other & !domain != 0);
            assert!(!is_innermost || domain & used == 0 || domain & !used == 0);
        }
    }

    #[test]
    fn equal_domains_differ_by_one_rank_and_the_fuller_come_first(
        packages in 1..=3_usize, numa in 1..=2_usize, l3 in 1..=3_usize, cores in 1..=6_usize, count in 1..=108_usize,
    ) {
        let node = rankplan_testing::machine(&format!("pack:{packages} group:{numa} [numa] l3:{l3} core:{cores} pu:1"));
        let count = 1 + count % node.cores.len();
        let ranks = planned(&node, &format!("-N 1 -n {count} -c 1"));
        for (domains, siblings) in levels(&node).iter().zip([l3, numa, packages]) {
            let loads = domains.iter().map(|domain| ranks.iter().filter(|&rank| rank & domain != 0).count()).collect_vec();
            assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1, "{loads:?}");
            assert!(loads.chunks(siblings).all(|loads| loads.iter().rev().is_sorted()), "{loads:?}");
        }
    }

    #[test]
    fn slow_cores_are_used_only_when_the_fast_ones_have_no_clean_layout(
        shape in shapes(3, 4), size in 1..=3_usize, count in 1..=4_usize,
    ) {
        let node = shape.build(12);
        let fast = cores_of(&node, node.speed_classes.first().unwrap_or(&node.cpus()));
        if fewest_straddling(&levels(&node), fast, size, count, &mut Vec::new()) == 0 {
            assert!(planned(&node, &format!("-N 1 -n {count} -c {size}")).iter().all(|rank| rank & !fast == 0));
        }
    }

    #[test]
    fn ranks_counted_in_threads_get_exactly_that_many(shape in shapes(4, 6), size in 1..=5_usize, count in 1..=40_usize) {
        let node = shape.build(120);
        let plan = plan_on(&node, &format!("-N 1 -n {count} --cpus-per-task {size}"));
        assert_eq!(plan.is_ok(), count * size <= node.pus.len());
        if let Ok(plan) = plan {
            assert!(plan.bindings().all(|rank| rank.cpus.len() == size));
            assert_eq!(plan.kinds()[0].used_cpus().len(), count * size);
        }
    }

    #[test]
    fn several_programs_get_their_own_sizes_and_share_nothing(
        shape in shapes(4, 9), programs in prop::collection::vec((1..=40_u32, 1..=6_u32), 2..=3),
    ) {
        let node = shape.build(120);
        let flags = programs.iter().map(|(ranks, size)| format!("--program '-n {ranks} -c {size}'")).join(" ");
        let plan = plan_on(&node, &flags);
        assert_eq!(plan.is_ok(), programs.iter().all(|&(_, size)| size as usize <= node.cores.len()));
        if let Ok(plan) = plan {
            let asked = programs.iter().enumerate().flat_map(|(program, &(ranks, size))| (0..ranks).map(move |_| (program, size)));
            assert!(plan.seats().map(|seat| (seat.binding.program, seat.binding.threads)).eq(asked));
            assert!(!plan.shares_cpus());
        }
    }
}
