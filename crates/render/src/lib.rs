//! Output for people and for programs: tables, pictures, pages, JSON and CSV.

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

pub mod document;
pub mod findings;
pub mod html;
mod picture;
pub mod plan;
pub mod rows;
pub mod splits;
pub mod svg;
mod text;
pub mod topology;
pub mod work;

use std::fmt;

use comfy_table::presets;
use itertools::Itertools;

pub use text::lines;

/// Plans with more kinds of node show only the first ones in a table.
const KINDS_SHOWN: usize = 8;

/// Cells under headings, without the columns that are empty.
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    fn new<const COLUMNS: usize>(
        header: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) -> Self {
        let rows = rows.into_iter().collect_vec();
        let is_used = |column: &usize| rows.iter().any(|row| !row[*column].is_empty());
        let columns = (0..COLUMNS).filter(is_used).collect_vec();
        let cells = |row: &[String; COLUMNS]| {
            columns.iter().map(|&column| text::printable(&row[column])).collect()
        };
        Self { header: cells(&header.map(str::to_owned)), rows: rows.iter().map(cells).collect() }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED);
        table.set_header(&self.header).add_rows(&self.rows);
        table.fmt(f)
    }
}

pub fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    Table::new(header, rows).to_string()
}
