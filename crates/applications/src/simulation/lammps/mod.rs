//! LAMMPS, after the source of 29 September 2021.

mod accelerators;
mod formula;
mod grid;
mod input;
mod words;

use std::iter::repeat_n;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::{Place, Text};

use self::accelerators::Accelerators;
use self::grid::Grid;
use self::input::{Input, Reader};
use self::words::{UNKNOWN, Value};
use super::flags::{Flag, Flags};
use super::verdicts::{Doubt, copies, multiples_around, refusal, with_nearest};
use crate::program::Program;
use crate::reading::{Ranks, Reading};

const NAME: &str = "LAMMPS";
const PARTITION: &str = "p partition";
/// The input is followed for this many.
const MAX_PARTITIONS: usize = 32;

pub fn read(program: &Program) -> Option<Reading> {
    let (name, flags) = (program.name(), Flags::of(program.arguments()));
    let is_lammps = ["lmp", "lammps"].contains(&name.split(['_', '-', '.']).next()?);
    if !is_lammps || program.is_script() || flags.get("h help").is_some() {
        return None;
    }
    let unknown = flags.hidden(arity).or_else(|| flags.unknown(PARTITION));
    let mut reading = Reading { name: NAME, ..Reading::default() };
    let partitions = Partitions::of(&flags).unwrap_or_else(|finding| {
        reading.findings.extend(unknown.is_none().then_some(*finding));
        Partitions::default()
    });
    let text = input_text(program, &flags, &mut reading);
    // What the partitions are decides how the input reads.
    let text = text.filter(|_| flags.get(PARTITION).is_none() || !partitions.runs.is_empty());
    let inputs =
        text.as_ref().map(|text| follow(program, &flags, &partitions, text)).unwrap_or_default();

    let accelerators = Accelerators::of(&flags, inputs.first().map_or(&[], |it| &it.packages));
    let is_plain = unknown.is_none() && inputs.first().is_some_and(|it| !it.may_use_threads);
    reading.threads = accelerators.threads(program.environment, is_plain);
    reading.findings.extend(accelerators.findings());
    reading.findings.extend(
        inputs.iter().flat_map(|it| it.findings.clone()).unique_by(|it| it.message.clone()),
    );
    let unfollowed = Code::NotModelled.note("LAMMPS's `processors` command could not be followed");
    reading
        .findings
        .extend(inputs.iter().find_map(|it| it.doubt.clone()).map(|at| unfollowed.at(at)));
    if inputs.iter().any(|it| it.lacks_a_file) {
        reading.unread.push("the files that LAMMPS's input includes".into());
    }

    let gpus = accelerators.gpus(program.environment);
    let grids = inputs.into_iter().map(|input| input.grids).collect_vec();
    let serial = (name.ends_with("_serial") && program.is_alike_on_all_ranks)
        .then(|| Place::from(&program.words[0]));
    // These options part the world between LAMMPS and other programs.
    let has_world = flags.get("m mpicolor mdi").is_none();
    let doubt = Doubt(unknown);
    reading.findings = doubt.weigh(reading.findings);
    reading.findings.extend(doubt.note(NAME));
    reading.rules = Some(Box::new(move |ranks: &Ranks| {
        let mut findings = match &serial {
            Some(place) => {
                let copies = copies(ranks, "LAMMPS has this name when it is built without MPI");
                copies.map(|it| it.at(place.clone())).into_iter().collect()
            }
            None if has_world => partitions.judge(&grids, ranks.count),
            None => Vec::new(),
        };
        findings.extend(gpus.as_ref().and_then(|gpus| gpus.judge(ranks)));
        doubt.weigh(findings)
    }));
    Some(reading)
}

fn arity(flag: &Flag) -> usize {
    match flag.name {
        "nc" | "nocite" | "nb" | "nonbuf" | "sr" | "skiprun" => 0,
        "v" | "var" | "pk" | "package" => 2.max(flag.values.len() & !1),
        "k" | "kokkos" => flag.values.len().saturating_sub(1) | 1,
        "p" | "partition" => usize::MAX,
        _ => 1,
    }
}

fn input_text(program: &Program, flags: &Flags, reading: &mut Reading) -> Option<Text> {
    let Some(path) = flags.value("i in").filter(|path| *path != "none") else {
        return program.standard_input.cloned();
    };
    reading.inputs.push(path.clone());
    let text = path.known().ok().and_then(|path| program.files.read(path));
    reading.unread.extend(text.is_none().then(|| path.clone()));
    text
}

/// The input as each of the first partitions reads it.
fn follow(program: &Program, flags: &Flags, partitions: &Partitions, text: &Text) -> Vec<Input> {
    let variable = |flag: &Flag| {
        let [name, value, ..] = flag.values else { return None };
        Some((name.to_string(), Value::Text(value.known().unwrap_or(UNKNOWN).to_owned())))
    };
    let all = partitions
        .runs
        .iter()
        .map(|&(number, _)| number as usize)
        .fold(0, usize::saturating_add)
        .max(1);
    let read = |partition| {
        let given = flags.all.iter().rev().filter(|flag| flag.is_among("v var"));
        Reader::new(program, given.filter_map(variable).collect(), partition, all).read(text)
    };
    let first = read(0);
    let followed = if first.depends_on_partition { all.min(MAX_PARTITIONS) } else { 1 };
    [first].into_iter().chain((1..followed).map(read)).collect()
}

#[derive(Default)]
struct Partitions {
    /// A number of partitions, and the ranks of each. Empty if the world is not parted.
    runs: Vec<(u32, u32)>,
    place: Place,
}

impl Partitions {
    fn of(flags: &Flags) -> Result<Self, Box<Finding>> {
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
        let given =
            flags.all.iter().filter(|flag| flag.is_among(PARTITION)).flat_map(|it| it.values);
        let runs = given.map(|word| run(word.known().ok()?)).collect::<Option<Vec<_>>>();
        let runs = runs.filter(|runs| !runs.is_empty());
        Ok(Self {
            runs: runs.ok_or_else(|| stop("takes sizes such as 4 or 8x2"))?,
            place: last.place(),
        })
    }

    /// `grids` has those of each partition, or those of all.
    fn judge(&self, grids: &[Vec<Grid>], ranks: u32) -> Vec<Finding> {
        if self.runs.is_empty() {
            let all = || grids.iter().flatten();
            let likely = all()
                .flat_map(|it| multiples_around(ranks, it.least()).into_iter().chain([it.least()]));
            let rules = |ranks| all().filter_map(|grid| grid.judge(ranks, "the job")).collect();
            return with_nearest(ranks, likely, rules);
        }
        let total = self
            .runs
            .iter()
            .map(|&(a, b)| u64::from(a) * u64::from(b))
            .fold(0, u64::saturating_add);
        let sum = |ranks: u32| {
            let message = format!(
                "LAMMPS's partitions have {} in all, and the job has {ranks}",
                count(total, "rank")
            );
            Vec::from_iter(
                (total != u64::from(ranks)).then(|| refusal(message).at(self.place.clone())),
            )
        };
        let sizes = self.runs.iter().flat_map(|&(number, size)| repeat_n(size, number as usize));
        let each = sizes.take(MAX_PARTITIONS).zip(grids.iter().cycle());
        let misfits = each.flat_map(|(size, grids)| {
            grids.iter().filter_map(move |it| it.judge(size, "a partition"))
        });
        with_nearest(ranks, [total], sum)
            .into_iter()
            .chain(misfits.unique_by(|it| it.message.clone()))
            .collect()
    }
}
