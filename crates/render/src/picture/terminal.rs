//! The picture in characters. Colour repeats what the characters say, and adds nothing.

use std::io::{self, Write};
use std::iter;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::level::Level;

use super::Picture;
use super::domains::Domain;
use super::layout::{Layout, Metrics, Rect, Size};
use super::parts::{Core, Mark};

const WIDTH: usize = 80;
/// More would scroll the rest of the report away.
const MAX_CORES: usize = 2048;
/// Red is kept for straddlers.
const TINTS: [AnsiColor; 4] =
    [AnsiColor::Cyan, AnsiColor::Yellow, AnsiColor::Green, AnsiColor::Magenta];

const UP: usize = 1;
const DOWN: usize = 2;
const LEFT: usize = 4;
const RIGHT: usize = 8;
/// By the sum of a character's arms.
const SINGLE: &str = " │││─┘┐┤─└┌├─┴┬┼";
const DOUBLE: &str = " ║║║═╝╗╣═╚╔╠═╩╦╬";

#[derive(Clone, Copy)]
enum Spot {
    Line { arms: usize, is_double: bool },
    Letter(char, Style),
}

struct Canvas(Vec<Vec<Spot>>);

pub fn tint(number: usize) -> AnsiColor {
    TINTS[number % TINTS.len()]
}

pub fn write(picture: &Picture, out: &mut dyn Write) -> io::Result<()> {
    if picture.cores.len() > MAX_CORES {
        return writeln!(out, "More than {MAX_CORES} cores; --format svg draws them.");
    }
    let layout = lay_out(picture);
    let mut canvas = Canvas::new(layout.size);
    for &(rect, domain) in &layout.boxes {
        canvas.frame(rect, domain.is(Level::Package));
    }
    for &(rect, domain) in layout.boxes.iter().filter(|(_, domain)| !domain.title().is_empty()) {
        canvas.put(rect.x + 1, rect.y, &format!(" {} ", domain.title()), Style::new().bold());
    }
    let captions = captions(picture, &layout);
    for (rect, caption) in &captions {
        canvas.put(rect.right() - 1 - caption.len() as i32, rect.y, caption, Style::new());
    }
    for (core, rect) in iter::zip(&picture.cores, &layout.cores) {
        let digits = rect.width as usize - 1;
        let text = format!("{:>digits$}{}", core.label, core.mark.sign());
        canvas.put(rect.x, rect.y, &text, style(core));
    }
    for (rect, tag) in &layout.tags {
        canvas.put(rect.x, rect.y, &format!("[{}]", tag.text), tinted(tag.tint));
    }
    canvas.write(out)?;
    let unnamed = captions.first().map(|(_, text)| text.trim()).filter(|c| !c.starts_with("CPU"));
    write_legend(picture, unnamed, out)
}

/// Margins are the first thing to go where they would cost lines.
pub(super) fn lay_out<'a>(picture: &'a Picture) -> Layout<'a> {
    let digits = picture.cores.iter().map(|core| core.label.len()).max().unwrap_or(0);
    let with_margins = |(beside_boxes, beside_cores)| {
        let metrics = Metrics {
            least_width: WIDTH as i32 / 2,
            width: WIDTH as i32,
            core: Size { width: digits as i32 + 1, height: 1 },
            letter: 1,
            tag: Size { width: 2, height: 1 },
            tag_gap: Size { width: 1, height: 0 },
            beside_boxes,
            beside_cores,
            head: 1,
            foot: 1,
            gap: -1,
        };
        Layout::of(picture, &metrics)
    };
    let layouts = [(2, 2), (1, 2), (2, 1), (1, 1)].into_iter().map(with_margins);
    let cost = |layout: &Layout| (layout.size.width > WIDTH as i32, layout.size.height);
    layouts.min_by_key(cost).unwrap_or_default()
}

