//! `-partition`, which parts the world into runs that are side by side.

use std::iter::repeat_n;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::prose::count;
use rankplan_model::source::Place;

use super::grid::Grid;
use crate::simulation::flags::Flags;
use crate::simulation::verdicts::{multiples_around, refusal, with_nearest};

pub const PARTITION: &str = "p partition";

#[derive(Default)]
pub struct Partitions {
    /// A number of partitions, and the ranks of each. Empty if the world is not parted.
    runs: Vec<(u32, u32)>,
    place: Place,
}

impl Partitions {
    pub fn of(flags: &Flags) -> Result<Self, Box<Finding>> {
        let Some(last) = flags.get(PARTITION) else { return Ok(Self::default()) };
        let stop =
            |cause| refusal(format!("LAMMPS stops, since -partition {cause}")).at(last.place());
        if flags.get("i in").is_none() {
            return Err(stop("needs the input to be named with -in").into());
        }
        let run = |text: &str| {
            let (number, ranks) = text.split_once('x').unwrap_or(("1", text));
            Some((number.parse().ok()?, ranks.parse().ok()?)).filter(|&(a, b)| a > 0 && b > 0)
        };
        let given = flags.all.iter().filter(|flag| flag.is_among(PARTITION));
        let runs = given.flat_map(|flag| flag.values).map(|word| run(word.known().ok()?));
        let runs = runs.collect::<Option<Vec<_>>>().filter(|runs| !runs.is_empty());
        let runs = runs.ok_or_else(|| stop("takes sizes such as 4 or 8x2"))?;
        Ok(Self { runs, place: last.place() })
    }

    /// A world that is not parted is one.
    pub fn count(&self) -> usize {
        self.runs.iter().map(|run| run.0 as usize).fold(0, usize::saturating_add).max(1)
    }

    /// `grids` has those of each of the first partitions.
    pub fn judge(&self, grids: &[Vec<Grid>], ranks: u32) -> Vec<Finding> {
        if self.runs.is_empty() {
            let all = || grids.iter().flatten();
            let likely = all().flat_map(|grid| multiples_around(ranks, grid.least()));
            let rules = |ranks| all().filter_map(|grid| grid.judge(ranks, "the job")).collect();
            return with_nearest(ranks, likely.chain(all().map(Grid::least)), rules);
        }
        let ranks_of = |&(number, size): &(u32, u32)| u64::from(number) * u64::from(size);
        let total = self.runs.iter().map(ranks_of).fold(0, u64::saturating_add);
        let mut findings = with_nearest(ranks, [total], |ranks| {
            let all = count(total, "rank");
            let message = format!("LAMMPS's partitions have {all} in all, and the job has {ranks}");
            let finding = refusal(message).at(self.place.clone());
            Vec::from_iter((total != u64::from(ranks)).then_some(finding))
        });
        let sizes = self.runs.iter().flat_map(|&(number, size)| repeat_n(size, number as usize));
        let misfits = sizes.zip(grids).flat_map(|(size, grids)| {
            grids.iter().filter_map(move |grid| grid.judge(size, "a partition"))
        });
        findings.extend(misfits.unique_by(|finding| finding.message.clone()));
        findings
    }
}
