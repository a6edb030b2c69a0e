//! The CPUs that the text after `slot=` stands for.

use std::ops::RangeInclusive;

use itertools::Itertools;
use rankplan_model::cpuset::Cpu;
use rankplan_model::level::Level;

use super::hardware::{Hardware, ThreadRange};
use super::runtime::Runtime;
use super::stop::ListFault;
use super::values::{pieces, read_number};

#[derive(Clone, Copy)]
pub struct Dialect {
    pub runtime: Runtime,
    /// What a plain number counts.
    pub unit: Level,
    /// Plain numbers are OS indexes.
    pub physical: bool,
}

/// A spelling that is taken, but not as its author would think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Surprise {
    #[strum(to_string = "what is not a number counts as 0")]
    NotANumber,
    #[strum(to_string = "part of what follows a comma is lost; join PACKAGE:CORES with `;`")]
    CommaInPackage,
    #[strum(to_string = "a third field is more cores, and selects no hardware thread")]
    ThirdField,
    #[strum(to_string = "the cores are not those of that package; use plain core numbers")]
    OtherPackage,
    #[strum(to_string = "a falling range is empty")]
    FallingRange,
    #[strum(to_string = "the list is cut after 64 characters; write ranges")]
    Cut,
    #[strum(to_string = "the list ends at the first space")]
    Space,
}

#[derive(Default)]
pub struct Selection {
    /// Logical indexes, with repeats.
    pub threads: Vec<usize>,
    pub surprise: Option<Surprise>,
}

impl Dialect {
    pub fn select(self, list: &str, hardware: &Hardware) -> Result<Selection, ListFault> {
        let mut reader = Reader { dialect: self, hardware, selection: Selection::default() };
        let prefixes: &[char] = match self.runtime {
            Runtime::Orte => &['S', 's'],
            Runtime::Prrte => &['S', 's', 'P', 'p'],
        };
        for item in pieces(list, ';') {
            let unprefixed = item.strip_prefix(prefixes);
            match (unprefixed, item.contains(':'), self.runtime) {
                (None, false, _) => pieces(item, ',').try_for_each(|range| reader.units(range))?,
                (Some(packages), false, _) => {
                    pieces(packages, ',').try_for_each(|range| reader.packages(range))?
                }
                (_, true, Runtime::Orte) => pieces(unprefixed.unwrap_or(item), ',')
                    .try_for_each(|cores| reader.cores_of_package(cores))?,
                (_, true, Runtime::Prrte) => reader.cores_of_package(unprefixed.unwrap_or(item))?,
            }
        }
        Ok(reader.selection)
    }
}

struct Reader<'a> {
    dialect: Dialect,
    hardware: &'a Hardware,
    selection: Selection,
}

impl Reader<'_> {
    fn units(&mut self, range: &str) -> Result<(), ListFault> {
        let Dialect { unit, physical, .. } = self.dialect;
        let units = self.hardware.objects(unit);
        for index in self.range(range)? {
            let chosen = if physical {
                let (slot, _) = self.slot_of_cpu(index).ok_or(ListFault::NoSuchCpu(index))?;
                units[slot].clone()
            } else {
                nth(units, unit, index).map_err(|fault| match self.slot_of_cpu(index) {
                    Some((slot, thread)) => ListFault::CpuAsSlot {
                        cpu: index,
                        unit,
                        last: units.len() - 1,
                        slot,
                        thread,
                    },
                    None => fault,
                })?
            };
            self.selection.threads.extend(chosen);
        }
        Ok(())
    }

    /// The slot that holds the CPU of this OS index, and which of its threads that is.
    fn slot_of_cpu(&self, index: usize) -> Option<(usize, usize)> {
        let thread = self.hardware.thread_of(Cpu(index as u32))?;
        let units = self.hardware.objects(self.dialect.unit);
        let (slot, unit) = units.iter().find_position(|unit| unit.contains(&thread))?;
        Some((slot, thread - unit.start))
    }

    fn packages(&mut self, range: &str) -> Result<(), ListFault> {
        if range.starts_with('*') {
            self.selection.threads.extend(self.hardware.whole());
            return Ok(());
        }
        for index in self.range(range)? {
            let packages = self.hardware.objects(Level::Package);
            self.selection.threads.extend(nth(packages, Level::Package, index)?);
        }
        Ok(())
    }

    /// `1:0-3`
    fn cores_of_package(&mut self, text: &str) -> Result<(), ListFault> {
        let mut fields = pieces(text, ':');
        let number = read_number(fields.next().unwrap_or_default());
        let package = nth(self.hardware.objects(Level::Package), Level::Package, number)?;
        let own = self.hardware.inside(Level::Core, &package);
        // PRRTE counts on from where the package would start if all were of its size.
        let (cores, offset) = match self.dialect.runtime {
            Runtime::Orte => (own, 0),
            Runtime::Prrte => (self.hardware.objects(Level::Core), number * own.len()),
        };

        let fields = fields.collect_vec();
        match fields.len() {
            0 => self.note(Surprise::CommaInPackage),
            1 => {}
            _ if text.contains(',') => self.note(Surprise::CommaInPackage),
            _ => self.note(Surprise::ThirdField),
        }
        for field in fields {
            let field = field.strip_prefix(['C', 'c']).unwrap_or(field);
            if field.starts_with('*') {
                self.selection.threads.extend(package);
                break;
            }
            let is_range = field.contains('-');
            if is_range && field.contains(',') {
                self.note(Surprise::CommaInPackage);
            }
            for range in if is_range { vec![field] } else { pieces(field, ',').collect() } {
                for index in self.range(range)? {
                    let beyond =
                        ListFault::NoSuchObject { level: Level::Core, index, has: own.len() };
                    let core = cores.get(offset + index).ok_or(beyond)?;
                    if own.get(index) != Some(core) {
                        self.note(Surprise::OtherPackage);
                    }
                    self.selection.threads.extend(core.clone());
                }
            }
        }
        Ok(())
    }

    fn range(&mut self, text: &str) -> Result<RangeInclusive<usize>, ListFault> {
        let (first, last) = match pieces(text, '-').collect_vec()[..] {
            [only] => (only, only),
            [first, last] => (first, last),
            _ => return Err(ListFault::Range(text.to_owned())),
        };
        if ![first, last].iter().all(|end| end.starts_with(|c: char| c.is_ascii_digit())) {
            self.note(Surprise::NotANumber);
        }
        let range = read_number(first)..=read_number(last);
        if range.is_empty() {
            self.note(Surprise::FallingRange);
        }
        Ok(range)
    }

    fn note(&mut self, surprise: Surprise) {
        self.selection.surprise.get_or_insert(surprise);
    }
}

fn nth(objects: &[ThreadRange], level: Level, index: usize) -> Result<ThreadRange, ListFault> {
    objects.get(index).cloned().ok_or(ListFault::NoSuchObject { level, index, has: objects.len() })
}

/// The threads of a list such as `0-3,8`. Here, numbers beyond the node are skipped.
pub fn existing_threads(list: &str, units: &[ThreadRange]) -> Vec<usize> {
    let ranges = pieces(list, ',').filter_map(|item| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        units.get(read_number(first)..units.len().min(read_number(last) + 1))
    });
    ranges.flatten().cloned().flatten().unique().collect()
}