/// The CPUs of each innermost box, in the fullest form for which all of them have room.
fn captions(picture: &Picture, layout: &Layout) -> Vec<(Rect, String)> {
    let forms: [fn(&[Core]) -> String; 2] = [
        |cores| {
            let all: CpuSet = cores.iter().flat_map(|core| &core.threads).copied().collect();
            format!(" CPUs {all} ")
        },
        |cores| {
            let first: CpuSet = cores.iter().map(|core| core.threads[0]).collect();
            let has_more = cores.iter().any(|core| core.threads.len() > 1);
            format!(" {first}{} ", if has_more { ",.." } else { "" })
        },
    ];
    let in_form = |form: fn(&[Core]) -> String| {
        let caption = |&(rect, domain): &(Rect, &Domain)| {
            let caption = form(&picture.cores[domain.cores.clone()]);
            let fits = domain.title().len() + caption.len() + 5 <= rect.width as usize;
            fits.then_some((rect, caption))
        };
        layout.boxes.iter().filter(|(_, domain)| domain.children.is_empty()).map(caption).collect()
    };
    // On a bare machine the cores themselves show their CPUs.
    picture.job.as_ref().and_then(|_| forms.into_iter().find_map(in_form)).unwrap_or_default()
}

/// `caption` is one of those that had no room to say what they are.
fn write_legend(picture: &Picture, caption: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
    let marks = picture.legend().into_iter();
    let marks = marks.map(|(core, meaning)| (core.text(), style(core), meaning));
    let caption = caption.map(|text| (text.to_owned(), Style::new(), "a box's CPUs".to_owned()));
    let entries = marks.chain(caption).map(|(sample, style, meaning)| {
        (sample.len() + 3 + meaning.len(), format!("{style}{sample}{style:#} = {meaning}"))
    });
    let lines = entries.coalesce(|line, entry| match line.0 + 4 + entry.0 {
        length @ ..=WIDTH => Ok((length, format!("{}    {}", line.1, entry.1))),
        _ => Err((line, entry)),
    });
    lines.map(|(_, line)| line).chain(picture.remarks()).try_for_each(|l| writeln!(out, "{l}"))
}

fn style(core: &Core) -> Style {
    match core.mark {
        Mark::Straddling => AnsiColor::Red.on_default().bold(),
        Mark::Idle | Mark::Reserved | Mark::Ungranted => Style::new().dimmed(),
        _ => tinted(core.tint),
    }
}

fn tinted(tint: Option<usize>) -> Style {
    tint.map_or(Style::new(), |tint| self::tint(tint).on_default())
}

impl Canvas {
    fn new(Size { width, height }: Size) -> Self {
        let blank = Spot::Line { arms: 0, is_double: false };
        Self(vec![vec![blank; width as usize]; height as usize])
    }

    fn frame(&mut self, rect: Rect, is_double: bool) {
        let (right, bottom) = (rect.right() - 1, rect.bottom() - 1);
        let mut add = |x: i32, y: i32, arm: usize| {
            let spot = &mut self.0[y as usize][x as usize];
            if let Spot::Line { arms, is_double: was_double } = *spot {
                *spot = Spot::Line { arms: arms | arm, is_double: is_double || was_double };
            }
        };
        for (x, y) in (rect.x..right).cartesian_product([rect.y, bottom]) {
            add(x, y, RIGHT);
            add(x + 1, y, LEFT);
        }
        for (y, x) in (rect.y..bottom).cartesian_product([rect.x, right]) {
            add(x, y, DOWN);
            add(x, y + 1, UP);
        }
    }

    fn put(&mut self, x: i32, y: i32, text: &str, style: Style) {
        for (spot, letter) in self.0[y as usize].iter_mut().skip(x as usize).zip(text.chars()) {
            *spot = Spot::Letter(letter, style);
        }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let glyph = |spot: &Spot| match *spot {
            Spot::Letter(letter, style) => (letter, style),
            Spot::Line { arms, is_double } => {
                let mut glyphs = if is_double { DOUBLE } else { SINGLE }.chars();
                (glyphs.nth(arms).unwrap_or(' '), Style::new())
            }
        };
        for row in &self.0 {
            let runs = row.iter().map(glyph).chunk_by(|&(_, style)| style);
            let styled = runs.into_iter().map(|(style, run)| {
                format!("{style}{}{style:#}", run.map(|(letter, _)| letter).collect::<String>())
            });
            writeln!(out, "{}", styled.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
