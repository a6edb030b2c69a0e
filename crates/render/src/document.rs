//! A report as a list of parts. The terminal, SVG and HTML each show those that they can.

use std::io::{self, Write};

use super::Table;
use super::picture::{Picture, terminal};
use super::plot::Plot;
use super::text::printable;
use super::traffic::Mosaic;

pub enum Part<'a> {
    /// Starts a section: a plan, a launch or a machine.
    Heading(String),
    Line(String),
    /// A command line that was given to `check`.
    Command(String),
    /// Lines for the reader to copy.
    Code(Vec<String>),
    /// Sets what follows apart, in the terminal.
    Gap,
    Picture(Box<Picture<'a>>),
    Mosaic(Mosaic),
    /// With the title that it has on a page.
    Table(&'static str, Table),
    Plot(&'static str, Plot),
    /// Laid out for a fixed-width font already.
    Text(&'static str, String),
}

/// The stream removes the colours where they are not wanted.
pub fn write(parts: &[Part], out: &mut dyn Write) -> io::Result<()> {
    parts.iter().try_for_each(|part| match part {
        Part::Heading(text) | Part::Line(text) | Part::Command(text) | Part::Text(_, text) => {
            writeln!(out, "{}", printable(text))
        }
        Part::Code(lines) => lines.iter().try_for_each(|it| writeln!(out, "  {}", printable(it))),
        Part::Gap => writeln!(out),
        Part::Picture(picture) => terminal::write(picture, out),
        Part::Mosaic(mosaic) => mosaic.write(out),
        Part::Plot(_, plot) => writeln!(out, "{}", plot.as_text()),
        Part::Table(_, table) => writeln!(out, "{table}"),
    })
}
