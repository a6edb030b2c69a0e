//! The picture as SVG. It has no style sheet, script or id, so it survives being pasted anywhere.

use std::iter;

use itertools::Itertools;
use maud::{Markup, html};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::level::Level;

use super::Picture;
use super::domains::Domain;
use super::layout::{Layout, Metrics, Rect, Size};
use super::parts::{Core, Mark, Tag};

pub const FONT: &str = "Helvetica, Arial, 'DejaVu Sans', sans-serif";
pub const INK: &str = "#1f2933";
pub const FAINT_INK: &str = "#5f6b7a";
/// The room for a character, on average, at the size of 12.
pub const LETTER: i32 = 7;
pub const LINE: i32 = 20;
pub const WIDTH: i32 = 1000;
/// The coloured part of a core. Its CPU number stands below.
pub(super) const BAR: i32 = 24;

const ALARM: &str = "#c81e1e";
/// Red is kept for straddlers.
const TINTS: [&str; 7] =
    ["#9ecae8", "#fdd49e", "#a8ddb5", "#cfc0ea", "#f3e58a", "#8fd9d4", "#d9c2a7"];

/// SVG elements that lie between the origin and `size`.
pub struct Drawing {
    pub width: i32,
    pub height: i32,
    pub elements: Markup,
}

pub fn draw(picture: &Picture) -> Drawing {
    still(picture, &lay_out(picture))
}

pub(super) fn lay_out<'a>(picture: &'a Picture) -> Layout<'a> {
    let letters = picture.cores.iter().map(|core| core.text().len()).max().unwrap_or(0) as i32;
    let metrics = Metrics {
        least_width: 0,
        width: WIDTH,
        core: Size { width: (letters * LETTER + 9).max(26), height: BAR + 16 },
        letter: LETTER,
        tag: Size { width: 12, height: 22 },
        tag_gap: Size { width: 6, height: 6 },
        beside_boxes: 8,
        beside_cores: 8,
        head: 24,
        foot: 7,
        gap: 8,
    };
    Layout::of(picture, &metrics)
}

pub(super) fn still(picture: &Picture, layout: &Layout) -> Drawing {
    let cores = iter::zip(&picture.cores, layout.cores.iter().copied()).collect_vec();
    let bars = cores.chunk_by(|(a, left), (b, right)| {
        a.tint.is_some() && (a.tint, a.mark) == (b.tint, b.mark) && adjoin(*left, *right)
    });
    let legend = legend(picture, layout.size);
    let elements = html! {
        @for &(rect, domain) in &layout.boxes { (frame(rect, domain)) "\n" }
        @for bar in bars { (bar_of_cores(bar, picture.job.is_some())) "\n" }
        @for &(rect, tag) in &layout.tags { (pill(rect, tag)) "\n" }
        (legend.elements)
    };
    Drawing { elements, ..legend }
}

pub(super) fn adjoin(left: Rect, right: Rect) -> bool {
    (left.right(), left.y) == (right.x, right.y)
}

fn frame(rect: Rect, domain: &Domain) -> Markup {
    let (fill, stroke) = match (domain.is(Level::Package), domain.is(Level::Numa)) {
        (true, _) => ("#eef1f5", "#6b7785"),
        (false, true) => ("#dfe7f1", "#9aa9bb"),
        (false, false) => ("#fff", "#b4bdc8"),
    };
    html! {
        (rounded(rect, fill, stroke))
        text x=(rect.x + 9) y=(rect.y + 17) font-weight="bold" font-size="11" { (domain.title()) }
    }
}

pub(super) fn rounded(rect: Rect, fill: &str, stroke: &str) -> Markup {
    html! {
        rect x=(rect.x) y=(rect.y) width=(rect.width) height=(rect.height) rx="4"
            fill=(fill) stroke=(stroke) {}
    }
}

pub(super) fn centred(rect: Rect, text: &str) -> Markup {
    html! {
        text x=(rect.x + rect.width / 2) y=(rect.y + rect.height / 2 + 4) text-anchor="middle" {
            (text)
        }
    }
}

/// The coloured part of the cores from `first` to `last`.
pub(super) fn bar_over(first: Rect, last: Rect) -> Rect {
    Rect { x: first.x + 1, y: first.y, width: last.right() - first.x - 2, height: BAR }
}

