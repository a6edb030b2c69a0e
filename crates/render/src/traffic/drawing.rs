//! A mosaic in characters, and as SVG.

use std::io::{self, Write};

use itertools::Itertools;
use maud::html;

use super::mosaic::{Cell, Mosaic, Panel, SHADES};
use crate::picture::svg::{self, Drawing, FAINT_INK, LETTER, LINE};
use crate::picture::terminal;

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const BLOCKS: [&str; SHADES as usize + 1] = ["· ", "░░", "▒▒", "▓▓", "██"];
const BLUES: [&str; SHADES as usize + 1] = ["#fff", "#d6e6f4", "#9ecae8", "#4a98c9", "#14507f"];
/// Wider panels have one character for each rank.
const MOST_SPACED_COLUMNS: usize = 16;
const CELL: i32 = 15;
const GAP: i32 = 30;

fn letter(sign: usize) -> char {
    LETTERS[sign % LETTERS.len()].into()
}

impl Mosaic {
    fn columns(&self) -> usize {
        self.panels[0].rows[0].len()
    }

    fn longest_title(&self) -> usize {
        self.panels.iter().map(|panel| panel.title.len()).max().unwrap_or(0)
    }

    /// A lone panel needs no title.
    fn has_titles(&self) -> bool {
        self.panels.len() > 1
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let cell_width = if self.columns() <= MOST_SPACED_COLUMNS { 2 } else { 1 };
        let width = self.longest_title().max(self.columns() * cell_width) + 4;
        let text = |&cell: &Cell| match cell {
            Cell::Rank { sign, .. } => {
                let style = terminal::tint(sign).on_default();
                format!("{style}{}{style:#}{}", letter(sign), " ".repeat(cell_width - 1))
            }
            Cell::Shade(shade) => BLOCKS[usize::from(shade)].to_owned(),
        };
        writeln!(out, "{}", self.caption)?;
        if self.has_titles() {
            let titles = self.panels.iter().map(|panel| format!("{:width$}", panel.title)).join("");
            writeln!(out, "{}", titles.trim_end())?;
        }
        let gap = " ".repeat(width - self.columns() * cell_width);
        (0..self.panels[0].rows.len()).try_for_each(|row| {
            let mut rows =
                self.panels.iter().map(|panel| panel.rows[row].iter().map(text).join(""));
            writeln!(out, "{}", rows.join(&gap).trim_end())
        })
    }

    pub(crate) fn draw(&self) -> Drawing {
        let (columns, rows) = (self.columns() as i32, self.panels[0].rows.len() as i32);
        let step = (columns * CELL).max(self.longest_title() as i32 * LETTER) + GAP;
        let top = if self.has_titles() { 2 * LINE } else { LINE } + 4;
        let elements = html! {
            text y="14" { (self.caption) }
            @for (index, panel) in (0..).zip(&self.panels) {
                g transform={ "translate(" (index * step) " " (top) ")" } {
                    @if self.has_titles() { text y="-7" font-weight="bold" { (panel.title) } }
                    (cells(panel))
                    rect width=(columns * CELL) height=(rows * CELL) fill="none" stroke=(FAINT_INK) {}
                }
                "\n"
            }
        };
        let width = (self.panels.len() as i32 * step - GAP).max(self.caption.len() as i32 * LETTER);
        Drawing { width, height: top + rows * CELL, elements }
    }
}

fn cells(panel: &Panel) -> maud::Markup {
    html! {
        g font-size="10" text-anchor="middle" {
            @for (row, cells) in (0..).zip(&panel.rows) {
                @for (column, &cell) in (0..).zip(cells) {
                    @let (x, y) = (column * CELL, row * CELL);
                    @match cell {
                        Cell::Shade(shade) => {
                            rect x=(x) y=(y) width=(CELL) height=(CELL) fill=(BLUES[usize::from(shade)]) {}
                        }
                        Cell::Rank { node, sign } => g {
                            title { "node " (node) }
                            rect x=(x) y=(y) width=(CELL) height=(CELL) fill=(svg::tint(Some(sign))) {}
                            text x=(x + CELL / 2) y=(y + 11) { (letter(sign)) }
                        }
                    }
                }
            }
        }
    }
}
