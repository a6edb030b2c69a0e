//! What lights up when a rank is pointed at or focused.
//!
//! Each rank is one SVG group with its targets and its hidden lights, so a style sheet does it all.

use std::collections::HashMap;
use std::iter;

use itertools::Itertools;
use maud::{Markup, html};
use rankplan_model::cpuset::{Cpu, CpuSet, RankSet};
use rankplan_model::level::Level;
use rankplan_model::plan::Binding;
use rankplan_model::topology::GpuId;

use super::Picture;
use super::layout::{Grid, Layout, Rect, Size};
use super::parts::{Ranks, core_of_each_cpu};
use super::svg::{
    self, Drawing, FAINT_INK, LETTER, LINE, WIDTH, adjoin, bar_over, centred, rounded,
};
use crate::text::{brief, printable, ranks_named};

/// Far more than a node has CPUs. A browser would choke on a button for each of a million.
const MAX_BUTTONS: usize = 4096;

/// The picture with a button for each rank, which needs the style sheet of the HTML page.
pub fn draw(picture: &Picture) -> Drawing {
    let layout = &svg::lay_out(picture);
    let still = svg::still(picture, layout);
    let Some(Ranks { kind, world, are_copies: false, .. }) = &picture.job else { return still };
    let world = &world[..world.len().min(MAX_BUTTONS)];
    let width = still.width.max(WIDTH * 3 / 4);
    let digits = world.last().map_or(1, |rank| rank.to_string().len()) as i32;
    let button = Size { width: (digits * LETTER + 10).max(26), height: 22 };
    let buttons = Grid::new(world.len(), button, Size { width: 4, height: 4 }, width);
    let status = Rect { x: 0, y: still.height + 4, width, height: LINE + 4 };

    let homes = Homes::of(picture, layout);
    let cores = kind.ranks.iter().map(|rank| homes.cores_of(&rank.cpus)).take(world.len());
    let cores = cores.collect_vec();
    let caches = cores.iter().map(|cores| homes.caches_of(cores)).collect_vec();
    let mut members = vec![RankSet::default(); layout.boxes.len()];
    for (&rank, caches) in iter::zip(world, &caches) {
        caches.iter().for_each(|&cache| members[cache].insert(rank));
    }

    let group = |(local, button): (usize, Rect)| {
        let (rank, binding) = (world[local], &kind.ranks[local]);
        let fellows = RankSet::union_of(caches[local].iter().map(|&cache| &members[cache]));
        let caption = caption(rank, binding, &fellows);
        let bars = bars(&cores[local], layout);
        let uses = |gpu: GpuId| {
            binding.gpus.iter().any(|&id| id == gpu || id == GpuId { tile: None, ..gpu })
        };
        let gpus = layout.tags.iter().filter(|(_, tag)| tag.gpu.is_some_and(uses));
        let gpus = gpus.map(|&(rect, _)| rect);
        html! {
            g.rank tabindex="0" role="img" aria-label=(caption) data-rank=(rank) {
                g.button { (rounded(button, "#fff", FAINT_INK)) (centred(button, &rank.to_string())) }
                @if !kind.is_anywhere(binding) { (outlines("target", bars.iter().copied())) }
                (outlines("target", gpus.clone()))
                g.lights {
                    (outlines("l3", caches[local].iter().map(|&cache| layout.boxes[cache].0)))
                    (outlines("cores", bars.iter().copied()))
                    (outlines("gpu", gpus))
                    (rounded(status, "#fff", "#fff"))
                    text x="0" y=(status.y + 16) font-weight="bold" { (caption) }
                }
            }
        }
    };
    let top = status.bottom() + 4;
    let elements = html! {
        (still.elements)
        text x="1" y=(status.y + 16) {
            "Point at a rank, or reach it with the Tab key, to light its cores, GPU and L3 group."
        }
        g.ranks { @for each in buttons.cells(0, top).take(world.len()).enumerate() { (group(each)) "\n" } }
    };
    Drawing { width, height: top + buttons.size().height, elements }
}

/// The way from a CPU to its core, and from a core to the box of its L3.
struct Homes {
    core_of: HashMap<Cpu, usize>,
    cache_of: Vec<Option<usize>>,
}

impl Homes {
    fn of(picture: &Picture, layout: &Layout) -> Self {
        let mut cache_of = vec![None; picture.cores.len()];
        for (index, (_, domain)) in layout.boxes.iter().enumerate() {
            if domain.is(Level::L3) {
                cache_of[domain.cores.clone()].fill(Some(index));
            }
        }
        Self { core_of: core_of_each_cpu(&picture.cores), cache_of }
    }

    fn cores_of(&self, cpus: &CpuSet) -> Vec<usize> {
        cpus.iter().filter_map(|cpu| self.core_of.get(&cpu).copied()).sorted().dedup().collect()
    }

    fn caches_of(&self, cores: &[usize]) -> Vec<usize> {
        cores.iter().filter_map(|&core| self.cache_of[core]).dedup().collect()
    }
}

fn bars(cores: &[usize], layout: &Layout) -> Vec<Rect> {
    let runs = cores.chunk_by(|&a, &b| adjoin(layout.cores[a], layout.cores[b]));
    runs.map(|run| bar_over(layout.cores[run[0]], layout.cores[run[run.len() - 1]])).collect()
}

fn outlines(class: &str, rects: impl Iterator<Item = Rect>) -> Markup {
    html! {
        @for Rect { x, y, width, height } in rects {
            rect class=(class) x=(x) y=(y) width=(width) height=(height) rx="4" {}
        }
    }
}

/// `Rank 2: CPUs 6-8; GPU 4; L3 group: ranks 0-5`.
fn caption(rank: u32, binding: &Binding, fellows: &RankSet) -> String {
    let parts = [
        Some(format!("CPUs {}", brief(&binding.cpus))),
        (!binding.gpus.is_empty()).then(|| format!("GPU {}", binding.gpus.iter().format(","))),
        (!binding.nics.is_empty()).then(|| format!("NIC {}", printable(&binding.nics.join(",")))),
        (!fellows.is_empty()).then(|| format!("L3 group: {}", ranks_named(fellows))),
    ];
    format!("Rank {rank}: {}", parts.into_iter().flatten().format("; "))
}
