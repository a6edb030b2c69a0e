//! Every picture is checked against the topology and the bindings that it was made from.

use std::iter;

use itertools::Itertools;
use proptest::prelude::*;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::level::Level;
use rankplan_model::plan::{self, Binding, Machine, NodeKind};
use rankplan_model::topology::{self, Topology};
use rankplan_testing::{data_folder, machine, seeded};

use super::layout::{Layout, Rect};
use super::parts::Mark;
use super::{Picture, svg, terminal};

fn holds(outer: Rect, inner: Rect) -> bool {
    let across = outer.x <= inner.x && inner.right() <= outer.right();
    across && outer.y <= inner.y && inner.bottom() <= outer.bottom()
}

fn overlap(a: Rect, b: Rect) -> bool {
    a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom()
}

fn assert_sound(picture: &Picture, layout: &Layout) {
    let topology = picture.topology;
    let tags = layout.tags.iter().map(|&(rect, _)| rect);
    let cells = layout.cores.iter().copied().chain(tags).collect_vec();
    let whole = Rect { x: 0, y: 0, width: layout.size.width, height: layout.size.height };
    assert_eq!(layout.cores.len(), topology.threads_by_core().len());
    assert!(cells.iter().all(|&cell| holds(whole, cell)));
    assert!(cells.iter().tuple_combinations().all(|(&a, &b)| !overlap(a, b)));

    let cpus_in = |frame: Rect| -> CpuSet {
        let inside = iter::zip(&picture.cores, &layout.cores).filter(|(_, at)| holds(frame, **at));
        inside.flat_map(|(core, _)| &core.threads).copied().collect()
    };
    for level in Level::EDGES {
        let frames = layout.boxes.iter().filter(|(_, domain)| domain.is(level));
        let drawn = frames.map(|&(frame, _)| cpus_in(frame).to_string()).sorted().collect_vec();
        assert_eq!(
            drawn,
            topology.domains(level).iter().map(CpuSet::to_string).sorted().collect_vec()
        );
    }
    let gpus = layout.tags.iter().filter_map(|(at, tag)| Some((*at, topology.gpu(tag.gpu?)?)));
    assert_eq!(
        gpus.clone().count(),
        topology.job_gpus().map(|gpu| gpu.indexes.len()).sum::<usize>()
    );
    for (at, gpu) in gpus {
        let mut around = layout.boxes.iter().filter(|&&(frame, _)| holds(frame, at));
        assert!(around.all(|&(frame, _)| gpu.cpus.is_subset(&cpus_in(frame))));
    }
}

/// What the terminal shows on each core.
fn cores_as_printed(picture: &Picture) -> Vec<String> {
    let layout = terminal::lay_out(picture);
    assert_sound(picture, &layout);
    assert_sound(picture, &svg::lay_out(picture));
    let mut plain = anstream::StripStream::new(Vec::new());
    terminal::write(picture, &mut plain).unwrap();
    let text = String::from_utf8(plain.into_inner()).unwrap();
    assert!(text.lines().all(|line| line.chars().count() <= 80), "too wide:\n{text}");
    let lines = text.lines().collect_vec();
    let read = |at: &Rect| {
        let letters = lines[at.y as usize].chars().skip(at.x as usize).take(at.width as usize);
        letters.collect::<String>().trim().to_owned()
    };
    layout.cores.iter().map(read).collect()
}

/// Each rank takes a stretch of the hardware threads. World ranks are odd, as on a second node.
fn assert_drawn_truly(topology: Topology, stretches: &[(usize, usize)]) {
    let first_cpus =
        topology.threads_by_core().iter().map(|core| core[0].to_string()).collect_vec();
    assert_eq!(cores_as_printed(&Picture::of_machine(&topology)), first_cpus);

    let bind = |&(start, length): &(usize, usize)| Binding {
        cpus: topology.pus[start % topology.pus.len()..].iter().take(length).copied().collect(),
        ..Binding::default()
    };
    let ranks = stretches.iter().map(bind).collect_vec();
    let world = (1..).step_by(2).take(ranks.len()).collect_vec();
    let layout =
        plan::Layout { machine: 0, reserved: CpuSet::default(), unit: Default::default(), ranks };
    let machine = Machine { name: String::new(), topology };
    let nodes = RankSet::from_iter([1]);
    let kind = NodeKind { machine: &machine, layout: &layout, ranks: &layout.ranks, nodes };
    let picture = Picture::of_node(&kind, &world, super::SpareCpus::Reserved);
    for (core, printed) in iter::zip(&picture.cores, cores_as_printed(&picture)) {
        let on = |cpu| kind.ranks.iter().positions(move |rank| rank.cpus.contains(cpu));
        let tenants = core.threads.iter().flat_map(|&cpu| on(cpu)).unique().collect_vec();
        let straddles = kind.straddlers().iter().any(|rank| tenants.contains(&rank.local_rank));
        let is_shared = core.threads.iter().any(|&cpu| on(cpu).count() > 1);
        assert_eq!(printed.ends_with('!'), straddles);
        assert_eq!(printed.ends_with('*'), is_shared && !straddles);
        assert_eq!(core.mark == Mark::Idle, tenants.is_empty());
        let label = printed.trim_end_matches(['!', '*']);
        match label.parse::<RankSet>() {
            Ok(named) => assert_eq!(named, tenants.iter().map(|&rank| world[rank]).collect()),
            Err(_) => assert!(tenants.len() > 1 || label == "." && tenants.is_empty(), "{label}"),
        }
    }
}

const RANKS: [(usize, usize); 6] = [(0, 2), (2, 1), (3, 9), (14, 4), (14, 4), (14, 4)];

#[test]
fn built_in_machines_are_drawn_truly() {
    topology::builtins().for_each(|(name, _)| assert_drawn_truly(machine(name), &RANKS));
}

#[test]
#[ignore = "needs RANKPLAN_TEST_DATA"]
fn shared_data_machines_are_drawn_truly() {
    let pattern = data_folder().join("real-machines/*.xml");
    let files = glob::glob(pattern.to_str().unwrap()).unwrap().map(Result::unwrap).collect_vec();
    assert!(files.len() > 50);
    for file in files {
        println!("{}", file.display());
        assert_drawn_truly(rankplan_testing::captured(&file), &RANKS);
    }
}

proptest! {
    #![proptest_config(seeded(48))]
    #[test]
    fn any_ranks_on_any_uneven_machine_are_drawn_truly(
        (packages, numa, l3, cores, threads) in (1..3, 1..3, 1..4, 1..10, 1..3),
        gap in (1..40u32, 0..12u32),
        stretches in prop::collection::vec((0..200usize, 1..12usize), 1..12),
    ) {
        let whole =
            machine(&format!("pack:{packages} group:{numa} [numa] l3:{l3} core:{cores} pu:{threads}"));
        let allowed = whole.cpus().without(&CpuSet::from_ranges([gap.0..=gap.0 + gap.1]));
        assert_drawn_truly(whole.restricted(&allowed), &stretches);
    }
}
