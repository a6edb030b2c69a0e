//! Tables for a terminal.

use std::fmt;

use comfy_table::presets;
use itertools::Itertools;

use crate::text::printable;

/// A longer table starts again with its headings, since laying one out takes kilobytes for each row.
const ROWS_ON_A_PAGE: usize = 1000;

/// Cells under headings, without the columns that are empty. A cell may have several lines.
#[derive(Clone)]
pub struct Table {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
}

pub fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    Table::new(header, rows).to_string()
}

impl Table {
    pub fn new<const COLUMNS: usize>(
        header: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) -> Self {
        let cells = |row: [String; COLUMNS]| row.iter().map(|cell| printable(cell)).collect_vec();
        let (mut header, mut rows) =
            (cells(header.map(str::to_owned)), rows.into_iter().map(cells).collect_vec());
        for column in (0..COLUMNS).rev() {
            if rows.iter().all(|row| row[column].is_empty()) {
                rows.iter_mut().chain([&mut header]).for_each(|row| drop(row.remove(column)));
            }
        }
        Self { header, rows }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pages = self.rows.chunks(ROWS_ON_A_PAGE).pad_using(1, |_| &[]).map(|rows| {
            let mut table = comfy_table::Table::new();
            table.load_style(presets::UTF8_FULL_CONDENSED).set_header(&self.header).add_rows(rows);
            table
        });
        pages.format("\n").fmt(f)
    }
}
