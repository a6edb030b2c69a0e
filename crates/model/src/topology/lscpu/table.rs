//! `lscpu -e` and `lscpu -p`: a row for each CPU.

use std::collections::HashMap;

use itertools::Itertools;

use super::error::LscpuError;
use crate::cpuset::Cpu;
use crate::level::Level;
use crate::topology::listing::Listing;
use crate::topology::model::{Numbering, Topology};

/// `-e` writes all caches in one column, such as `L1d:L1i:L2:L3`.
const CACHE_SEPARATOR: char = ':';

pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<'a>(
        columns: impl Iterator<Item = &'a str>,
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        Self { columns: columns.map(str::to_lowercase).collect(), rows: rows.collect() }
    }

    pub fn in_text(text: &str) -> Option<Self> {
        let is_heading = |line: &str| {
            let has = |name| cells(line).any(|cell| cell.eq_ignore_ascii_case(name));
            line.len() < 400 && has("cpu") && has("core")
        };
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let heading = lines
            .by_ref()
            .map(|line| line.trim_start_matches(['#', ' ']))
            .find(|line| is_heading(line))?;
        let is_row =
            |line: &&str| line.starts_with(|c: char| c.is_ascii_digit() || "-,".contains(c));
        let rows = lines.take_while(is_row).map(|line| cells(line).map(str::to_owned).collect());
        Some(Self::new(cells(heading), rows)).filter(|table| !table.rows.is_empty())
    }

    fn cell<'a>(&self, row: &'a [String], name: &str) -> Option<&'a str> {
        self.columns.iter().zip(row).find_map(|(column, cell)| {
            let mut parts = column.split(CACHE_SEPARATOR).zip(cell.split(CACHE_SEPARATOR));
            parts.find_map(|(own, value)| (own == name).then_some(value))
        })
    }

    /// Nothing unless every row has a number there.
    fn column(&self, name: &str) -> Option<Vec<u32>> {
        self.rows.iter().map(|row| self.cell(row, name)?.parse().ok()).collect()
    }

    pub fn topology(mut self) -> Result<Topology, LscpuError> {
        // A CPU that is offline is in no core.
        let rows = std::mem::take(&mut self.rows).into_iter();
        let is_online = |row: &Vec<String>| {
            !matches!(self.cell(row, "core"), Some("" | "-" | "null"))
                && !matches!(self.cell(row, "online"), Some("no" | "N" | "false"))
        };
        self.rows = rows.filter(is_online).collect();
        let cpus = self.column("cpu").ok_or(LscpuError::Column("number"))?;
        let cores = self.column("core").ok_or(LscpuError::Column("core"))?;
        let sockets = self.column("socket").or_else(|| self.column("cluster"));
        let sockets = sockets.ok_or(LscpuError::Column("socket"))?;

        let mut listing = Listing::of(cpus.into_iter().map(Cpu).collect());
        // With --physical, each socket counts its cores from 0.
        let mut numbers = HashMap::new();
        let number = |core| {
            let next = numbers.len() as u32;
            *numbers.entry(core).or_insert(next)
        };
        listing.add(Level::Core, sockets.iter().zip(cores).map(number).collect_vec());
        listing.add(Level::Package, sockets);
        let optional =
            [(Level::Numa, "node"), (Level::L3, "l3"), (Level::L2, "l2"), (Level::L1, "l1d")];
        for (level, name) in optional {
            self.column(name).into_iter().for_each(|domains| listing.add(level, domains));
        }
        Ok(listing.topology(Numbering::Known)?)
    }
}

/// `-e` has commas too, in the clock speeds of some languages.
fn cells(line: &str) -> Box<dyn Iterator<Item = &str> + '_> {
    match line.contains([' ', '\t']) {
        true => Box::new(line.split_whitespace()),
        false => Box::new(line.split(',')),
    }
}