/// Neighbouring cores with the same ranks, under one label.
fn bar_of_cores(cores: &[(&Core, Rect)], has_job: bool) -> Markup {
    let cpus: CpuSet = cores.iter().flat_map(|(core, _)| &core.threads).copied().collect();
    let ticks = cores[1..].iter().map(|(_, cell)| format!("M{} {}v-5", cell.x, cell.y + BAR));
    html! {
        g {
            title { "CPUs " (cpus) }
            (swatch(cores[0].0, bar_over(cores[0].1, cores[cores.len() - 1].1)))
            @if cores.len() > 1 { path d=(ticks.collect::<String>()) stroke=(FAINT_INK) {} }
            g font-size="9" fill=(FAINT_INK) {
                @for (core, cell) in cores {
                    @let below = Rect { y: cell.y + BAR, height: 13, ..*cell };
                    @if has_job {
                        (centred(below, &core.threads[0].to_string()))
                    } @else if core.threads.len() > 1 {
                        (centred(below, &other_threads(core)))
                    }
                }
            }
        }
    }
}

fn other_threads(core: &Core) -> String {
    match &core.threads[1..] {
        [second] => second.to_string(),
        others => format!("+{}", others.len()),
    }
}

fn swatch(core: &Core, rect: Rect) -> Markup {
    let (left, top, right, bottom) = (rect.x + 6, rect.y + 6, rect.right() - 6, rect.bottom() - 6);
    let cross = format!("M{left} {top}L{right} {bottom}M{right} {top}L{left} {bottom}");
    let labelled =
        |fill, stroke| html! { (rounded(rect, fill, stroke)) (centred(rect, &core.text())) };
    html! {
        @match core.mark {
            Mark::Bare => (labelled(TINTS[0], FAINT_INK)),
            Mark::Bound => (labelled(tint(core.tint), FAINT_INK)),
            Mark::Unbound => (labelled("#fdf3d8", "#b7791f")),
            Mark::Straddling => g stroke-width="2" font-weight="bold" { (labelled("#fbc4c4", ALARM)) },
            Mark::Shared => g stroke-width="2" stroke-dasharray="4 2" {
                (labelled(tint(core.tint), "#9a4a00"))
            },
            Mark::Idle => g stroke-dasharray="2 2" { (rounded(rect, "#fff", "#8b96a3")) },
            Mark::Reserved | Mark::Ungranted => {
                (rounded(rect, "#d3d8de", "#8b96a3"))
                path d=(cross) stroke=(FAINT_INK) {}
            }
        }
    }
}

pub fn tint(tint: Option<usize>) -> &'static str {
    tint.map_or("#fff", |tint| TINTS[tint % TINTS.len()])
}

fn pill(rect: Rect, tag: &Tag) -> Markup {
    html! { g { (rounded(rect, tint(tag.tint), INK)) (centred(rect, &tag.text)) } }
}

/// Goes below a picture of this size, and has the size of both.
fn legend(picture: &Picture, above: Size) -> Drawing {
    let room = above.width.max(WIDTH * 2 / 3);
    let (mut x, mut y, mut width) = (0, above.height + 10, above.width);
    let mut entries = Vec::new();
    for (core, meaning) in picture.legend() {
        let sample = (core.text().len() as i32 * LETTER + 8).max(LINE);
        let length = sample + 6 + meaning.len() as i32 * LETTER;
        if x > 0 && x + length > room {
            (x, y) = (0, y + LINE + 4);
        }
        entries.push(html! {
            (swatch(core, Rect { x, y, width: sample, height: LINE }))
            text x=(x + sample + 6) y=(y + 14) { (meaning) } "\n"
        });
        width = width.max(x + length);
        x += length + 6;
    }
    let small_numbers = match &picture.job {
        Some(_) => Some("Below each core: its first OS CPU"),
        None => picture
            .cores
            .iter()
            .any(|core| core.threads.len() > 1)
            .then_some("Below each core: its second hardware thread, or how many more it has"),
    };
    for remark in small_numbers.map(str::to_owned).into_iter().chain(picture.remarks()) {
        y += LINE;
        width = width.max(remark.len() as i32 * LETTER);
        entries.push(html! { text x="0" y=(y + 16) fill=(FAINT_INK) { (remark) } "\n" });
    }
    Drawing { width, height: y + LINE + 2, elements: html! { @for entry in entries { (entry) } } }
}
