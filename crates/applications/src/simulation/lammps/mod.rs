//! LAMMPS, after the source of 29 September 2021.

mod accelerators;
mod formula;
mod grid;
mod input;
mod partitions;
mod words;

use itertools::Itertools;
use rankplan_model::source::{Place, Text};

use self::accelerators::Accelerators;
use self::input::{Input, MAX_BYTES, Reader};
use self::partitions::{PARTITION, Partitions};
use self::words::{UNKNOWN, Value};
use super::flags::{Flag, Flags};
use super::verdicts::{Doubt, copies};
use crate::program::Program;
use crate::reading::{Ranks, Reading};

const NAME: &str = "LAMMPS";
/// The input is followed for at most this many.
const MAX_PARTITIONS: usize = 32;

pub fn read(program: &Program) -> Option<Reading> {
    let (name, flags) = (program.name(), Flags::of(program.arguments()));
    let is_lammps = match name.split(['_', '-', '.']).next()? {
        // People name their own tools so too, as in `lammps_to_xyz`.
        "lammps" => name == "lammps" || flags.get("i in").is_some(),
        stem => stem == "lmp",
    };
    if !is_lammps || program.is_script() || flags.get("h help").is_some() {
        return None;
    }
    let unknown = flags.hidden(arity).or_else(|| flags.unknown(PARTITION));
    let mut reading = Reading { name: NAME, ..Reading::default() };
    let mut text = input_text(program, &flags, &mut reading);
    reading.unread.extend(text.is_none().then_some("input script"));
    let partitions = Partitions::of(&flags).unwrap_or_else(|finding| {
        reading.findings.extend(unknown.is_none().then_some(*finding));
        // What the partitions are decides how the input reads.
        text = None;
        Partitions::default()
    });
    let inputs = text.map_or_else(Vec::new, |it| follow(program, &flags, partitions.count(), &it));

    let accelerators = Accelerators::of(&flags, inputs.first().map_or(&[], |it| &it.packages));
    let is_plain = unknown.is_none() && inputs.first().is_some_and(|it| !it.may_use_threads);
    reading.threads = accelerators.threads(program.environment, is_plain);
    reading.findings.extend(accelerators.findings());
    let of_inputs = inputs.iter().flat_map(Input::all_findings);
    reading.findings.extend(of_inputs.unique_by(|finding| finding.message.clone()));
    if inputs.iter().any(|it| it.lacks_a_file) {
        reading.unread.push("included files");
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
        "v" | "var" => 2,
        // Their keywords come in pairs.
        "pk" | "package" => 2.max(flag.values.len() / 2 * 2),
        "k" | "kokkos" => 1 + flag.values.len().saturating_sub(1) / 2 * 2,
        "p" | "partition" => usize::MAX,
        _ => 1,
    }
}

fn input_text(program: &Program, flags: &Flags, reading: &mut Reading) -> Option<Text> {
    let Some(path) = flags.value("i in").filter(|path| *path != "none") else {
        return program.standard_input.cloned();
    };
    reading.inputs.push(path.clone());
    program.files.read(path.known().ok()?)
}

/// The input as each of the first partitions reads it.
fn follow(program: &Program, flags: &Flags, partitions: usize, text: &Text) -> Vec<Input> {
    let variable = |flag: &Flag| {
        let [name, value, ..] = flag.values else { return None };
        Some((name.to_string(), Value::Text(value.known().unwrap_or(UNKNOWN).to_owned())))
    };
    let read = |partition| {
        let given = flags.all.iter().rev().filter(|flag| flag.is_among("v var"));
        Reader::new(program, given.filter_map(variable).collect(), partition, partitions).read(text)
    };
    let first = read(0);
    let affordable = (4 * MAX_BYTES / first.bytes_read.max(1)).min(MAX_PARTITIONS);
    [first].into_iter().chain((1..partitions.min(affordable)).map(read)).collect()
}
