//! A table with an interval beside each row.

use itertools::Itertools;
use maud::{Markup, html};
use rankplan_tuning::Interval;

use crate::table::Table;

const COLUMNS: usize = 24;
const PIXELS: usize = 320;
/// One slow run may not squeeze all the rest, so the axis ends this far from the estimates.
const REACH: f64 = 1.25;

pub struct Plot {
    pub table: Table,
    /// One for each row.
    pub intervals: Vec<Option<Interval>>,
    /// A line is drawn through all rows at this value.
    pub reference: Option<f64>,
}

/// Four digits are more than any timing repeats.
pub fn figure(value: f64) -> String {
    match value.log10().floor() as i32 {
        magnitude @ -3..=8 => format!("{value:.*}", (3 - magnitude).max(0) as usize),
        _ => format!("{value:.3e}"),
    }
}

impl Plot {
    fn axis(&self) -> Option<(f64, f64)> {
        let intervals = || self.intervals.iter().flatten();
        let (least, most) = intervals().map(|it| it.estimate).minmax().into_option()?;
        let (low, high) = intervals().flat_map(|it| [it.low, it.high]).minmax().into_option()?;
        Some((low.max(least / REACH), high.min(most * REACH)))
    }

    /// From 0 to `last`.
    fn position(&self, value: f64, last: usize) -> usize {
        let share = self.axis().filter(|(low, high)| low < high);
        let share = share.map_or(0.5, |(low, high)| (value - low) / (high - low));
        (share.clamp(0.0, 1.0) * last as f64).round() as usize
    }

    fn ends(&self) -> Option<[String; 2]> {
        self.axis().map(|(low, high)| [low, high].map(figure))
    }

    pub(crate) fn as_text(&self) -> Table {
        let mut table = self.table.clone();
        let Some([low, high]) = self.ends() else { return table };
        table.header.push(format!("{low}{high:>0$}", COLUMNS.saturating_sub(low.len())));
        let at = |value| self.position(value, COLUMNS - 1);
        for (row, interval) in table.rows.iter_mut().zip(&self.intervals) {
            let mut cells = [' '; COLUMNS];
            self.reference.iter().for_each(|&value| cells[at(value)] = ':');
            if let Some(Interval { estimate, low, high }) = *interval {
                cells[at(low)..=at(high)].fill('─');
                cells[at(estimate)] = '●';
            }
            row.push(String::from_iter(cells));
        }
        table
    }

    pub(crate) fn as_html(&self) -> Markup {
        let at = |value| self.position(value, PIXELS - 12) + 6;
        html! {
            table.plot {
                thead { tr {
                    @for cell in &self.table.header { th scope="col" { (cell) } }
                    @if let Some([low, high]) = self.ends() {
                        th.axis scope="col" { span { (low) } " " span { (high) } }
                    }
                } }
                tbody { @for (row, interval) in self.table.rows.iter().zip(&self.intervals) { tr {
                    @for cell in row { td { (cell) } }
                    @if let Some(Interval { estimate, low, high }) = *interval {
                        td.bar { svg role="img" width=(PIXELS) height="22" viewBox={ "0 0 " (PIXELS) " 22" } {
                            title { (figure(estimate)) ", from " (figure(low)) " to " (figure(high)) }
                            @if let Some(x) = self.reference.map(at) {
                                line.reference x1=(x) x2=(x) y1="0" y2="22" {}
                            }
                            line.interval x1=(at(low)) x2=(at(high)) y1="11" y2="11" {}
                            circle cx=(at(estimate)) cy="11" r="4.5" {}
                        } }
                    }
                } } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_drawn_to_scale_and_cut_far_from_the_estimates() {
        let interval = |low, estimate, high| Some(Interval { estimate, low, high });
        let plot = Plot {
            table: Table::new(["#"], [["1"], ["0"], ["2"]].map(|row| row.map(str::to_owned))),
            intervals: vec![interval(52.0, 54.0, 55.0), interval(58.0, 60.0, 900.0), None],
            reference: Some(60.0),
        };
        let Table { header, rows } = plot.as_text();
        let drawn = [&header].into_iter().chain(&rows).map(|row| row[1].as_str()).collect_vec();
        let expected = [
            "52.00              75.00",
            "──●─    :               ",
            "      ──●───────────────",
            "        :               ",
        ];
        assert_eq!(drawn, expected);
    }
}
