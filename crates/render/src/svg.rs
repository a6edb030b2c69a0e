//! A report's headings and pictures as one SVG file.

use std::io::{self, Write};

use itertools::Itertools;
use maud::{Markup, html};

use super::document::Part;
use super::picture::svg::{self, Drawing, FONT, INK, LETTER, LINE, WIDTH};
use super::text::printable;

const MARGIN: i32 = 12;

pub fn write(parts: &[Part], out: &mut dyn Write) -> io::Result<()> {
    let drawings = parts.iter().filter_map(|part| match part {
        Part::Heading(text) => Some(paragraph(text, &HEADING)),
        Part::Line(text) => Some(paragraph(text, &PLAIN)),
        Part::Command(text) => Some(paragraph(text, &COMMAND)),
        Part::Picture(picture) => Some(svg::draw(picture)),
        Part::Mosaic(mosaic) => Some(mosaic.draw()),
        Part::Code(_) | Part::Gap | Part::Table(..) | Part::Plot(..) | Part::Text(..) => None,
    });
    let (mut width, mut height, mut stack) = (0, 0, Vec::new());
    for drawing in drawings {
        stack.push(
            html! { g transform={ "translate(0 " (height) ")" } { (drawing.elements) } "\n" },
        );
        (width, height) = (width.max(drawing.width), height + drawing.height + 6);
    }
    let title = parts.iter().find_map(|part| match part {
        Part::Heading(text) => Some(printable(text)),
        _ => None,
    });
    let elements = html! { @for drawing in stack { (drawing) } };
    writeln!(out, "{}", element(&Drawing { width, height, elements }, title.as_deref()).0)
}

/// On white, so that it reads on a dark page too.
pub(super) fn element(drawing: &Drawing, title: Option<&str>) -> Markup {
    let (width, height) = (drawing.width + 2 * MARGIN, drawing.height + 2 * MARGIN);
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) } font-family=(FONT) font-size="12" fill=(INK) {
            @if let Some(title) = title { title { (title) } }
            rect width=(width) height=(height) fill="#fff" {} "\n"
            // The half pixel keeps thin lines sharp.
            g transform={ "translate(" (MARGIN) ".5 " (MARGIN) ".5)" } { (drawing.elements) }
        }
    }
}

struct Font {
    family: Option<&'static str>,
    size: i32,
    weight: &'static str,
    /// The room to allow for each character.
    letter: i32,
}

const HEADING: Font = Font { family: None, size: 15, weight: "bold", letter: 10 };
const PLAIN: Font = Font { family: None, size: 12, weight: "normal", letter: LETTER };
const COMMAND: Font = Font { family: Some("monospace"), size: 12, weight: "normal", letter: 8 };

/// SVG does not break lines by itself.
fn paragraph(text: &str, font: &Font) -> Drawing {
    let room = (WIDTH / font.letter) as usize;
    let letters = printable(text).chars().collect_vec();
    let words = letters.split_inclusive(|c| c.is_whitespace()).flat_map(|word| word.chunks(room));
    let lines = words.map(<[char]>::to_vec).coalesce(|line, word| {
        if line.len() + word.len() <= room { Ok([line, word].concat()) } else { Err((line, word)) }
    });
    let lines = lines.collect_vec();
    let elements = html! {
        @for (row, line) in (0..).zip(&lines) {
            text y=(row * LINE + 14) font-family=[font.family] font-size=(font.size)
                font-weight=(font.weight) { (String::from_iter(line)) }
        }
    };
    let longest = lines.iter().map(Vec::len).max().unwrap_or(0) as i32;
    Drawing { width: longest * font.letter, height: lines.len() as i32 * LINE, elements }
}
