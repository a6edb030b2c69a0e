//! Tables, written a line at a time so that a long one costs no more than its text.

use std::fmt;

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::text::printable;

/// Cells under headings, without the columns that are empty. A cell may have several lines.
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

    fn widths(&self) -> Vec<usize> {
        let widest = |column: usize| {
            let cells = self.rows.iter().chain([&self.header]).map(|row| &row[column]);
            cells.flat_map(|cell| cell.lines()).map(str::width).max().unwrap_or(0)
        };
        (0..self.header.len()).map(widest).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.widths();
        let rule = |line: &str, joint| widths.iter().map(|it| line.repeat(it + 2)).join(joint);
        writeln!(f, "┌{}┐", rule("─", "┬"))?;
        write_row(&self.header, &widths, f)?;
        writeln!(f, "╞{}╡", rule("═", "╪"))?;
        self.rows.iter().try_for_each(|row| write_row(row, &widths, f))?;
        write!(f, "└{}┘", rule("─", "┴"))
    }
}

fn write_row(cells: &[String], widths: &[usize], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let height = cells.iter().map(|cell| cell.split('\n').count()).max().unwrap_or(0);
    let mut cells = cells.iter().map(|cell| cell.split('\n')).collect_vec();
    for _ in 0..height {
        let mut border = '│';
        for (lines, width) in cells.iter_mut().zip(widths) {
            let line = lines.next().unwrap_or_default();
            write!(f, "{border} {line}{} ", " ".repeat(width - line.width()))?;
            border = '┆';
        }
        writeln!(f, "│")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_line_up_by_their_width_on_the_screen_and_an_empty_column_goes() {
        let rows = [["節点", "", "a\nbcd"], ["x", "", ""]].map(|row| row.map(str::to_owned));
        let expected = "\
┌──────┬─────┐
│ A    ┆ C   │
╞══════╪═════╡
│ 節点 ┆ a   │
│      ┆ bcd │
│ x    ┆     │
└──────┴─────┘";
        assert_eq!(table(["A", "B", "C"], rows), expected);
    }
}
